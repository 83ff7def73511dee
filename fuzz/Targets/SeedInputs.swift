import AppAttest
import MillEncoding
import MillFixtures
import MillMessages
import MillRules

/// One phone's proofs and jobs, the same in every run. Nothing else has been signed, so nothing else may hold.
enum SeedInputs {
    static let time = FakePhone.defaultTime
    static let phone = FakePhone()
    static let trust = phone.authority.trustStore
    static let challenge = Bytes(1...32)

    static func policy(under rules: Rules) -> FakePolicy {
        let common = """
            "environments": ["production", "development"], "challenges": "optional", "challenge_field": "nonce",
            "min_challenge_bytes": 16, "counter_window": 8, "categories": ["app_store", 2], "min_bundle_version": "1.2",
            "require_extensions": false, "max_risk_metric": 9, "report_only": ["bad_receipt", "unsupported_device"
            """
        let ofRules2 = #", "rate_limited"], "max_uses_per_hour": 1, "risk_metric_days": 30, "bind_subject": true"#
        return FakePolicy(rules: rules, settings: common + (rules >= .two ? ofRules2 : "]"))
    }

    static let attestations: [FakeJob] = [[], AuthenticatorDraft.extensions()].map { extensions in
        var phone = FakePhone()
        phone.extensions = extensions
        return phone.attestation(signing: .challenge(challenge)) { if !extensions.isEmpty { $0.makeSecureMac() } }
    }

    static let assertions: [FakeJob] = [[], AuthenticatorDraft.extensions()].map { extensions in
        var phone = FakePhone()
        phone.extensions = extensions
        return phone.assertion(counter: 5, signing: .challenge(challenge))
    }

    static let receipts: [Bytes] = ReceiptDraft.Form.allCases.map { form in
        var phone = FakePhone()
        return phone.receipt(riskMetric: 7) { $0.form = form }
    }

    /// One of each type at least, with every member among them.
    static let jobs: [FakeJob] = {
        var phone = FakePhone()
        let clientData = Bytes(#"{"to": "a\/b", "nonce": "\#(Hex.encode(challenge))"}"#.utf8)
        let nested = Bytes(#"{"signed": {"nonce": "\#(Base64.encode(challenge))"}}"#.utf8)
        let pem = PEM.encode(phone.key.spki, label: "PUBLIC KEY")
        let device: KeyValuePairs<String, FakeJob.Value?> = [
            "app_id": .text(phone.appID), "subject": "zoë", "bundle_version": "1.2", "os_version": "27.0",
        ]
        return attestations + assertions + [
            phone.assertion(counter: 5, signing: .clientData(clientData, challenge: challenge)).with([
                "subject": "zoë", "app_id": .text(phone.appID), "environment": "production",
                "context": .json(#"{"a": [1.5e3, null, true, "\u00e9"]}"#), "received_at": .integer(time.milliseconds),
            ]),
            phone.assertion(counter: 5, signing: .clientDataHash(challenge, challenge: challenge)),
            phone.assertion(counter: 5, signing: .clientData(nested, challenge: challenge)),
            phone.assertion(counter: 5, signing: .clientDataHash(Bytes(33...64), challenge: challenge)).with([
                "challenge_checked": .json("true"), "received_at": "2026-11-02 10:30:00.5+0100",
            ]),
            phone.importJob().with(["last_used_at": "2026-10-01 09:00:00-05"]),
            phone.importJob().with(["receipt": .bytes(receipts[0]), "subject": "zoë"]),
            phone.importJob().with(["public_key": .text(pem), "flags": .json(#"["bad_receipt", "test_root"]"#)]),
            phone.challengeJob(challenge, expiresAt: time), phone.receiptJob(riskMetric: 7, at: time + .seconds(60)),
            phone.job(.inspect), phone.job(.revoke), phone.job(.erase), phone.job(.reinstate),
            FakeJob(.unsupported, id: "old phone").with(device),
            FakePolicy(revision: 2, rules: .two, authority: nil).job(),
        ]
    }()

    static let policies = Dictionary(
        uniqueKeysWithValues: Rules.allCases.map { ($0, try! Policy(parsing: policy(under: $0).json)) })

    /// The phone's key, once it has been attested.
    static let registered = try! decision(on: attestations[0].json, at: 0, key: nil).key!

    static func decision(on job: Bytes, at offset: Int64 = 1, key: KeyState?, under rules: Rules = .latest)
        throws(UnknownRules) -> Decision
    {
        let partitionContext = PartitionContext(
            namespace: .standard, topicPartitions: 1, inForce: PolicyInForce(policies[rules]!, partitions: 1))
        let record = LogRecord(partition: 0, offset: offset, timestamp: time, value: job)
        return try decide(PreparedJob(record, under: rules), key: key, in: partitionContext)
    }
}
