import AppAttest
import MillFixtures
import MillMessages

/// Stands in for Apple's certificate authorities. Whoever holds one can attest anything to a verifier or a pool that
/// trusts it, so trust it only in tests.
public struct SimulatedAuthority: Sendable {
    let authority: TestAuthority

    /// A new authority with random keys.
    public init() { authority = .random() }

    /// The authority of a directory that `attestmill fake policy --ca` made, from the text of its `authority.pem`.
    public init(secretPEM: String) throws(AppAttestConfigurationError) {
        guard let authority = TestAuthority(saved: secretPEM) else {
            throw AppAttestConfigurationError("The text is not the authority.pem of a test CA that attestmill wrote.")
        }
        self.authority = authority
    }

    /// What ``init(secretPEM:)`` reads.
    public var secretPEM: String { authority.saved }
    /// The certificate that its attestations lead to.
    public var attestationRootPEM: String { authority.attestationRoot.pem }
    /// The certificate that its receipts lead to.
    public var receiptRootPEM: String { authority.receiptRoot.pem }

    /// The JSON of a policy for a test pool, with the latest rules, which trusts this authority and one app's
    /// production keys.
    public func policy(appID: String) -> String {
        FakePolicy(rules: .latest, authority: authority, appID: appID, allowsImport: false).text
    }
}

extension AppAttestVerifier {
    /// A verifier for tests, which trusts this authority beside Apple's, in place of any earlier test roots.
    public func trusting(_ authority: SimulatedAuthority) -> AppAttestVerifier {
        trusting(authority.authority.trustStore)
    }
}
