import MillEncoding
import MillEngine
import MillKafka
import MillNamespace
import MillSystem
import Synchronization

/// What the worker's threads tell each other, and what probes and metrics read.
final class WorkerStatus: Sendable {
    struct Build: Sendable {
        var version: String
        var crypto: String
        var isStandby: Bool
    }

    /// What is known of a partition that this worker owns.
    struct OwnedPartition {
        var threadNumber: Int
        /// Nil until its worker thread has first reported on it.
        var status: PartitionStatus?
        var checkpointedAt: Instant?
        /// Since when it has had answered jobs that no checkpoint covers, with no checkpoint finished.
        var uncheckpointedSince: ContinuousClock.Instant?
        /// The high watermark of its jobs.
        var end: Int64?
        /// The last stable offset while it is below `end`, and when it was first seen there.
        var openTransaction: (offset: Int64, since: ContinuousClock.Instant)?
        /// When it last answered a job.
        var advancedAt = ContinuousClock.now
        /// Since when the broker is known to have had a committed job that is still not answered.
        var stalledSince: ContinuousClock.Instant?
        /// Since when it has waited for the broker to take a verdict, with none taken.
        var blockedSince: ContinuousClock.Instant?
        /// Set once the group no longer counts it as this worker's: until when it is served all the same.
        var drainDeadline: Deadline?
        /// Whether the main thread waits for a checkpoint of it.
        var isCheckpointAwaited = false
        var takeovers: Int64 = 0

        /// Nil until both ends are known.
        var lag: Int64? { end.flatMap { end in status?.acknowledgedOffset.map { max(0, end - $0) } } }

        /// How long one transaction has kept its later jobs from being read.
        var openTransactionTime: Duration { (openTransaction?.since).age }
    }

    struct ReadError {
        var cause: String
        var at: ContinuousClock.Instant
    }

    struct ThreadReport {
        var verdictCounts: VerdictCounts
        var writingSince: ContinuousClock.Instant?
        var readError: ReadError?
        var isOverloaded: Bool
        var madeAt = ContinuousClock.now
    }

    struct State {
        var partitions: [Int32: OwnedPartition] = [:]
        var threadReports: [Int: ThreadReport] = [:]
        /// When the main thread last went round its loop.
        var heartbeat: ContinuousClock.Instant?
        /// Nil until a broker has been tried.
        var isReachable: Bool?
        /// Since when the jobs' leaders have not said where their partitions end.
        var endsUnknownSince: ContinuousClock.Instant?
        var topicFault: String?
        var hasJoined = false
        var divergedVerdicts = 0
        /// Kept past a partition's release, for the last commit.
        fileprivate var acknowledgedOffsets: [Int32: Int64] = [:]
        fileprivate var endedThreads: Set<Int> = []
        fileprivate var failure: (any Error)?
    }

    let build: Build
    let replies: ReplySender
    /// For the commands that a probe's text names.
    let commandOptions: String
    /// Wakes the main thread.
    let wakeup = WakeupEvent()
    /// Notified when a partition has been checkpointed on request, or released.
    private let handovers = WakeupEvent()
    private let state = Mutex(State())

    init(_ build: Build, replies: ReplySender, commandOptions: String) {
        self.build = build
        self.replies = replies
        self.commandOptions = commandOptions
    }

    var snapshot: State { state.withLock { $0 } }
    var statuses: [PartitionStatus] { state.withLock { $0.partitions.values.compactMap(\.status) } }
    var acknowledgedOffsets: [Int32: Int64] { state.withLock { $0.acknowledgedOffsets } }
    var failure: (any Error)? { state.withLock { $0.failure } }

    /// Starts the worker's shutdown. The first failure is the one that it exits with.
    func fail(_ error: any Error) {
        let failure: any Error =
            switch error {
            case StoreFault.failing(let cause), StoreFault.damaged(let cause):
                Failure(
                    .io, cause: cause, remedy: "Free or replace the disk under --store; nothing on it needs to be saved"
                )
            default: error
            }
        state.withLock { $0.failure = $0.failure ?? failure }
        StopSignal.raise()
    }

    func noteHeartbeat(hasJoined: Bool) {
        state.withLock {
            $0.hasJoined = hasJoined
            $0.heartbeat = .now
        }
    }

    func note(isReachable: Bool) { state.withLock { $0.isReachable = isReachable } }

    func note(topicFault: String?) { state.withLock { $0.topicFault = topicFault } }

    func note(ends: [Int32: Int64], stableEnds: [Int32: Int64]) {
        state.withLock { state in
            state.endsUnknownSince = nil
            for (partition, end) in ends {
                guard var owned = state.partitions[partition], let stableEnd = stableEnds[partition] else { continue }
                owned.end = max(end, stableEnd)
                if owned.openTransaction?.offset != stableEnd || stableEnd >= end {
                    owned.openTransaction = stableEnd < end ? (stableEnd, .now) : nil
                }
                let isBehind = owned.status?.acknowledgedOffset ?? stableEnd < stableEnd
                owned.stalledSince = isBehind ? owned.stalledSince ?? .now : nil
                state.partitions[partition] = owned
            }
        }
    }

    func noteUnknownEnds() { state.withLock { $0.endsUnknownSince = $0.endsUnknownSince ?? .now } }

    func noteAssigned(_ partition: Int32, to threadNumber: Int) {
        state.withLock {
            $0.partitions[partition] = OwnedPartition(threadNumber: threadNumber)
            $0.acknowledgedOffsets[partition] = nil
        }
    }

    /// Does nothing to a partition that has been released.
    func change(_ partition: Int32, _ change: (inout OwnedPartition) -> Void) {
        state.withLock { state in
            guard var owned = state.partitions[partition] else { return }
            change(&owned)
            state.partitions[partition] = owned
        }
    }

    func update(threadNumber: Int, statuses: [PartitionStatus], events: [PartitionEvent], report: ThreadReport) {
        state.withLock { state in
            for status in statuses {
                state.partitions[status.partition]?.update(to: status)
                if let offset = status.acknowledgedOffset { state.acknowledgedOffsets[status.partition] = offset }
            }
            for event in events {
                switch event {
                case .released(let partition): state.partitions[partition] = nil
                case .checkpointed(let partition): state.partitions[partition]?.isCheckpointAwaited = false
                case .tookOver(let partition, _): state.partitions[partition]?.takeovers += 1
                case .diverged: state.divergedVerdicts += 1
                default: break
                }
            }
            state.threadReports[threadNumber] = report
        }
        if !events.isEmpty { handovers.notify() }
    }

    /// Records that a worker thread has ended, and so owns no partitions any more.
    func noteEnded(threadNumber: Int) {
        state.withLock { _ = $0.endedThreads.insert(threadNumber) }
        handovers.notify()
    }

    /// Waits until each partition has been released, or is no longer `pending`. False if the time ran out first.
    func wait(for partitions: [Int32], timeout: Duration, while isPending: (OwnedPartition) -> Bool) -> Bool {
        let deadline = ContinuousClock.now + timeout
        func isAnyPending(in state: State) -> Bool {
            partitions.compactMap { state.partitions[$0] }.contains {
                isPending($0) && !state.endedThreads.contains($0.threadNumber)
            }
        }
        while state.withLock({ isAnyPending(in: $0) }) {
            guard .now < deadline else { return false }
            _ = handovers.wait(ContinuousClock.now.duration(to: deadline))
        }
        return true
    }
}

extension WorkerStatus.OwnedPartition {
    fileprivate mutating func update(to new: PartitionStatus) {
        if status?.phase == .serving, new.checkpointOffset ?? 0 > status?.checkpointOffset ?? 0 {
            checkpointedAt = .now
            uncheckpointedSince = nil
        }
        if new.acknowledgedOffset != status?.acknowledgedOffset {
            advancedAt = .now
            stalledSince = nil
            blockedSince = nil
        }
        blockedSince = new.awaitsBroker ? blockedSince ?? .now : nil
        let writesCheckpoints = new.standby == nil || new.standby == .answering
        let isUncheckpointed = writesCheckpoints && new.acknowledgedOffset ?? 0 > new.checkpointOffset ?? 0
        uncheckpointedSince = isUncheckpointed ? uncheckpointedSince ?? .now : nil
        status = new
    }
}

extension ContinuousClock.Instant? {
    /// How long ago that was. Zero for nil.
    var age: Duration { self?.duration(to: .now) ?? .zero }
}
