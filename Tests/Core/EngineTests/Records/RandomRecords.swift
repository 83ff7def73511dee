import MillCrypto
import MillEncoding
import MillEngine
import MillFixtures
import MillMessages
import MillRules

/// Records of every shape, with numbers at their limits more often than chance would put them there.
extension SeededRandom {
    mutating func stateRecord() -> StateRecord {
        switch below(6) {
        case 0: .checkpoint(checkpoint())
        case 1: .policy(policyRecord())
        case 2: .gap(gap())
        default: .key(digest(), keyState())
        }
    }

    mutating func keyState() -> KeyState {
        let (status, registration): (KeyState.Status, Registration?) =
            switch below(6) {
            case 0: (.unattested, nil)
            case 1: (.erased, nil)
            case 2: (.revoked, maybe { $0.registration() })
            default: (.registered, self.registration())
            }
        let challenges = some(upTo: KeyState.challengesMax) {
            RegisteredChallenge(hash: $0.digest(), expiresAt: $0.instant(), isUsed: $0.oneIn(2))
        }
        var state = KeyState(
            status: status, registration: registration, challenges: challenges, lastOffset: number(),
            lastJobDigest: digest(),
            firstCountedOffset: status == .unattested ? nil : number())
        if status == .revoked { state.revokedAt = maybe { $0.instant() } }
        return state
    }

    mutating func metadata() -> MillEngine.StoreMetadata {
        var metadata = MillEngine.StoreMetadata()
        (metadata.statePosition, metadata.keys.total) = (number(), number())
        metadata.keys.ahead = some(upTo: 5) { $0.number() }
        metadata.checkpoint = maybe { $0.checkpoint() }
        metadata.policies = some(upTo: 3) { $0.policyRecord() }
        metadata.gaps = some(upTo: 3) { $0.gap() }
        return metadata
    }

    mutating func digest() -> Digest { Digest(bytes(Digest.byteCount))! }

    mutating func pick<Element>(_ choices: [Element]) -> Element { choices[below(choices.count)] }

    private mutating func registration() -> Registration {
        var registration = Registration(
            publicKey: P256PublicKey(storedX: digest(), y: digest()), appID: ExactString(text()),
            environment: pick(AppEnvironment.allCases), subject: maybe { ExactString($0.text()) },
            origin: pick([.apple, .imported, .importedTestKey, .testRoot(fingerprint: digest())]),
            replayWindow: ReplayWindow(highest: UInt32(truncatingIfNeeded: number()), usedBelow: next()),
            registeredAt: instant())
        registration.lastUsedAt = maybe { $0.instant() }
        registration.hasBadReceipt = oneIn(2)
        registration.receiptCreatedAt = maybe { $0.instant() }
        registration.riskMetric = maybe { UInt32(truncatingIfNeeded: $0.number()) }
        registration.usesInHourOfLastUse = maybe { UInt32(truncatingIfNeeded: $0.number()) } ?? 0
        registration.earlierMetricAt = maybe { $0.instant() }
        return registration
    }

    private mutating func checkpoint() -> Checkpoint {
        var checkpoint = Checkpoint(
            offset: number(), keyCount: number(), policyRevision: maybe { $0.number() },
            stateTopicEpoch: maybe { $0.number() }, clusterID: oneIn(4) ? "" : text())
        checkpoint.lastJob = maybe { JobFingerprint(offset: $0.number(), fingerprint: $0.next()) }
        return checkpoint
    }

    private mutating func policyRecord() -> PolicyRecord {
        PolicyRecord(revision: number(), partitions: pick([1, 48, .max]), text: bytes(below(200)))
    }

    private mutating func gap() -> Gap {
        let from = number() / 2
        return Gap(
            offsets: from..<from + 1 + number() / 2, cause: pick([.deletedByRetention, .unknownRules]),
            recordedAt: instant())
    }

    private mutating func number() -> Int64 { pick([0, 1, .max, Int64(below(1000)), Int64(next() >> 1)]) }

    private mutating func instant() -> Instant { pick([.earliest, .latest, Instant(milliseconds: number())]) }

    private mutating func text() -> String {
        "a" + some(upTo: 60) { $0.pick(["b", "\0", "é", "e\u{301}", "🔑"]) }.joined()
    }

    private mutating func maybe<Value>(_ make: (inout Self) -> Value) -> Value? { oneIn(2) ? nil : make(&self) }

    private mutating func some<Value>(upTo most: Int, _ make: (inout Self) -> Value) -> [Value] {
        (0..<pick([0, 1, most, below(most)])).map { _ in make(&self) }
    }
}
