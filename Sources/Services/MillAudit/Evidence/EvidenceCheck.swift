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
}
