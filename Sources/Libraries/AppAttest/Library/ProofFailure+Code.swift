extension ProofFailure {
    /// The check that a proof failed. Later releases may add codes, so a `switch` needs a `default`.
    public struct Code: RawRepresentable, Hashable, Codable, Sendable, CustomStringConvertible {
        /// The name that it has as a verdict's `reason`, which never changes.
        public let rawValue: String

        /// The code of this name.
        public init(rawValue: String) { self.rawValue = rawValue }

        init(_ kind: Kind) { rawValue = kind.rawValue }

        /// The raw value.
        public var description: String { rawValue }

        /// The object is not the CBOR that App Attest makes.
        public static let malformedObject = Code(.malformedObject)
        /// The certificates do not lead to a trusted root.
        public static let untrustedChain = Code(.untrustedChain)
        /// The time is before or after a certificate's validity.
        public static let certificateExpired = Code(.certificateExpired)
        /// The attestation was made over other client data.
        public static let nonceMismatch = Code(.nonceMismatch)
        /// The attestation is about another key than the key ID names.
        public static let keyIDMismatch = Code(.keyIDMismatch)
        /// The proof was made by another app.
        public static let appMismatch = Code(.appMismatch)
        /// The key belongs to an environment that is not allowed.
        public static let wrongEnvironment = Code(.wrongEnvironment)
        /// The attestation's counter is not 0.
        public static let counterNotZero = Code(.counterNotZero)
        /// The device is a Mac without System Integrity Protection and Full Security.
        public static let insecurePlatform = Code(.insecurePlatform)
        /// The key did not sign this assertion over this client data.
        public static let badSignature = Code(.badSignature)
        /// The assertion's counter has been used.
        public static let counterReplayed = Code(.counterReplayed)
        /// The assertion's counter is further below the highest than the counter window reaches, used or not.
        public static let counterStale = Code(.counterStale)
        /// The server's challenge is shorter than the verifier's minimum. It says nothing about the device.
        public static let challengeTooShort = Code(.challengeTooShort)
        /// What the app signed does not carry the challenge.
        public static let challengeMismatch = Code(.challengeMismatch)
        /// The receipt is damaged, not Apple's, about another app or key, or not fresh.
        public static let badReceipt = Code(.badReceipt)
    }
}
