import MillCommand
import MillEncoding
import MillNamespace
import MillRules
import MillSystem

enum ShowPolicy {
    private static let revision = Option.value(
        "revision", valueName: "N", help: "This earlier one, which 'policy history' lists"
    ).withoutVariable

    static let command = Command(
        name: "policy show", summary: "Print the policy that would judge a job sent now",
        details: "Prints the file exactly as it was applied. It reads the topics, so no worker need be running.",
        example: """
            attestmill policy show -b kafka:9092 > policy.json
            attestmill policy show -b kafka:9092 --revision 6
            """,
        options: [revision, .policyPartition] + Option.kafka, run: run)

    private static func run(_ arguments: Arguments) throws -> ExitStatus {
        let revision = try arguments.optionalInteger(revision, in: 1...Int64.max)
        let cluster = try Cluster(Connection(arguments))
        let scan = try PolicyScan(chosenBy: arguments, in: cluster)
        let inForce = try scan.requireInForce()
        let text = try revision.map(PolicyHistory(after: scan, in: cluster).policy)?.text ?? inForce.text
        let output = Output()
        try output.write(text)
        // Add a newline only on a terminal: a saved policy with the same revision and one more byte would be stale.
        if File.standardOutput.isTerminal && text.last != UInt8(ascii: "\n") { try output.line() }
        try output.flush()
        return .ok
    }
}
