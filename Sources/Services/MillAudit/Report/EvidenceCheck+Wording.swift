import MillEncoding
import MillMessages
import MillSystem

/// What the summary, the report and the JSON say of the check.
extension EvidenceCheck {
    private static let limit =
        "Only a whole audit of the archive shows that no job was left out, such as one that revoked the key or changed "
        + "the policy."
    /// Of a job that was sent again and again.
    private static let triesShown = 5

    /// A file that passes may well show a refusal, so this says what became of the request.
    var headline: String {
        if let fault { return fault }
        let timeline = replay?.results.timeline.rows ?? []
        let tries = timeline.filter { $0.id == timeline.last?.id }.suffix(Self.triesShown).map(\.outcome)
        return "Every record is signed, and every verdict is the one that a replay gives. The last job, "
            + "\(quoted(timeline.last?.id?.string ?? "")), was \(tries.joined(separator: ", and then "))."
    }

    var json: Bytes {
        var json = JSONObjectWriter()
        json.add("result", (hasPassed ? Results.Conclusion.passed : .failed).rawValue)
        json.add("fault", fault)
        json.add("signer", signer.description)
        json.add("tree_size", replay?.head.size)
        json.add("root", base64: replay?.head.root)
        json.add("key_id", base64: replay?.keyID)
        json.add("jobs", replay?.results.counts.jobs)
        replay?.results.accepted.write(to: &json)
        json.add("notes", [Self.limit] + (replay?.results.notes ?? []))
        return json.finish()
    }

    var metadata: [(name: String, value: String)] {
        guard let replay else { return [("Expected signer", signer.description)] }
        let last = replay.results.timeline.last?.replayed
        let metadata: [(String, String?)] = [
            ("Signed by", signer.description), ("Checkpoint", replay.head.shown),
            ("Key", Base64.encode(replay.keyID.bytes)), ("Partition", "number \(replay.results.parts[0].partition)"),
            ("Last job", last?.envelope.id?.string), ("Its app", last?.appID), ("Its subject", last?.subject?.string),
            ("Hash that it signed", last?.clientDataHash?.withSpan { Base64.encode(Bytes(copying: $0.bytes)) }),
        ]
        return metadata.compactMap { name, value in value.map { (name, $0) } }
    }

    var summary: String {
        let audit = replay.map { Summary($0.results) }
        let sections =
            (audit?.findings ?? []) + [Summary.aligned(metadata)] + (audit.map { [$0.accepted, Self.limit] } ?? [])
            + (replay?.results.notes ?? []).map(printable)
        return (sections + ["\(hasPassed ? "PASSED" : "FAILED"): \(printable(headline))"]).joined(separator: "\n\n")
    }
}
