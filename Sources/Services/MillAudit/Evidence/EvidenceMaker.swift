import MillEncoding
import MillMessages
import MillSystem

/// Picks one key's records out of a signed archive. It decides no job, and reads only the key's partition.
package struct EvidenceMaker {
    private static let keysShown = 5

    private let archive: Archive
    private let checkpoint: Bytes
    private let head: TreeHead
    private let segments: [SegmentTree]
    /// Why the last evidence that was made may fail its check.
    package private(set) var warnings: [String] = []

    /// The checkpoint's signature is left to whoever checks the evidence.
    package init(of archive: Archive) throws {
        let path = TreeHead.path(in: archive.directory)
        guard fileExists(path) else {
            throw Failure(.data, "\(printable(archive.origin)) is not signed. Run 'attestmill archive --sign' on it")
        }
        self.archive = archive
        checkpoint = try readCheckpoint(at: path)
        guard let head = SignedNote(parsing: checkpoint).flatMap({ TreeHead(parsing: $0.unverifiedText) }) else {
            throw Damage(path, .malformed)
        }
        self.head = head
        do { segments = try archive.segmentTrees(under: head) } catch let failure as Failure {
            throw Failure(.data, failure.message)
        }
    }

    /// The jobs of the key that has this `id`, up to the last with it. Every partition's jobs are searched.
    package mutating func evidence(ofRequest id: ExactString, threads: Int) throws -> Evidence {
        var scope = Scope()
        scope.id = id
        let found = try JobSearch(for: scope, in: archive, threads: threads).found
        let keys = Set(found.compactMap(\.keyID))
        guard let keyID = keys.first else {
            throw Failure(
                .data, "no job that names a key has the id \(quoted(id.string)) in \(printable(archive.origin))")
        }
        guard keys.count == 1 else {
            let some = keys.sorted().prefix(Self.keysShown).map { Base64.encode($0.bytes) }.joined(separator: ", ")
            throw Failure(
                .data,
                "jobs of \(keys.count) keys have the id \(quoted(id.string)), such as \(some). Choose one with --key")
        }
        // A job that was misrouted and then sent again has only had an effect in the key's own partition.
        let home = Routing.partition(of: keyID, among: archive.partitions)
        let ofKey = found.filter { $0.keyID == keyID }
        let last = ofKey.last { $0.partition == home } ?? ofKey[ofKey.count - 1]
        return try evidence(of: keyID, in: last.partition, through: last.offset)
    }

    package mutating func evidence(of keyID: KeyID) throws -> Evidence {
        try evidence(of: keyID, in: Routing.partition(of: keyID, among: archive.partitions), through: nil)
    }

    private mutating func evidence(of keyID: KeyID, in partition: Int32, through last: Int64?) throws -> Evidence {
        var prover = InclusionProver(of: archive, segments: segments, partition: partition)
        var selection = EvidenceSelection(keyID, through: last, gaps: archive.gaps(in: partition, after: KnownGaps()))
        try prover.collect(.jobs) { selection.takes(job: $0) }
        guard let end = selection.keyJobs.last, end == last ?? end else {
            throw Failure(
                .data,
                "the checkpoint of \(printable(archive.origin)) covers no such job. If it is new, run 'attestmill "
                    + "archive --sign' again")
        }
        try prover.collect(.verdicts) { selection.takes(verdict: $0) }
        let proven = try prover.finish(under: head)

        warnings = selection.warnings
        if prover.hasLosses || archive.span(of: .jobs, in: partition).lowerBound > 0 {
            warnings.append("some records of the key's partition have been deleted, and may have been the key's")
        }
        return Evidence(
            namespace: archive.namespace, partitions: archive.partitions, checkpoint: checkpoint,
            records: proven.filter {
                $0.historyTopic == .jobs ? $0.record.offset <= end : !selection.answersPolicy($0)
            },
            policyVerdicts: proven.filter { $0.historyTopic == .verdicts && selection.answersPolicy($0) })
    }
}
