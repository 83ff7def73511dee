import MillCrypto
import MillEncoding

/// Apple's two roots, and any test roots. Making one is cheap, since `ChainValidator` caches chain validation for the
/// whole process.
package final class TrustStore: Sendable {
    /// Apple's receipt signer stands under one CA; the rest is room for a longer chain.
    private static let receiptChainMax = 4

    /// The signers that any store has lately validated, for `likelySigner`. Each partition has a store of its own.
    private static let likelySigners = RecentKeys()

    private let attestationRoots: [RootCertificate]
    private let receiptRoots: [RootCertificate]
    private let recentIssuers = RecentKeys()
    private let recentSigners = RecentKeys()

    package init(attestationRoots: [RootCertificate] = [], receiptRoots: [RootCertificate] = []) {
        self.attestationRoots = [.appleAttestation] + attestationRoots
        self.receiptRoots = receiptRoots
    }

    /// The key of an intermediate that stands directly under an attestation root.
    func attestationIssuer(_ der: ByteSlice) throws(ProofFailure) -> TrustedKey {
        try recentIssuers.key(in: der) { () throws(ProofFailure) in try validate(intermediate: der) }
    }

    /// The key that `signer(of:)` will give if it gives any, where that is known at no cost. This store may not trust
    /// it, so it serves only to choose the signatures that a batch verifies in advance.
    func likelySigner(of receipt: SignedData) -> IssuerKey? {
        let (certificates, signer) = (receipt.certificateList.encoded, receipt.signer.identifier)
        let known = recentSigners.key(in: certificates, signer: signer)
        return (known ?? Self.likelySigners.key(in: certificates, signer: signer))?.key
    }

    func signer(of receipt: SignedData) throws(ProofFailure) -> TrustedKey {
        let (certificates, signer) = (receipt.certificateList.encoded, receipt.signer.identifier)
        return try recentSigners.key(in: certificates, signer: signer) { () throws(ProofFailure) in
            let carried = try receipt.certificates()
            guard let certificate = carried.first(where: receipt.signer.owns) else {
                throw .receipt("The receipt does not carry its signer's certificate.")
            }
            guard let key = validate(signer: certificate, among: carried) else {
                throw .receipt(
                    "The receipt's signer is not a receipt signer under Apple Root CA - G3 or under a test root.")
            }
            Self.likelySigners.add(key, in: certificates, signer: signer)
            return key
        }
    }

    private func validate(intermediate der: ByteSlice) throws(ProofFailure) -> TrustedKey {
        let intermediate: Certificate
        do {
            intermediate = try Certificate(der: der)
        } catch {
            throw .unreadable("intermediate", error)
        }
        guard let key = TrustedKey([intermediate], under: attestationRoots, as: .attestationIssuer) else {
            throw .untrusted(
                "The intermediate certificate is not a CA under Apple's App Attestation root or under a test root.")
        }
        return key
    }

    /// The key of a receipt's signer, if the certificates that the receipt carries lead from it to a receipt root.
    private func validate(signer: Certificate, among carried: [Certificate]) -> TrustedKey? {
        let apple = carried.lazy.filter(\.isSelfIssued).map(RootCertificate.init)
            .first { $0.fingerprint == RootCertificate.appleReceiptFingerprint }
        let roots = apple.map { [$0] + receiptRoots } ?? receiptRoots
        var chain = [signer]
        while chain.count <= Self.receiptChainMax, let top = chain.last {
            if let key = TrustedKey(chain, under: roots, as: .receiptSigner) { return key }
            guard let next = carried.first(where: { $0.subject.hasSameBytes(as: top.issuer) && !$0.isSelfIssued })
            else { break }
            chain.append(next)
        }
        return nil
    }
}
