/// A setting that cannot be used, such as an option that is out of range or a root that is no certificate.
public struct AppAttestConfigurationError: Error, Hashable, Sendable, CustomStringConvertible {
    /// Which setting, and what it must be. Its wording may change.
    public let description: String

    package init(_ description: String) { self.description = description }
}
