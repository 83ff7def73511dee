/// Why an attestation, assertion or receipt was refused.
public struct ProofFailure: Error, Hashable, Sendable, CustomStringConvertible {
    /// One byte, where a ``Code`` holds a string.
    package enum Kind: String, CaseIterable, Sendable {
        case malformedObject = "malformed_object"
        case untrustedChain = "untrusted_chain"
        case certificateExpired = "certificate_expired"
        case nonceMismatch = "nonce_mismatch"
        case keyIDMismatch = "key_id_mismatch"
        case appMismatch = "app_mismatch"
        case wrongEnvironment = "wrong_environment"
        case counterNotZero = "counter_not_zero"
        case insecurePlatform = "insecure_platform"
        case badSignature = "bad_signature"
        case counterReplayed = "counter_replayed"
        case counterStale = "counter_stale"
        case challengeTooShort = "challenge_too_short"
        case challengeMismatch = "challenge_mismatch"
        case badReceipt = "bad_receipt"
    }

    package let kind: Kind
    /// One sentence for a log: what was expected, what was found, and the remedy if there is one. Its wording may change.
    public let detail: String

    package init(_ kind: Kind, _ detail: String) {
        self.kind = kind
        self.detail = detail
    }

    /// What to branch on.
    public var code: Code { Code(kind) }

    /// The code and the detail.
    public var description: String { "\(kind.rawValue): \(detail)" }
}
