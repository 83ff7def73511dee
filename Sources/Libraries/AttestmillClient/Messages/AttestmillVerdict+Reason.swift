extension AttestmillVerdict {
    /// Why a job was refused. Later workers may give others, so a `switch` needs a `default`.
    public struct Reason: RawRepresentable, Hashable, Codable, Sendable, CustomStringConvertible {
        /// As a verdict's JSON spells it.
        public let rawValue: String

        /// The value of this name, whether or not this release knows it.
        public init(rawValue: String) { self.rawValue = rawValue }

        /// The raw value.
        public var description: String { rawValue }

        /// The job is over 256 KiB.
        public static let jobTooLarge = Reason(rawValue: "job_too_large")
        /// The job's JSON is broken, or a member is missing, unknown or wrong.
        public static let malformedJob = Reason(rawValue: "malformed_job")
        /// The job is not in its key's partition.
        public static let misrouted = Reason(rawValue: "misrouted")
        /// No policy is in force yet.
        public static let noPolicy = Reason(rawValue: "no_policy")
        /// The job is a copy of the last one that changed its key.
        public static let duplicateJob = Reason(rawValue: "duplicate_job")
        /// The key has a subject, and the job names none.
        public static let subjectRequired = Reason(rawValue: "subject_required")
        /// The policy wants a challenge, and the job has none.
        public static let challengeRequired = Reason(rawValue: "challenge_required")
        /// The challenge is shorter than the policy's minimum.
        public static let challengeTooShort = Reason(rawValue: "challenge_too_short")
        /// The policy does not allow this job.
        public static let notPermitted = Reason(rawValue: "not_permitted")
        /// The policy is not newer than the one in force.
        public static let stalePolicy = Reason(rawValue: "stale_policy")
        /// The object is not the CBOR that App Attest makes.
        public static let malformedObject = Reason(rawValue: "malformed_object")
        /// The certificates do not lead to a trusted root.
        public static let untrustedChain = Reason(rawValue: "untrusted_chain")
        /// The job's time is before or after a certificate's validity.
        public static let certificateExpired = Reason(rawValue: "certificate_expired")
        /// The attestation was made over other client data.
        public static let nonceMismatch = Reason(rawValue: "nonce_mismatch")
        /// The key is not the one that the key ID names.
        public static let keyIDMismatch = Reason(rawValue: "key_id_mismatch")
        /// The policy does not list the app.
        public static let unknownApp = Reason(rawValue: "unknown_app")
        /// The proof, the key and the job do not name one app.
        public static let appMismatch = Reason(rawValue: "app_mismatch")
        /// The key belongs to an environment that is not allowed.
        public static let wrongEnvironment = Reason(rawValue: "wrong_environment")
        /// The attestation's counter is not 0.
        public static let counterNotZero = Reason(rawValue: "counter_not_zero")
        /// The device is a Mac without System Integrity Protection and Full Security.
        public static let insecurePlatform = Reason(rawValue: "insecure_platform")
        /// The receipt is damaged, not Apple's, about another app or key, or not fresh.
        public static let badReceipt = Reason(rawValue: "bad_receipt")
        /// No attestation or import has registered the key.
        public static let unknownKey = Reason(rawValue: "unknown_key")
        /// The key has been revoked or erased.
        public static let keyRevoked = Reason(rawValue: "key_revoked")
        /// The proof holds, but the key is registered already.
        public static let keyAlreadyRegistered = Reason(rawValue: "key_already_registered")
        /// The key belongs to another subject.
        public static let subjectMismatch = Reason(rawValue: "subject_mismatch")
        /// The key did not sign this assertion over this client data.
        public static let badSignature = Reason(rawValue: "bad_signature")
        /// The assertion's counter has been used.
        public static let counterReplayed = Reason(rawValue: "counter_replayed")
        /// The assertion's counter is further below the highest than the policy's window reaches.
        public static let counterStale = Reason(rawValue: "counter_stale")
        /// What the app signed does not carry the challenge.
        public static let challengeMismatch = Reason(rawValue: "challenge_mismatch")
        /// The challenge has not been registered for the key.
        public static let challengeUnknown = Reason(rawValue: "challenge_unknown")
        /// The registered challenge has been used.
        public static let challengeUsed = Reason(rawValue: "challenge_used")
        /// The registered challenge has expired.
        public static let challengeExpired = Reason(rawValue: "challenge_expired")
        /// The policy wants to know the app's build, and the proof does not say.
        public static let extensionsMissing = Reason(rawValue: "extensions_missing")
        /// The policy does not allow builds that are signed in this way.
        public static let categoryNotAllowed = Reason(rawValue: "category_not_allowed")
        /// The build is older than the policy's minimum.
        public static let bundleVersionNotAllowed = Reason(rawValue: "bundle_version_not_allowed")
        /// The device's risk metric is over the policy's limit.
        public static let riskTooHigh = Reason(rawValue: "risk_too_high")
        /// The key has made as many assertions in this hour as the policy allows.
        public static let rateLimited = Reason(rawValue: "rate_limited")
        /// The device has no App Attest, and the policy does not let it pass.
        public static let unsupportedDevice = Reason(rawValue: "unsupported_device")
    }
}
