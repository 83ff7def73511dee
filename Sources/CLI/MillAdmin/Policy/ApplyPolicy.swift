import MillCommand
import MillEncoding
import MillMessages
import MillNamespace
import MillRules
import MillSystem

enum ApplyPolicy {
    private static let wait = Option.flag("wait", help: "Return only when every partition has applied it")
    private static let dryRun = Option.flag("dry-run", help: "Print what would change, and write nothing")
        .withoutVariable

    static let options = [.sign, wait, dryRun, .verdictTimeout] + Option.kafka

    static let command = Command(
        name: "policy apply", summary: "Check a policy and write it to every partition",
        details: "Prints what changes. Each partition follows it from its next job on. A policy that the workers "
            + "would refuse is not written, and is status 78, as is a refusal that --wait hears of.",
        example: "attestmill policy apply policy.json -b kafka:9092 --sign admin.pem --wait",
        options: options,
        operands: [.required("FILE", help: "The policy, as JSON, with a higher revision than the one in force")],
        run: run)

    private static func run(_ arguments: Arguments) throws -> ExitStatus {
        let connection = try Connection(arguments)
        let draft = try PolicyDraft(path: arguments.operands[0], keyPath: arguments.optionalText(.sign))
        let cluster = try Cluster(connection)
        return try apply(draft, to: cluster, after: PolicyScan(quickIn: cluster), arguments)
    }

    /// Reads `options`.
    static func apply(_ draft: PolicyDraft, to cluster: Cluster, after scan: PolicyScan, _ arguments: Arguments) throws
        -> ExitStatus
    {
        let timeout = try arguments.optionalDuration(.verdictTimeout)
        let job = try draft.job(for: cluster, after: scan)
        try Output.onlyLine(Bytes(summary(of: draft.policy, after: scan).utf8))
        guard !arguments.has(dryRun) else {
            Logger.standard.info("this was a dry run, so nothing was written")
            return .ok
        }
        let watch = arguments.has(wait) ? try VerdictWatch(cluster, timeout: timeout) : nil
        try draft.publish(job, to: cluster, watch: watch)
        guard let watch else { return .ok }

        var refused: [WrittenVerdict] = []
        while watch.pendingCount > 0 {
            refused += try watch.verdicts(waiting: .milliseconds(100)).filter { $0.outcome != .applied }
        }
        if let first = refused.first {
            throw Failure(
                .configuration,
                "\(listed(refused.map(\.partition))) refused revision \(draft.revision): \(first.explanation)")
        }
        Logger.standard.info("every partition has applied the policy", ["revision": draft.revision])
        return .ok
    }

    private static func summary(of policy: Policy, after scan: PolicyScan) -> String {
        guard let old = scan.partitionContext.inForce?.policy else {
            return "Revision \(policy.revision) " + (scan.isComplete ? "is the first." : "has nothing to compare with.")
        }
        guard old.text != policy.text else { return "Revision \(policy.revision) is in force already." }
        let changes = PolicyChanges(from: old, to: policy).lines
        let caveat = scan.isComplete ? "" : " (a quick look found no later one)"
        let heading = "From revision \(old.revision)\(caveat) to \(policy.revision):"
        return ([heading] + (changes.isEmpty ? ["no other change"] : changes).map { "  " + printable($0) })
            .joined(separator: "\n")
    }
}
