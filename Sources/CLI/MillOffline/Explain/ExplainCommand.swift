import MillCommand
import MillEncoding
import MillMessages
import MillRules
import MillSystem

package let explainCommand = Command(
    name: "explain",
    summary: "Show what is in a proof, each check, and the mistake behind a failure",
    details: """
        Takes jobs as JSON, or one bare attestation, assertion or receipt as base64, hex or binary. It needs no broker \
        and knows no key's state. A check that lacks an input is skipped. With no policy it goes by the latest rules. \
        Exits with 1 if a check fails.
        """,
    example: """
        attestmill explain --policy policy.json job.json
        attestmill explain --challenge 3q2+7w== --app-id ABCDE12345.com.example.app attestation.b64
        """,
    options: [.policy] + ProofContext.options,
    operands: [.optional("FILE", help: "The jobs or the object; standard input by default")]
) { arguments in
    let explanation = try Explanation(arguments, now: .now)
    try File.standardOutput.append(Bytes(explanation.text.utf8))
    return explanation.status
}

/// What `explain` prints, and how it ends.
package struct Explanation {
    /// Room for a few jobs of the largest size, or some hundreds of real attestations.
    private static let inputBytesMax = 16 * Limits.jobBytesMax

    package let text: String
    package let status: ExitStatus

    package init(_ arguments: Arguments, now: Instant) throws {
        let given = try ProofContext(arguments)
        let policy = try arguments.optionalText(.policy).map(PolicyFile.load)
        let input = try File.input(arguments.operands.first).readToEnd(limit: Self.inputBytesMax)
        try self.init(of: input, given: given, under: policy, now: now)
    }

    package init(of input: Bytes, under policy: Policy?, now: Instant) throws(Failure) {
        try self.init(of: input, given: ProofContext(), under: policy, now: now)
    }

    private init(of input: Bytes, given: ProofContext, under policy: Policy?, now: Instant) throws(Failure) {
        var knownKeys: [KeyID: KnownKey] = [:]
        let reports = try ExplainInput.all(in: input, under: policy?.rules ?? .latest).map { explainInput in
            let context = given.filledIn(from: explainInput.proofContext)
            let known = context.keyID.flatMap { KeyID($0) }.flatMap { knownKeys[$0] }
            var explainer = Explainer(explainInput, context: context, known: known, policy: policy, now: now)
            explainer.run()
            if let key = explainer.introducedKey { knownKeys[key.publicKey.keyID] = key }
            return explainer.report
        }
        text = reports.map(\.text).joined(separator: "\n")
        status = reports.contains(where: \.hasFailure) ? .finding : .ok
    }
}
