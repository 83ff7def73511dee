import AppAttest
import AppAttestTesting
import XCTest

/// Uses only what a dependent can.
final class LibraryTests: XCTestCase {
    private static let authority = SimulatedAuthority()
    private static let appID = "ABCDE12345.com.example.app"

    private let date = Date(timeIntervalSince1970: 1_800_000_000)
    private let signed = ClientData.challenge("sixteen bytes or more".utf8)
    private var phone = SimulatedPhone(appID: appID, authority: authority)
    private var verifier = AppAttestVerifier(appID: appID).trusting(authority)

    private func attest(_ defect: SimulatedPhone.AttestationDefect? = nil) throws -> AttestationResult {
        let object = phone.attestation(over: signed, at: date, defect: defect)
        return try verifier.verifyAttestation(Data(object), keyID: phone.keyID, over: signed, at: date)
    }

    private func assert(_ counter: UInt32, by key: AttestedKey) throws -> AssertionResult {
        phone.counter = counter - 1
        return try verifier.verifyAssertion(phone.assertion(over: signed), by: key, over: signed)
    }

    private func setWindow(_ window: Int) throws {
        verifier = try AppAttestVerifier(appID: Self.appID, options: .init(counterWindow: window))
            .trusting(Self.authority)
    }

    func testTheLifeOfAKey() throws {
        phone.setBuild(category: .appStore, bundleVersion: "12")
        let attested = try attest()
        XCTAssert((attested.key.id, attested.key.publicKey) == (phone.keyID, phone.publicKey))
        XCTAssertEqual(attested.build.category, .appStore)
        XCTAssertEqual(try attested.receipt.get().creationDate, date)

        let result = try assert(6, by: attested.key)
        XCTAssertEqual([result.previousCounter, result.counter, result.key.counter], [0, 6, 6])
        XCTAssertEqual(result.build.bundleVersion, "12")
        XCTAssertEqual(reason { try assert(6, by: result.key) }, .counterReplayed)
        XCTAssertEqual(reason { try assert(5, by: result.key) }, .counterStale)

        let refreshed = phone.receipt(riskMetric: 3, at: date)
        let receipt = try verifier.verifyReceipt(refreshed, for: result.key, at: date)
        XCTAssertEqual(receipt.riskMetric, 3)
        XCTAssert(try (date..<receipt.expirationDate).contains(XCTUnwrap(receipt.earliestRefreshDate)))
        XCTAssertEqual(reason { try verifier.verifyReceipt(refreshed, for: result.key, at: date + 301) }, .badReceipt)
    }

    func testAWindowLetsEachOvertakenRequestPassOnce() throws {
        try setWindow(3)
        let key = try assert(6, by: attest().key).key
        XCTAssertEqual(key.skippedCounters, [3, 4, 5])
        let late = try assert(4, by: key)
        XCTAssert(late.isOutOfOrder)
        XCTAssert((late.key.counter, late.key.skippedCounters) == (6, [3, 5]))
        XCTAssertEqual(reason { try assert(4, by: late.key) }, .counterReplayed)
        XCTAssertEqual(reason { try assert(2, by: late.key) }, .counterStale)
    }

    func testOpeningAWindowRevivesNoCounter() throws {
        let key = try assert(6, by: attest().key).key
        try setWindow(64)
        for counter in 1...UInt32(6) { XCTAssertEqual(reason { try assert(counter, by: key) }, .counterReplayed) }
    }

    func testSkippedCountersThatAreNotInTheWindowAreIgnored() throws {
        try setWindow(64)
        let key = AttestedKey(
            publicKey: phone.publicKey, environment: .production, counter: 100,
            skippedCounters: [.max, 101, 100, 35, 0])
        for counter in 1...UInt32(100) { XCTAssertNotNil(reason { try assert(counter, by: key) }) }
        XCTAssertEqual(try assert(101, by: key).key.skippedCounters, [])
    }

    func testAKeyIsEncodedAsTheFirstReleaseDidUntilItHasSkippedCounters() throws {
        let stored =
            #"{"counter":6,"environment":"production","publicKey":[\#(phone.publicKey.map(String.init).joined(separator: ","))]}"#
        let encoder = JSONEncoder()
        encoder.outputFormatting = .sortedKeys
        let key = try JSONDecoder().decode(AttestedKey.self, from: Data(stored.utf8))
        XCTAssertEqual(try encoder.encode(key), Data(stored.utf8))
        try setWindow(8)
        XCTAssertEqual(reason { try assert(5, by: key) }, .counterReplayed)
        let encoded = try encoder.encode(assert(8, by: key).key)
        XCTAssertEqual(try JSONDecoder().decode(AttestedKey.self, from: encoded).skippedCounters, [7])
    }

    /// A server whose lookup of the challenge came back empty must not get a proof checked without one.
    func testAnEmptyChallengeIsTooShortAndNotAbsent() throws {
        let key = try attest().key
        for signed in [ClientData.challenge([]), .data([1], challenge: []), .hash([1], challenge: [])] {
            let object = phone.assertion(over: signed)
            XCTAssertEqual(reason { try verifier.verifyAssertion(object, by: key, over: signed) }, .challengeTooShort)
        }
    }

    func testEveryDefectGetsTheCodeThatItNames() throws {
        for defect in SimulatedPhone.AttestationDefect.allCases {
            XCTAssertEqual(reason { try attest(defect).receipt.get() }, defect.expectedCode, "\(defect)")
        }
        let key = try assert(1, by: attest().key).key
        for defect in SimulatedPhone.AssertionDefect.allCases {
            let object = phone.assertion(over: signed, defect: defect)
            XCTAssertEqual(reason { try verifier.verifyAssertion(object, by: key, over: signed) }, defect.expectedCode)
        }
        for defect in SimulatedPhone.ReceiptDefect.allCases {
            let receipt = phone.receipt(riskMetric: 1, at: date, defect: defect)
            XCTAssertEqual(reason { try verifier.verifyReceipt(receipt, for: key, at: date) }, defect.expectedCode)
        }
    }

    func testOnlyAppleAndTheGivenAuthorityAreTrusted() throws {
        let plain = AppAttestVerifier(appID: Self.appID)
        for untrusting in [plain, plain.trusting(SimulatedAuthority())] {
            verifier = untrusting
            XCTAssertEqual(reason { try attest() }, .untrustedChain)
        }
        let restored = try SimulatedAuthority(secretPEM: Self.authority.secretPEM)
        verifier = try plain.trustingTestRoots(
            attestationPEM: restored.attestationRootPEM, receiptPEM: restored.receiptRootPEM)
        XCTAssertNoThrow(try attest().receipt.get())
    }

    func testEachBadSettingIsNamed() {
        let root = Self.authority.attestationRootPEM
        let mistakes: [(cause: String, make: () throws -> Any)] = [
            ("0 to 64, not 65", { try AppAttestVerifier(appID: "a", options: .init(counterWindow: 65)) }),
            ("not -1", { try AppAttestVerifier(appID: "a", options: .init(counterWindow: -1)) }),
            ("1 or more", { try AppAttestVerifier(appID: "a", options: .init(minimumChallengeLength: 0)) }),
            ("for attestations", { try self.verifier.trustingTestRoots(attestationPEM: "", receiptPEM: root) }),
            ("for receipts", { try self.verifier.trustingTestRoots(attestationPEM: root, receiptPEM: "") }),
            ("authority.pem", { try SimulatedAuthority(secretPEM: root) }),
        ]
        for (cause, make) in mistakes {
            XCTAssertThrowsError(try make()) { XCTAssert("\($0)".contains(cause), "\($0)") }
        }
    }

    func testNoDateTraps() {
        for seconds in [Double.nan, .infinity, -1e300, 1e15, 0] {
            let odd = Date(timeIntervalSince1970: seconds)
            for (made, checked) in [(odd, date), (date, odd)] {
                let object = phone.attestation(over: signed, at: made)
                XCTAssertEqual(
                    reason { try verifier.verifyAttestation(object, keyID: phone.keyID, over: signed, at: checked) },
                    .certificateExpired)
            }
        }
    }
}
