import MillEngine
import MillHTTPServer
import MillService

extension ProbeServer {
    convenience init(address: String, reading board: Board) throws {
        try self.init(
            address: address, live: { board.snapshot.stuckThreads }, ready: { board.snapshot.obstacles },
            metrics: { board.write(to: &$0) })
    }
}

extension Board.State {
    /// No step waits on a broker for this long, so an outage never fails the probe. A hung disk does.
    private static let silenceMax = Duration.seconds(60)
    /// Longer than a healthy partition takes to answer a job and say so.
    private static let stallMax = Duration.seconds(3)
    /// Longer than a partition takes to get a new leader.
    private static let blockMax = Duration.seconds(10)

    fileprivate var stuckThreads: [String] {
        var lastSeen = [("the group's thread", heartbeat)]
        for (number, lane) in lanes.sorted(by: { $0.key < $1.key }) {
            lastSeen += [("lane \(number)", lane.madeAt), ("a write to a store of lane \(number)", lane.writingSince)]
        }
        return lastSeen.filter { $1?.duration(to: .now) ?? .zero > Self.silenceMax }.map { "\($0.0) is stuck" }
    }

    fileprivate var obstacles: [String] {
        guard !StopSignal.isRaised else { return ["the worker is stopping"] }
        guard let isReachable else { return ["the worker is checking its stores and looking for a broker"] }
        guard isReachable else { return ["the broker is out of reach"] }
        guard hasJoined else { return ["the worker has not joined its group yet"] }
        return [topicFault].compactMap { $0 }
            + partitions.sorted { $0.key < $1.key }.compactMap { number, held in
                obstacle(of: held).map { "partition \(number) \($0)" }
            }
    }

    private func obstacle(of held: Board.Held) -> String? {
        switch held.status?.phase {
        case .stopped(let stop): return "is stopped: \(stop)"
        case .restoring, .storing, nil: return "is restoring"
        case .serving:
            // Up to its lane's last report, since a lane that stalls is no fault of the broker's.
            if let since = held.blockedSince, let seen = lanes[held.lane]?.madeAt, seen - since > Self.blockMax {
                return "cannot be answered: the broker is not taking its verdicts or receipts"
            }
            // Either alone is ordinary: an error may pass at once, and a partition may wait behind another's backlog.
            guard held.stalledSince?.duration(to: .now) ?? .zero > Self.stallMax,
                let error = lanes[held.lane]?.readError, error.at > held.advancedAt - Self.stallMax
            else { return nil }
            return "cannot be read: \(error.cause)"
        }
    }
}
