/// What the OS says about the app that made a proof. Both values are nil before OS 27, and where the app could have
/// written them itself.
public struct AppBuild: Hashable, Sendable {
    /// How a build was signed. Apple may add categories.
    public struct Category: RawRepresentable, Hashable, Codable, Sendable {
        /// Apple's validation category.
        public let rawValue: UInt32

        /// The category of this number.
        public init(rawValue: UInt32) { self.rawValue = rawValue }

        /// Installed by TestFlight.
        public static let testFlight = Category(rawValue: 2)
        /// Signed with a development identity.
        public static let development = Category(rawValue: 3)
        /// Installed by the App Store.
        public static let appStore = Category(rawValue: 4)
        /// Distributed within an enterprise, or ad hoc.
        public static let enterprise = Category(rawValue: 5)
        /// A Mac app that was signed with a Developer ID.
        public static let developerID = Category(rawValue: 6)
    }

    /// How the build was signed.
    public let category: Category?
    /// The app's `CFBundleVersion`. Macs do not send it.
    public let bundleVersion: String?

    init(_ extensions: Extensions?) {
        let trusted = extensions?.isTrusted == true ? extensions : nil
        category = trusted?.validationCategory.map(Category.init)
        bundleVersion = trusted?.bundleVersion
    }
}
