import AppAttest
import AppAttestTesting
import MillEncoding
import MillFixtures
import MillMessages
import XCTest

final class FixtureTests: XCTestCase {
    private func jobs(_ authority: TestAuthority, seed: UInt64 = 1) -> [Bytes] {
        var phone = FakePhone(seed: seed, authority: authority)
        let jobs = [
            FakePolicy(authority: authority, settings: #""counter_window": 8"#).job(),
            phone.attestation().with(["subject": "alice", "context": .json("[1]")]),
            phone.assertion(signing: .clientData([1, 2], challenge: [1])), phone.importJob(),
            phone.receiptJob(riskMetric: 1, at: now), phone.challengeJob([1], expiresAt: now), phone.job(.revoke),
        ]
        return jobs.map(\.json)
    }

    func testJobsAreWellFormed() {
        for json in jobs(.shared) { XCTAssertNoThrow(try ParsedJob(parsing: json).job.get()) }
    }

    func testASavedAuthorityMakesTheSameBytesAgain() throws {
        let authority = TestAuthority.random()
        XCTAssertEqual(jobs(try XCTUnwrap(TestAuthority(saved: authority.saved))), jobs(authority))
        XCTAssertNotEqual(jobs(authority, seed: 2), jobs(authority))
        XCTAssertNotEqual(TestAuthority.random().saved, authority.saved)
        XCTAssertNil(TestAuthority(saved: authority.attestationRoot.pem))
    }

    func testAnAttestationIsAsLargeAsARealOne() {
        XCTAssertTrue((5_100...5_900).contains(attested().object.count), "\(attested().object.count)")
    }

    func testTheBenchmarkAuthoritysAttestationsHold() {
        let authority = TestAuthority.forgeableForBenchmarks()
        for seed: UInt64 in 0..<3 {
            var phone = FakePhone(seed: seed, authority: authority)
            XCTAssertNil(reason { try phone.attestation().certified(by: authority.trustStore) })
        }
    }

    func testThePublicPhoneHasEveryDefect() {
        XCTAssertEqual(
            Set(SimulatedPhone.AttestationDefect.allCases.map(\.description)),
            Set(AttestationDefect.allCases.map(\.rawValue)))
        XCTAssertEqual(
            Set(SimulatedPhone.AssertionDefect.allCases.map(\.description)),
            Set(AssertionDefect.allCases.map(\.rawValue)))
        XCTAssertEqual(
            Set(SimulatedPhone.ReceiptDefect.allCases.map(\.description)), Set(ReceiptDefect.allCases.map(\.rawValue)))
    }
}
