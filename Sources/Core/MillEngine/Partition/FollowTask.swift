import MillMessages

/// Takes into the store what other workers have written to the state topic, while jobs continue to be decided. It is a
/// restore from the store's position, so it also tombstones the versions that two writers have left between them.
///
/// It merges only the effects of jobs that this worker has decided too. Those keys are all among its dirty ones, so no
/// verdict can depend on when the merge lands.
final class FollowTask {
    enum Outcome {
        /// The store holds all that was read.
        case merged(StoreMetadata)
        /// Nothing has changed, and the next task reads the same records again.
        case gaveUp
        /// Only a restore can go on from what was read, such as a checkpoint far beyond this worker's position.
        case needsRestore
    }

    /// What the partition waits for.
    enum Urgency {
        /// It is a silent standby, so the task reads on until another worker has written a checkpoint.
        case untilNextCheckpoint
        case toTheEnd
        /// The partition's own checkpoint is due, and comes next.
        case beforeCheckpoint
    }

    private let reader: StateReader
    private var mergeTask: MergeTask?
    /// The topic's live end, while the reader stands there.
    private var end: Int64?
    private var hasReachedEnd = false
    /// Since when it has had reason to finish. Reading up to the first end is progress, and starts this again.
    private var waitingSince: Duration?
    private let partitionState: PartitionState
    private let store: any Store
    private let acks: AckTracker

    /// No write to the state topic or the store may be under way.
    init(for partitionState: PartitionState, in store: any Store, acks: AckTracker, sortBytes: Int) throws(StoreFault) {
        self.partitionState = partitionState
        self.store = store
        self.acks = acks
        reader = try StateReader(into: store, sortBytes: sortBytes)
        acks.io.start(.state, acks.partition, at: reader.start)
    }

    /// From then on it cannot be dropped.
    var isMerging: Bool { mergeTask != nil }

    /// Whether another worker has checkpointed jobs that this one has yet to decide.
    var isCheckpointAhead: Bool { reader.metadata.checkpoint?.offset ?? 0 > partitionState.nextOffset }

    func read(_ record: LogRecord) throws(PartitionState.PartitionError) {
        end = nil
        if !hasReachedEnd { waitingSince = nil }
        try reader.read(record)
    }

    /// A new leader can report an end below what its predecessor has acknowledged.
    func reachEnd(at offset: Int64) {
        guard offset >= acks.statePosition else { return }
        end = offset
        hasReachedEnd = true
    }

    func advance(at now: Duration, _ urgency: Urgency, tuning: Tuning) throws(StoreFault) -> StepResult<Outcome> {
        if let mergeTask { return try advance(mergeTask) }
        guard !reader.hasNewGap else { return .finished(.needsRestore) }
        guard urgency != .untilNextCheckpoint || reader.hasNewCheckpoint else { return .waited }
        let since = waitingSince ?? now
        waitingSince = since
        let isOverdue = now - since >= tuning.followWaitMax
        // A silent standby leaves a live writer to write its own tombstones.
        let awaitsWriter = urgency == .untilNextCheckpoint && reader.hasUnfinishedCheckpoint && !isOverdue

        if let end, reader.jobsCovered <= partitionState.nextOffset, !awaitsWriter {
            acks.io.stop(.state, acks.partition)
            let merge = try reader.finish(at: end, sliceKeys: tuning.followSliceKeys, isRestoring: false)
            acks.statePosition = end
            mergeTask = MergeTask(merge, into: store, acks: acks)
            return .madeProgress
        }
        guard isOverdue else { return .waited }
        if isCheckpointAhead { return .finished(.needsRestore) }
        guard urgency == .beforeCheckpoint else { return .waited }
        acks.io.stop(.state, acks.partition)
        return .finished(.gaveUp)
    }

    private func advance(_ mergeTask: MergeTask) throws(StoreFault) -> StepResult<Outcome> {
        switch try mergeTask.advance(hasRoom: true, dirtyKeys: partitionState.withKeys { $0 }) {
        case .waited: return .waited
        case .madeProgress: return .madeProgress
        case .finished: break
        }
        let merged = mergeTask.merge.metadata
        guard merged.missingKeyCount == 0, merged.missingPolicyRevision == nil else { return .finished(.needsRestore) }
        if mergeTask.hasWritten { try partitionState.dropStoredKeys() }
        return .finished(.merged(merged))
    }
}
