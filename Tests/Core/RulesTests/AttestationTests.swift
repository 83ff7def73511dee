import AppAttest
import MillEncoding
import MillFixtures
import MillMessages
import MillRules
import XCTest

final class AttestationTests: XCTestCase {
    func testEachDefectiveAttestationGetsItsReasonAndLeavesNoKey() throws {
        let harness = try DecideHarness(#""report_only": []"#)
        for spoil in AttestationDefect.allCases {
            var phone = harness.newPhone()
            try harness.expect(phone.attestation(spoiled: spoil), spoil.reason.rawValue)
            XCTAssertNil(harness.lastReceiptChange)
        }
        XCTAssertEqual(harness.keys, [:])
    }

    func testEachOfTheLibrarysReasonsIsAVerdictsRejection() {
        for reason in ProofFailure.Kind.allCases {
            let outcome: Outcome = reason == .challengeTooShort ? .invalid : .rejected
            XCTAssertEqual(Reason(rawValue: reason.rawValue)?.outcome, outcome, reason.rawValue)
        }
    }

    /// Every fault is there at first, and they are mended one at a time.
    func testTheFirstFaultDecides() throws {
        let order = [
            "malformed_object", "untrusted_chain", "certificate_expired", "nonce_mismatch", "key_id_mismatch",
            "unknown_app", "app_mismatch", "wrong_environment", "counter_not_zero", "insecure_platform",
            "challenge_too_short", "challenge_unknown", "bad_receipt", "category_not_allowed",
            "bundle_version_not_allowed", "accepted",
        ]
        let settings = #""challenges": "registered", "report_only": [], "categories": [4], "min_bundle_version": "2""#
        for (step, result) in order.enumerated() {
            let (harness, faults) = (try DecideHarness(settings), Set(order[step...]))
            var phone = harness.newPhone()
            let challenge = Bytes(repeating: 7, count: faults.contains("challenge_too_short") ? 15 : 16)
            if !faults.contains("challenge_unknown") {
                try harness.expect(phone.challengeJob(challenge, expiresAt: noon), "applied")
            }
            phone.extensions = AuthenticatorDraft.extensions(
                category: faults.contains("category_not_allowed") ? 3 : 4,
                bundleVersion: faults.contains("bundle_version_not_allowed") ? "1" : "2")
            var job = phone.attestation(signing: .challenge(challenge)) { draft in
                if faults.contains("malformed_object") { draft.format = "packed" }
                if faults.contains("untrusted_chain") { draft.issuer = TestAuthority.untrusted.intermediate }
                if faults.contains("nonce_mismatch") { draft.clientDataHash.append(0) }
                if faults.contains("key_id_mismatch") { draft.credentialID[0] ^= 1 }
                if faults.contains("unknown_app") { draft.data.appID = FakePhone.otherAppID }
                if faults.contains("wrong_environment") { draft.aaguid = "appattestdevelop".bytes }
                if faults.contains("counter_not_zero") { draft.data.counter = 1 }
                if faults.contains("insecure_platform") { draft.platform = "macosx" }
                if faults.contains("bad_receipt") { draft.receipt = [1] }
            }
            if faults.contains("certificate_expired") { job["received_at"] = "2030-01-01T00:00:00Z" }
            if faults.contains("app_mismatch") { job["app_id"] = "A.b" }
            try harness.expect(job, result)
        }
    }

    func testAttestingAgainIsSaidOnlyOfAProofThatHoldsForTheSameSubject() throws {
        let harness = try DecideHarness()
        var phone = try harness.attested(["subject": "alice"])
        try harness.expect(phone.assertion(counter: 5).with(["subject": "alice"]), "accepted")
        try harness.expect(phone.attestation(spoiled: .otherChallenge).with(["subject": "alice"]), "nonce_mismatch")
        try harness.expect(phone.attestation(), "subject_required")
        try harness.expect(phone.attestation().with(["subject": "bob"]), "subject_mismatch")
        try harness.expect(phone.attestation().with(["subject": "alice"]), "key_already_registered")
        try harness.expect(phone.assertion(counter: 5).with(["subject": "alice"]), "counter_replayed")
    }

    func testOnlyAProofThatHeldSaysWhichReleaseMadeIt() throws {
        let harness = try DecideHarness()
        var phone = harness.newPhone()
        phone.extensions = AuthenticatorDraft.extensions(category: 2, bundleVersion: "7")
        let held = try harness.expect(phone.attestation(spoiled: .counterNotZero), "counter_not_zero")
        XCTAssertEqual([held.appID, held.bundleVersion], [phone.appID, "7"])
        XCTAssertEqual([held.counter, held.validationCategory], [1, 2])
        XCTAssertNil(held.publicKey)
        let forged = try harness.expect(phone.attestation(spoiled: .otherChallenge), "nonce_mismatch")
        XCTAssertEqual([forged.appID, forged.bundleVersion], [nil, nil])
    }
}
