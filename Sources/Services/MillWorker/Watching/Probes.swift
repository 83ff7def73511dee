import MillEngine
import MillHTTP
import MillSystem

extension ProbeServer {
    convenience init(address: String, reading workerStatus: WorkerStatus) throws {
        try self.init(
            address: address, live: { workerStatus.snapshot.stuckThreads },
            ready: { workerStatus.snapshot.readinessProblems(commandOptions: workerStatus.commandOptions) },
            metrics: { workerStatus.write(to: &$0) })
    }
}

extension WorkerStatus.State {
    /// No step waits on a broker for this long, so an outage never fails the probe. A hung disk does.
    private static let heartbeatAgeMax = Duration.seconds(60)
    /// Longer than a healthy partition takes to answer a job and say so.
    private static let stallMax = Duration.seconds(3)
    /// Longer than a partition takes to get a new leader.
    private static let blockMax = Duration.seconds(10)
    /// Longer than a partition waits behind the backlogs of the others on its thread, or for a healthy transaction.
    private static let longStallMax = Duration.seconds(30)

    fileprivate var stuckThreads: [String] {
        var lastSeen = [("the group's thread", heartbeat)]
        for (number, report) in threadReports.sorted(by: { $0.key < $1.key }) {
            lastSeen += [
                ("lane \(number)", report.madeAt),
                ("a write to a store of lane \(number)", report.writingSince),
            ]
        }
        return lastSeen.filter { $1.age > Self.heartbeatAgeMax }.map { "\($0.0) is stuck" }
    }

    fileprivate func readinessProblems(commandOptions: String) -> [String] {
        guard !StopSignal.isRaised else { return ["the worker is stopping"] }
        guard let isReachable else { return ["the worker is checking its stores and looking for a broker"] }
        guard isReachable else { return ["the broker is out of reach"] }
        guard hasJoined else { return ["the worker has not joined its group yet"] }
        let leaderProblem =
            endsUnknownSince.age > Self.blockMax ? "the leader of some of its jobs does not answer" : nil
        return [topicFault, leaderProblem].compactMap { $0 }
            + partitions.sorted { $0.key < $1.key }.compactMap { number, owned in
                readinessProblem(of: owned, commandOptions: commandOptions).map { "partition \(number) \($0)" }
            }
    }

    private func readinessProblem(of owned: WorkerStatus.OwnedPartition, commandOptions: String) -> String? {
        guard let status = owned.status else { return "is restoring" }
        switch status.phase {
        case .stopped(let stop):
            return "is stopped: \(stop.message(for: status.partition, commandOptions: commandOptions))"
        case .restoring, .storing: return "is restoring"
        case .serving:
            if status.standby == .catchingUp { return "is catching up" }
            // Measured up to its thread's last report, since a stalled thread is not the broker's fault.
            if let since = owned.blockedSince, let seen = threadReports[owned.threadNumber]?.madeAt,
                seen - since > Self.blockMax
            {
                return "cannot be answered: the broker is not taking its verdicts or receipts"
            }
            // Either alone is ordinary: an error may pass at once, and a partition may wait behind another's backlog.
            if owned.stalledSince.age > Self.stallMax, let error = threadReports[owned.threadNumber]?.readError,
                error.at > owned.advancedAt - Self.stallMax
            {
                return "cannot be read: \(error.cause)"
            }
            if owned.stalledSince.age > Self.longStallMax { return "has jobs, and has long answered none" }
            return owned.openTransactionTime > Self.longStallMax
                ? "has jobs that wait behind a backend's open transaction" : nil
        }
    }
}
