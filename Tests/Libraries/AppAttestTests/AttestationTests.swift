import AppAttest
import MillCrypto
import MillEncoding
import MillFixtures
import XCTest

final class AttestationTests: XCTestCase {
    func testCertifiesAKey() throws {
        var phone = FakePhone()
        phone.extensions = AuthenticatorDraft.extensions(category: 2)
        let job = phone.attestation()
        let certified = try job.certified()
        XCTAssertEqual(certified.publicKey, phone.publicKey)
        XCTAssertEqual(certified.rpIDHash, Digest(appID: phone.appID))
        XCTAssertEqual(certified.appID, phone.appID)
        XCTAssertEqual(certified.counter, 0)
        XCTAssertEqual(certified.environment, .production)
        XCTAssertEqual(certified.osVersion, "27.0.1")
        XCTAssertEqual(certified.extensions?.validationCategory, 2)
        XCTAssertEqual(certified.testRoot, SHA256.hash(phone.authority.attestationRoot.der[...]))
        XCTAssertEqual(try job.attestation().unverifiedKey, phone.publicKey)
    }

    func testSignatureChecksAreTheLeafAndTheReceiptOfTrustedIssuersOnly() throws {
        let authority = TestAuthority.random()
        var phone = FakePhone(authority: authority)
        let trust = authority.trustStore
        let first = try phone.attestation().attestation()
        XCTAssertEqual(first.signatureChecks(under: trust).count, 1, "the receipt's signer is new")
        _ = try first.receipt.verified(by: trust, appID: phone.appID, key: phone.publicKey)
        let second = try attested(by: authority).attestation()
        XCTAssertEqual(second.signatureChecks(under: trust).map { $0.check() }, [true, true])
        XCTAssertEqual(second.signatureChecks(under: TrustStore()), [])
        let damaged = try attested(by: authority) { $0.receipt = [1] }.attestation()
        XCTAssertEqual(damaged.signatureChecks(under: trust).count, 1)
    }

    func testTheFirstFaultDecides() {
        let faults: [(ProofFailure.Code, (inout AttestationDraft) -> Void)] = [
            (.malformedObject, { $0.format = "packed" }),
            (.untrustedChain, { $0.issuer = TestAuthority.untrusted.intermediate }),
            (.certificateExpired, { $0.validity = Validity(now + day, now + day) }),
            (.nonceMismatch, { $0.clientDataHash = [1] }),
            (.keyIDMismatch, { $0.credentialID = Digest.zero.bytes }),
        ]
        for first in faults.indices {
            let job = attested { draft in for (_, spoil) in faults[first...] { spoil(&draft) } }
            XCTAssertEqual(reason { try job.certified() }, faults[first].0)
        }
    }

    func testTheObjectMustBeWellFormed() {
        let edits: [(inout AttestationDraft) -> Void] = [
            { $0.editChain = { $0 = [] } }, { $0.tamper = { $0.append(0) } }, { $0.credentialID.append(0) },
            { $0.credentialID.removeLast() }, { $0.coseKey = [] }, { $0.coseKey = CBOR.array([]) },
            { $0.data.flags = 0xC0 }, { $0.data.extensions = AuthenticatorDraft.extensions() + [0] },
            { $0.tamper = { $0[$0.place(of: "receipt".utf8).lowerBound] += 1 } },
        ]
        for (index, edit) in edits.enumerated() {
            XCTAssertEqual(reason { try attested(edit).attestation() }, .malformedObject, "\(index)")
        }
    }

    func testTheKeyComesFromTheLeafAndNotFromTheCOSEKey() throws {
        XCTAssertEqual(try attested { $0.coseKey = CBOR.map([]) }.certified().publicKey, FakePhone().publicKey)

        let phone = (0...).lazy.map { FakePhone(seed: $0) }.first { $0.key.point[1] == 0 }!
        let (x, y) = (CBOR.bytes(Bytes(phone.key.point[2..<33])), CBOR.bytes(Bytes(phone.key.point[33...])))
        let short = attested { $0.coseKey = CBOR.map(encoded: [(CBOR.integer(-2), x), (CBOR.integer(-3), y)]) }
        XCTAssertEqual(try short.attestation().unverifiedKey, phone.publicKey)
    }

    func testTheThreeKeyIDsMustAgree() {
        let jobs = [
            attested().with(["key_id": .bytes(Digest.zero.bytes)]), attested { $0.credentialID = Digest.zero.bytes },
            attested { $0.certifiedKey = FixtureKey.untrusted.spki },
            attested { $0.certifiedKey = TestAuthority.shared.intermediate.key.spki },
        ]
        for job in jobs { XCTAssertEqual(reason { try job.certified() }, .keyIDMismatch) }
    }

    func testTheNonceIsDecodedAndNotSearchedFor() {
        let disguises: [@Sendable (Bytes) -> Bytes?] = [
            { _ in nil }, { _ in DER.sequence([]) }, { DER.octets($0) },
            { DER.sequence([DER.explicit(2, DER.octets($0))]) },
            { DER.sequence([DER.explicit(1, DER.octets([0] + $0))]) },
            { DER.sequence([DER.explicit(1, DER.octets(Bytes($0.prefix(16))))]) },
        ]
        for disguise in disguises {
            let job = attested { $0.editLeaf = { $0[.appleNonce] = disguise(Bytes($0[.appleNonce]!.suffix(32))) } }
            XCTAssertEqual(reason { try job.certified() }, .nonceMismatch)
        }
    }

    func testEnvironments() throws {
        let expected: [String: Environment?] = [
            "appattestdevelop": .development, "appattestsandbox": .development, "appattestxxxxxxx": nil,
        ]
        for (aaguid, environment) in expected {
            XCTAssertEqual(try attested { $0.aaguid = Bytes(aaguid.utf8) }.certified().environment, environment)
        }
    }

    func testOnlyAMacIsJudgedByItsKeyPolicy() throws {
        func isInsecure(_ platform: String, _ policy: Bytes?) throws -> Bool {
            try attested { ($0.platform, $0.keyPolicy) = (platform, policy) }.certified().isInsecureMac
        }
        let weaker = Leaf.secureMacKeyPolicy.dropLast() + [0]
        XCTAssertFalse(try attested { $0.makeSecureMac() }.certified().isInsecureMac)
        XCTAssertTrue(try isInsecure("macosx", Bytes(weaker)))
        XCTAssertTrue(try isInsecure("macosx", nil))
        XCTAssertFalse(try isInsecure("iphoneos", Bytes(weaker)))
    }

    func testUndocumentedExtensionsMayBeAbsentOrOdd() throws {
        let bare = try attested { $0.editLeaf = { ($0[.appleApp], $0[.appleSystem]) = (nil, [0xFF]) } }.certified()
        XCTAssertNil(bare.appID)
        XCTAssertNil(bare.osVersion)
        XCTAssertNil(try attested { $0.osVersion = "27\u{1B}[2J" }.certified().osVersion)
        let otherApp = DER.sequence([DER.explicit(1204, DER.octets(FakePhone.otherAppID))])
        XCTAssertNil(try attested { $0.editLeaf = { $0[.appleApp] = otherApp } }.certified().appID)
    }

    func testEveryTruncationIsMalformed() {
        let object = attested().object
        for count in object.indices {
            XCTAssertEqual(
                reason { try Attestation(parsing: object.prefix(count), clientDataHash: Span()) }, .malformedObject)
        }
    }

    func testAFlippedBitOutsideTheReceiptIsRefused() throws {
        var random = SeededRandom(seed: 4)
        let job = attested()
        let receipt = try job.attestation().receipt.bytes.indices
        for place in job.object.indices where !receipt.contains(place) && random.oneIn(3) {
            let damaged = job.with(object: job.object.flipping(bit: random.below(8), at: place))
            XCTAssertNotNil(reason { try damaged.certified() }, "byte \(place)")
        }
    }
}
