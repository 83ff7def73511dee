import MillCrypto
import MillEncoding
import MillPortability

/// Verifies one app's attestations, assertions and receipts in this process, without calling Apple.
///
/// ```swift
/// let verifier = AppAttestVerifier(appID: "ABCDE12345.com.example.app")
/// let key = try verifier.verifyAttestation(attestation, keyID: keyID, over: .challenge(first), at: arrival).key
/// let result = try verifier.verifyAssertion(assertion, by: key, over: .data(requestBody, challenge: second))
/// ```
///
/// A verifier keeps no state, and may be shared between threads. Issuing each challenge once, storing keys and
/// tying them to accounts are the caller's jobs.
public struct AppAttestVerifier: Sendable {
    /// The App ID prefix, a dot, and the bundle ID.
    public let appID: String
    /// The environments whose keys are accepted.
    public let environments: Set<AppAttestEnvironment>
    /// How counters and challenges are judged.
    public let options: Options
    private var trust = TrustStore()

    /// A verifier that trusts Apple's roots and no others.
    ///
    /// - Parameters:
    ///   - appID: The App ID prefix (usually the team ID), a dot, and the bundle ID. An App Clip uses its full app's.
    ///   - environments: Add `.development` to accept builds that are run from Xcode.
    public init(appID: String, environments: Set<AppAttestEnvironment> = [.production]) {
        self.appID = appID
        self.environments = environments
        options = Options()
    }

    /// The same, with a counter window or other rules for challenges. It throws if an option is out of range.
    public init(appID: String, environments: Set<AppAttestEnvironment> = [.production], options: Options)
        throws(AppAttestConfigurationError)
    {
        try options.check()
        self.appID = appID
        self.environments = environments
        self.options = options
    }

    /// A verifier for tests, which trusts these roots beside Apple's, in place of any earlier test roots. It throws
    /// unless each is one certificate in PEM.
    public func trustingTestRoots(attestationPEM: String, receiptPEM: String) throws(AppAttestConfigurationError)
        -> AppAttestVerifier
    {
        func root(_ pem: String, for purpose: String) throws(AppAttestConfigurationError) -> RootCertificate {
            guard let root = RootCertificate(pem: pem) else {
                throw .init(
                    "The root for \(purpose) is not one certificate in PEM, from its BEGIN line to its END line.")
            }
            return root
        }
        return trusting(
            TrustStore(
                attestationRoots: [try root(attestationPEM, for: "attestations")],
                receiptRoots: [try root(receiptPEM, for: "receipts")]))
    }

    package func trusting(_ trust: TrustStore) -> AppAttestVerifier {
        var verifier = self
        verifier.trust = trust
        return verifier
    }

    /// Checks the certificates, nonce, key ID, app, environment, counter and challenge, and that a Mac is fully
    /// secured.
    ///
    /// Refuse the result if its key is already stored: storing it again would set the counter back to 0.
    ///
    /// - Parameters:
    ///   - object: What `attestKey` returned.
    ///   - keyID: The base64 text that `generateKey` returned.
    ///   - clientData: What the app was to attest over. Build it from the challenge that this server stored.
    ///   - date: When the attestation arrived.
    public func verifyAttestation(
        _ object: some Sequence<UInt8>, keyID: String, over clientData: ClientData, at date: Date
    ) throws(ProofFailure) -> AttestationResult {
        let time = Instant(unixTime: date.timeIntervalSince1970)
        let attestation = try Attestation(parsing: ByteSlice(object), clientDataHash: clientData.clientDataHash.span)
        guard let keyID = Base64.decode(keyID).flatMap({ Digest($0) }) else {
            throw ProofFailure(.keyIDMismatch, "The key ID is not 32 bytes in base64, as generateKey returns it.")
        }
        let certified = try attestation.certified(by: trust, at: time, keyID: keyID)
        try checkApp(certified.rpIDHash, named: certified.appID)
        let environment = try allowed(certified.environment)
        guard certified.counter == 0 else { throw .counterNotZero(certified.counter) }
        guard !certified.isInsecureMac else { throw .insecureMac }
        try clientData.checkChallenge(under: options)

        let key = AttestedKey(publicKey: certified.publicKey.point, environment: environment, counter: 0)
        return AttestationResult(
            key: key, osVersion: certified.osVersion, build: AppBuild(certified.extensions),
            receipt: Result { () throws(ProofFailure) in try verify(attestation.receipt, for: key, at: time) })
    }

    /// Checks the signature, app, environment, challenge and counter.
    ///
    /// Store the result's key with a conditional write before serving the request, as ``AssertionResult`` says.
    /// Otherwise two copies of a request that arrive together both pass.
    ///
    /// - Parameters:
    ///   - object: What `generateAssertion` returned.
    ///   - key: The stored key.
    ///   - clientData: What the app signed, with the challenge that this server stored.
    public func verifyAssertion(_ object: some Sequence<UInt8>, by key: AttestedKey, over clientData: ClientData)
        throws(ProofFailure) -> AssertionResult
    {
        try verifyAssertion(ByteSlice(object), by: key, over: clientData, window: UInt32(options.counterWindow))
    }

    func verifyAssertion(_ object: ByteSlice, by key: AttestedKey, over clientData: ClientData, window: UInt32)
        throws(ProofFailure) -> AssertionResult
    {
        let assertion = try Assertion(parsing: object, clientDataHash: clientData.clientDataHash.span)
        let signed = try assertion.signed(by: key.checked(or: .badSignature))
        try checkApp(signed.rpIDHash, named: nil)
        _ = try allowed(key.environment)
        try clientData.checkChallenge(under: options)
        return AssertionResult(
            key: try key.using(signed.counter, window: window), previousKey: key, counter: signed.counter,
            build: AppBuild(signed.extensions))
    }

    /// Checks a receipt's signature, signer, app and key, and that it was created within 5 minutes of `date`.
    ///
    /// - Parameters:
    ///   - receipt: Apple's answer to a refresh, decoded from base64.
    ///   - key: The stored key that the receipt should be about.
    ///   - date: When the receipt arrived.
    public func verifyReceipt(_ receipt: some Sequence<UInt8>, for key: AttestedKey, at date: Date)
        throws(ProofFailure) -> FraudReceipt
    {
        try verify(Receipt(ByteSlice(receipt)), for: key, at: Instant(unixTime: date.timeIntervalSince1970))
    }

    private func verify(_ receipt: Receipt, for key: AttestedKey, at time: Instant) throws(ProofFailure)
        -> FraudReceipt
    {
        let verified = try receipt.verified(by: trust, appID: appID, key: key.checked(or: .badReceipt))
        try verified.checkFreshness(at: time)
        return FraudReceipt(Bytes(receipt.bytes), verified)
    }

    private func checkApp(_ rpIDHash: Digest, named found: String?) throws(ProofFailure) {
        guard rpIDHash == Digest(appID: appID) else {
            let found = found.map { "the app \(quoted($0))" } ?? "another app"
            throw ProofFailure(.appMismatch, "The proof was made by \(found), not by \(quoted(appID)).")
        }
    }

    private func allowed(_ environment: Environment?) throws(ProofFailure) -> Environment {
        guard let environment, environments.contains(environment) else {
            let found = environment.map { "the \($0)" } ?? "an unknown"
            throw ProofFailure(.wrongEnvironment, "The key is from \(found) environment, which is not allowed.")
        }
        return environment
    }
}
