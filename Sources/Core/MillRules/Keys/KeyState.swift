import AppAttest
import MillCrypto
import MillEncoding
import MillMessages

/// All that a partition remembers of one key ID.
package struct KeyState: Equatable, Sendable {
    package enum Status: Equatable, Sendable {
        /// Not attested yet. It has only challenges.
        case unattested
        case registered
        case revoked
        case erased
    }

    /// More than a phone has requests in flight, and few enough that a key's record stays under 1 KB.
    package static let challengesMax = 16
    /// An unattested key is forgotten this many offsets after its last challenge, or anyone could fill the store.
    package static let unattestedOffsetsMax: Int64 = 10_000_000

    package var status: Status
    /// A registered key has one. So has a revoked key, unless it was revoked before it was known.
    package var registration: Registration?
    /// Oldest first.
    package var challenges: [RegisteredChallenge]
    /// The offset of the job that last changed it.
    package var lastOffset: Int64
    /// The SHA-256 of that job's bytes, which distinguishes a resent job from a replayed proof.
    package var lastJobDigest: Digest
    /// The offset from which it is part of the partition's key count. Nil while it is unattested.
    package var firstCountedOffset: Int64?
    /// The time of the `revoke`, while it is revoked. Rules 1 do not record it.
    package var revokedAt: Instant?

    package init(
        status: Status, registration: Registration? = nil, challenges: [RegisteredChallenge] = [], lastOffset: Int64,
        lastJobDigest: Digest, firstCountedOffset: Int64?
    ) {
        self.status = status
        self.registration = registration
        self.challenges = challenges
        self.lastOffset = lastOffset
        self.lastJobDigest = lastJobDigest
        self.firstCountedOffset = firstCountedOffset
    }

    /// Stands for a key that no job has changed, and is never stored. Its zero digest matches no job.
    package static var unknown: KeyState { KeyState(lastOffset: 0, lastJobDigest: .zero, firstCountedOffset: nil) }

    /// With no registration or challenges, and so no large argument.
    package init(status: Status = .unattested, lastOffset: Int64, lastJobDigest: Digest, firstCountedOffset: Int64?) {
        self.status = status
        challenges = []
        self.lastOffset = lastOffset
        self.lastJobDigest = lastJobDigest
        self.firstCountedOffset = firstCountedOffset
    }

    package func isForgotten(at offset: Int64) -> Bool {
        firstCountedOffset == nil && offset - lastOffset >= Self.unattestedOffsetsMax
    }
}

package struct RegisteredChallenge: Equatable, Sendable {
    package var hash: Digest
    package var expiresAt: Instant
    package var isUsed: Bool

    package init(hash: Digest, expiresAt: Instant, isUsed: Bool = false) {
        self.hash = hash
        self.expiresAt = expiresAt
        self.isUsed = isUsed
    }
}

/// What an attestation or import established, and what has happened to the key since.
package struct Registration: Equatable, Sendable {
    /// Who vouches for the key.
    package enum Origin: Equatable, Sendable {
        case apple
        case testRoot(fingerprint: Digest)
        case imported
        /// It was attested elsewhere, under a test root that the import does not name.
        case importedTestKey
    }

    package var publicKey: P256PublicKey
    package var appID: ExactString
    package var environment: AppEnvironment
    package var subject: ExactString?
    package var origin: Origin
    package var replayWindow: ReplayWindow
    package var registeredAt: Instant
    package var lastUsedAt: Instant?
    /// The accepted assertions in a row that lie in the hour of `lastUsedAt`. Rules 1 count none.
    package var usesInHourOfLastUse: UInt32 = 0
    /// Its receipt was damaged, so there is no risk metric to be had until a good one comes.
    package var hasBadReceipt = false
    package var receiptCreatedAt: Instant?
    package var riskMetric: UInt32?
    /// When the receipt with the metric was created, if a newer one with none has come since. Rules 1 do not record it.
    package var earlierMetricAt: Instant?

    package init(
        publicKey: P256PublicKey, appID: ExactString, environment: AppEnvironment, subject: ExactString?,
        origin: Origin,
        replayWindow: ReplayWindow, registeredAt: Instant
    ) {
        self.publicKey = publicKey
        self.appID = appID
        self.environment = environment
        self.subject = subject
        self.origin = origin
        self.replayWindow = replayWindow
        self.registeredAt = registeredAt
    }

    /// When Apple measured `riskMetric`.
    package var riskMetricAt: Instant? { riskMetric == nil ? nil : earlierMetricAt ?? receiptCreatedAt }

    /// What the count of uses would be with one more at this time.
    @inline(always)
    func usesWithOneMore(at time: Instant) -> UInt32 {
        lastUsedAt?.hourNumber == time.hourNumber ? UInt32(clamping: UInt64(usesInHourOfLastUse) + 1) : 1
    }

    /// Those that every accepted proof of this key carries.
    package var flags: FlagSet {
        var flags = FlagSet()
        switch origin {
        case .apple: break
        case .testRoot: flags.insert(.testRoot)
        case .imported: flags.insert(.imported)
        case .importedTestKey:
            flags.insert(.imported)
            flags.insert(.testRoot)
        }
        if hasBadReceipt { flags.insert(.badReceipt) }
        return flags
    }
}

extension Verdict.KeyStatus {
    package init(_ status: KeyState.Status) {
        switch status {
        case .unattested: self = .unknown
        case .registered: self = .registered
        case .revoked: self = .revoked
        case .erased: self = .erased
        }
    }
}

/// It is in `AppAttest`, whose verifier has the same rule.
package typealias ReplayWindow = AppAttest.ReplayWindow
