import MillEncoding
import MillMessages
import MillRules

/// A policy that was in force in one partition.
struct PolicyUse {
    let revision: Int64
    let rules: Rules
    let text: Bytes
    let apps: [String]
    let warnings: [String]
    /// The time of its job. Nil if it came with the snapshot.
    let since: Instant?

    init(_ policy: Policy, since: Instant?) {
        revision = policy.revision
        rules = policy.rules
        text = policy.text
        apps = policy.apps.map(\.name)
        self.since = since
        warnings =
            (policy.testRoots.isEmpty ? [] : ["trusts a test root beside Apple's"])
            + (policy.allowsImport ? ["allows imported keys"] : [])
    }
}
