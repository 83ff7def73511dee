import AppAttest
import MillCrypto
import MillEncoding
import MillMessages

/// A verdict, and the changes that go with it. A rejected job changes no state.
///
/// An extension for each type of job has its checks, in the order that they run: the first to throw decides the verdict,
/// and state changes only after the last. A decision is large, so it is made in place, and a check that only reads it
/// is `mutating` too: Swift would copy it for any other method.
package struct Decision: Sendable {
    package enum ReceiptChange: Equatable, Sendable {
        case keep(ReceiptRecord)
        case erase(KeyID)
    }

    package var verdict: Verdict
    /// As the job found it, until `setKeyState` or `useKey`.
    package private(set) var keyState: KeyState
    package private(set) var isKeyChanged = false
    package var policy: PolicyInForce?
    package var receipt: ReceiptChange?

    let job: PreparedJob.Identity
    /// Empty once the decision is made, so that a decision which is kept does not keep its batch's results.
    private(set) var checked: SignatureResults
    var unknownRules: Int64?

    /// The key's new state, if the job has changed it.
    package var key: KeyState? { isKeyChanged ? keyState : nil }

    @inline(always)
    init(startingOn job: PreparedJob, key: consuming KeyState, checked: SignatureResults) {
        self.job = job.identity
        self.checked = checked
        keyState = key
        verdict = Verdict(
            partition: job.identity.partition, offset: job.identity.offset, time: job.identity.time,
            envelope: job.envelope)
        verdict.subject = job.subject
    }

    /// Only for the types of job that name a key, which are malformed without one.
    var keyID: KeyID { job.keyID! }

    @inline(always)
    mutating func decide(_ request: PreparedJob.Request, in partitionContext: PartitionContext) throws(UnknownRules) {
        if keyState.isForgotten(at: job.offset) { keyState = .unknown }
        let previousStatus = keyState.status
        do { try evaluate(request, in: partitionContext) } catch { reject(error) }
        if job.rules >= .two { describeKey(thatWas: previousStatus) }
        checked = []
        if let unknownRules { throw UnknownRules(rules: unknownRules, offset: job.offset) }
    }

    private mutating func evaluate(_ request: PreparedJob.Request, in partitionContext: PartitionContext)
        throws(Rejection)
    {
        verdict.policy = partitionContext.inForce?.policy.revision
        if keyState.status == .erased {
            // Repeat the receipt's tombstone on every job for an erased key: a zombie may have written the receipt
            // after the first one.
            receipt = .erase(keyID)
        }
        switch request {
        case .unreadable(let rejection): throw rejection
        case .policy(let change): try changePolicy(change, in: partitionContext)
        case .assertion(let proof): try verifyAssertion(proof, under: admit(in: partitionContext))
        case .attestation(let proof): try verifyAttestation(proof, under: admit(in: partitionContext))
        case .import(let job, let key, let receipt):
            try importKey(job, key, receipt, under: admit(in: partitionContext))
        case .receipt(let receipt): try refresh(receipt, under: admit(in: partitionContext))
        case .unsupported(let device): try noteUnsupported(device, under: admit(in: partitionContext))
        case .malformedProof(let failure):
            try admit(in: partitionContext)
            throw Rejection(failure)
        case .challenge(let challenge):
            try admit(in: partitionContext)
            try register(challenge)
        case .inspect:
            try admit(in: partitionContext)
            try inspect()
        case .revoke:
            try admit(in: partitionContext)
            revoke()
        case .erase:
            try admit(in: partitionContext)
            erase()
        case .reinstate:
            try admit(in: partitionContext)
            try reinstate()
        }
    }

    private mutating func reject(_ rejection: Rejection) {
        precondition(!isKeyChanged && policy == nil, "a refused job changed state")
        verdict.outcome = rejection.reason.outcome
        verdict.rejection = rejection
        verdict.flags = FlagSet()
    }

    /// Adds what a verdict says of its key since rules 2. It changes no outcome.
    private mutating func describeKey(thatWas previousStatus: KeyState.Status) {
        switch (verdict.envelope.type, verdict.outcome) {
        case (.assertion, .accepted):
            verdict.usesThisHour = keyState.registration?.usesInHourOfLastUse
            verdict.registeredAt = keyState.registration?.registeredAt
        case (.assertion, .rejected):
            verdict.appID = keyState.registration?.appID.string
            verdict.environment = keyState.registration?.environment
        case (.inspect, .applied): verdict.revokedAt = keyState.revokedAt
        case (.revoke, .applied), (.erase, .applied), (.reinstate, .applied):
            verdict.previousStatus = Verdict.KeyStatus(previousStatus)
        default: break
        }
        if verdict.riskMetric != nil { verdict.riskMetricAt = keyState.registration?.riskMetricAt }
    }

    /// The checks that come before any job's own. Returns the policy in force.
    @discardableResult
    private mutating func admit(in partitionContext: PartitionContext) throws(Rejection) -> Policy {
        let partitions = partitionContext.inForce?.partitions ?? partitionContext.topicPartitions
        if let keyID = job.keyID, case let home = Routing.partition(of: keyID, among: partitions), home != job.partition
        {
            throw Rejection(
                .misrouted,
                "This key belongs in partition \(home) of \(partitions), not \(job.partition); use its padded base64 "
                    + "key ID as the record key, with Java's default partitioner (partitioner=murmur2_random in librdkafka)."
            )
        }
        guard let policy = partitionContext.inForce?.policy else {
            throw Rejection(
                .noPolicy, "This partition has had no policy yet; run 'attestmill init' before sending jobs.")
        }
        if keyState.lastJobDigest == job.digest {
            let first = keyState.lastOffset
            verdict.firstOffset = first
            throw Rejection(
                .duplicateJob, "This record repeats the one at offset \(first); use that one's verdict.")
        }
        return policy
    }

    /// Gives the key a new state, as changed by this job.
    mutating func setKeyState(
        _ status: KeyState.Status, _ registration: Registration? = nil, challenges: [RegisteredChallenge],
        revokedAt: Instant? = nil
    ) {
        let firstCountedOffset = keyState.firstCountedOffset ?? (status == .unattested ? nil : job.offset)
        keyState = KeyState(
            status: status, registration: registration, challenges: challenges, lastOffset: job.offset,
            lastJobDigest: job.digest, firstCountedOffset: firstCountedOffset)
        keyState.revokedAt = revokedAt
        isKeyChanged = true
    }

    /// Records an accepted assertion in the state of a registered key, which takes `subject` if one is given.
    mutating func useKey(counter: UInt32, uses: UInt32, subject: ExactString?, challenges: [RegisteredChallenge]) {
        keyState.registration!.replayWindow.use(counter)
        keyState.registration!.usesInHourOfLastUse = uses
        if let subject { keyState.registration!.subject = subject }
        keyState.registration!.lastUsedAt = job.time
        keyState.challenges = challenges
        keyState.lastOffset = job.offset
        keyState.lastJobDigest = job.digest
        keyState.firstCountedOffset = keyState.firstCountedOffset ?? job.offset
        isKeyChanged = true
    }
}

extension Rejection {
    /// The library's reasons are a subset of the verdict's, under the same names.
    package init(_ failure: ProofFailure) { self.init(Reason(rawValue: failure.kind.rawValue)!, failure.detail) }
}

/// Runs one of Apple's checks, and rethrows its `ProofFailure` as a `Rejection`.
func rejectingOnFailure<Proven>(_ check: () throws(ProofFailure) -> Proven) throws(Rejection) -> Proven {
    do {
        return try check()
    } catch {
        throw Rejection(error)
    }
}
