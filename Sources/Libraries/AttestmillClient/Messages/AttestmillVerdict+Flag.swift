extension AttestmillVerdict {
    /// Something more about an accepted proof. Later workers may give others.
    public struct Flag: RawRepresentable, Hashable, Codable, Sendable, CustomStringConvertible {
        /// As a verdict's JSON spells it.
        public let rawValue: String

        /// The value of this name, whether or not this release knows it.
        public init(rawValue: String) { self.rawValue = rawValue }

        /// The raw value.
        public var description: String { rawValue }

        /// The key was attested under one of the policy's test roots, and not by Apple.
        public static let testRoot = Flag(rawValue: "test_root")
        /// The key came in an import.
        public static let imported = Flag(rawValue: "imported")
        /// The counter was unused, but below the highest.
        public static let outOfOrder = Flag(rawValue: "out_of_order")
        /// The app could have written the category and the bundle version itself.
        public static let untrustedExtensions = Flag(rawValue: "untrusted_extensions")
        /// The attestation's receipt was damaged or late.
        public static let badReceipt = Flag(rawValue: "bad_receipt")
        /// The policy only reports ``AttestmillVerdict/Reason/extensionsMissing``.
        public static let extensionsMissing = Flag(rawValue: "extensions_missing")
        /// The policy only reports ``AttestmillVerdict/Reason/categoryNotAllowed``.
        public static let categoryNotAllowed = Flag(rawValue: "category_not_allowed")
        /// The policy only reports ``AttestmillVerdict/Reason/bundleVersionNotAllowed``.
        public static let bundleVersionNotAllowed = Flag(rawValue: "bundle_version_not_allowed")
        /// The policy only reports ``AttestmillVerdict/Reason/riskTooHigh``.
        public static let riskTooHigh = Flag(rawValue: "risk_too_high")
        /// The policy only reports ``AttestmillVerdict/Reason/rateLimited``.
        public static let rateLimited = Flag(rawValue: "rate_limited")
    }
}
