import MillMessages
import MillRules

/// One owned partition, from its restore to its release.
final class Partition {
    private enum Phase {
        case restoring(RestoreTask)
        case serving(ActivePartition)
        /// Takes no more jobs, and writes a last checkpoint. With no cause, it is being released.
        case closing(ActivePartition, StopReason?)
        case stopped(StopReason, since: Duration, disposal: RestoreTask.Disposal)
        case released
    }

    private static let noWait = Duration.zero ... .zero

    let number: Int32
    private(set) var acks: AckTracker
    private var phase: Phase
    /// Rebuilds since it last served for `Tuning.rebuildCountResetAfter` without a break.
    private var rebuilds = 0
    private var servingSince = Duration.zero
    /// Why it last stopped. Kept during retries, so that the same cause is not reported again.
    private var lastStop: StopReason?
    /// When it last started again because its writes were lost.
    private var writesLostAt: Duration?
    /// A new epoch, chosen when the state topic is found to have gone back, and kept until a checkpoint has it. Under
    /// the old epoch, another worker's store would resume at its old position, and miss the keys that were written
    /// again before it.
    private var newStateTopicEpoch: Int64?
    /// The offset that a checkpoint has been asked to cover.
    private var requestedCheckpoint: Int64?
    private let checkpointWaits: CheckpointPace.Waits
    private let store: any Store
    private unowned let engine: Engine

    init(_ number: Int32, store: any Store, engine: Engine) {
        self.number = number
        self.store = store
        self.engine = engine
        checkpointWaits = CheckpointPace.Waits(of: number, under: engine.settings)
        acks = engine.newAckTracker(for: number)
        phase = .restoring(
            RestoreTask(store, disposal: .keep, acks: acks, sliceKeys: engine.settings.tuning.mergeSliceKeys))
    }

    /// Only while it takes jobs.
    var serving: ActivePartition? { if case .serving(let serving) = phase { serving } else { nil } }

    var restoring: RestoreTask? { if case .restoring(let restoring) = phase { restoring } else { nil } }

    var isReleased: Bool { if case .released = phase { true } else { false } }

    var status: PartitionStatus {
        let stopped = lastStop.map(PartitionStatus.Phase.stopped)
        return switch phase {
        case .restoring(let restoring): PartitionStatus(number, stopped ?? restoring.phase)
        case .serving(let serving), .closing(let serving, _):
            PartitionStatus(number, stopped ?? .serving, serving, acknowledgedOffset: acks.acknowledgedOffset)
        case .stopped, .released: PartitionStatus(number, stopped ?? .restoring(recordsRead: 0))
        }
    }

    // MARK: What the broker reports

    func read(state record: LogRecord) throws(StoreFault) {
        do {
            try restoring?.read(record)
            try serving?.following?.read(record)
        } catch {
            try handle(error)
        }
    }

    func reachEnd(of stream: Stream, at offset: Int64) throws(StoreFault) {
        switch (stream, phase) {
        case (.state, .restoring(let restoring)):
            do { try restoring.reachEnd(at: offset) } catch { try handle(.store(error)) }
        case (.state, .serving(let serving)): serving.following?.reachEnd(at: offset)
        case (.verdicts, .serving(let serving)): serving.standby?.reachEndOfVerdicts()
        case (.jobs, .serving(let serving)):
            serving.reachEnd(at: offset)
            try finishBatch()
        default: return
        }
    }

    func handleOutOfRange(_ stream: Stream, available: Range<Int64>) throws(StoreFault) {
        switch (stream, phase) {
        case (.state, .restoring), (.state, .serving):
            try handle(.store(.diverged("its place in the state topic does not exist")))
        case (.verdicts, .serving(let serving)): serving.standby?.handleVerdictsOutOfRange()
        case (.jobs, .serving(let serving)):
            serving.handleOutOfRange(available: available)
            closeIfStopped()
        default: return
        }
    }

    /// Call after any change to its partition state.
    func finishBatch() throws(StoreFault) {
        guard let serving else { return }
        let next = serving.partitionState.nextOffset
        serving.finishBatch()
        switch serving.partitionState.error {
        case .stop: closeIfStopped()
        case .store(let fault): try handle(.store(fault))
        case nil: if serving.hasResumed, lastStop.take() != nil { engine.report(.serving(number, from: next)) }
        }
    }

    func checkPartitionCount() {
        serving?.checkPartitionCount(against: engine.topicPartitions)
        closeIfStopped()
    }

    // MARK: Restores and checkpoints

    /// Reports `checkpointed` once a checkpoint covers the jobs so far. It goes on serving.
    func requestCheckpoint() { requestedCheckpoint = serving?.partitionState.nextOffset ?? 0 }

    /// Returns whether it made progress.
    func advance(within budget: MemoryBudget) throws(StoreFault) -> Bool {
        defer { reportRequestedCheckpoint() }
        do {
            return try step(within: budget)
        } catch {
            try handle(.store(error))
            return true
        }
    }

    private func reportRequestedCheckpoint() {
        guard let offset = requestedCheckpoint else { return }
        if let serving, !serving.isSilent, serving.metadata.checkpoint?.offset ?? 0 < offset { return }
        requestedCheckpoint = nil
        engine.report(.checkpointed(number))
    }

    private func step(within budget: MemoryBudget) throws(StoreFault) -> Bool {
        if acks.hasStateGoneBack, !isReleased {
            throw .diverged("the state topic was recreated or cut while it was in use")
        }
        switch phase {
        case .restoring(let restoring):
            switch try restoring.advance(within: budget) {
            case .waited: return false
            case .madeProgress: break
            case .finished(let merge): try serve(after: merge)
            }
        case .serving(let serving):
            if engine.now - servingSince >= engine.settings.tuning.rebuildCountResetAfter { rebuilds = 0 }
            if serving.hasStoredEpoch { newStateTopicEpoch = nil }
            try store.scrub(at: engine.now)
            let isOverBudget = serving.partitionState.dirtyCount >= budget.earlyCheckpointKeys
            let wait = isOverBudget || requestedCheckpoint != nil ? Self.noWait : checkpointWait
            let result = try serving.advance(
                at: engine.now, wait: wait, within: budget, settings: engine.settings)
            guard result == .finished(.needsRestore) else { return result == .madeProgress }
            engine.report(.restoringAgain(number))
            restart(.keep)
        case .closing(let serving, let cause):
            if !serving.isCheckpointed {
                let result = try serving.close(at: engine.now, settings: engine.settings)
                guard result == .finished(.needsRestore) else { return result == .madeProgress }
            }
            if let cause { stop(cause) } else { phase = .released }
        case .stopped(let cause, let since, let disposal):
            guard cause.mayClear, engine.now - since >= engine.settings.tuning.retryPause else { return false }
            restart(disposal)
        case .released: return false
        }
        return true
    }

    private var checkpointWait: ClosedRange<Duration> {
        if let writesLostAt, engine.now - writesLostAt < engine.settings.tuning.retryPause {
            return checkpointWaits.afterLostWrites
        }
        return engine.hasBacklog ? checkpointWaits.withBacklog : checkpointWaits.usual
    }

    private func serve(after merge: StateMerge) throws(StoreFault) {
        let partitionState: PartitionState
        do {
            let isOnMirror = try merge.metadata.isMirrored(
                to: engine.settings.clusterID, trustsOtherClusters: engine.settings.trustsOtherClusters)
            partitionState = try merge.metadata.partitionState(
                over: store, in: engine.settings.namespace, topicPartitions: engine.topicPartitions)
            partitionState.isOnMirror = isOnMirror
        } catch {
            return try handle(storeFault(behind: error, after: merge).map { .store($0) } ?? .stop(error))
        }
        let stateTopicEpoch = newStateTopicEpoch ?? merge.metadata.checkpoint?.stateTopicEpoch ?? unusedStateTopicEpoch
        let standby = engine.settings.takeoverTime.map {
            Standby(takeoverTime: $0, over: partitionState, acks: acks, report: engine.report)
        }
        let serving = ActivePartition(
            partitionState, standby: standby, after: merge, stateTopicEpoch: stateTopicEpoch, store: store,
            acks: acks, at: engine.now)
        serving.checkPartitionCount(against: engine.topicPartitions)
        if let error = partitionState.error { return try handle(error) }
        phase = .serving(serving)
        servingSince = engine.now
        serving.startReading()
        if lastStop == nil { engine.report(.serving(number, from: partitionState.nextOffset)) }
    }

    /// A fresh state topic epoch, different after each restart.
    private var unusedStateTopicEpoch: Int64 { engine.settings.epochSeed + Int64(acks.ownershipEpoch) }

    /// The store may be the one that lacks keys or the policy. It is rebuilt once, and the partition stops only if they
    /// are still missing.
    private func storeFault(behind stop: StopReason, after merge: StateMerge) -> StoreFault? {
        guard merge.isWarm else { return nil }
        switch (stop, lastStop) {
        case (.keysMissing, .keysMissing), (.policyMissing, .policyMissing): return nil
        case (.keysMissing, _): return .damaged("it has fewer keys than the checkpoint counted")
        case (.policyMissing, _): return .diverged("it lacks the policy of the latest checkpoint")
        default: return nil
        }
    }

    // MARK: Ending and starting again

    /// A partition that is being served writes a last checkpoint first.
    func release() {
        switch phase {
        case .serving(let serving), .closing(let serving, _): leave(for: .closing(serving, nil))
        default: abandon()
        }
    }

    func abandon() { leave(for: .released) }

    func stop(_ cause: StopReason) {
        switch phase {
        case .closing(_, nil), .released: abandon()
        case .stopped: return
        case .restoring, .serving, .closing:
            leave(for: .stopped(cause, since: engine.now, disposal: restoring?.disposal ?? .keep))
            if lastStop != cause { engine.report(.stopped(number, cause)) }
            lastStop = cause
        }
    }

    func restartAfterLostWrites() {
        switch phase {
        case .closing(_, nil), .released: abandon()
        case .stopped: return
        case .restoring, .serving, .closing:
            writesLostAt = engine.now
            restart(restoring?.disposal ?? .keep)
        }
    }

    private func closeIfStopped() {
        if let serving, case .stop(let cause) = serving.partitionState.error { leave(for: .closing(serving, cause)) }
    }

    /// Stops or rebuilds this partition. Only a failing disk is thrown, since it affects the others too.
    private func handle(_ error: PartitionState.PartitionError) throws(StoreFault) {
        switch error {
        case .stop(let cause): stop(cause)
        case .store(.damaged(let cause)): try rebuild(.discard, because: cause)
        case .store(.diverged(let cause)):
            try rebuild(.setAside, because: cause)
            // A topic that already has another epoch needs no new one, or two workers would keep forcing each other to
            // rebuild.
            newStateTopicEpoch =
                StoreFault.diverged(cause) == StateReader.otherStateTopicEpoch ? nil : unusedStateTopicEpoch
        case .store(let fault): throw fault
        }
    }

    private func rebuild(_ disposal: RestoreTask.Disposal, because cause: String) throws(StoreFault) {
        if case .closing(_, nil) = phase { return abandon() }
        // Each of an operator's repairs of a stopped partition sets its store aside, which says nothing of the disk.
        if disposal == .discard || lastStop == nil { rebuilds += 1 }
        guard rebuilds <= engine.settings.tuning.rebuildsMax else {
            throw .failing("the store of partition \(number) is damaged again each time it is rebuilt: \(cause)")
        }
        engine.report(
            disposal == .discard ? .rebuilding(number, because: cause) : .settingAside(number, because: cause))
        restart(disposal)
    }

    private func restart(_ disposal: RestoreTask.Disposal) {
        acks = engine.newAckTracker(for: number)
        let sliceKeys = engine.settings.tuning.mergeSliceKeys
        leave(for: .restoring(RestoreTask(store, disposal: disposal, acks: acks, sliceKeys: sliceKeys)))
    }

    private func leave(for next: Phase) {
        for stream in Stream.allCases { engine.io.stop(stream, number) }
        phase = next
    }
}
