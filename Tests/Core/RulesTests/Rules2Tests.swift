import MillEncoding
import MillFixtures
import MillMessages
import MillRules
import XCTest

/// What rules 2 add to jobs, policies and verdicts. `KeyLifeTests` has what they add to a key's state.
final class Rules2Tests: XCTestCase {
    private let day = Duration.seconds(86_400)

    func testRules1KnowNothingOfTheNewJobsAndSettings() throws {
        let harness = try DecideHarness()
        var phone = try harness.imported()
        let jobs = [
            phone.job(.reinstate), phone.assertion().with(["challenge_checked": .json("false")]),
            phone.job(.inspect).with(["challenge_checked": .json("null")]),
            phone.job(.inspect).with(["last_used_at": .json("null")]),
            phone.importJob().with(["last_used_at": .time(noon)]),
            phone.job(.inspect).with(["received_at": "2026-11-02 09:30:00Z"]),
            phone.challengeJob([1], expiresAt: noon).with(["expires_at": "2026-11-02T09:30:00+01"]),
        ]
        for job in jobs { try harness.expect(job, "malformed_job") }
        for setting in [
            #""max_uses_per_hour": 1"#, #""risk_metric_days": 1"#, #""bind_subject": null"#,
            #""report_only": ["rate_limited"]"#,
        ] {
            let policy = FakePolicy(revision: 2, settings: setting)
            try harness.expect(policy.job(), "malformed_job")
            XCTAssertTrue(Policy.needsLaterRules(policy.json))
        }
        XCTAssertFalse(Policy.needsLaterRules(FakePolicy(settings: #""max_uses_per_hour": 0"#).json))
        try harness.expect(FakePolicy(revision: 2, rules: .two).job(), "applied")
        for job in jobs { XCTAssertNil(try harness.decide(job.json).rejection) }
    }

    func testTheRulesNeverGoBack() throws {
        let harness = try DecideHarness(under: .two)
        XCTAssertTrue(try harness.expect(FakePolicy(revision: 2).job(), "stale_policy").detail.contains("'rules'"))
        try harness.expect(FakePolicy(revision: 2, settings: #""unknown": 1"#).job(), "stale_policy")
        try harness.expect(FakePolicy(revision: 2, rules: .two).job(), "applied")
    }

    func testARefusalNamesTheJobsSubjectAndTheKeysApp() throws {
        for rules in Rules.allCases {
            let harness = try DecideHarness(under: rules)
            var phone = try harness.imported(["subject": "ann"])
            func check(_ job: FakeJob, _ reason: String, namesApp: Bool = true) throws {
                let verdict = try harness.expect(job.with(["subject": "bob"]), reason)
                XCTAssertEqual(verdict.subject, rules == .two ? "bob" : nil)
                XCTAssertEqual(verdict.appID, rules == .two && namesApp ? phone.appID : nil)
                XCTAssertEqual(verdict.environment, rules == .two && namesApp ? .production : nil)
            }
            try check(phone.assertion().with(["challenge": .bytes(Bytes(1...16))]), "bad_signature")
            try check(phone.assertion().with(["object": .bytes([1])]), "malformed_object")
            try check(phone.assertion().with(["object": nil]), "malformed_job", namesApp: false)
            try check(phone.importJob(), "subject_mismatch", namesApp: false)
            try harness.expect(phone.job(.revoke), "applied")
            try check(phone.assertion(), "key_revoked")
            try harness.expect(phone.job(.erase), "applied")
            try check(phone.assertion(), "key_revoked", namesApp: false)
        }
    }

    func testAChallengeInTheMiddleIsCarried() throws {
        let challenge = Bytes(230...255)
        let inTheMiddle: [Job.SignedData] = [
            .clientData([0] + challenge + [0], challenge: challenge),
            .clientData(#"{"a": {"b": "\#(Base64.encode(challenge))"}}"#.bytes, challenge: challenge),
            .clientDataHash([0] + challenge, challenge: challenge),
        ]
        for rules in Rules.allCases {
            let harness = try DecideHarness(under: rules)
            var phone = try harness.imported()
            for signed in inTheMiddle {
                let job = phone.assertion(signing: signed)
                try harness.expect(job.with(["challenge": .bytes(Bytes(229...254))]), "challenge_mismatch")
                try harness.expect(job, rules == .two ? "accepted" : "challenge_mismatch")
            }
            let hexInAHash = Job.SignedData.clientDataHash(Hex.encode(challenge).bytes, challenge: challenge)
            try harness.expect(phone.assertion(signing: hexInAHash), "challenge_mismatch")
        }
    }

    func testVouchingSkipsOnlyTheSearch() throws {
        let harness = try DecideHarness(under: .two)
        var (phone, fresh) = (try harness.imported(), harness.newPhone())
        let signed = Job.SignedData.clientDataHash(Bytes(1...32), challenge: Bytes(41...56))
        let job = phone.assertion(signing: signed).with(["challenge_checked": .json("true")])
        try harness.expect(job.with(["challenge_checked": .json("false")]), "challenge_mismatch")
        try harness.expect(job.with(["challenge_checked": "true"]), "malformed_job")
        try harness.expect(job.with(["challenge": nil]), "malformed_job")
        try harness.expect(job.with(["client_data_hash": nil, "client_data": .bytes([1])]), "malformed_job")
        try harness.expect(job.with(["challenge": .bytes([1])]), "challenge_too_short")
        try harness.expect(job.with(["client_data_hash": .bytes(Bytes(2...33))]), "bad_signature")
        XCTAssertEqual(try harness.expect(job, "accepted").challenge, .vouched)
        let attestation = fresh.attestation(signing: signed).with(["challenge_checked": .json("true")])
        XCTAssertEqual(try harness.expect(attestation, "accepted").challenge, .vouched)
    }

    func testAMetricLapsesByTheReceiptThatBroughtIt() throws {
        let harness = try DecideHarness(#""max_risk_metric": 5, "risk_metric_days": 2"#, under: .two)
        var phone = try harness.imported()
        XCTAssertEqual(try harness.expect(phone.receiptJob(riskMetric: 6, at: noon), "applied").riskMetricAt, noon)
        for later in [noon + day, noon + day * 2] {
            try harness.expect(
                phone.importJob().with(["receipt": .bytes(phone.receipt(riskMetric: nil, at: later))]), "applied")
        }
        let lastMoment = noon + day * 2
        try harness.expect(phone.assertion().with(["received_at": .time(lastMoment)]), "risk_too_high")
        let lapsed = phone.assertion().with(["received_at": .time(lastMoment + .milliseconds(1))])
        XCTAssertEqual(try harness.expect(lapsed, "accepted").riskMetricAt, noon)

        try harness.expect(phone.receiptJob(riskMetric: 7, at: noon + day * 3), "applied")
        try harness.expect(phone.assertion().with(["received_at": .time(noon + day * 4)]), "risk_too_high")
        XCTAssertEqual(try harness.expect(phone.job(.inspect), "applied").riskMetricAt, noon + day * 3)
    }

    func testTheLargestSettingsNeverOverflow() throws {
        let most = "9007199254740991"
        let harness = try DecideHarness(
            #""max_risk_metric": 0, "risk_metric_days": \#(most), "max_uses_per_hour": \#(most)"#, under: .two)
        var phone = try harness.imported()
        try harness.expect(phone.assertion().with(["received_at": .time(.latest)]), "accepted")
        try harness.expect(phone.receiptJob(riskMetric: 1, at: noon), "applied")
        try harness.expect(phone.assertion().with(["received_at": .time(.latest)]), "risk_too_high")
    }

    func testTheRateLimitIsTheLastOfTheLimits() throws {
        let harness = try DecideHarness(#""max_uses_per_hour": 1, "max_risk_metric": 5"#, under: .two)
        var phone = try harness.imported()
        let first = phone.assertion()
        try harness.expect(first, "accepted")
        try harness.expect(first.with(["id": "again"]), "counter_replayed")
        try harness.expect(phone.assertion(), "rate_limited")
        try harness.expect(phone.receiptJob(riskMetric: 6, at: noon), "applied")
        try harness.expect(phone.assertion(), "risk_too_high")
    }

    func testARequiredVersionMustBeThere() throws {
        for rules in Rules.allCases {
            let harness = try DecideHarness(#""require_extensions": true, "min_bundle_version": "1""#, under: rules)
            var phone = try harness.imported()
            phone.extensions = AuthenticatorDraft.extensions()
            try harness.expect(phone.assertion(), "accepted")
            phone.extensions = AuthenticatorDraft.extensions(bundleVersion: nil)
            try harness.expect(phone.assertion(), rules == .two ? "extensions_missing" : "accepted")
        }
    }

    func testAUsedChallengeStaysUsedThroughARevocation() throws {
        let harness = try DecideHarness(#""challenges": "registered""#, under: .two)
        var phone = try harness.imported()
        let (used, unused) = (phone.newChallenge(), phone.newChallenge())
        for challenge in [used, unused] {
            try harness.expect(phone.challengeJob(challenge, expiresAt: noon), "applied")
        }
        try harness.expect(phone.assertion(signing: .challenge(used)), "accepted")
        for job in [phone.job(.revoke), phone.job(.reinstate), phone.challengeJob(used, expiresAt: noon)] {
            try harness.expect(job, "applied")
        }
        try harness.expect(phone.assertion(signing: .challenge(used)), "challenge_used")
        try harness.expect(phone.assertion(signing: .challenge(unused)), "accepted")
    }

    func testOnlyANewKeyTakesAnImportsLastUse() throws {
        let harness = try DecideHarness(#""max_uses_per_hour": 1"#, under: .two)
        var phone = try harness.imported(["last_used_at": .time(noon)])
        try harness.expect(phone.importJob().with(["last_used_at": .time(noon + day)]), "applied")
        XCTAssertEqual(try harness.expect(phone.job(.inspect), "applied").lastUsedAt, noon)
        XCTAssertEqual(try harness.expect(phone.assertion(), "accepted").usesThisHour, 1)
    }
}
