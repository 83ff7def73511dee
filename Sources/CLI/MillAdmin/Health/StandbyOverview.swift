import MillKafka
import MillNamespace

/// One partition's standby, as its group and its last commit show it.
struct StandbyOverview {
    /// Nil if the broker does not describe groups.
    let member: Admin.Member?
    /// How many offsets it was behind the jobs topic's end. A commit is up to a second old.
    let lag: Int64?
    let isAnswering: Bool?
    let takeovers: Int64?

    /// By partition. `members` is nil if they are not known.
    static func all(
        for partitions: [PartitionOverview], commits: [Int32: Commit], members: [Admin.Member]?
    ) -> [Int32: StandbyOverview] {
        var standbys: [Int32: StandbyOverview] = [:]
        for status in partitions {
            let member = members?.first { $0.partitions.contains(status.partition) }
            let commit = commits[status.partition]
            // A commit outlives the standby that made it.
            guard member != nil || members == nil && commit != nil else { continue }
            let metadata = commit.flatMap { CommitMetadata($0.metadata) }
            standbys[status.partition] = StandbyOverview(
                member: member, lag: commit.map { max(0, status.jobs.upperBound - $0.offset) },
                isAnswering: metadata?.isAnswering, takeovers: metadata?.takeovers)
        }
        return standbys
    }
}
