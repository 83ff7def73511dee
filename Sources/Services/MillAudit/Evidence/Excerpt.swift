import MillEncoding
import MillMessages
import MillSystem

/// The history that an evidence file holds. Having one means that the signer has signed each of its records, that none
/// comes twice, and that its jobs are one key's and the policies before them.
struct Excerpt: History {
    let namespace: Namespace
    let partitions: Int32
    let origin = "the evidence"
    let hasCheapGapLookup = true
    let head: TreeHead
    let partition: Int32
    let keyID: KeyID
    private let jobs: [LogRecord]
    private let verdicts: [LogRecord]

    /// Throws a finding.
    init(_ evidence: Evidence, signedBy signer: VerifierKey) throws(Failure) {
        namespace = evidence.namespace
        partitions = evidence.partitions
        head = try TreeHead(evidence.checkpoint, signedBy: signer, name: "the checkpoint")
        guard TreeHead.origin(head.origin, fits: namespace) else {
            throw Failure(.finding, "the checkpoint is not of the namespace \(namespace)")
        }
        let records = evidence.records + evidence.policyVerdicts
        if let stray = records.first(where: { [head] in !$0.isIncluded(under: head) }) {
            throw Failure(.finding, "\(stray.place) is not in the signed tree")
        }
        partition = records.first?.record.partition ?? 0
        if let other = records.first(where: { [partition] in $0.record.partition != partition }) {
            throw Failure(
                .finding, "the evidence has records of both partition \(partition) and \(other.record.partition)")
        }
        guard partition < partitions, evidence.policyVerdicts.allSatisfy({ $0.historyTopic == .verdicts }) else {
            throw Failure(.finding, "the evidence's 'partitions' or 'policy_verdicts' do not fit its records")
        }
        jobs = try Self.inOrder(records.filter { $0.historyTopic == .jobs })
        verdicts = try Self.inOrder(records.filter { $0.historyTopic == .verdicts })
        keyID = try Self.onlyKey(of: jobs)
    }

    /// The order in the file counts for nothing. That of the offsets is signed, and an archive adds leaves in it.
    private static func inOrder(_ records: [Evidence.Record]) throws(Failure) -> [LogRecord] {
        let sorted = records.sorted { $0.record.offset < $1.record.offset }
        for (earlier, later) in zip(sorted, sorted.dropFirst()) {
            guard earlier.record.offset < later.record.offset else {
                throw Failure(.finding, "\(later.place) comes twice")
            }
            guard earlier.index < later.index else {
                throw Failure(.finding, "\(earlier.place) was put into the tree after \(later.place)")
            }
        }
        return sorted.map(\.record)
    }

    private static func onlyKey(of jobs: [LogRecord]) throws(Failure) -> KeyID {
        guard let keyID = jobs.reversed().lazy.compactMap({ ParsedJob(parsing: $0.value).envelope.keyID }).first else {
            throw Failure(.finding, "the evidence has no job of any key")
        }
        for job in jobs {
            let envelope = ParsedJob(parsing: job.value).envelope
            guard envelope.keyID == keyID || envelope.isPolicy && job.offset != jobs.last?.offset else {
                throw Failure(.finding, "the job at offset \(job.offset) is neither the key's nor a policy before it")
            }
        }
        return keyID
    }

    func span(of historyTopic: HistoryTopic, in _: Int32) -> Range<Int64> {
        0..<(records(of: historyTopic).last?.offset ?? -1) + 1
    }

    func cursor(on historyTopic: HistoryTopic, in _: Int32, from offset: Int64) -> any Cursor {
        ArrayCursor(records(of: historyTopic).drop { $0.offset < offset }, from: offset)
    }

    func gaps(in _: Int32, after known: KnownGaps) -> KnownGaps { known }

    private func records(of historyTopic: HistoryTopic) -> [LogRecord] { historyTopic == .jobs ? jobs : verdicts }

    private final class ArrayCursor: Cursor {
        private(set) var position: Int64
        private var rest: ArraySlice<LogRecord>

        init(_ records: ArraySlice<LogRecord>, from position: Int64) {
            rest = records
            self.position = position
        }

        func next() -> Entry? {
            guard let record = rest.popFirst() else { return nil }
            position = record.offset + 1
            return .record(record)
        }
    }
}

extension JobEnvelope {
    /// One that names a key is malformed, and counts as that key's.
    var isPolicy: Bool { type == .policy && keyID == nil }
}
