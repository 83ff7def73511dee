import MillCrypto
import MillEncoding
import MillMessages
import MillRules

extension Explainer {
    /// Checks the rest of the policy with the workers' own `decide`, against a key state that causes no rejection.
    mutating func checkPolicy(on object: Bytes, by key: P256PublicKey?, rpIDHash: Digest, hasPassedSoFar: Bool) {
        guard let policy else { return report.skip("policy", "needs --policy") }
        guard hasPassedSoFar, let key, let signed = context.signed, let app = policy.app(withIDHash: rpIDHash) else {
            return report.skip("policy", "needs the checks above to pass")
        }
        let record = LogRecord(partition: 0, offset: 1, timestamp: time, value: job(for: object, by: key))
        let partitionContext = PartitionContext(
            namespace: .standard, topicPartitions: 1, inForce: PolicyInForce(policy, partitions: 1))
        let state = idealState(of: key, in: app, awaiting: signed.challenge)
        guard let verdict = try? decide(PreparedJob(record, under: rules), key: state, in: partitionContext).verdict
        else {
            preconditionFailure("only a policy job can ask for unknown rules")
        }
        if let rejection = verdict.rejection { return report.fail("policy", rejection.reason, rejection.detail) }
        let flags = verdict.flags.map(\.rawValue).joined(separator: ", ")
        report.pass("policy", flags.isEmpty ? "" : "with flags: \(flags)")
    }

    private func job(for object: Bytes, by key: P256PublicKey) -> Bytes {
        var job = JSONObjectWriter()
        job.add("type", input.type?.rawValue)
        job.add("id", "explain")
        job.add("key_id", base64: key.keyID)
        job.add("object", base64: object)
        job.add("challenge", base64: context.challenge)
        job.add("client_data", base64: context.clientData)
        job.add("client_data_hash", base64: context.clientDataHash)
        if context.isChallengeChecked, rules >= .two { job.add("challenge_checked", true) }
        return job.finish()
    }

    private func idealState(of key: P256PublicKey, in app: Policy.App, awaiting challenge: Bytes?) -> KeyState {
        let challenges =
            challenge.map { [RegisteredChallenge(hash: SHA256.hash($0[...]), expiresAt: .latest, isUsed: false)] } ?? []
        guard input.type == .assertion else {
            return KeyState(
                status: .unattested, challenges: challenges, lastOffset: 0, lastJobDigest: .zero,
                firstCountedOffset: nil)
        }
        let registration = Registration(
            publicKey: key, appID: app.id, environment: app.environments[0], subject: nil, origin: .apple,
            replayWindow: ReplayWindow(usedThrough: 0), registeredAt: time)
        return KeyState(
            status: .registered, registration: registration, challenges: challenges, lastOffset: 0,
            lastJobDigest: .zero,
            firstCountedOffset: 0)
    }
}
