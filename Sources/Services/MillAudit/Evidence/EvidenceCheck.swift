import MillEncoding
import MillMessages
import MillSystem

/// Checks an evidence file: its signature and inclusions, and then, as an audit, its verdicts.
package struct EvidenceCheck: Sendable {
    /// What the signature vouches for, and the audit of that.
    struct Replay {
        let head: TreeHead
        let keyID: KeyID
        let results: Results
    }

    static let limit =
        "Only a whole audit of the archive shows that no job was left out, such as one that revoked the key or changed "
        + "the policy."

    let signer: VerifierKey
    /// Nil if the file is not authentic, and so nothing in it may be shown.
    private(set) var replay: Replay?
    /// Why it has failed.
    package private(set) var fault: String?

    /// The closures are an audit's, and are called only if every record is signed. Throws for what is no evidence file.
    package init(
        of file: Bytes, signedBy signer: VerifierKey,
        onFinding: @escaping @Sendable (Finding) throws -> Void = { _ in },
        onEvent: @escaping @Sendable (KeyEvent) throws -> Void = { _ in }
    ) throws {
        self.signer = signer
        let excerpt: Excerpt
        do {
            excerpt = try Excerpt(Evidence(parsing: file), signedBy: signer)
        } catch {
            guard error.category == .finding else { throw error }
            fault = error.message.asSentence
            return
        }
        var audit = Audit(of: excerpt)
        audit.scope.partitions = [excerpt.partition]
        audit.followsEveryJob = true
        audit.onFinding = onFinding
        audit.onEvent = onEvent
        let results = try audit.run()
        replay = Replay(head: excerpt.head, keyID: excerpt.keyID, results: results)
        if results.conclusion != .passed {
            fault = results.headline
        } else if results.counts.pending > 0 {
            fault = "There is no verdict for \(counted(results.counts.pending, "job"))."
        }
    }

    package var hasPassed: Bool { fault == nil }

    /// A file that passes may well show a refusal, so this says what became of the request.
    var headline: String {
        if let fault { return fault }
        let timeline = replay?.results.timeline.rows ?? []
        let tries = timeline.filter { $0.id == timeline.last?.id }.suffix(Self.triesShown).map(\.outcome)
        return "Every record is signed, and every verdict is the one that a replay gives. The last job, "
            + "\(quoted(timeline.last?.id?.string ?? "")), was \(tries.joined(separator: ", and then "))."
    }

    /// Of a job that was sent again and again.
    private static let triesShown = 5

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
}
