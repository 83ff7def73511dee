/// How an engine's partitions divide its memory, so that owning many takes no more than owning a few.
struct MemoryBudget {
    /// How many restores get the whole of `Tuning.sortBytes` each.
    private static let fullSortersMax = 4

    /// A partition checkpoints early once it has this many dirty keys. When the engine is over budget, this falls to
    /// the largest count among the partitions that could start one, so that the largest goes first. Staggered
    /// checkpoints are as large as simultaneous ones would be, but take half the memory and cause no burst.
    let earlyCheckpointKeys: Int
    let sortBytes: Int
    /// The same for following the state topic, which all partitions may do at once.
    let followSortBytes: Int
    /// While the dirty keys, or what standbys hold, leave no room for another job: the partition that has the most.
    private(set) var exhaustedBy: Int32?
    /// The partitions that may merge now: two slices' worth, smallest first, so that none waits for a larger one.
    private(set) var mergingPartitions: [Int32] = []

    init(of tuning: Tuning, among partitions: [Partition]) {
        var restoring: [Partition] = []
        var usage = Usage()
        var changed = 0
        var changedMax = 1
        for partition in partitions {
            if partition.restoring != nil { restoring.append(partition) }
            guard let serving = partition.serving else { continue }
            usage.add(serving)
            changed += serving.partitionState.dirtyCount
            if serving.canStartCheckpoint { changedMax = max(changedMax, serving.partitionState.dirtyCount) }
        }
        earlyCheckpointKeys = min(tuning.partitionDirtyKeysMax, changed >= tuning.dirtyKeysMax ? changedMax : .max)
        sortBytes = tuning.sortBytes * Self.fullSortersMax / max(Self.fullSortersMax, restoring.count)
        followSortBytes = tuning.sortBytes * Self.fullSortersMax / max(Self.fullSortersMax, partitions.count)
        if usage.exhausts(tuning) {
            exhaustedBy = partitions.max { $0.serving?.memoryBytes ?? 0 < $1.serving?.memoryBytes ?? 0 }?.number
        }

        let ready = restoring.compactMap { partition in
            partition.restoring?.recordsToMerge.map { ($0, partition.number) }
        }
        var room = 2 * tuning.mergeSliceKeys
        for (records, number) in ready.sorted(by: <) where room > 0 {
            mergingPartitions.append(number)
            room -= min(records, tuning.mergeSliceKeys)
        }
    }

    static func isExhausted(_ tuning: Tuning, by partitions: [Partition]) -> Bool {
        var usage = Usage()
        for partition in partitions { if let serving = partition.serving { usage.add(serving) } }
        return usage.exhausts(tuning)
    }

    private struct Usage {
        private var keys = 0
        private var heldBytes = 0

        mutating func add(_ serving: ActivePartition) {
            keys += serving.partitionState.unstoredCount
            heldBytes += serving.standby?.unwrittenBytes ?? 0
        }

        func exhausts(_ tuning: Tuning) -> Bool {
            keys >= 2 * tuning.dirtyKeysMax || heldBytes >= tuning.standbyBytesMax
        }
    }
}
