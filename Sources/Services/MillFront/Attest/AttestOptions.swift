import MillEncoding

/// The options of `serve` that the `/attest` routes take.
package struct AttestOptions: Sendable {
    let secrets: [Bytes]
    let challengeLifetime: Duration
    let registersChallenges: Bool
    let subjectHeader: String?
    let trustsContentDigest: Bool

    package init(
        secrets: [Bytes], challengeLifetime: Duration, registersChallenges: Bool, subjectHeader: String?,
        trustsContentDigest: Bool
    ) {
        self.secrets = secrets
        self.challengeLifetime = challengeLifetime
        self.registersChallenges = registersChallenges
        self.subjectHeader = subjectHeader
        self.trustsContentDigest = trustsContentDigest
    }
}
