import MillCommand
import MillKafka
import MillMessages
import MillNamespace
import MillSystem

/// How far the workers have come in one partition, as far as the broker shows it.
struct PartitionOverview {
    /// After a crash the last verdicts are repeats of older ones, so more than one is read.
    private static let verdictsRead: Int64 = 16
    /// A transaction that is still open after this long is reported as stuck.
    private static let transactionTimeMax = Duration.seconds(3)

    let partition: Int32
    /// The offsets up to the high watermark, including jobs behind an open transaction.
    let jobs: Range<Int64>
    /// The first job that is not known to have its verdict. Nil if none has.
    let next: Int64?
    /// The policy revision in the newest verdict.
    let policy: Int64?
    /// The first offset of a backend's transaction that has stayed open. No worker can read past it.
    let openTransaction: Int64?

    static func all(in cluster: Cluster) throws -> [PartitionOverview] {
        let count = try cluster.partitionCount(of: [.jobs, .verdicts])
        let newest = try newestVerdicts(in: cluster)
        // Verdicts prove progress. Committed offsets are read too: they pass transaction markers and outlast retention.
        let committed = cluster.commits(of: cluster.namespace.workerGroup, partitions: count)
        let ends = try cluster.highWatermarks(of: .jobs)
        let stable = try cluster.watermarks(of: .jobs)
        var later = stable
        if zip(stable, ends).contains(where: { $0.upperBound < $1 }) {
            Thread.sleep(for: transactionTimeMax)
            later = try cluster.watermarks(of: .jobs)
        }
        return (0..<count).map { partition in
            let index = Int(partition)
            let stableEnd = stable[index].upperBound
            return PartitionOverview(
                partition: partition, jobs: stable[index].lowerBound..<max(stableEnd, ends[index]),
                next: [committed[partition]?.offset, newest[partition].map { $0.offset + 1 }].compactMap { $0 }.max(),
                policy: newest[partition]?.policy,
                openTransaction: stableEnd < ends[index] && later[index].upperBound == stableEnd ? stableEnd : nil)
        }
    }

    var lag: Int64 { max(0, jobs.upperBound - (next ?? jobs.lowerBound)) }

    private static func newestVerdicts(in cluster: Cluster) throws -> [Int32: WrittenVerdict] {
        var newest: [Int32: WrittenVerdict] = [:]
        try cluster.readNewest(verdictsRead, of: .verdicts) { record in
            guard let verdict = WrittenVerdict(record.value, partition: record.partition),
                ((newest[record.partition]?.offset ?? 0)..<Int64.max).contains(verdict.offset)
            else { return }
            newest[record.partition] = verdict
        }
        return newest
    }
}

extension [PartitionOverview] {
    /// Nil unless jobs wait behind an open transaction.
    var openTransactionSummary: String? {
        let blocked = filter { $0.openTransaction != nil }
        guard !blocked.isEmpty else { return nil }
        let waiting = blocked.map { $0.jobs.upperBound - ($0.openTransaction ?? 0) }.reduce(0, +)
        return
            "a backend's open transaction holds back \(counted(waiting, "job")) in \(listed(blocked.map(\.partition)))"
    }
}
