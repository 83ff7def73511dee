import MillCommand
import MillEngine
import MillKafka
import MillMessages
import MillNamespace
import MillRules
import MillStorage
import MillSystem

/// Brings a partition's keys up to date as a worker that took it over would: from the state topic, and then through the
/// jobs after its checkpoint. No worker need be running.
struct Replay {
    /// What to do about the jobs after a checkpoint.
    enum Extent {
        case endOfJobs(trustsOtherClusters: Bool)
        case stateOnly
    }

    /// A partition after its replay. It omits the `Replayer`, which would keep memory for every key that had changed.
    struct ReplayedPartition {
        let keys: DiskStore
        let inForce: PolicyInForce?
    }

    /// A partition whose jobs cannot be decided to their end, so that its counters may be behind.
    struct BlockedError: CategorizedError {
        let partition: Int32
        let stop: StopReason
        let isStateComplete: Bool

        var category: Failure.Category { .data }
        var description: String { "partition \(partition) cannot be brought up to date. \(stop)" }
    }

    let reader: PartitionReader
    /// The state topic's partition count. An enlarged jobs topic has more partitions, but no key can be in those.
    let partitions: Int32
    let scratch: String?
    var tuning = Tuning()
    private let cluster: Cluster
    private let extent: Extent
    private let decider = Decider(.auto)
    private let progress: ProgressLine?

    init(_ cluster: Cluster, extent: Extent, scratch: String?, progress: ProgressLine?) throws(Failure) {
        self.cluster = cluster
        self.extent = extent
        self.scratch = scratch
        self.progress = progress
        partitions = try cluster.partitionCount(of: [.state])
        reader = try PartitionReader(cluster.connection)
    }

    /// `keep` gets the receipts of the replayed jobs, which the receipts topic may not have yet.
    func run(_ partition: Int32, keep: (ReceiptRecord) throws -> Void = { _ in }) throws -> ReplayedPartition {
        let keys = try DiskStore.temporary(under: scratch)
        let metadata = try readMetadata(of: partition, into: keys)
        return try catchUp(partition, over: keys, from: metadata, with: jobsToDecide(in: partition), keep: keep)
    }

    /// The offsets that the jobs topic holds, or nil if the extent leaves the jobs out. Ask only after reading the
    /// state topic: the checkpoint just read can lie beyond an end that was fetched earlier.
    func jobsToDecide(in partition: Int32) throws(Failure) -> Range<Int64>? {
        if case .stateOnly = extent { nil } else { try heldJobs(of: partition) }
    }

    /// Decides those of the `held` jobs that come after the checkpoint. `keys` must have each key that they name.
    func catchUp(
        _ partition: Int32, over keys: DiskStore, from metadata: StoreMetadata, with held: Range<Int64>?,
        keep: (ReceiptRecord) throws -> Void = { _ in }
    ) throws -> ReplayedPartition {
        var isStateComplete = false
        do {
            let replayer = try Replayer(
                over: keys, from: metadata, in: cluster.namespace, topicPartitions: partitions, decider: decider,
                tuning: tuning)
            isStateComplete = true
            if let held, case .endOfJobs(let trustsOtherClusters) = extent {
                replayer.partitionState.isOnMirror = try metadata.isMirrored(
                    to: cluster.id, trustsOtherClusters: trustsOtherClusters)
                try decideJobs(of: partition, among: held, with: replayer, keep: keep)
            }
            try replayer.flush()
            return ReplayedPartition(keys: keys, inForce: replayer.inForce)
        } catch let stop as StopReason {
            throw BlockedError(partition: partition, stop: stop, isStateComplete: isStateComplete)
        }
    }

    /// Fills an empty store from the state topic, whether or not that is complete.
    func readMetadata(of partition: Int32, into store: DiskStore) throws -> StoreMetadata {
        try reader.start(.state, [.init(partition)])
        var count = 0
        do {
            return try Replayer.restore(into: store, tuning: tuning) {
                guard let record = try reader.next() else { return nil }
                count += 1
                progress?.update("partition \(partition + 1) of \(partitions): \(count) state records")
                return record
            }
        } catch let stop as StopReason {
            throw BlockedError(partition: partition, stop: stop, isStateComplete: false)
        }
    }

    private func decideJobs(
        of partition: Int32, among held: Range<Int64>, with replayer: Replayer, keep: (ReceiptRecord) throws -> Void
    ) throws {
        let offsets = try replayer.offsetsToRead(among: held)
        try reader.start(.jobs, [.init(partition, offsets)])
        try replayer.decide(next: reader.next) { job, decision in
            if case .keep(let receipt) = decision.receipt { try keep(receipt) }
            let remaining = offsets.upperBound - job.offset - 1
            progress?.update("partition \(partition + 1) of \(partitions): \(remaining) jobs left")
        }
    }

    func heldJobs(of partition: Int32) throws(Failure) -> Range<Int64> {
        guard partition < (try cluster.partitionCount(of: [.jobs])) else { return 0..<0 }
        return try cluster.watermarks(of: .jobs, in: partition)
    }
}
