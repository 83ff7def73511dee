import AppAttest
import MillEncoding
import MillFixtures
import XCTest

/// The API of release 0.1.0.
final class DeprecatedTests: XCTestCase {
    private var phone = FakePhone()
    private let unixTime = Double(now.milliseconds) / 1000

    @available(*, deprecated)
    private func verifier(_ environments: Set<AppAttestEnvironment> = [.production]) -> AppAttestVerifier {
        AppAttestVerifier(appID: phone.appID, environments: environments).trustingTestRoots(
            attestation: phone.authority.attestationRoot.pem, receipt: phone.authority.receiptRoot.pem)!
    }

    @available(*, deprecated)
    private func attest(_ job: FakeJob, with verifier: AppAttestVerifier? = nil, at time: Double? = nil) throws
        -> AttestationResult
    {
        try (verifier ?? self.verifier()).verifyAttestation(
            Data(job.object), keyID: Base64.encode(job.bytes("key_id")), over: .data(job.bytes("challenge")),
            unixTime: time ?? unixTime)
    }

    @available(*, deprecated)
    private func assert(_ job: FakeJob, by key: inout AttestedKey) throws -> AppBuild {
        try verifier().verifyAssertion(job.object, by: &key, over: .hash(job.clientDataHash))
    }

    @available(*, deprecated)
    func testTheLifeOfAKey() throws {
        phone.extensions = AuthenticatorDraft.extensions(category: 4, bundleVersion: "12")
        let result = try attest(phone.attestation())
        XCTAssertEqual(result.key.id, Base64.encode(phone.keyID.bytes))
        XCTAssertEqual(result.build.validationCategory, 4)
        XCTAssertEqual(try result.receipt.get().createdAt, unixTime)

        var key = try JSONDecoder().decode(AttestedKey.self, from: JSONEncoder().encode(result.key))
        let request = phone.assertion(counter: 6)
        XCTAssertEqual(try assert(request, by: &key).bundleVersion, "12")
        XCTAssertEqual(key.counter, 6)
        XCTAssertEqual(reason { try assert(request, by: &key) }, .counterReplayed)
        XCTAssertEqual(reason { try assert(phone.assertion(counter: 5), by: &key) }, .counterReplayed)

        let refreshed = phone.receipt(riskMetric: 3)
        XCTAssertEqual(try verifier().verifyReceipt(refreshed, for: key, unixTime: unixTime).riskMetric, 3)
        XCTAssertEqual(
            reason { try verifier().verifyReceipt(refreshed, for: key, unixTime: unixTime + 301) }, .badReceipt)
    }

    /// Its callers compare only the counter when they write, so a window would let a replay pass.
    @available(*, deprecated)
    func testRaisingTheCounterInPlaceIgnoresAWindow() throws {
        let verifier = try AppAttestVerifier(appID: phone.appID, options: .init(counterWindow: 8))
        var key = AttestedKey(publicKey: phone.key.point, environment: .production, counter: 6, skippedCounters: [5])
        let late = phone.assertion(counter: 5)
        let refusal = failure { try verifier.verifyAssertion(late.object, by: &key, over: .hash(late.clientDataHash)) }
        XCTAssertEqual(refusal?.reason, .counterReplayed)
    }

    @available(*, deprecated)
    func testEachReasonIsTheCodeOfItsName() {
        let reasons = ProofFailure.Kind.allCases.map { ProofFailure($0, "") }.filter {
            $0.reason.rawValue == $0.code.rawValue
        }
        XCTAssertEqual(reasons.map(\.reason), ProofFailure.Reason.allCases)
    }

    @available(*, deprecated)
    func testOnlyAppleIsTrustedByDefault() {
        let plain = AppAttestVerifier(appID: phone.appID)
        XCTAssertEqual(reason { try attest(phone.attestation(), with: plain) }, .untrustedChain)
        XCTAssertNil(plain.trustingTestRoots(attestation: "", receipt: ""))
    }

    @available(*, deprecated)
    func testEveryDefectiveAttestationGetsItsReason() {
        for spoil in AttestationDefect.allCases {
            let found = reason { try attest(phone.attestation(spoiled: spoil)).receipt.get() }
            XCTAssertEqual(found?.rawValue, spoil == .otherApp ? "app_mismatch" : spoil.reason.rawValue)
        }
    }

    @available(*, deprecated)
    func testEveryDefectiveAssertionGetsItsReasonAndLeavesTheKey() throws {
        let stored = try attest(phone.attestation()).key
        for spoil in AssertionDefect.allCases {
            var key = stored
            XCTAssertEqual(
                reason { try assert(phone.assertion(spoiled: spoil), by: &key) }?.rawValue, spoil.reason.rawValue)
            XCTAssertEqual(key, stored)
        }
    }

    @available(*, deprecated)
    func testADevelopmentKeyNeedsItsEnvironmentEveryTime() throws {
        phone.environment = .development
        var key = try attest(phone.attestation(), with: verifier([.development])).key
        XCTAssertEqual(reason { try assert(phone.assertion(), by: &key) }, .wrongEnvironment)
    }

    @available(*, deprecated)
    func testExtensionsThatTheAppCouldHaveWrittenAreLeftOut() throws {
        phone.extensions = AuthenticatorDraft.extensions()
        let build = try attest(phone.attestation { $0.data.flags = 0x40 }).build
        XCTAssertNil(build.validationCategory)
        XCTAssertNil(build.bundleVersion)
    }

    @available(*, deprecated)
    func testTheCallersMistakesAreRefusedAndNeverTrap() {
        let job = phone.attestation()
        for time in [Double.nan, .infinity, -1e300, 0, unixTime * 1000] {
            XCTAssertEqual(reason { try attest(job, at: time) }, .certificateExpired)
        }
        XCTAssertEqual(reason { try attest(job.with(["key_id": .bytes([1])])) }, .keyIDMismatch)
        var key = AttestedKey(publicKey: phone.key.spki, environment: .production, counter: 0)
        XCTAssertEqual(reason { try assert(phone.assertion(), by: &key) }, .badSignature)
    }
}
