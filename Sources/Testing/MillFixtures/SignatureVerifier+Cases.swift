import MillCrypto

extension SignatureVerifier {
    /// For a list of cases, of which only some have their key's points.
    package func add(_ signatureCheck: SignatureCheck, precomputed: PrecomputedPoints?) {
        if let precomputed { add(signatureCheck, precomputed: precomputed) } else { add(signatureCheck) }
    }
}
