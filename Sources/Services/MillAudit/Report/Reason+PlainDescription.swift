import MillMessages

extension Reason {
    /// The reason in plain words, for a reader who does not know the codes.
    var plainDescription: String {
        switch self {
        case .jobTooLarge: "The request was too large"
        case .malformedJob: "The request could not be read"
        case .misrouted: "Sent to the wrong partition"
        case .noPolicy: "No policy was in force yet"
        case .duplicateJob: "The same request was sent again"
        case .subjectRequired: "The request named no account"
        case .challengeRequired: "The request had no challenge"
        case .challengeTooShort: "The challenge was too short"
        case .notPermitted: "An import or policy was not allowed"
        case .stalePolicy: "A policy was not newer"
        case .malformedObject: "The proof could not be read"
        case .untrustedChain: "Not certified by Apple"
        case .certificateExpired: "A certificate was out of date"
        case .nonceMismatch: "The proof was made for other data"
        case .keyIDMismatch: "The proof was for another key"
        case .unknownApp: "The app is not in the policy"
        case .appMismatch: "The key belongs to another app"
        case .wrongEnvironment: "Development and production mixed up"
        case .counterNotZero: "A new key had been used already"
        case .insecurePlatform: "A Mac with its security lowered"
        case .badReceipt: "Apple's receipt did not hold"
        case .unknownKey: "The key was never registered"
        case .keyRevoked: "The key had been revoked or erased"
        case .keyAlreadyRegistered: "The key was registered already"
        case .subjectMismatch: "The key belongs to another account"
        case .badSignature: "The signature was false"
        case .counterReplayed: "A signed request was used again"
        case .counterStale: "Overtaken by a later request"
        case .challengeMismatch: "Another challenge was signed"
        case .challengeUnknown: "The challenge was never issued"
        case .challengeUsed: "The challenge had been used"
        case .challengeExpired: "The challenge had expired"
        case .extensionsMissing: "The proof did not say how the app was installed"
        case .categoryNotAllowed: "Installed in a way that is not allowed"
        case .bundleVersionNotAllowed: "The app's version is too old"
        case .riskTooHigh: "The device has made too many keys"
        case .rateLimited: "The key was used too often in an hour"
        case .unsupportedDevice: "The device has no App Attest"
        }
    }
}
