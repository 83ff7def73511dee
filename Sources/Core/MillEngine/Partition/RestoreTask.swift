import MillMessages

/// Brings a store up to the end of the state topic, a short step at a time.
final class RestoreTask {
    /// What becomes of the store's contents before the restore begins.
    enum Disposal { case keep, discard, setAside }

    private enum Step {
        /// A write of an earlier attempt may still be under way.
        case opening
        case reading(StateReader)
        case merging(MergeTask)
    }

    /// Becomes `keep` once it has been carried out.
    private(set) var disposal: Disposal
    /// Nil until the state topic has been read.
    private(set) var recordsToMerge: Int?
    private var step = Step.opening
    private let store: any Store
    private let acks: AckTracker
    private let sliceKeys: Int

    init(_ store: any Store, disposal: Disposal, acks: AckTracker, sliceKeys: Int) {
        self.store = store
        self.disposal = disposal
        self.acks = acks
        self.sliceKeys = sliceKeys
    }

    var phase: PartitionStatus.Phase {
        switch step {
        case .opening: .restoring(recordsRead: 0)
        case .reading(let reading): .restoring(recordsRead: reading.recordsRead)
        case .merging(let task): .storing(keys: task.merge.metadata.keys.total)
        }
    }

    func read(_ record: LogRecord) throws(PartitionState.PartitionError) {
        if case .reading(let reading) = step { try reading.read(record) }
    }

    func reachEnd(at offset: Int64) throws(StoreFault) {
        guard case .reading(let reading) = step else { return }
        acks.io.stop(.state, acks.partition)
        acks.statePosition = offset
        recordsToMerge = reading.recordsRead
        step = .merging(MergeTask(try reading.finish(at: offset, sliceKeys: sliceKeys), into: store, acks: acks))
    }

    func advance(within budget: MemoryBudget) throws(StoreFault) -> StepResult<StateMerge> {
        switch step {
        case .opening:
            guard try !store.isWriting() else { return .waited }
            if disposal == .discard { try store.discard() }
            if disposal == .setAside { try store.setAside() }
            disposal = .keep
            guard try !store.isOpening() else { return .waited }
            // A store with no checkpoint goes too: nothing could show that its keys came from this state topic.
            if let unproven = try store.metadata(), unproven.checkpoint == nil { try store.discard() }
            let reading = try StateReader(into: store, sortBytes: budget.sortBytes)
            acks.io.start(.state, acks.partition, at: reading.start)
            step = .reading(reading)
            return .madeProgress
        case .reading: return .waited
        case .merging(let task): return try task.advance(hasRoom: budget.mergingPartitions.contains(acks.partition))
        }
    }
}
