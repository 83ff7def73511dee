import MillEncoding
import MillMessages
import MillPortability

// Members that any job, or any proof, may have. A job that gets one twice is `malformed_job`.
extension AttestmillJob {
    /// This job, judged at `date` and not at the time when it is sent. That matters for a proof that has waited.
    public func received(at date: Date) -> AttestmillJob { adding { $0.add("received_at", Instant(date)) } }

    /// This proof, accepted only from this app, of those that the policy has.
    public func requiring(appID: String) -> AttestmillJob { adding { $0.add("app_id", appID) } }

    /// This proof, accepted only from this environment, of those that the policy allows.
    public func requiring(environment: AttestmillVerdict.Environment) -> AttestmillJob {
        adding { $0.add("environment", environment.rawValue) }
    }

    /// This job with a JSON value of up to 1 KiB, which its verdict repeats as ``AttestmillVerdict/context``.
    public func withContext(json context: some Sequence<UInt8>) throws(AttestmillError) -> AttestmillJob {
        let context = Bytes(context)
        guard context.count <= Limits.contextBytesMax else {
            throw AttestmillError(
                .malformedContext, "The context has \(context.count) bytes, and the limit is \(Limits.contextBytesMax)."
            )
        }
        // Anything but one value could add members of its own to the job.
        let value: JSONValue
        do {
            value = try JSONValue(parsing: context, depthMax: Limits.jobDepthMax - 1)
        } catch {
            throw AttestmillError(.malformedContext, "The context is not one JSON value: \(error).")
        }
        return adding { $0.add("context", json: Bytes(value.written)) }
    }

    /// JSON that is no object stays as malformed as it was.
    private func adding(_ addMember: (inout JSONObjectWriter) -> Void) -> AttestmillJob {
        guard let end = json.lastIndex(of: UInt8(ascii: "}")) else { return self }
        var member = JSONObjectWriter()
        addMember(&member)
        let written = member.finish()
        var job = self
        job.json.insert(contentsOf: [UInt8(ascii: ",")] + written.dropFirst().dropLast(), at: end)
        return job
    }
}

extension Instant {
    init(_ date: Date) { self.init(unixTime: date.timeIntervalSince1970) }
}
