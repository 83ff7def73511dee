import MillCommand
import MillEncoding
import MillKafka
import MillNamespace
import MillSystem

enum Status {
    private struct Row {
        let status: PartitionOverview
        let owner: Admin.Member?
        let standby: StandbyOverview?
    }

    static let command = Command(
        name: "status", summary: "Show each partition's owner, offsets, lag, policy revision and standby",
        details: "It asks only the broker. Why a partition is stopped is in its owner's log and at its /readyz.",
        example: "attestmill status -b kafka:9092", options: [.asJSON] + Option.kafka, run: run)

    private static func run(_ arguments: Arguments) throws -> ExitStatus {
        let cluster = try Cluster(Connection(arguments))
        let partitions = try PartitionOverview.all(in: cluster)
        // First, because librdkafka 2.0.2 finds no more coordinators once a broker has refused to describe a group.
        let standbyCommits = cluster.commits(of: cluster.namespace.standbyGroup, partitions: Int32(partitions.count))
        let workers = cluster.workers
        if case .failure(let error) = workers {
            Logger.standard.warning("the broker does not say who owns the partitions", ["cause": error])
        }
        let members = try? workers.get()
        let standbyMembers =
            members == nil || standbyCommits.isEmpty
            ? nil : try? cluster.members(of: cluster.namespace.standbyGroup).get()
        let standbys = StandbyOverview.all(for: partitions, commits: standbyCommits, members: standbyMembers)
        let names = names(of: (members ?? []) + (standbyMembers ?? []))
        let rows = partitions.map { status in
            Row(
                status: status, owner: members?.first { $0.partitions.contains(status.partition) },
                standby: standbys[status.partition])
        }

        let output = Output()
        if arguments.has(.asJSON) {
            for row in rows { try output.line(json(row, names: names)) }
        } else {
            try output.line(table(rows, names: names, knowsOwners: members != nil).description)
            let waiting = counted(partitions.map(\.lag).reduce(0, +), "job")
            try output.line("\n\(waiting) waiting" + (members.map { ", \(counted($0.count, "worker"))" } ?? ""))
            if let summary = partitions.openTransactionSummary { try output.line(summary) }
        }
        try output.flush()
        return .ok
    }

    /// The standbys' columns are there only if the pool has one.
    private static func table(_ rows: [Row], names: [String: String], knowsOwners: Bool) -> Table {
        func cell(_ value: (some CustomStringConvertible)?) -> any CustomStringConvertible {
            value.map { $0 as any CustomStringConvertible } ?? "-"
        }
        let hasStandbys = rows.contains { $0.standby != nil }
        var table = Table(
            ["PARTITION", "OWNER", "FIRST", "NEXT", "END", "LAG", "POLICY"]
                + (hasStandbys ? ["STANDBY", "ROLE", "BEHIND", "TAKEOVERS"] : []))
        for row in rows {
            let (status, standby) = (row.status, row.standby)
            var cells: [any CustomStringConvertible] = [
                status.partition, row.owner.flatMap { names[$0.memberID] } ?? (knowsOwners ? "none" : "unknown"),
                status.jobs.lowerBound, status.next ?? status.jobs.lowerBound, status.jobs.upperBound, status.lag,
                cell(status.policy),
            ]
            if hasStandbys {
                cells += [
                    standby?.member.flatMap { names[$0.memberID] } ?? (standby == nil ? "none" : "unknown"),
                    cell(standby?.isAnswering.map { $0 ? "answering" : "silent" }), cell(standby?.lag),
                    cell(standby?.takeovers),
                ]
            }
            table.add(cells)
        }
        return table
    }

    private static func json(_ row: Row, names: [String: String]) -> Bytes {
        let status = row.status
        var json = JSONObjectWriter()
        json.add("partition", status.partition)
        json.add("owner", row.owner.flatMap { names[$0.memberID] })
        json.add("member_id", row.owner?.memberID)
        json.add("first", status.jobs.lowerBound)
        json.add("next", status.next ?? status.jobs.lowerBound)
        json.add("end", status.jobs.upperBound)
        json.add("lag", status.lag)
        json.add("policy", status.policy)
        json.add("open_transaction", status.openTransaction)
        json.add("standby", row.standby?.member.flatMap { names[$0.memberID] })
        json.add("standby_answering", row.standby?.isAnswering)
        json.add("standby_lag", row.standby?.lag)
        json.add("standby_takeovers", row.standby?.takeovers)
        return json.finish()
    }

    /// Display names by member ID. Workers with the same name get the end of their member ID as a suffix; each worker
    /// logs that ID when it is assigned partitions.
    private static func names(of members: [Admin.Member]) -> [String: String] {
        let suffixLength = 8
        var names: [String: String] = [:]
        for (name, sharers) in Dictionary(grouping: members, by: name) {
            for member in sharers {
                names[member.memberID] = sharers.count == 1 ? name : "\(name)#\(member.memberID.suffix(suffixLength))"
            }
        }
        return names
    }

    /// Kafka writes a host as Java does, after a slash.
    private static func name(_ member: Admin.Member) -> String {
        "\(member.instanceID ?? member.clientID)@\(member.host.trimmingPrefix("/"))"
    }
}
