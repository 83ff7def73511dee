import MillBroker
import MillCommand
import MillEngine
import MillService
import MillWire
import Synchronization

/// What the worker's threads tell each other, and what probes and metrics read.
final class Board: Sendable {
    struct Build: Sendable {
        var version: String
        var crypto: String
    }

    struct Held {
        var lane: Int
        /// Nil until its lane has taken it.
        var status: PartitionStatus?
        var checkpointedAt: Instant?
        var end: Int64?
        /// When it last answered a job.
        var advancedAt = ContinuousClock.now
        /// Since when the broker is known to have had a job that is still not answered.
        var stalledSince: ContinuousClock.Instant?
        /// Since when it has waited for the broker to take a verdict, with none taken.
        var blockedSince: ContinuousClock.Instant?

        /// Nil until both ends are known.
        var lag: Int64? { end.flatMap { end in status?.answeredOffset.map { max(0, end - $0) } } }
    }

    struct ReadError {
        var cause: String
        var at: ContinuousClock.Instant
    }

    struct LaneReport {
        var tally: Tally
        var writingSince: ContinuousClock.Instant?
        var readError: ReadError?
        var madeAt = ContinuousClock.now
    }

    struct State {
        var partitions: [Int32: Held] = [:]
        var lanes: [Int: LaneReport] = [:]
        /// When the worker's own thread was last seen going round its loop.
        var heartbeat: ContinuousClock.Instant?
        /// Nil until a broker has been tried.
        var isReachable: Bool?
        var topicFault: String?
        var hasJoined = false
        /// Kept past a partition's release, for the last commit.
        fileprivate var answeredOffsets: [Int32: Int64] = [:]
        fileprivate var retiredLanes: Set<Int> = []
        fileprivate var failure: (any Error)?
    }

    let build: Build
    let replies: ReplySender
    /// Wakes the worker's own thread.
    let doorbell = Doorbell()
    private let releases = Doorbell()
    private let state = Mutex(State())

    init(_ build: Build, replies: ReplySender) { (self.build, self.replies) = (build, replies) }

    var snapshot: State { state.withLock { $0 } }
    var statuses: [PartitionStatus] { state.withLock { $0.partitions.values.compactMap(\.status) } }
    var answeredOffsets: [Int32: Int64] { state.withLock { $0.answeredOffsets } }
    var failure: (any Error)? { state.withLock { $0.failure } }

    /// Winds the worker down. The first failure is the one that it exits with.
    func fail(_ error: any Error) {
        let failure: any Error =
            switch error {
            case StoreFault.failing(let cause), StoreFault.damaged(let cause):
                Failure(.io, "\(cause). Free or replace the disk under --store; nothing on it needs to be saved")
            default: error
            }
        state.withLock { $0.failure = $0.failure ?? failure }
        StopSignal.raise()
    }

    func beat(hasJoined: Bool) {
        state.withLock { ($0.hasJoined, $0.heartbeat) = (hasJoined, .now) }
    }

    func note(isReachable: Bool) { state.withLock { $0.isReachable = isReachable } }

    func note(topicFault: String?) { state.withLock { $0.topicFault = topicFault } }

    func note(ends: [Int32: Int64]) {
        state.withLock { state in
            for (partition, end) in ends {
                guard var held = state.partitions[partition] else { continue }
                held.end = end
                held.stalledSince = held.lag ?? 0 > 0 ? held.stalledSince ?? .now : nil
                state.partitions[partition] = held
            }
        }
    }

    func hold(_ partition: Int32, in lane: Int) {
        state.withLock { ($0.partitions[partition], $0.answeredOffsets[partition]) = (Held(lane: lane), nil) }
    }

    func update(lane: Int, statuses: [PartitionStatus], released: [Int32], report: LaneReport) {
        state.withLock { state in
            for status in statuses {
                let before = state.partitions[status.partition]?.status
                if before?.phase == .serving, status.checkpointOffset ?? 0 > before?.checkpointOffset ?? 0 {
                    state.partitions[status.partition]?.checkpointedAt = .now
                }
                if status.answeredOffset != before?.answeredOffset {
                    state.partitions[status.partition]?.advancedAt = .now
                    state.partitions[status.partition]?.stalledSince = nil
                    state.partitions[status.partition]?.blockedSince = nil
                }
                let blockedSince = state.partitions[status.partition]?.blockedSince
                state.partitions[status.partition]?.blockedSince = status.awaitsBroker ? blockedSince ?? .now : nil
                state.partitions[status.partition]?.status = status
                if let offset = status.answeredOffset { state.answeredOffsets[status.partition] = offset }
            }
            for partition in released { state.partitions[partition] = nil }
            state.lanes[lane] = report
        }
        if !released.isEmpty { releases.ring() }
    }

    /// The lane's thread has ended, and holds nothing any more.
    func retire(lane: Int) {
        state.withLock { _ = $0.retiredLanes.insert(lane) }
        releases.ring()
    }

    /// False if the time ran out first.
    func awaitRelease(of partitions: [Int32], timeout: Duration) -> Bool {
        let deadline = ContinuousClock.now + timeout
        func isAnyHeld(in state: State) -> Bool {
            partitions.contains { state.partitions[$0].map { !state.retiredLanes.contains($0.lane) } ?? false }
        }
        while state.withLock({ isAnyHeld(in: $0) }) {
            guard .now < deadline else { return false }
            _ = releases.wait(ContinuousClock.now.duration(to: deadline))
        }
        return true
    }
}
