import MillMessages
import MillSystem

/// A partition's recorded verdicts in the order of their jobs, with the copies of each together.
///
/// A worker that wakes from a pause can write a copy any time later, and so can a forger. Rather than remember every
/// verdict, this reads them twice: once to set aside those that are out of order, and again beside the jobs.
final class RecordedVerdicts {
    /// The last job that has a verdict.
    private(set) var lastAnswered: Int64 = -1
    /// The position after the last record.
    private(set) var end: Int64 = 0
    /// Whether retention has taken any verdict that was looked for.
    private(set) var hasLosses = false

    private let history: any History
    private let partition: Int32
    private let comparison: Comparison
    private let jobsEnd: Int64
    private let outOfOrder = OutOfOrderVerdicts()
    private var cursor: (any Cursor)?
    private var highest: Int64
    private var nextInOrder: RecordedVerdict?
    private var nextOutOfOrder: RecordedVerdict?
    /// The end of a range of deleted verdicts that comes just before `nextInOrder`.
    private var lossEnd: Int64?

    /// `unplaced` gets each record that names no job of this partition.
    init(
        _ history: any History, partition: Int32, after start: AuditPosition, comparison: Comparison,
        pool: PartitionPool,
        unplaced: (LogRecord) throws -> Void
    ) throws {
        self.history = history
        self.partition = partition
        self.comparison = comparison
        jobsEnd = history.span(of: .jobs, in: partition).upperBound
        highest = start.nextJob
        if let late = try firstPass(after: start, pool: pool, unplaced: unplaced) {
            try fetchEarlierCopies(for: late, below: start.nextVerdict, pool: pool)
        }
        highest = start.nextJob
        cursor = try history.cursor(on: .verdicts, in: partition, from: start.nextVerdict)
        nextOutOfOrder = try outOfOrder.next()
        try advance()
    }

    /// The copies for the lowest job that is left, unless that is after `offset`.
    func next(through offset: Int64) throws -> VerdictCopies? {
        guard nextInOrder != nil || nextOutOfOrder != nil else { return nil }
        let job = min(nextInOrder?.job ?? .max, nextOutOfOrder?.job ?? .max)
        guard job <= offset, let first = try take(for: job) else { return nil }
        var copies = VerdictCopies(first)
        while let copy = try take(for: job) { copies.add(copy, by: comparison) }
        return copies
    }

    /// Whether retention may have deleted the verdict of a job that has just been found to have none. `jobs` counts the
    /// earlier jobs. Each of their verdicts takes an offset, so this one's offset was at least `jobs`.
    func mayHaveLostVerdict(ofJobAfter jobs: Int64) -> Bool { jobs < lossEnd ?? 0 }

    /// Sets aside the out-of-order verdicts. Returns the range of jobs before `start` that have had a verdict since.
    private func firstPass(
        after start: AuditPosition, pool: PartitionPool, unplaced: (LogRecord) throws -> Void
    ) throws -> ClosedRange<Int64>? {
        var late: ClosedRange<Int64>?
        end = try read(from: start.nextVerdict, below: .max, pool: pool) { record in
            guard let verdict = RecordedVerdict(record) else { return try unplaced(record) }
            if verdict.job < jobsEnd { lastAnswered = max(lastAnswered, verdict.job) }
            if verdict.job < start.nextJob {
                late = min(late?.lowerBound ?? .max, verdict.job)...max(late?.upperBound ?? 0, verdict.job)
            }
            if !isInOrder(verdict) { try outOfOrder.add(verdict) }
        }
        return late
    }

    /// A snapshot's jobs are not replayed again, so a late copy is compared with the one that was verified then.
    private func fetchEarlierCopies(for jobs: ClosedRange<Int64>, below end: Int64, pool: PartitionPool) throws {
        let oldest = history.span(of: .verdicts, in: partition).lowerBound
        if oldest > 0 { hasLosses = true }
        _ = try read(from: oldest, below: end, pool: pool) { record in
            if let verdict = RecordedVerdict(record), jobs.contains(verdict.job) { try outOfOrder.add(verdict) }
        }
    }

    private func read(from start: Int64, below end: Int64, pool: PartitionPool, _ visit: (LogRecord) throws -> Void)
        throws
        -> Int64
    {
        let cursor = try history.cursor(on: .verdicts, in: partition, from: start)
        while let entry = try cursor.next(), entry.offsets.lowerBound < end {
            guard case .record(let record) = entry else {
                hasLosses = true
                continue
            }
            try visit(record)
            if record.offset % 4096 == 0 { try pool.advance(by: 0) }
        }
        return cursor.position
    }

    /// A verdict that is in order in the first pass is so in the second, even if retention has deleted some in between.
    private func isInOrder(_ verdict: RecordedVerdict) -> Bool {
        guard highest <= verdict.job, verdict.job < jobsEnd else { return false }
        highest = verdict.job
        return true
    }

    private func take(for job: Int64) throws -> RecordedVerdict? {
        if let verdict = nextInOrder, verdict.job == job {
            try advance()
            return verdict
        }
        guard let verdict = nextOutOfOrder, verdict.job == job else { return nil }
        nextOutOfOrder = try outOfOrder.next()
        return verdict
    }

    private func advance() throws {
        nextInOrder = nil
        lossEnd = nil
        // An open transaction may have ended the first pass early. Records after that point were not examined.
        while let entry = try cursor?.next(), entry.offsets.lowerBound < end {
            switch entry {
            case .lost(let positions):
                lossEnd = positions.upperBound
                hasLosses = true
            case .record(let record):
                guard let verdict = RecordedVerdict(record), isInOrder(verdict) else { continue }
                nextInOrder = verdict
                return
            }
        }
        cursor = nil
    }
}
