import MillEngine

/// How one write's keys go into a store. Either way reads give the same values.
enum WritePlan {
    /// Straight into the tree. Only while the journal is empty, since its values come first.
    case direct
    /// As a new run of the journal, after which this many shards are compacted.
    case journaled(shards: Int)

    /// About how many keys a page holds. A write of one key in this many shares pages well enough by itself.
    static let keysInPage = 7
    /// A shard is compacted when about one in this many of its keys has changed: about two to a page.
    private static let compactionShare = 4
    /// Every shard is compacted within this many writes, so the index's memory grows with the size of a checkpoint and
    /// not with the keys stored.
    private static let cycleWritesMax = 32
    /// A slice of a restore that is this large is likely to have many after it, so it empties the journal for them.
    private static let longRestoreKeysMin = 10_000

    init(_ write: StoreWrite, treeKeys: Int, isJournalEmpty: Bool, isTemporary: Bool) {
        let keys = write.keys.count
        let isDense = keys * Self.keysInPage >= treeKeys
        if isJournalEmpty, isDense || write.isRestoring || isTemporary {
            self = .direct
        } else if isDense || write.isRestoring && keys >= Self.longRestoreKeysMin {
            self = .journaled(shards: Journal.shardCount)
        } else {
            let due = Journal.shardCount * Self.compactionShare * keys / treeKeys
            self = .journaled(shards: max(due, Journal.shardCount / Self.cycleWritesMax))
        }
    }
}

/// What a write did, for the thread that reads.
struct WriteResult: Sendable {
    var commit: CommitState
    var bucketChanges: [BucketSums.Change] = []
    /// New buckets, if the tree has outgrown the old ones. They include `bucketChanges` already.
    var resizedBuckets: BucketSums?
    /// The journal run that it wrote. Nil if it left the journal alone.
    var run: Int64?
    var compactedShards: [Journal.Shard] = []
    /// The keys that it changed in the tree without compaction, each perhaps on a page of its own.
    var scatteredKeys = 0
}
