/// What probes, metrics and the group's offsets say of a partition.
package struct PartitionStatus: Equatable, Sendable {
    package enum Phase: Equatable, Sendable {
        case restoring(recordsRead: Int)
        /// The state topic has been read, and its keys are going into the store.
        case storing(keys: Int64)
        case serving
        /// Also while it retries to see whether the cause has cleared.
        case stopped(StopReason)
    }

    package enum StandbyPhase: Equatable, Sendable { case catchingUp, silent, answering }

    package let partition: Int32
    package let phase: Phase
    /// Every job below this offset has its verdict in Kafka.
    package private(set) var acknowledgedOffset: Int64?
    /// Whether the broker has yet to acknowledge some verdict or receipt.
    package private(set) var awaitsBroker = false
    package private(set) var checkpointOffset: Int64?
    package private(set) var policyRevision: Int64?
    package private(set) var keyCount: Int64?
    /// Whether it has read from the jobs topic since its restore, and as a standby has caught up.
    package private(set) var isUnderWay = false
    /// Nil for an owner, and until it is served.
    package private(set) var standby: StandbyPhase?

    init(_ partition: Int32, _ phase: Phase) {
        self.partition = partition
        self.phase = phase
    }

    init(_ partition: Int32, _ phase: Phase, _ serving: ActivePartition, acknowledgedOffset: Int64) {
        self.init(partition, phase)
        self.acknowledgedOffset = max(acknowledgedOffset, serving.standby?.answeredOffset ?? 0)
        standby = serving.standby.map { !$0.hasCaughtUp ? .catchingUp : $0.isAnswering ? .answering : .silent }
        isUnderWay = serving.standby?.hasCaughtUp ?? serving.hasResumed
        awaitsBroker = !serving.isSilent && acknowledgedOffset < serving.partitionState.nextOffset
        checkpointOffset = serving.metadata.checkpoint?.offset
        policyRevision = serving.partitionState.partitionContext.inForce?.policy.revision
        keyCount = serving.partitionState.keyCount.total
    }
}

/// What has happened to a partition that is worth logging, or that someone waits for.
package enum PartitionEvent: Equatable, Sendable {
    case serving(Int32, from: Int64)
    case rebuilding(Int32, because: String)
    /// The state topic is not the one that the store was made from. The store is kept, and a new one is built.
    case settingAside(Int32, because: String)
    /// Others have written state that it cannot take in while it is served.
    case restoringAgain(Int32)
    case stopped(Int32, StopReason)
    /// A standby has begun to answer, with the job at this offset.
    case tookOver(Int32, from: Int64)
    case fellSilent(Int32)
    /// Another worker's verdict differs from a standby's own, in these members.
    case diverged(Int32, offset: Int64, members: [String])
    /// The checkpoint that was asked for has been written, or cannot be.
    case checkpointed(Int32)
    /// The engine has released the partition and its store.
    case released(Int32)
}
