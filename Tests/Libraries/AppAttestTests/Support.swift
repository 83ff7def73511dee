import AppAttest
import MillCrypto
import MillEncoding
import MillFixtures
import XCTest

let now = FakePhone.defaultTime
let day = Duration.seconds(86_400)
let trusted = TestAuthority.shared.trustStore

func failure<Value>(_ body: () throws -> Value) -> ProofFailure? {
    do {
        _ = try body()
        return nil
    } catch {
        let failure = error as? ProofFailure
        XCTAssertLessThan(failure?.detail.utf8.count ?? .max, 400, "\(error)")
        return failure
    }
}

func reason<Value>(_ body: () throws -> Value) -> ProofFailure.Code? { failure(body)?.code }

extension FakeJob {
    func attestation() throws -> Attestation {
        try Attestation(parsing: object[...], clientDataHash: clientDataHash.span)
    }

    func assertion() throws -> Assertion { try Assertion(parsing: object[...], clientDataHash: clientDataHash.span) }

    func certified(by trust: TrustStore = trusted, at time: Instant = now) throws -> CertifiedAttestation {
        try attestation().certified(by: trust, at: time, keyID: XCTUnwrap(keyID))
    }

    func with(object: Bytes) -> FakeJob { with(["object": .bytes(object)]) }
}

/// A new phone's attestation, with one thing changed.
func attested(by authority: TestAuthority = .shared, _ edit: (inout AttestationDraft) -> Void = { _ in }) -> FakeJob {
    var phone = FakePhone(authority: authority)
    return phone.attestation(edit: edit)
}

extension TestAuthority {
    func changing(_ edit: (inout TestAuthority) -> Void) -> TestAuthority {
        var changed = self
        edit(&changed)
        return changed
    }
}

extension Validity {
    init(_ notBefore: Instant, _ notAfter: Instant) { self.init(notBefore: notBefore, notAfter: notAfter) }
}

extension [UInt8] {
    func flipping(bit: Int, at place: Int) -> Bytes {
        var flipped = self
        flipped[place] ^= 1 << bit
        return flipped
    }

    /// Where `part` lies.
    func place(of part: some Collection<UInt8>) -> Range<Int> {
        let start = indices.first { self[$0...].starts(with: part) }!
        return start..<start + part.count
    }
}
