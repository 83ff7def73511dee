/// How an engine's partitions divide its memory, so that owning many takes no more than owning a few.
struct Shares {
    /// How many restores get the whole of `Tuning.sortBytes` each.
    private static let fullSortersMax = 4

    /// A partition that has changed this many keys checkpoints early. When memory is short that is only the fullest, so
    /// they take turns: each writes twice the average at a time, and no burst holds up the verdicts.
    let changedKeys: Int
    let sortBytes: Int
    /// The partitions that may merge now: two slices' worth, smallest first, so that none waits for a larger one.
    private(set) var mergers: [Int32] = []

    init(of tuning: Tuning, among partitions: [Partition]) {
        let restoring = partitions.filter { $0.restoring != nil }
        let changed = partitions.lazy.map { $0.serving?.ledger.changedCount ?? 0 }
        let isShort = changed.reduce(0, +) >= tuning.changedKeysMax
        changedKeys = min(tuning.partitionChangedKeysMax, isShort ? changed.max() ?? .max : .max)
        sortBytes = tuning.sortBytes * Self.fullSortersMax / max(Self.fullSortersMax, restoring.count)

        let ready = restoring.compactMap { partition in
            partition.restoring?.recordsToMerge.map { ($0, partition.number) }
        }
        var room = 2 * tuning.mergeSliceKeys
        for (records, number) in ready.sorted(by: <) where room > 0 {
            mergers.append(number)
            room -= min(records, tuning.mergeSliceKeys)
        }
    }
}
