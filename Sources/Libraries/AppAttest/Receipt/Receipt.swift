import MillCrypto
import MillEncoding

/// Bytes that are said to be an App Attest receipt. Whatever is wrong with them comes out of `verified`.
package struct Receipt: Sendable {
    package let bytes: ByteSlice
    private let parsed: Result<SignedData, ASN1Error>

    package init(_ bytes: ByteSlice) {
        self.bytes = bytes
        parsed = Result { () throws(ASN1Error) in try SignedData(bytes) }
    }

    /// The signature that `verified` will ask about, so that a batch can check it first.
    package func signatureChecks(under trust: TrustStore) -> [SignatureCheck] {
        guard let data = try? signedData(), let signer = try? trust.signer(of: data) else { return [] }
        return [data.signer.signature.signatureCheck(by: signer.key)]
    }

    /// The same, but only if its signer has lately been validated, which costs no signature verification.
    func signatureChecks(ofKnownSignersIn trust: TrustStore) -> [SignatureCheck] {
        guard let data = try? signedData(), let signer = trust.likelySigner(of: data) else { return [] }
        return [data.signer.signature.signatureCheck(by: signer)]
    }

    /// Checks all but freshness, which only the caller can judge.
    package func verified(by trust: TrustStore, appID: String, key: P256PublicKey, given checked: SignatureResults = [])
        throws(ProofFailure) -> VerifiedReceipt
    {
        let data = try signedData()
        let signer = try trust.signer(of: data)
        guard data.signer.hasSignedPayload(with: signer.key, given: checked) else {
            throw .receipt("The receipt's signature does not hold for its payload.")
        }
        let payload = try ReceiptPayload(data.payload)
        guard signer.path(at: payload.createdAt) != nil else {
            let validity = signer.paths[0].validity
            throw .receipt(
                "The receipt was created at \(payload.createdAt.rfc3339), and its signer's certificates are valid "
                    + "from \(validity.notBefore.rfc3339) to \(validity.notAfter.rfc3339).")
        }
        guard payload.appID.elementsEqual(appID.utf8) else {
            let found = String(decoding: payload.appID, as: UTF8.self)
            throw .receipt("The receipt is for the app \(quoted(found)), not \(quoted(appID)).")
        }
        guard payload.key == key else {
            throw .receipt("The receipt is for the key \(payload.key.keyID.base64), not \(key.keyID.base64).")
        }
        return VerifiedReceipt(payload)
    }

    /// For display. Decisions take a `VerifiedReceipt`.
    package func unverifiedPayload() throws(ProofFailure) -> ReceiptPayload {
        let data = try signedData()
        _ = try data.certificates()
        return try ReceiptPayload(data.payload)
    }

    private func signedData() throws(ProofFailure) -> SignedData {
        try parsed.mapError(ProofFailure.notSignedData).get()
    }
}

/// What a trusted signer has said about one key of one app.
package struct VerifiedReceipt: Sendable {
    /// How far a receipt's creation may be from the time it is shown, either way. The figure is Apple's.
    package static let freshness = Duration.seconds(5 * 60)

    package let createdAt: Instant
    package let notBefore: Instant?
    package let expiresAt: Instant
    /// There in a receipt of type RECEIPT, and never in one of type ATTEST.
    package let riskMetric: UInt32?

    fileprivate init(_ payload: ReceiptPayload) {
        createdAt = payload.createdAt
        notBefore = payload.notBefore
        expiresAt = payload.expiresAt
        riskMetric = payload.riskMetric
    }

    package func checkFreshness(at time: Instant) throws(ProofFailure) {
        guard createdAt - Self.freshness <= time, time <= createdAt + Self.freshness else {
            throw .receipt(
                "The receipt was created at \(createdAt.rfc3339), over 5 minutes from \(time.rfc3339); "
                    + "judge a receipt at the time it was received.")
        }
    }
}

extension ProofFailure {
    static func receipt(_ detail: String) -> ProofFailure { ProofFailure(.badReceipt, detail) }

    static func notSignedData(_ error: ASN1Error) -> ProofFailure {
        .receipt("The receipt is not CMS signed data as Apple writes it: \(error).")
    }
}
