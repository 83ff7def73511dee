/// The sizes that bound memory and keep any one step short. None of them changes a verdict.
package struct Tuning: Sendable {
    /// About what a key takes in memory.
    static let dirtyKeyBytes = 700

    /// Keys in memory, over all of an engine's partitions, at which checkpoints come early.
    package var dirtyKeysMax = 64_000
    /// The same for one partition. It keeps the usual checkpoint's sort and commit short.
    package var partitionDirtyKeysMax = 25_000
    /// The same for a `Replayer`, which then writes them to its store. Enough that writing them in order is cheap.
    package var replayDirtyKeysMax = 40_000
    /// Jobs after which a partition checkpoints however little time has passed: some seconds' work for its next owner.
    package var checkpointJobsMax = 250_000
    /// During a backlog a partition puts a checkpoint off until it covers this many jobs, under a second's work.
    package var backlogCheckpointJobsMin = 20_000
    /// It waits no more than this many checkpoint intervals for them.
    package var backlogIntervalsMax = 4
    /// Keys in one transaction of a temporary store. Small, since LMDB keeps a transaction's memory and a store whose
    /// files are unlinked cannot be reopened.
    package var replayWriteKeysMax = 500
    /// Writes that the broker has not acknowledged, at which no more jobs are taken. It bounds memory in an outage.
    package var unacknowledgedMax = 20_000
    /// State records that one partition writes in one turn, so that jobs are not kept waiting behind a checkpoint.
    package var checkpointSliceKeys = 500
    /// Keys that a restore merges in one turn and writes in one transaction.
    package var mergeSliceKeys = 20_000
    /// What a restoring partition sorts in memory before it spills to disk. When many restore at once, each gets less.
    package var sortBytes = 16 << 20
    /// The same as `mergeSliceKeys` for a partition that is being served, whose jobs wait meanwhile.
    package var followSliceKeys = 5000
    /// How often an owner that has nothing to checkpoint looks for what others have written to the state topic.
    package var followInterval = Duration.seconds(30)
    /// How long a partition tries to draw level with what others have written there. Then it restores, or goes on alone.
    package var followWaitMax = Duration.seconds(2)
    /// A standby that answers checkpoints this much more often, since a new owner will repeat all that came after.
    package var standbyCheckpointsInInterval = 5
    /// The verdicts and receipts that a standby holds, at which it takes no more jobs: 40,000 verdicts, or 8,000
    /// receipts. The verdicts that it has read ahead of their jobs may take as much again.
    package var standbyBytesMax = 32 << 20
    /// How long a stopped partition waits before it checks whether the cause has cleared.
    package var retryPause = Duration.seconds(5)
    /// A store that is damaged again after this many rebuilds is on a failing disk.
    package var rebuildsMax = 3
    /// A partition that has served this long resets that count, so that rare faults never add up.
    package var rebuildCountResetAfter = Duration.seconds(600)

    package init() {}
}
