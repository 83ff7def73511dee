import AppAttest
import MillEncoding
import MillFixtures
import MillMessages
import MillPortability

/// A device with one App Attest key. What it makes is valid, unless it is given a defect.
///
/// ```swift
/// let authority = SimulatedAuthority()
/// var phone = SimulatedPhone(appID: appID, authority: authority)
/// let result = try AppAttestVerifier(appID: appID).trusting(authority).verifyAttestation(
///     phone.attestation(over: .challenge(challenge)), keyID: phone.keyID, over: .challenge(challenge), at: .now)
/// ```
///
/// A copy has the same key and a counter of its own, as a cloned device would.
public struct SimulatedPhone: Sendable {
    private var phone: FakePhone

    /// A phone with a new key.
    ///
    /// - Parameters:
    ///   - appID: The App ID prefix, a dot, and the bundle ID.
    ///   - authority: Certifies the key, and signs its receipts.
    ///   - environment: Where the key is attested.
    public init(appID: String, authority: SimulatedAuthority, environment: AppAttestEnvironment = .production) {
        phone = FakePhone(
            seed: .random(in: .min ... .max), appID: appID, environment: environment, authority: authority.authority)
    }

    /// The base64 text that `generateKey` would return.
    public var keyID: String { Base64.encode(phone.keyID.bytes) }
    /// The 65-byte uncompressed P-256 point.
    public var publicKey: [UInt8] { phone.key.point }

    /// The counter of the last assertion that had no defect. The next one has this plus 1.
    public var counter: UInt32 {
        get { phone.counter }
        set { phone.counter = newValue }
    }

    /// Has later proofs name the app's build, as they do from OS 27 on. A Mac sends no bundle version.
    public mutating func setBuild(category: AppBuild.Category, bundleVersion: String?) {
        phone.extensions = AuthenticatorDraft.extensions(category: category.rawValue, bundleVersion: bundleVersion)
    }

    /// What `attestKey` would return at `date`. Its certificate lasts three days, and its receipt is fresh for five
    /// minutes.
    public mutating func attestation(
        over clientData: ClientData, at date: Date = Date(), defect: AttestationDefect? = nil
    )
        -> [UInt8]
    {
        phone.attestation(signing: clientData.signed, at: date.instant, spoiled: defect?.fixture).object
    }

    /// What `generateAssertion` would return. Unless it has a defect, it takes the next counter.
    public mutating func assertion(over clientData: ClientData, defect: AssertionDefect? = nil) -> [UInt8] {
        phone.assertion(signing: clientData.signed, spoiled: defect?.fixture).object
    }

    /// What Apple would answer at `date` to a refresh of this key's receipt.
    public mutating func receipt(riskMetric: UInt32, at date: Date = Date(), defect: ReceiptDefect? = nil) -> [UInt8] {
        phone.receipt(riskMetric: riskMetric, at: date.instant, spoiled: defect?.fixture)
    }
}

extension ClientData {
    fileprivate var signed: SignedBytes<Bytes> { .clientDataHash(clientDataHash, challenge: nil) }
}

extension Date {
    fileprivate var instant: Instant { Instant(unixTime: timeIntervalSince1970) }
}
