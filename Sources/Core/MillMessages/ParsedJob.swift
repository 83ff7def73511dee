import MillEncoding

/// All that can be parsed from a job's bytes. A malformed job still yields as much of its envelope as is valid.
package struct ParsedJob: Sendable {
    package private(set) var envelope = JobEnvelope()
    package private(set) var receivedAt: Instant?
    /// The `subject` that its verdict repeats whatever else happens, which rules 1 do not.
    package private(set) var subject: ExactString?
    /// When it is a success, `envelope` has the job's `id` and `type`, and its key ID if the type names a key.
    package let job: Result<Job, Rejection>

    /// A proof's bytes are decoded onto `decoded`, and the proof keeps that.
    package init(parsing value: ByteSlice?, under rules: Rules = .latest, decodingOnto decoded: inout Bytes) {
        do {
            job = .success(try Self.read(value, under: rules, &envelope, &receivedAt, &subject, &decoded))
        } catch {
            job = .failure(error)
        }
    }

    package init(parsing value: Bytes?, under rules: Rules = .latest) {
        var decoded = Bytes()
        self.init(parsing: value?[...], under: rules, decodingOnto: &decoded)
    }

    /// The same in parts, which saves moving the whole. It fills in as much of the envelope as is valid.
    package static func read(
        _ value: ByteSlice?, under rules: Rules, _ envelope: inout JobEnvelope, _ receivedAt: inout Instant?,
        _ subject: inout ExactString?, _ decoded: inout Bytes
    ) throws(Rejection) -> Job {
        var members = JobFields(under: rules)
        let tooDeep = try JSONObjectReader.read(record: value) { text, depthMax throws(JSONError) in
            try members.find(in: text, depthMax: depthMax)
        }
        // Every type of job has these, and each is read whatever is wrong with the others.
        var fault: DecodingFailure?
        envelope.type = members.read(.type, noting: &fault) { field throws(DecodingFailure) in
            try field.jobType(under: rules)
        }
        envelope.id = members.read(.id, noting: &fault) { field throws(DecodingFailure) in
            try field.exactText(bytesMax: Limits.idBytesMax)
        }
        envelope.keyID = members.read(.keyID, noting: &fault) { field throws(DecodingFailure) in try field.keyID() }
        envelope.context = members.read(.context, noting: &fault) { field throws(DecodingFailure) in try field.context()
        }
        receivedAt = members.read(.receivedAt, noting: &fault) { field throws(DecodingFailure) in
            try field.instant(under: rules)
        }
        if rules >= .two {
            subject = members.read(.subject, noting: &fault) { field throws(DecodingFailure) in try field.subject() }
        }
        if let tooDeep {
            envelope.dropContextIfTooDeep()
            throw tooDeep
        }
        do throws(DecodingFailure) {
            try members.allowOnlyThose(of: envelope.type)
            if let fault { throw fault }
            guard let type = envelope.type else { throw members.missing(.type) }
            guard envelope.id != nil else { throw members.missing(.id) }
            guard envelope.keyID != nil || !type.namesKey else { throw members.missing(.keyID) }
            return try Job(type, &members, &decoded)
        } catch {
            throw Rejection(.malformedJob, error.detail)
        }
    }
}

extension JobFields {
    /// Nil also for a member that `read` refuses. Only the first fault is noted.
    @inline(always)
    fileprivate mutating func read<Value>(
        _ member: JobField, noting fault: inout DecodingFailure?, _ read: (JSONField) throws(DecodingFailure) -> Value
    ) -> Value? {
        do { return try optional(member, read) } catch { fault = fault ?? error }
        return nil
    }
}

extension JobEnvelope {
    fileprivate mutating func dropContextIfTooDeep() {
        guard let context else { return }
        if (try? JSONValue(parsing: context, depthMax: Limits.jobDepthMax - 1)) == nil { self.context = nil }
    }
}

extension Job {
    fileprivate init(_ type: JobType, _ job: inout JobFields, _ decoded: inout Bytes) throws(DecodingFailure) {
        switch type {
        case .attestation: self = .attestation(try Proof(&job, decodingOnto: &decoded))
        case .assertion: self = .assertion(try Proof(&job, decodingOnto: &decoded))
        case .import: self = .import(try Import(&job))
        case .challenge:
            self = .challenge(
                try job.required(.challenge).bytes(), expiresAt: try job.required(.expiresAt).instant(under: job.rules))
        case .receipt: self = .receipt(try job.required(.receipt).bytes())
        case .inspect: self = .inspect
        case .revoke: self = .revoke
        case .erase: self = .erase
        case .reinstate: self = .reinstate
        case .unsupported: self = .unsupported(try UnsupportedDevice(&job))
        case .policy:
            self = .policy(
                PolicyChange(
                    text: Bytes(try job.required(.policy).text().utf8),
                    partitions: try job.required(.partitions).integer(in: 1...Int32.max),
                    signature: try job[.signature]?.bytes()))
        }
    }
}

extension Job.Import {
    fileprivate init(_ job: inout JobFields) throws(DecodingFailure) {
        let key = try job.required(.publicKey)
        // Base64 never holds a space, and PEM's first line always does.
        publicKey = try key.text().utf8.contains(UInt8(ascii: " ")) ? .pem(try key.text()) : .bytes(try key.bytes())
        appID = try job.required(.appID).appID()
        environment = try job.required(.environment).environment()
        counter = try job.required(.counter).integer(in: 0...UInt32.max)
        subject = try job[.subject]?.subject()
        receipt = try job[.receipt]?.bytes()
        flags =
            try job[.flags]?.list { flag throws(DecodingFailure) in try flag.choice(among: [.badReceipt, .testRoot]) }
            ?? []
        lastUsedAt = try job[.lastUsedAt]?.instant(under: job.rules)
    }
}

extension Job.UnsupportedDevice {
    fileprivate init(_ job: inout JobFields) throws(DecodingFailure) {
        appID = try job.required(.appID).appID()
        subject = try job[.subject]?.subject()
        bundleVersion = try job[.bundleVersion]?.text(bytesMax: Limits.versionBytesMax)
        osVersion = try job[.osVersion]?.text(bytesMax: Limits.versionBytesMax)
    }
}

extension JSONField {
    /// Of any length: one that no policy could list is simply unknown.
    package func appID() throws(DecodingFailure) -> ExactString { try exactText() }

    package func environment() throws(DecodingFailure) -> AppEnvironment { try choice(among: AppEnvironment.allCases) }

    fileprivate func jobType(under rules: Rules) throws(DecodingFailure) -> JobType {
        // Fast path: nearly every job is an assertion, and needs no search of the list of types.
        if value.isString(JobType.assertion.rawValue) { return .assertion }
        return try choice(among: JobType.allCases.filter { $0.since <= rules })
    }

    func subject() throws(DecodingFailure) -> ExactString { try exactText(bytesMax: Limits.subjectBytesMax) }
}
