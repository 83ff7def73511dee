import MillKafka
import MillNamespace
import MillSystem

/// Ends a partition's draining once its next owner has caught up.
///
/// An idle successor writes no verdict, so this reads the group's commits. It uses a client that is no member, whose
/// requests cannot wait behind a join.
struct SuccessorMonitor: Sendable {
    private static let interval = Duration.milliseconds(250)
    private static let requestTimeout = Duration.seconds(3)
    /// A commit is held against where this worker was when that may have been made: a commit interval ago, and a
    /// little more for the status that it came from.
    private static let commitAgeIntervals = Int(Worker.commitInterval / interval) + 2
    /// For the successor to make up what such a commit leaves open.
    private static let lastStretch = Duration.milliseconds(500)

    let admin: Admin
    let group: String
    let topic: String
    /// This worker's, in its commits.
    let process: String
    let workerStatus: WorkerStatus

    /// Never returns: a worker drains after the stop signal too.
    func run() {
        // Each draining partition's acknowledged offsets over the last intervals.
        var progress: [Int32: [Int64]] = [:]
        while true {
            Thread.sleep(for: Self.interval)
            let draining = workerStatus.snapshot.partitions.filter { $0.value.drainDeadline != nil }
            progress = Dictionary(
                uniqueKeysWithValues: draining.map { partition, owned in
                    let earlier = progress[partition]?.suffix(Self.commitAgeIntervals) ?? []
                    return (partition, earlier + [owned.status?.acknowledgedOffset ?? 0])
                })
            if !progress.isEmpty { endDraining(ofThosePast: progress.mapValues { $0[0] }) }
        }
    }

    /// One with no metadata is from release 0.1.0.
    private func isSuccessors(_ commit: Commit) -> Bool {
        CommitMetadata(commit.metadata).map { $0.process != process && $0.isUnderWay } ?? true
    }

    private func endDraining(ofThosePast targets: [Int32: Int64]) {
        do {
            let commits = try admin.commits(
                group: group, topic: topic, partitions: targets.keys, timeout: Self.requestTimeout)
            for (partition, commit) in commits where isSuccessors(commit) && commit.offset >= targets[partition] ?? .max
            {
                workerStatus.change(partition) { owned in
                    guard let left = owned.drainDeadline?.remaining, left > Self.lastStretch else { return }
                    owned.drainDeadline = Deadline(after: Self.lastStretch)
                }
            }
        } catch {
            Logger.standard.warning("cannot tell whether the next owners have caught up", ["cause": "\(error)"])
        }
    }
}
