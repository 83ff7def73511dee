import MillCrypto
import MillEncoding
import MillFixtures
import MillMessages
import MillRules
import XCTest

final class PolicyTests: XCTestCase {
    private func job(_ text: String, partitions: Int32 = 1) -> Bytes {
        Job.PolicyChange(text: text.bytes, partitions: partitions).json(id: "p")
    }

    func testEachMistakeIsNamedAndChangesNothing() throws {
        let harness = try DecideHarness()
        let ofApps = [
            #""counter_windw": 8"#: "counter_window", #""counter_window": 65"#: "counter_window",
            #""counter_window": 1.0"#: "counter_window", #""environments": []"#: "environments",
            #""report_only": ["bad_signature"]"#: "report_only[0]", #""categories": ["appstore"]"#: "app_store",
            #""min_bundle_version": 10"#: "min_bundle_version", #""min_bundle_version": "1.x""#: "min_bundle_version",
            #""challenges": "off""#: "challenges", #""require_extensions": "true""#: "require_extensions",
            #""max_risk_metric": 1, "max_risk_metric": 2"#: "more than once", #""nothing": null"#: "nothing",
        ].map { (#""apps": [{"app_id": "A.b", \#($0.key)}]"#, $0.value) }
        let ofPolicies = [
            (#""allow_import": true"#, "apps"), (#""apps": [{"app_id": "nodot"}]"#, "app_id"),
            (#""apps": [{"app_id": "A.b"}, {"app_id": "A.b"}]"#, "repeats"), (#""apps": [], "rules": 0"#, "rules"),
            (#""apps": [{"app_id": "A.\#(String(repeating: "b", count: 255))"}]"#, "app_id"),
            (#""apps": [], "rules": 2, "rules": 2"#, "rules"), (#""apps": [], "admin_keys": ["x"]"#, "admin_keys[0]"),
            (#""apps": [], "test_roots": {"attestation": ["x"]}"#, "test_roots.attestation[0]"),
        ]
        for (members, named) in ofApps + ofPolicies {
            let verdict = try harness.expect(job(#"{"revision": 2, \#(members)}"#), "malformed_job")
            XCTAssertTrue(verdict.detail.contains(named), verdict.detail)
            XCTAssertEqual(verdict.policy, 1)
        }
        try harness.expect(job(#"{"revision": 9007199254740992, "apps": []}"#), "malformed_job")
        try harness.expect(job(#"{"revision": 2, "apps": []}"#, partitions: 2), "malformed_job")
        XCTAssertEqual(try harness.expect(job(#"{"revision": 2, "apps": []}"#), "applied").policy, 2)
    }

    func testStalenessComesBeforeAllButTheSameText() throws {
        let harness = try DecideHarness(FakePolicy(revision: 5))
        try harness.expect(FakePolicy(revision: 5).job(partitions: 9), "applied")
        XCTAssertEqual(harness.partitionContext.inForce?.partitions, 1)
        for rest in [#""apps": []"#, #""rules": 99"#, #""rules": "one""#, #""rules": 0"#, #""unknown": 1"#] {
            try harness.expect(job(#"{"revision": 5, \#(rest)}"#), "stale_policy")
        }
    }

    func testLaterRulesStopThePartitionWhateverElseThePolicyHolds() throws {
        let deep = String(repeating: "[", count: 4000) + String(repeating: "]", count: 4000)
        for later in ["1", deep] {
            XCTAssertThrowsError(try DecideHarness().decide(job(#"{"revision": 2, "rules": 3, "later": \#(later)}"#))) {
                XCTAssertEqual(($0 as? UnknownRules)?.rules, 3)
            }
        }
    }

    func testAdminKeysGuardTheNextPolicyOfThisPoolOnly() throws {
        let admin = P256PrivateKey()
        var (guarded, pem) = (FakePolicy(), Bytes())
        pem.append(jsonString: admin.publicPEM)
        guarded.more = [("admin_keys", "[\(String(decoding: pem, as: UTF8.self))]")]
        let (harness, text) = (try DecideHarness(guarded), #"{"revision": 2, "apps": []}"#)
        func signed(by key: P256PrivateKey, for pool: String) -> Bytes {
            let signature = key.sign("attestmill policy\n\(pool)\n\(text)".bytes[...])
            return Job.PolicyChange(text: text.bytes, partitions: 1, signature: signature).json(id: "p")
        }
        try harness.expect(guarded.job(), "applied")
        for unsigned in [text, #"{"revision": 2, "rules": 9}"#, #"{"revision": 1}"#, "junk"] {
            try harness.expect(job(unsigned), "not_permitted")
        }
        try harness.expect(signed(by: P256PrivateKey(), for: "attestmill\n1"), "not_permitted")
        try harness.expect(signed(by: admin, for: "staging\n1"), "not_permitted")
        try harness.expect(signed(by: admin, for: "attestmill\n2"), "not_permitted")
        try harness.expect(signed(by: admin, for: "attestmill\n1"), "applied")
    }

    func testVersionsCompareAsDottedNumbers() throws {
        let rising = try ["0", "0.1", "1.2", "1.2.1", "1.10", "9", "10", "99999999999999999999999"].map {
            try XCTUnwrap(BundleVersion($0))
        }
        for (lower, higher) in zip(rising, rising.dropFirst()) { XCTAssertTrue(lower < higher && !(higher < lower)) }
        XCTAssertEqual(BundleVersion("1.2"), BundleVersion("01.02.0"))
        for text in ["", "1.", ".1", "1..2", "1-rc", "+1", " 1", "\u{661}"] { XCTAssertNil(BundleVersion(text)) }
    }
}
