import AppAttest
import CMillOpenSSL
import MillCrypto
import MillEncoding
import MillFixtures
import XCTest

final class ChainTests: XCTestCase {
    private let authority = TestAuthority.shared

    private func refusal(under authority: TestAuthority, at time: Instant = now) -> ProofFailure.Code? {
        reason { try attested(by: authority).certified(by: authority.trustStore, at: time) }
    }

    private func withIntermediate(_ edit: (inout CertificateDraft) -> Void) -> TestAuthority {
        authority.changing { $0.intermediate = $0.intermediate.reissued(under: $0.attestationRoot, edit) }
    }

    private func withRoot(_ edit: (inout CertificateDraft) -> Void) -> TestAuthority {
        authority.changing { $0.attestationRoot = $0.attestationRoot.reissued(edit) }
    }

    func testApplesRootsHaveTheirPublishedFingerprints() {
        XCTAssertEqual(
            Hex.encode(RootCertificate.appleAttestation.fingerprint.bytes),
            "1cb9823ba28ba6ad2d33a006941de2ae4f513ef1d4e831b9f7e0fa7b6242c932")
        XCTAssertEqual(
            Hex.encode(RootCertificate.appleReceiptFingerprint.bytes),
            "63343abfb89a6a03ebb57e9b3f5fa7be7c4f5c756f3017b3a8c488c3653e9179")
    }

    func testARootIsOneReadableCertificate() {
        let root = authority.attestationRoot
        XCTAssertNotNil(RootCertificate(pem: root.pem))
        XCTAssertNil(RootCertificate(pem: root.pem + root.pem))
        XCTAssertNil(RootCertificate(pem: PEM.encode(root.der + [0], label: "CERTIFICATE")))
    }

    func testWhatOneStoreTrustsDoesNotReachAnother() {
        let job = attested()
        let asReceiptRoot = TrustStore(receiptRoots: [RootCertificate(pem: authority.attestationRoot.pem)!])
        for _ in 1...2 {
            for store in [TrustStore(), TestAuthority.untrusted.trustStore, asReceiptRoot] {
                XCTAssertEqual(reason { try job.certified(by: store) }, .untrustedChain)
            }
            XCTAssertNil(reason { try job.certified() })
        }
    }

    func testALookalikeCannotBorrowATrustedCertificate() {
        let untrusted = TestAuthority.untrusted
        let (intermediate, root) = (authority.intermediate.der, authority.attestationRoot.der)
        let edits: [@Sendable (inout [Bytes]) -> Void] = [
            { $0[1] = intermediate }, { $0[1] = root }, { $0[1] = $0[0] }, { $0.append(intermediate) },
            { $0.append(untrusted.attestationRoot.der) },
        ]
        for edit in edits {
            XCTAssertEqual(reason { try attested(by: untrusted) { $0.editChain = edit }.certified() }, .untrustedChain)
        }
    }

    func testExtraCertificatesAreIgnoredButTheFirstTwoMustBeRight() {
        XCTAssertNil(reason { try attested { $0.editChain = { $0.append([1, 2, 3]) } }.certified() })
        let edits: [@Sendable (inout [Bytes]) -> Void] = [
            { $0.removeLast() }, { $0.reverse() }, { $0[0].removeLast() }, { $0[0].append(0) }, { $0[1].append(0) },
            { $0[1] = [] },
        ]
        for edit in edits {
            XCTAssertEqual(reason { try attested { $0.editChain = edit }.certified() }, .untrustedChain)
        }
        XCTAssertEqual(reason { try attested { $0.issuer = authority.attestationRoot }.certified() }, .untrustedChain)
    }

    func testEveryIssuerMustBeACAThatMaySignCertificates() {
        let edits: [(inout CertificateDraft) -> Void] = [
            { $0[.basicConstraints] = DER.sequence([]) }, { $0[.basicConstraints] = nil },
            { $0[.keyUsage] = DER.element(.bitString, [7, 0x80]) }, { $0[.nameConstraints] = DER.sequence([]) },
            { $0.extensions.append(.init([2, 999, 2], DER.null, isCritical: true)) },
        ]
        for edit in edits {
            XCTAssertEqual(refusal(under: withIntermediate(edit)), .untrustedChain)
            XCTAssertEqual(refusal(under: withRoot(edit)), .untrustedChain)
        }
    }

    func testARootsPathLengthCountsTheIntermediate() {
        func root(pathLength: Int) -> TestAuthority { withRoot { $0 = .authority($0.name, pathLength: pathLength) } }
        XCTAssertEqual(refusal(under: root(pathLength: 0)), .untrustedChain)
        XCTAssertNil(refusal(under: root(pathLength: 1)))
    }

    func testALeafThatTheCASignedMustStillBeSound() {
        let edits: [@Sendable (inout CertificateDraft) -> Void] = [
            { $0.claimedIssuer = "Another CA" }, { $0.claimedAlgorithm = .ecdsaWithSHA384 },
            { $0.extensions.append(.init([2, 999, 2], DER.null, isCritical: true)) },
            { $0.extensions.append(.init(.appleNonce, $0[.appleNonce]!)) },
        ]
        for edit in edits {
            XCTAssertEqual(reason { try attested { $0.editLeaf = edit }.certified() }, .untrustedChain)
        }
    }

    func testALeafMayBeSignedWithAnySHA2AndEitherCurve() {
        let key = FixtureKey(.p256, seed: .zero, purpose: "intermediate")
        let smaller = authority.changing {
            $0.intermediate = TestIssuer($0.intermediate.draft, key: key, under: $0.attestationRoot)
        }
        for algorithm in SignatureAlgorithm.allCases {
            for authority in [authority, smaller] {
                XCTAssertNil(
                    reason { try attested(by: authority) { $0.editLeaf = { $0.algorithm = algorithm } }.certified() })
            }
        }
    }

    func testEveryCertificateIsValidAtBothEndsAndNoLonger() {
        let (hour, tick) = (Validity(now, now + .seconds(3600)), Duration.milliseconds(1))
        let authorities = [withIntermediate { $0.validity = hour }, withRoot { $0.validity = hour }]
        let cases = authorities.map { (attested(by: $0), $0.trustStore) } + [(attested { $0.validity = hour }, trusted)]
        for (job, trust) in cases {
            let times = [hour.notBefore - tick, hour.notBefore, hour.notAfter, hour.notAfter + tick]
            XCTAssertEqual(
                times.map { time in reason { try job.certified(by: trust, at: time) } },
                [.certificateExpired, nil, nil, .certificateExpired])
        }
    }

    func testARootThatWasIssuedAgainServesAfterTheOldOneExpires() throws {
        let old = withRoot { $0.validity = Validity(now - day, now - day) }.attestationRoot
        let roots = [old, authority.attestationRoot].map { RootCertificate(pem: $0.pem)! }
        XCTAssertEqual(try attested().certified(by: TrustStore(attestationRoots: roots)).testRoot, roots[1].fingerprint)
    }

    func testATestRootNeedNotHaveSignedItself() {
        let untrusted = TestAuthority.untrusted.receiptRoot
        XCTAssertNil(
            refusal(
                under: authority.changing {
                    $0.attestationRoot = $0.attestationRoot.reissued(under: untrusted) { _ in }
                }
            ))
    }

    func testAnIntermediateMayNotNameItselfAsItsIssuer() {
        let name = authority.attestationRoot.draft.name
        XCTAssertEqual(refusal(under: withIntermediate { $0.name = name }), .untrustedChain)
    }

    func testTheMachinesOpenSSLSettingsReachNoVerdict() throws {
        var phone = FakePhone(authority: .random())  // Its chains are in no cache.
        let (job, trust) = (phone.attestation(), phone.authority.trustStore)
        XCTAssertEqual(EVP_set_default_properties(nil, "provider=absent"), 1)
        defer { EVP_set_default_properties(nil, "") }
        XCTAssertNil(reason { try job.certified(by: trust) })
        XCTAssertNil(
            reason { try job.attestation().receipt.verified(by: trust, appID: phone.appID, key: phone.publicKey) })
    }

    func testAJobFullOfExtraCertificatesKeepsNone() throws {
        let job = attested { $0.editChain = { $0 += repeatElement([], count: 50_000) } }
        XCTAssertEqual(try job.attestation().certificates.count, 2)
        XCTAssertNil(reason { try job.certified() })
    }

    func testMoreJunkThanIsRememberedChangesNoAnswer() throws {
        let good = attested()
        var parts = try ASN1Reader(good.attestation().certificates[1]).last(.sequence).children
        _ = try (parts.next(), parts.next())
        let signature = try parts.last(.bitString).wholeBytes()
        let end = signature.endIndex
        for number in 1...4200 {
            // A signature that is no DER is refused without arithmetic, which keeps this quick.
            var object = good.object.flipping(bit: 0, at: signature.startIndex)
            object[end - 1] ^= UInt8(number & 0xFF)
            object[end - 2] ^= UInt8(number >> 8)
            XCTAssertEqual(reason { try good.with(object: object).certified() }, .untrustedChain)
        }
        XCTAssertNil(failure { try good.certified(by: authority.trustStore) })
    }

    func testAFloodOfJunkFromManyThreadsChangesNoAnswer() throws {
        let (good, bad) = (attested(), attested(by: .untrusted))
        let before = failure { try bad.certified() }
        let intermediateEnd = try bad.attestation().certificates[1].endIndex
        DispatchQueue.concurrentPerform(iterations: 300) { round in
            let junk = bad.with(object: bad.object.flipping(bit: round % 8, at: intermediateEnd - 1 - round / 8))
            XCTAssertEqual(failure { try junk.certified() }, before)
        }
        XCTAssertNil(failure { try good.certified() })
        XCTAssertEqual(failure { try bad.certified() }, before)
    }
}
