// Structs, since later workers may give values that this release does not know.

extension AttestmillVerdict {
    /// What a job asked for.
    public struct JobType: RawRepresentable, Hashable, Codable, Sendable, CustomStringConvertible {
        /// As a verdict's JSON spells it.
        public let rawValue: String

        /// The value of this name, whether or not this release knows it.
        public init(rawValue: String) { self.rawValue = rawValue }

        /// The raw value.
        public var description: String { rawValue }

        /// To verify a new key, and register it.
        public static let attestation = JobType(rawValue: "attestation")
        /// To verify a signed request.
        public static let assertion = JobType(rawValue: "assertion")
        /// To register a one-time challenge.
        public static let challenge = JobType(rawValue: "challenge")
        /// To verify a refreshed receipt, and store its risk metric.
        public static let receipt = JobType(rawValue: "receipt")
        /// To register a key without Apple's proof.
        public static let `import` = JobType(rawValue: "import")
        /// To report what is stored about a key.
        public static let inspect = JobType(rawValue: "inspect")
        /// To refuse a key from now on.
        public static let revoke = JobType(rawValue: "revoke")
        /// To undo a `revoke`.
        public static let reinstate = JobType(rawValue: "reinstate")
        /// To refuse a key, and drop what is stored about it.
        public static let erase = JobType(rawValue: "erase")
        /// To record a device that has no App Attest.
        public static let unsupported = JobType(rawValue: "unsupported")
        /// To change the policy.
        public static let policy = JobType(rawValue: "policy")
    }

    /// What the pool knows of a key.
    public struct KeyStatus: RawRepresentable, Hashable, Codable, Sendable, CustomStringConvertible {
        /// As a verdict's JSON spells it.
        public let rawValue: String

        /// The value of this name, whether or not this release knows it.
        public init(rawValue: String) { self.rawValue = rawValue }

        /// The raw value.
        public var description: String { rawValue }

        /// It has never been registered.
        public static let unknown = KeyStatus(rawValue: "unknown")
        /// Its assertions can be accepted.
        public static let registered = KeyStatus(rawValue: "registered")
        /// It is refused, and can be reinstated.
        public static let revoked = KeyStatus(rawValue: "revoked")
        /// It is refused, and nothing else is stored about it.
        public static let erased = KeyStatus(rawValue: "erased")
    }

    /// How an accepted proof's challenge was checked.
    public struct ChallengeCheck: RawRepresentable, Hashable, Codable, Sendable, CustomStringConvertible {
        /// As a verdict's JSON spells it.
        public let rawValue: String

        /// The value of this name, whether or not this release knows it.
        public init(rawValue: String) { self.rawValue = rawValue }

        /// The raw value.
        public var description: String { rawValue }

        /// What the app signed carries it.
        public static let matched = ChallengeCheck(rawValue: "matched")
        /// It was registered, and is now used up.
        public static let consumed = ChallengeCheck(rawValue: "consumed")
        /// The backend said that it had seen the challenge in what it hashed.
        public static let vouched = ChallengeCheck(rawValue: "vouched")
        /// The job had none.
        public static let unchecked = ChallengeCheck(rawValue: "unchecked")
    }

    /// Which of Apple's App Attest services made a key.
    public struct Environment: RawRepresentable, Hashable, Codable, Sendable, CustomStringConvertible {
        /// As a verdict's JSON spells it.
        public let rawValue: String

        /// The value of this name, whether or not this release knows it.
        public init(rawValue: String) { self.rawValue = rawValue }

        /// The raw value.
        public var description: String { rawValue }

        /// That of TestFlight, App Store and enterprise builds.
        public static let production = Environment(rawValue: "production")
        /// That of builds that are run from Xcode.
        public static let development = Environment(rawValue: "development")
    }

    /// How a build was signed. Apple may add categories.
    public struct ValidationCategory: RawRepresentable, Hashable, Codable, Sendable {
        /// Apple's validation category.
        public let rawValue: UInt32

        /// The category of this number.
        public init(rawValue: UInt32) { self.rawValue = rawValue }

        /// Installed by TestFlight.
        public static let testFlight = ValidationCategory(rawValue: 2)
        /// Signed with a development identity.
        public static let development = ValidationCategory(rawValue: 3)
        /// Installed by the App Store.
        public static let appStore = ValidationCategory(rawValue: 4)
        /// Distributed within an enterprise, or ad hoc.
        public static let enterprise = ValidationCategory(rawValue: 5)
        /// A Mac app that was signed with a Developer ID.
        public static let developerID = ValidationCategory(rawValue: 6)
    }
}
