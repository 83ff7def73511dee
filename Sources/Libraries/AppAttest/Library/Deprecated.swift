import MillEncoding
import MillPortability

// The API of release 0.1.0 that has a successor. It keeps working.

extension AppAttestVerifier {
    /// A verifier for tests, which trusts these roots beside Apple's. Nil unless each is one certificate in PEM.
    @available(*, deprecated, message: "Use trustingTestRoots(attestationPEM:receiptPEM:), which throws the cause.")
    public func trustingTestRoots(attestation: String, receipt: String) -> AppAttestVerifier? {
        try? trustingTestRoots(attestationPEM: attestation, receiptPEM: receipt)
    }

    /// Verifies an attestation that arrived at this many seconds since 1970.
    @available(*, deprecated, message: "Use verifyAttestation(_:keyID:over:at:), which takes a Date.")
    public func verifyAttestation(
        _ object: some Sequence<UInt8>, keyID: String, over clientData: ClientData, unixTime: Double
    ) throws(ProofFailure) -> AttestationResult {
        try verifyAttestation(object, keyID: keyID, over: clientData, at: Date(timeIntervalSince1970: unixTime))
    }

    /// Verifies an assertion with no counter window, and raises `key.counter`. A refusal leaves `key` as it was.
    ///
    /// Store the new counter with a conditional write, and refuse the request if the stored one is no longer lower.
    @available(*, deprecated, message: "Pass the key without '&', and store the key of the AssertionResult.")
    @discardableResult
    public func verifyAssertion(_ object: some Sequence<UInt8>, by key: inout AttestedKey, over clientData: ClientData)
        throws(ProofFailure) -> AppBuild
    {
        do {
            let result = try verifyAssertion(ByteSlice(object), by: key, over: clientData, window: 0)
            key = result.key
            return result.build
        } catch {
            throw error.kind == .counterStale ? ProofFailure(.counterReplayed, error.detail) : error
        }
    }

    /// Verifies a receipt that arrived at this many seconds since 1970.
    @available(*, deprecated, message: "Use verifyReceipt(_:for:at:), which takes a Date.")
    public func verifyReceipt(_ receipt: some Sequence<UInt8>, for key: AttestedKey, unixTime: Double)
        throws(ProofFailure) -> FraudReceipt
    {
        try verifyReceipt(receipt, for: key, at: Date(timeIntervalSince1970: unixTime))
    }
}

extension AppBuild {
    /// The raw value of ``category``.
    @available(*, deprecated, message: "Use category.")
    public var validationCategory: UInt32? { category?.rawValue }
}

extension FraudReceipt {
    /// ``creationDate`` in seconds since 1970.
    @available(*, deprecated, message: "Use creationDate.")
    public var createdAt: Double { createdInstant.unixTime }

    /// ``earliestRefreshDate`` in seconds since 1970.
    @available(*, deprecated, message: "Use earliestRefreshDate.")
    public var notBefore: Double? { notBeforeInstant?.unixTime }

    /// ``expirationDate`` in seconds since 1970.
    @available(*, deprecated, message: "Use expirationDate.")
    public var expiresAt: Double { expiryInstant.unixTime }
}

extension ProofFailure {
    /// The codes that release 0.1.0 had. ``Code`` describes each.
    @available(*, deprecated, message: "Use ProofFailure.Code, which can grow.")
    public enum Reason: String, CaseIterable, Sendable {
        case malformedObject = "malformed_object"
        case untrustedChain = "untrusted_chain"
        case certificateExpired = "certificate_expired"
        case nonceMismatch = "nonce_mismatch"
        case keyIDMismatch = "key_id_mismatch"
        case appMismatch = "app_mismatch"
        case wrongEnvironment = "wrong_environment"
        case counterNotZero = "counter_not_zero"
        case insecurePlatform = "insecure_platform"
        case badSignature = "bad_signature"
        case counterReplayed = "counter_replayed"
        case badReceipt = "bad_receipt"
    }

    /// The nearest to ``code``: a stale counter is `counterReplayed`, and a fault of the challenge `nonceMismatch`.
    @available(*, deprecated, message: "Use code.")
    public var reason: Reason {
        Reason(rawValue: kind.rawValue) ?? (kind == .counterStale ? .counterReplayed : .nonceMismatch)
    }
}
