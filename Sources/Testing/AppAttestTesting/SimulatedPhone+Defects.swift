import AppAttest
import MillFixtures

// Structs, so that a later release can add a defect without breaking a `switch`.

extension SimulatedPhone {
    /// One thing that is wrong with an attestation.
    public struct AttestationDefect: Hashable, CaseIterable, Sendable, CustomStringConvertible {
        let fixture: MillFixtures.AttestationDefect
        /// What a verifier with the default settings refuses it with.
        public let expectedCode: ProofFailure.Code

        /// Its name in `attestmill fake --spoil`.
        public var description: String { fixture.rawValue }

        /// The last byte is missing.
        public static let truncated = Self(fixture: .truncated, expectedCode: .malformedObject)
        /// The format is not Apple's.
        public static let wrongFormat = Self(fixture: .wrongFormat, expectedCode: .malformedObject)
        /// Another authority certified the key.
        public static let untrustedRoot = Self(fixture: .untrustedRoot, expectedCode: .untrustedChain)
        /// The chain has only the key's own certificate.
        public static let missingIntermediate = Self(fixture: .missingIntermediate, expectedCode: .untrustedChain)
        /// The certificate has expired.
        public static let expired = Self(fixture: .expired, expectedCode: .certificateExpired)
        /// It was made over other client data.
        public static let otherChallenge = Self(fixture: .otherChallenge, expectedCode: .nonceMismatch)
        /// The certificate is another key's.
        public static let otherKey = Self(fixture: .otherKey, expectedCode: .keyIDMismatch)
        /// Another app made it.
        public static let otherApp = Self(fixture: .otherApp, expectedCode: .appMismatch)
        /// The key is from the development environment.
        public static let developmentBuild = Self(fixture: .developmentBuild, expectedCode: .wrongEnvironment)
        /// Its counter is 1.
        public static let counterNotZero = Self(fixture: .counterNotZero, expectedCode: .counterNotZero)
        /// The device is a Mac that is not fully secured.
        public static let insecureMac = Self(fixture: .insecureMac, expectedCode: .insecurePlatform)
        /// Its receipt is forged. The key is still genuine, so only the result's `receipt` fails.
        public static let badReceipt = Self(fixture: .badReceipt, expectedCode: .badReceipt)

        /// All that this release has.
        public static let allCases: [Self] = [
            truncated, wrongFormat, untrustedRoot, missingIntermediate, expired, otherChallenge, otherKey, otherApp,
            developmentBuild, counterNotZero, insecureMac, badReceipt,
        ]
    }

    /// One thing that is wrong with an assertion.
    public struct AssertionDefect: Hashable, CaseIterable, Sendable, CustomStringConvertible {
        let fixture: MillFixtures.AssertionDefect
        /// What a verifier with the default settings refuses it with.
        public let expectedCode: ProofFailure.Code

        /// Its name in `attestmill fake --spoil`.
        public var description: String { fixture.rawValue }

        /// The last byte is missing.
        public static let truncated = Self(fixture: .truncated, expectedCode: .malformedObject)
        /// Another key signed it.
        public static let forged = Self(fixture: .forged, expectedCode: .badSignature)
        /// It was made over other client data.
        public static let otherChallenge = Self(fixture: .otherChallenge, expectedCode: .badSignature)
        /// The key signed it for another app.
        public static let otherApp = Self(fixture: .otherApp, expectedCode: .appMismatch)
        /// It has the counter of the phone's last assertion.
        public static let replayed = Self(fixture: .replayed, expectedCode: .counterReplayed)

        /// All that this release has.
        public static let allCases: [Self] = [truncated, forged, otherChallenge, otherApp, replayed]
    }

    /// One thing that is wrong with a receipt.
    public struct ReceiptDefect: Hashable, CaseIterable, Sendable, CustomStringConvertible {
        let fixture: MillFixtures.ReceiptDefect
        /// What a verifier with the default settings refuses it with.
        public let expectedCode: ProofFailure.Code

        /// Its name in `attestmill fake --spoil`.
        public var description: String { fixture.rawValue }

        /// Another key signed it.
        public static let forged = Self(fixture: .forged, expectedCode: .badReceipt)
        /// Another authority signed it.
        public static let untrustedRoot = Self(fixture: .untrustedRoot, expectedCode: .badReceipt)
        /// It is about another app.
        public static let otherApp = Self(fixture: .otherApp, expectedCode: .badReceipt)
        /// It is about another key.
        public static let otherKey = Self(fixture: .otherKey, expectedCode: .badReceipt)
        /// It claims to be refreshed, and has no risk metric.
        public static let noRiskMetric = Self(fixture: .noRiskMetric, expectedCode: .badReceipt)

        /// All that this release has.
        public static let allCases: [Self] = [forged, untrustedRoot, otherApp, otherKey, noRiskMetric]
    }
}
