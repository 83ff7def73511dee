import MillEncoding
import MillMessages
import MillPortability
import MillThreads

/// A request to the pool. What the app sent can go into one unchecked: whatever is wrong with it is named by the
/// verdict. A key ID is the base64 text that `generateKey` returned.
public struct AttestmillJob: Sendable {
    /// What the verdict will echo. Nil only for JSON that has no valid `id`.
    public let id: String?
    /// The record's value.
    public internal(set) var json: [UInt8]
    /// The record's headers. The verdict's record repeats `traceparent` and `tracestate`.
    public var headers: [String: String] = [:]
    let keyID: KeyID?

    /// Any job, for the types and members that have no shorthand here.
    public init(json: some Sequence<UInt8>) {
        self.json = Bytes(json)
        let envelope = ParsedJob(parsing: self.json).envelope
        id = envelope.id?.string
        keyID = envelope.keyID
    }

    /// Verifies a new key, and registers it.
    ///
    /// - Parameters:
    ///   - object: What `attestKey` returned.
    ///   - keyID: The key.
    ///   - signed: What the app was to attest over.
    ///   - subject: The account that the key will belong to. Every later proof must name the same one.
    ///   - id: This backend's name for the request, of at most 128 bytes; random by default.
    public static func attestation(
        _ object: some Sequence<UInt8>, keyID: String, over signed: AttestmillSignedData, subject: String? = nil,
        id: String? = nil
    ) -> AttestmillJob {
        AttestmillJob(.attestation, keyID: keyID, id: id) { $0.addProof(Bytes(object), over: signed, subject: subject) }
    }

    /// Verifies a signed request, and uses up its counter.
    ///
    /// - Parameters:
    ///   - object: What `generateAssertion` returned.
    ///   - keyID: The key.
    ///   - signed: What the app was to sign.
    ///   - subject: The account that is making the request.
    ///   - id: This backend's name for the request, of at most 128 bytes; random by default.
    public static func assertion(
        _ object: some Sequence<UInt8>, keyID: String, over signed: AttestmillSignedData, subject: String? = nil,
        id: String? = nil
    ) -> AttestmillJob {
        AttestmillJob(.assertion, keyID: keyID, id: id) { $0.addProof(Bytes(object), over: signed, subject: subject) }
    }

    /// Registers a one-time challenge for a key, under a policy with `"challenges": "registered"`.
    public static func challenge(_ challenge: some Sequence<UInt8>, keyID: String, expiresAt: Date) -> AttestmillJob {
        AttestmillJob(.challenge, keyID: keyID) { json in
            json.add("challenge", base64: Bytes(challenge))
            json.add("expires_at", Instant(expiresAt))
        }
    }

    /// Verifies what Apple answered to a refresh of the key's receipt, and stores its risk metric.
    public static func receipt(_ receipt: some Sequence<UInt8>, keyID: String) -> AttestmillJob {
        AttestmillJob(.receipt, keyID: keyID) { $0.add("receipt", base64: Bytes(receipt)) }
    }

    /// Registers a key that another server has verified, under a policy with `"allow_import": true`.
    ///
    /// - Parameters:
    ///   - publicKey: The 65-byte P-256 point, or its SubjectPublicKeyInfo.
    ///   - keyID: The key.
    ///   - appID: The app that it belongs to.
    ///   - environment: Where it was attested.
    ///   - counter: The highest that it has used.
    ///   - subject: The account that it belongs to.
    ///   - receipt: Its latest receipt, of any age.
    ///   - flags: Either of `badReceipt` and `testRoot`, which the key keeps.
    ///   - lastUsedAt: When it last made an assertion. Needs a policy with `"rules": 2`.
    public static func importKey(
        _ publicKey: some Sequence<UInt8>, keyID: String, appID: String, environment: AttestmillVerdict.Environment,
        counter: UInt32, subject: String? = nil, receipt: (any Sequence<UInt8>)? = nil,
        flags: Set<AttestmillVerdict.Flag> = [],
        lastUsedAt: Date? = nil
    ) -> AttestmillJob {
        AttestmillJob(.import, keyID: keyID) { json in
            json.add("public_key", base64: Bytes(publicKey))
            json.add("app_id", appID)
            json.add("environment", environment.rawValue)
            json.add("counter", counter)
            json.add("subject", subject)
            json.add("receipt", base64: receipt.map { Bytes($0) })
            if !flags.isEmpty { json.add("flags", flags.map(\.rawValue).sorted()) }
            json.add("last_used_at", lastUsedAt.map { Instant($0) })
        }
    }

    /// Asks what is stored about a key.
    public static func inspect(keyID: String) -> AttestmillJob { AttestmillJob(.inspect, keyID: keyID) }

    /// Refuses a key from now on.
    public static func revoke(keyID: String) -> AttestmillJob { AttestmillJob(.revoke, keyID: keyID) }

    /// Undoes a `revoke`. The key keeps all that it had, its counters too. Needs a policy with `"rules": 2`.
    public static func reinstate(keyID: String) -> AttestmillJob { AttestmillJob(.reinstate, keyID: keyID) }

    /// Refuses a key from now on, and drops what is stored about it.
    public static func erase(keyID: String) -> AttestmillJob { AttestmillJob(.erase, keyID: keyID) }

    /// Records a device that says it has no App Attest. The policy decides whether it passes, as `unverified`.
    public static func unsupported(appID: String, subject: String? = nil) -> AttestmillJob {
        unsupported(appID: appID, subject: subject, bundleVersion: nil, osVersion: nil)
    }

    /// The same, with the versions that the device claims, which its verdict repeats.
    public static func unsupported(appID: String, subject: String? = nil, bundleVersion: String?, osVersion: String?)
        -> AttestmillJob
    {
        AttestmillJob(.unsupported, keyID: nil) { json in
            json.add("app_id", appID)
            json.add("subject", subject)
            json.add("bundle_version", bundleVersion)
            json.add("os_version", osVersion)
        }
    }

    private init(
        _ type: JobType, keyID: String?, id: String? = nil,
        _ addMembers: (inout JSONObjectWriter) -> Void = { _ in }
    ) {
        self.id = id ?? Hex.encode(randomBytes(16))
        self.keyID = keyID.flatMap { Base64.decode($0) }.flatMap { KeyID($0) }
        var json = JSONObjectWriter(capacity: 512)
        json.add("type", type.rawValue)
        json.add("id", self.id)
        json.add("key_id", keyID)
        addMembers(&json)
        self.json = json.finish()
    }
}

extension JSONObjectWriter {
    fileprivate mutating func addProof(_ object: Bytes, over signed: AttestmillSignedData, subject: String?) {
        add("object", base64: object)
        add("challenge", base64: signed.challenge)
        add("client_data", base64: signed.clientData)
        add("client_data_hash", base64: signed.clientDataHash)
        add("challenge_checked", signed.isChallengeChecked ? true : nil)
        add("subject", subject)
    }
}
