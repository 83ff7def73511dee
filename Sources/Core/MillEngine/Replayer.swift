import MillMessages
import MillRules

/// Decides one partition's jobs outside a worker, for an audit, an export or an import's check. It writes nothing to
/// Kafka, and its store is a temporary one that writes at once. Its methods throw a `StopReason` where a worker would
/// stop, a `StoreFault`, or the error of a closure that they were given.
package final class Replayer {
    package let partitionState: PartitionState
    package let decider: Decider
    private let store: any Store
    private let tuning: Tuning

    /// Fills an empty store from the state topic, whether or not that is complete. `next` must read to the topic's live
    /// end, for the reason given at `StateReader.finish`.
    package static func restore(into store: any Store, tuning: Tuning, next: () throws -> LogRecord?) throws
        -> StoreMetadata
    {
        let reader = try StateReader(into: store, sortBytes: tuning.sortBytes)
        while let record = try next() {
            do { try reader.read(record) } catch { throw error.cause }
        }
        // The end's offset only tells a store's next restore where to start, and this store has none.
        let merge = try reader.finish(at: 0, sliceKeys: tuning.replayWriteKeysMax)
        while let slice = try merge.nextSlice() { try store.write(slice.write) }
        return merge.metadata
    }

    /// Resumes from what `restore` returned, or else starts with no checkpoint and no policy.
    package init(
        over store: any Store, from metadata: StoreMetadata = StoreMetadata(), in namespace: Namespace,
        topicPartitions: Int32, decider: Decider, tuning: Tuning = Tuning()
    ) throws(StopReason) {
        partitionState = try metadata.partitionState(over: store, in: namespace, topicPartitions: topicPartitions)
        self.decider = decider
        self.store = store
        self.tuning = tuning
    }

    package var inForce: PolicyInForce? {
        get { partitionState.partitionContext.inForce }
        set { partitionState.partitionContext.inForce = newValue }
    }

    /// Which of the jobs topic's offsets to read. They start at the checkpoint's last job if that is still there, so
    /// that `decide` can check its fingerprint.
    package func offsetsToRead(among available: Range<Int64>) throws(StopReason) -> Range<Int64> {
        let next = partitionState.nextOffset
        if let stop = StopReason.outOfRange(next, available: available) { throw stop }
        let last = partitionState.resumedAfter?.offset ?? next
        return (available.contains(last) ? min(last, next) : next)..<available.upperBound
    }

    /// Decides every job that `next` returns, in batches.
    package func decide(next: () throws -> LogRecord?, decided: (LogRecord, Decision) throws -> Void) throws {
        var batch: [LogRecord] = []
        var counter = BatchCounter()
        while let job = try next() {
            batch.append(job)
            counter.add(job)
            guard counter.isFull else { continue }
            counter = BatchCounter()
            try decide(exchange(&batch, with: []), decided: decided)
        }
        try decide(batch, decided: decided)
    }

    /// Decides one batch, and calls `decided` as `Decider.decide` does. After a stop, no job is decided until
    /// `partitionState.error` is cleared.
    package func decide(_ jobs: [LogRecord], decided: (LogRecord, Decision) throws -> Void) throws {
        var failure: (any Error)?
        decider.decide(jobs, in: partitionState) { job, decision in
            do { try decided(job, decision) } catch { failure = failure ?? error }
        }
        if let failure { throw failure }
        if partitionState.dirtyCount >= tuning.replayDirtyKeysMax { try flush() }
        if let error = partitionState.error { throw error.cause }
    }

    /// Moves the dirty keys out of memory, after which the store has every key.
    package func flush() throws(StoreFault) {
        let dirtyKeys = partitionState.beginFlush()
        let changed = dirtyKeys.changedKeys()
        for start in stride(from: 0, to: changed.count, by: tuning.replayWriteKeysMax) {
            var keys = PackedKeyRecords()
            for number in changed[start...].prefix(tuning.replayWriteKeysMax) { keys.append(number, of: dirtyKeys) }
            try store.write(keys)
        }
        partitionState.endFlush()
    }
}

extension PartitionState.PartitionError {
    fileprivate var cause: any Error {
        switch self {
        case .stop(let reason): reason
        case .store(let fault): fault
        }
    }
}
