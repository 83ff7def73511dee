import MillEncoding
import MillMessages
import MillRules

/// A partition that decides jobs. From time to time it follows the state topic, and then checkpoints them. It stops by
/// setting `partitionState.error`.
final class ActivePartition {
    /// The only way in which it finishes by itself.
    enum Outcome { case needsRestore }

    private enum Task {
        case following(FollowTask)
        case checkpointing(CheckpointTask)
    }

    let partitionState: PartitionState
    /// Nil for an owner.
    let standby: Standby?
    /// What the store holds.
    private(set) var metadata: StoreMetadata
    private let store: any Store
    private let acks: AckTracker
    private let resumedAt: Int64
    /// The epoch that its checkpoints carry.
    private var stateTopicEpoch: Int64
    private var hasReachedEnd = false
    private var task: Task?
    private var pace = CheckpointPace()
    private var followedAt: Duration
    private var lastTurnAt: Duration
    /// Whether another worker may have gone far ahead since it last read the state topic: it has stood still, or has
    /// spent that time on filling an empty store.
    private var mayBeFarBehind: Bool

    init(
        _ partitionState: PartitionState, standby: Standby?, after merge: StateMerge, stateTopicEpoch: Int64,
        store: any Store, acks: AckTracker, at now: Duration
    ) {
        self.partitionState = partitionState
        self.standby = standby
        metadata = merge.metadata
        mayBeFarBehind = !merge.isWarm
        self.store = store
        self.acks = acks
        self.stateTopicEpoch = stateTopicEpoch
        followedAt = now
        lastTurnAt = now
        resumedAt = partitionState.nextOffset
        acks.closeBatch(at: resumedAt)
    }

    /// Whether the jobs topic has been seen to continue from the checkpoint.
    var hasResumed: Bool { hasReachedEnd || partitionState.nextOffset > resumedAt }

    /// Whether it is a standby that holds its verdicts.
    var isSilent: Bool { standby?.isAnswering == false }

    // MARK: The jobs topic

    /// Starts at the checkpoint's last job, to check that this is still the topic that the checkpoint was made from.
    func startReading() {
        acks.io.start(.jobs, acks.partition, at: partitionState.resumedAfter?.offset ?? partitionState.nextOffset)
        standby?.startReading()
    }

    func answer(_ job: RecordBatch.Record, with decision: Decision) {
        if let standby { standby.answer(job, with: decision) } else { acks.answer(job, with: decision) }
        pace.noteJob()
    }

    /// Call after any change to its partition state.
    func finishBatch() {
        if !isSilent { acks.closeBatch(at: partitionState.nextOffset) }
    }

    /// An end may be reported after jobs that came later.
    func reachEnd(at offset: Int64) {
        guard offset >= resumedAt else {
            partitionState.error = .stop(.jobsTopicShorter(end: offset, checkpoint: partitionState.nextOffset))
            return
        }
        hasReachedEnd = true
        partitionState.reachEnd(at: offset)
        standby?.reachEndOfJobs()
    }

    func handleOutOfRange(available: Range<Int64>) {
        let next = partitionState.nextOffset
        if let stop = StopReason.outOfRange(next, available: available) {
            partitionState.error = .stop(stop)
        } else {
            acks.io.start(.jobs, acks.partition, at: next)
        }
    }

    func checkPartitionCount(against count: Int32) {
        guard let routed = partitionState.partitionContext.inForce?.partitions, routed != count else { return }
        partitionState.error = .stop(.partitionCountChanged(policy: routed, topic: count))
    }

    // MARK: The state topic

    var following: FollowTask? { if case .following(let following) = task { following } else { nil } }

    var hasStoredEpoch: Bool { metadata.checkpoint?.stateTopicEpoch == stateTopicEpoch }

    var canStartCheckpoint: Bool { task == nil && !isSilent }

    /// Roughly what its dirty keys take, and what it holds as a standby.
    var memoryBytes: Int { partitionState.unstoredCount * Tuning.dirtyKeyBytes + (standby?.unwrittenBytes ?? 0) }

    /// Whether it has nothing more to write, since a finished checkpoint covers every job that it has answered.
    var isCheckpointed: Bool { task == nil && !needsCheckpoint }

    private var needsCheckpoint: Bool { !isSilent && partitionState.nextOffset > metadata.checkpoint?.offset ?? 0 }

    /// Writes a tombstone that changes nothing, so that the broker can roll the segment. It is skipped during a task,
    /// which takes the last state record written to be its own when it sets the store's position.
    func rollStateSegment() {
        if canStartCheckpoint { acks.writeTombstone(.unused) }
    }

    /// Takes one step of the task under way, or starts one that is due. `wait` is for the next checkpoint.
    func advance(
        at now: Duration, wait: ClosedRange<Duration>, within budget: MemoryBudget, settings: Engine.Settings
    ) throws(StoreFault) -> StepResult<Outcome> {
        if now - exchange(&lastTurnAt, with: now) > settings.tuning.followWaitMax { mayBeFarBehind = true }
        if case .checkpointing(let checkpointing) = task { return try step(checkpointing, settings) }
        let isCheckpointDue = needsCheckpoint && pace.isDue(at: now, wait: wait, tuning: settings.tuning)
        guard let following else {
            let isDue =
                isCheckpointDue || isSilent || mayBeFarBehind || now - followedAt >= settings.tuning.followInterval
            guard isDue, acks.isStateAcknowledged else { return .waited }
            task = .following(
                try FollowTask(for: partitionState, in: store, acks: acks, sortBytes: budget.followSortBytes))
            return .madeProgress
        }
        // With no memory for more jobs it would never draw level, and from far behind only by repeating many verdicts.
        if budget.exhaustedBy != nil || mayBeFarBehind, following.isCheckpointAhead { return .finished(.needsRestore) }

        let urgency: FollowTask.Urgency =
            isSilent ? .untilNextCheckpoint : isCheckpointDue ? .beforeCheckpoint : .toTheEnd
        let result = try step(following, at: now, urgency, settings)
        if task == nil, isCheckpointDue, needsCheckpoint { try startCheckpoint(settings) }
        return result
    }

    /// The same for a partition that no longer reads any topic: a last checkpoint, at once.
    func close(at now: Duration, settings: Engine.Settings) throws(StoreFault) -> StepResult<Outcome> {
        switch task {
        case .checkpointing(let checkpointing): return try step(checkpointing, settings)
        case .following(let following) where following.isMerging:
            return try step(following, at: now, .toTheEnd, settings)
        case .following: task = nil
        case nil: try startCheckpoint(settings)
        }
        return .madeProgress
    }

    private func step(
        _ following: FollowTask, at now: Duration, _ urgency: FollowTask.Urgency, _ settings: Engine.Settings
    ) throws(StoreFault) -> StepResult<Outcome> {
        switch try following.advance(at: now, urgency, tuning: settings.tuning) {
        case .waited: return .waited
        case .madeProgress: return .madeProgress
        case .finished(.needsRestore): return .finished(.needsRestore)
        case .finished(.merged(let merged)): adopt(merged)
        case .finished(.gaveUp): break
        }
        task = nil
        followedAt = now
        mayBeFarBehind = false
        return .madeProgress
    }

    private func adopt(_ merged: StoreMetadata) {
        let previous = exchange(&metadata, with: merged).checkpoint
        guard let checkpoint = merged.checkpoint, checkpoint != previous else { return }
        // A silent standby's new epoch would come out only at some later takeover, and have sound stores rebuilt.
        if previous == nil || isSilent { stateTopicEpoch = checkpoint.stateTopicEpoch ?? stateTopicEpoch }
        standby?.noteCheckpoint(at: checkpoint.offset)
        pace.noteCheckpoint()
    }

    private func step(
        _ checkpointing: CheckpointTask, _ settings: Engine.Settings
    ) throws(StoreFault) -> StepResult<Outcome> {
        let madeProgress = try checkpointing.advance(
            through: acks, to: store, sliceKeys: settings.tuning.checkpointSliceKeys)
        if let committed = checkpointing.committed {
            partitionState.endFlush()
            metadata = committed
            task = nil
        }
        return madeProgress ? .madeProgress : .waited
    }

    private func startCheckpoint(_ settings: Engine.Settings) throws(StoreFault) {
        var checkpoint = partitionState.checkpoint(clusterID: settings.clusterID)
        checkpoint.stateTopicEpoch = stateTopicEpoch
        checkpoint.lastJob = partitionState.lastJob ?? partitionState.resumedAfter
        task = .checkpointing(try CheckpointTask(checkpoint, of: partitionState, after: metadata, in: store))
        pace.noteCheckpoint()
    }
}
