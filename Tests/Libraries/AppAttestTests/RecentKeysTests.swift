import AppAttest
import MillCrypto
import MillEncoding
import MillFixtures
import XCTest

/// A store that has just trusted some certificates must judge any others as a new store does.
final class RecentKeysTests: XCTestCase {
    private func newStore() -> TrustStore { TestAuthority.shared.trustStore }

    func testAChangedIntermediateIsJudgedAfresh() throws {
        let (job, warm) = (attested(), newStore())
        XCTAssertNil(failure { try job.certified(by: warm) })
        let intermediate = try job.attestation().certificates[1].indices
        for place in Array(stride(from: intermediate.lowerBound, to: intermediate.upperBound, by: 7))
            + intermediate.suffix(8)
        {
            let changed = job.with(object: job.object.flipping(bit: 0, at: place))
            let found = failure { try changed.certified(by: warm) }
            XCTAssertEqual(found?.code, .untrustedChain, "at \(place)")
            XCTAssertEqual(found, failure { try changed.certified(by: newStore()) }, "at \(place)")
        }
    }

    func testAChangedReceiptIsJudgedAfresh() {
        var phone = FakePhone()
        let (receipt, warm) = (phone.receipt(riskMetric: 1), newStore())
        func judge(_ receipt: Bytes, by trust: TrustStore) -> ProofFailure? {
            failure { try Receipt(receipt[...]).verified(by: trust, appID: phone.appID, key: phone.publicKey) }
        }
        // The last bytes say which certificate is the signer's.
        for place in Array(stride(from: 0, to: receipt.count, by: 13)) + receipt.indices.suffix(250) {
            XCTAssertNil(judge(receipt, by: warm))
            let changed = receipt.flipping(bit: 0, at: place)
            XCTAssertEqual(judge(changed, by: warm), judge(changed, by: newStore()), "at \(place)")
        }
    }

    func testAnotherStoresSignerIsBatchedButNotTrusted() throws {
        let authority = TestAuthority.random()
        var phone = FakePhone(authority: authority)
        let attestation = try phone.attestation().attestation()
        let root = try XCTUnwrap(RootCertificate(pem: authority.attestationRoot.pem))
        let other = TrustStore(attestationRoots: [root])
        XCTAssertEqual(attestation.signatureChecks(under: other).count, 1)
        _ = try attestation.receipt.verified(by: authority.trustStore, appID: phone.appID, key: phone.publicKey)

        let verifier = SignatureVerifier(.auto)
        for check in attestation.signatureChecks(under: other) { verifier.add(check) }
        let checked = verifier.run()
        XCTAssertEqual(checked.map(\.isValid), [true, true])
        let found = reason {
            try attestation.receipt.verified(by: other, appID: phone.appID, key: phone.publicKey, given: checked)
        }
        XCTAssertEqual(found, .badReceipt)
    }

    func testBytesDifferWhereverOneDoes() {
        for count in 0...25 {
            let bytes = Bytes((0..<count + 3).map { UInt8($0) })
            let part = bytes.dropFirst(3)
            XCTAssert(part.hasSameBytes(as: Bytes(part)[...]))
            XCTAssertFalse(part.hasSameBytes(as: part + [0]))
            for place in part.indices {
                XCTAssertFalse(part.hasSameBytes(as: bytes.flipping(bit: 7, at: place).dropFirst(3)))
            }
        }
    }
}
