/// Raw values in this file go on the wire, and are never renamed.
package enum Outcome: String, CaseIterable, Sendable {
    /// A proof is valid. Nothing else is ever accepted.
    case accepted
    /// Any other job did what it asked.
    case applied
    /// A device with no App Attest, which the policy lets pass.
    case unverified
    /// The proof, key or device failed.
    case rejected
    /// The producer's mistake, which says nothing about the device.
    case invalid
}

package enum Reason: String, CaseIterable, Sendable {
    case jobTooLarge = "job_too_large"
    case malformedJob = "malformed_job"
    case misrouted
    case noPolicy = "no_policy"
    case duplicateJob = "duplicate_job"
    case subjectRequired = "subject_required"
    case challengeRequired = "challenge_required"
    case challengeTooShort = "challenge_too_short"
    case notPermitted = "not_permitted"
    case stalePolicy = "stale_policy"

    case malformedObject = "malformed_object"
    case untrustedChain = "untrusted_chain"
    case certificateExpired = "certificate_expired"
    case nonceMismatch = "nonce_mismatch"
    case keyIDMismatch = "key_id_mismatch"
    case unknownApp = "unknown_app"
    case appMismatch = "app_mismatch"
    case wrongEnvironment = "wrong_environment"
    case counterNotZero = "counter_not_zero"
    case insecurePlatform = "insecure_platform"
    case badReceipt = "bad_receipt"
    case unknownKey = "unknown_key"
    case keyRevoked = "key_revoked"
    case keyAlreadyRegistered = "key_already_registered"
    case subjectMismatch = "subject_mismatch"
    case badSignature = "bad_signature"
    case counterReplayed = "counter_replayed"
    case counterStale = "counter_stale"
    case challengeMismatch = "challenge_mismatch"
    case challengeUnknown = "challenge_unknown"
    case challengeUsed = "challenge_used"
    case challengeExpired = "challenge_expired"
    case extensionsMissing = "extensions_missing"
    case categoryNotAllowed = "category_not_allowed"
    case bundleVersionNotAllowed = "bundle_version_not_allowed"
    case riskTooHigh = "risk_too_high"
    case rateLimited = "rate_limited"
    case unsupportedDevice = "unsupported_device"

    package var outcome: Outcome {
        switch self {
        case .jobTooLarge, .malformedJob, .misrouted, .noPolicy, .duplicateJob, .subjectRequired, .challengeRequired,
            .challengeTooShort, .notPermitted, .stalePolicy:
            .invalid
        default: .rejected
        }
    }
}

/// Why a job did not get what it asked for.
package struct Rejection: Error, Equatable, Sendable {
    package let reason: Reason
    /// One sentence for a person. Programs should not match on it.
    package let detail: String

    package init(_ reason: Reason, _ detail: String) {
        self.reason = reason
        var scalars = detail.unicodeScalars[...]
        while Substring(scalars).utf8.count > Limits.detailBytesMax { scalars = scalars.dropLast() }
        self.detail = String(scalars)
    }
}
