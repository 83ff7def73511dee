import MillCommand
import MillEncoding
import MillMessages
import MillNamespace
import MillRules
import MillSystem

enum ListPolicies {
    static let command = Command(
        name: "policy history", summary: "List the policies that have been in force, and what each changed",
        details: "It reads one partition's state and all of its jobs, so no worker need be running.",
        example: "attestmill policy history -b kafka:9092", options: [.policyPartition, .asJSON] + Option.kafka,
        run: run)

    private static func run(_ arguments: Arguments) throws -> ExitStatus {
        let cluster = try Cluster(Connection(arguments))
        let scan = try PolicyScan(chosenBy: arguments, in: cluster)
        _ = try scan.requireInForce()
        let entries = try PolicyHistory(after: scan, in: cluster).entries()

        let output = Output()
        var table = Table(["REVISION", "RULES", "APPLIED", "CHANGES"])
        for (entry, previous) in zip(entries, [nil] + entries.map(\.policy)) {
            let changes = previous.map { PolicyChanges(from: $0, to: entry.policy).lines }
            if arguments.has(.asJSON) { try output.line(json(of: entry, changes: changes ?? [])) }
            let time = entry.place?.time.rfc3339 ?? "(job deleted)"
            let summary = changes.map { $0.first ?? "(none)" } ?? "(the oldest known)"
            table.add([entry.policy.revision, entry.policy.rules.rawValue, time, summary])
            for change in changes?.dropFirst() ?? [] { table.add(["", "", "", change]) }
        }
        if !arguments.has(.asJSON) { try output.line(table.description) }
        try output.flush()
        return .ok
    }

    private static func json(of entry: PolicyHistory.Entry, changes: [String]) -> Bytes {
        var json = JSONObjectWriter()
        json.add("revision", entry.policy.revision)
        json.add("rules", entry.policy.rules.rawValue)
        json.add("time", entry.place?.time)
        json.add("offset", entry.place?.offset)
        json.add("changes", changes)
        return json.finish()
    }
}
