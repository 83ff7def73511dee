import MillCommand
import MillEncoding
import MillMessages
import MillNamespace
import MillRules
import MillSystem

enum RollBackPolicy {
    static let command = Command(
        name: "policy rollback", summary: "Apply an earlier policy again",
        details:
            "Its text is written under the next revision and the rules in force, as 'policy apply' would write it.",
        example: "attestmill policy rollback 6 -b kafka:9092 --sign admin.pem --wait",
        options: ApplyPolicy.options, operands: [.required("REVISION", help: "One that 'policy history' lists")],
        run: run)

    private static func run(_ arguments: Arguments) throws -> ExitStatus {
        guard let revision = Int64(arguments.operands[0]), revision > 0 else {
            throw Failure(.usage, "a revision is a whole number from 1, not \(quoted(arguments.operands[0]))")
        }
        let cluster = try Cluster(Connection(arguments))
        let scan = try PolicyScan(in: cluster)
        let inForce = try scan.requireInForce()
        let earlier = try PolicyHistory(after: scan, in: cluster).policy(revision: revision)
        let policy: Policy
        do {
            policy = try earlier.renumbered(revision: inForce.revision + 1, rules: inForce.rules)
        } catch let failure as DecodingFailure {
            throw Failure(.configuration, "revision \(revision) cannot be applied again: \(failure.detail)")
        }
        // Whoever undoes a typo may not think of what else has changed since.
        for member in PolicyChanges(from: inForce, to: policy).widenedTrust {
            Logger.standard.warning("the earlier policy trusts more than the one in force", ["member": member])
        }
        let draft = try PolicyDraft(policy, keyPath: arguments.optionalText(.sign))
        return try ApplyPolicy.apply(draft, to: cluster, after: scan, arguments)
    }
}
