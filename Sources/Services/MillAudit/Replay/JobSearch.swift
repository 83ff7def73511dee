import MillEncoding
import MillMessages
import MillSystem

/// Finds the jobs that have a scope's `id` or `subject`, and so the keys and partitions that matter to it.
struct JobSearch {
    /// The last such job of one key in one partition.
    struct Found {
        let partition: Int32
        let offset: Int64
        let keyID: KeyID?
    }

    /// By partition and offset.
    let found: [Found]
    /// The partitions in which an archive records that jobs were lost. Any of those jobs may have been one.
    let withLosses: Set<Int32>

    /// Each partition is read from `start` on, or from its oldest job.
    init(for scope: Scope, in history: any History, from start: Snapshot? = nil, threads: Int) throws {
        let filter = TextFilter(texts: scope.texts)
        let pool = PartitionPool(threads: threads, work: 0, unit: nil)
        let parts = try pool.map(scope.partitions(among: history.partitions)) { partition, _ in
            var hasLosses = false
            var last: [KeyID?: Int64] = [:]
            let cursor = try history.cursor(on: .jobs, in: partition, after: start?.position(of: partition).nextJob)
            while let entry = try cursor.next() {
                guard case .record(let job) = entry else {
                    hasLosses = true
                    continue
                }
                guard filter.mayMatch(job.value), case let parsed = ParsedJob(parsing: job.value), scope.names(parsed)
                else { continue }
                last[parsed.envelope.keyID] = job.offset
            }
            let found = last.map { Found(partition: partition, offset: $1, keyID: $0) }.sorted { $0.offset < $1.offset }
            return (found: found, lossy: hasLosses ? partition : nil)
        }
        found = parts.flatMap(\.found)
        withLosses = Set(parts.compactMap(\.lossy))
    }
}

extension Audit {
    /// The scope, narrowed to the keys whose jobs have its `id` or `subject`, and to their partitions. A partition with
    /// only a verdict that claims either stays in, since that is a forgery, and so does one that may have lost the job.
    func narrowedScope() throws -> Scope {
        guard !scope.texts.isEmpty else { return scope }
        let search = try JobSearch(for: scope, in: history, from: start, threads: threads)
        let found = search.found
        var narrowed = scope
        narrowed.foundKeys = Set(found.compactMap(\.keyID))
        guard scope.key == nil, !found.isEmpty else { return narrowed }

        let kept = search.withLosses.union(found.map(\.partition))
        let filter = TextFilter(texts: scope.texts)
        let pool = PartitionPool(threads: threads, work: 0, unit: nil)
        narrowed.partitions = try pool.map(scope.partitions(among: history.partitions)) { partition, _ -> Int32? in
            let position = startPosition(of: partition)
            if kept.contains(partition) || history.span(of: .jobs, in: partition).lowerBound > position.nextJob {
                return partition
            }
            let cursor = try history.cursor(on: .verdicts, in: partition, after: position.nextVerdict)
            while let verdict = try cursor.nextRecord() {
                if filter.mayMatch(verdict.value), scope.takes(verdict: verdict.value ?? []) { return partition }
            }
            return nil
        }.compactMap { $0 }
        return narrowed
    }
}

extension History {
    /// From the offset or the oldest that is still there, whichever is later.
    fileprivate func cursor(on historyTopic: HistoryTopic, in partition: Int32, after offset: Int64?) throws
        -> any Cursor
    {
        try cursor(
            on: historyTopic, in: partition, from: max(offset ?? 0, span(of: historyTopic, in: partition).lowerBound))
    }
}
