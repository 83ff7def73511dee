import MillEncoding
import MillMessages
import MillThreads

extension AttestmillClient {
    /// A request to the pool. What the app sent can go into one unchecked: whatever is wrong with it is named by the
    /// verdict. A key ID is the base64 text that `generateKey` returned.
    public struct Job: Sendable {
        /// What the verdict will echo. Nil only for JSON that has no valid `id`.
        public let id: String?
        /// The record's value.
        public let json: [UInt8]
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
            _ object: some Sequence<UInt8>, keyID: String, over signed: SignedData, subject: String? = nil,
            id: String? = nil
        ) -> Job {
            Job(.attestation, keyID: keyID, id: id) { $0.addProof(Bytes(object), over: signed, subject: subject) }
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
            _ object: some Sequence<UInt8>, keyID: String, over signed: SignedData, subject: String? = nil,
            id: String? = nil
        ) -> Job {
            Job(.assertion, keyID: keyID, id: id) { $0.addProof(Bytes(object), over: signed, subject: subject) }
        }

        /// Registers a one-time challenge for a key, under a policy with `"challenges": "registered"`.
        /// `expiresAt` is in seconds since 1970.
        public static func challenge(_ challenge: some Sequence<UInt8>, keyID: String, expiresAt: Double) -> Job {
            Job(.challenge, keyID: keyID) { json in
                json.add("challenge", base64: Bytes(challenge))
                json.add("expires_at", Instant(unixTime: expiresAt))
            }
        }

        /// Asks what is stored about a key.
        public static func inspect(keyID: String) -> Job { Job(.inspect, keyID: keyID) }

        /// Refuses a key from now on.
        public static func revoke(keyID: String) -> Job { Job(.revoke, keyID: keyID) }

        /// Undoes a `revoke`. The key keeps all that it had, its counters too. Needs a policy with `"rules": 2`.
        public static func reinstate(keyID: String) -> Job { Job(.reinstate, keyID: keyID) }

        /// Refuses a key from now on, and drops what is stored about it.
        public static func erase(keyID: String) -> Job { Job(.erase, keyID: keyID) }

        /// Records a device that says it has no App Attest. The policy decides whether it passes, as `unverified`.
        public static func unsupported(appID: String, subject: String? = nil) -> Job {
            Job(.unsupported, keyID: nil) { json in
                json.add("app_id", appID)
                json.add("subject", subject)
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
}

extension JSONObjectWriter {
    fileprivate mutating func addProof(_ object: Bytes, over signed: AttestmillClient.SignedData, subject: String?) {
        add("object", base64: object)
        add("challenge", base64: signed.challenge)
        add("client_data", base64: signed.clientData)
        add("client_data_hash", base64: signed.clientDataHash)
        add("challenge_checked", signed.isChallengeChecked ? true : nil)
        add("subject", subject)
    }
}
