import AppAttest
import MillCrypto
import MillEncoding
import MillMessages

/// A record with all the work done that needs only the version of the rules: parsing and hashing.
package struct PreparedJob {
    enum Request {
        case attestation(PreparedProof<Attestation>)
        case assertion(PreparedProof<Assertion>)
        case `import`(Job.Import, P256PublicKey, Receipt?)
        case challenge(RegisteredChallenge)
        case receipt(Receipt)
        case inspect, revoke, erase, reinstate
        case unsupported(Job.UnsupportedDevice)
        case policy(Job.PolicyChange)
        /// The job is well formed, but its attestation or assertion is not.
        case malformedProof(ProofFailure)
        case unreadable(Rejection)
    }

    /// What every rule may ask about the job, whatever its type.
    package struct Identity: Sendable {
        package let partition: Int32
        package let offset: Int64
        package let time: Instant
        /// The key whose state the decision needs.
        package let keyID: KeyID?
        /// The SHA-256 of the record's value.
        package let digest: Digest
        package let rules: Rules
    }

    package let envelope: JobEnvelope
    package let identity: Identity
    /// See `ParsedJob.subject`.
    let subject: ExactString?
    let request: Request

    /// The job keeps slices of the record's batch, and of `decoded`, which it empties first.
    package init(_ record: borrowing RecordBatch.Record, under rules: Rules, decodingInto decoded: inout Bytes) {
        let value = record.value
        decoded.removeAll(keepingCapacity: true)
        var envelope = JobEnvelope()
        var receivedAt: Instant?
        var subject: ExactString?
        var keyID: KeyID?
        do {
            request = try Request(ParsedJob.read(value, under: rules, &envelope, &receivedAt, &subject, &decoded))
            keyID = envelope.keyID
        } catch {
            request = .unreadable(error)
        }
        self.envelope = consume envelope
        self.subject = consume subject
        identity = Identity(
            partition: record.partition, offset: record.offset,
            time: receivedAt ?? Instant(milliseconds: record.timestamp),
            keyID: keyID, digest: SHA256.hash(value ?? []), rules: rules)
    }

    package init(_ record: LogRecord, under rules: Rules) {
        var decoded = Bytes()
        self.init(record.packed, under: rules, decodingInto: &decoded)
    }

    /// The key that this job may register, so that an assertion close behind it can be batched too. Not yet trusted.
    package var unverifiedPublicKey: P256PublicKey? {
        switch request {
        case .attestation(let proof): proof.object.unverifiedKey
        case .import(_, let key, _): key
        default: nil
        }
    }

    /// The signatures that `decide` is likely to check. A wrong guess costs time and changes no verdict.
    /// It is mutating so that Swift does not copy the job.
    package mutating func expectedSignatures(
        under policy: Policy, key: P256PublicKey?, _ expect: (SignatureCheck) -> Void
    ) {
        switch request {
        case .assertion(let proof):
            if let key { expect(proof.object.signatureCheck(by: key)) }
        case .attestation(let proof): proof.object.signatureChecks(under: policy.trust).forEach(expect)
        case .receipt(let receipt), .import(_, _, let receipt?):
            receipt.signatureChecks(under: policy.trust).forEach(expect)
        default: break
        }
    }
}

struct PreparedProof<Object> {
    let job: Job.Proof
    let clientDataHash: ClientDataHash
    let object: Object
}

extension PreparedJob.Request {
    @inline(always)
    private static func prepare<Object>(
        _ proof: Job.Proof,
        _ parse: (_ object: ByteSlice, _ clientDataHash: Span<UInt8>) throws(ProofFailure) -> Object,
        as request: (PreparedProof<Object>) -> Self
    ) -> Self {
        let hash = proof.signed.clientDataHash
        do {
            let object = try hash.withSpan { hash throws(ProofFailure) in try parse(proof.object, hash) }
            return request(PreparedProof(job: proof, clientDataHash: hash, object: object))
        } catch {
            return .malformedProof(error)
        }
    }

    @inline(always)
    fileprivate init(_ job: consuming Job) throws(Rejection) {
        switch consume job {
        case .attestation(let proof): self = Self.prepare(proof, Attestation.init, as: Self.attestation)
        case .assertion(let proof): self = Self.prepare(proof, Assertion.init, as: Self.assertion)
        case .import(let job):
            guard let key = P256PublicKey(job.publicKey) else {
                throw Rejection(
                    .malformedJob, "'public_key' must be a point on P-256: its 65 bytes or SPKI in base64, or PEM text."
                )
            }
            self = .import(job, key, job.receipt.map { Receipt($0[...]) })
        case .challenge(let challenge, let expiresAt):
            self = .challenge(RegisteredChallenge(hash: SHA256.hash(challenge[...]), expiresAt: expiresAt))
        case .receipt(let receipt): self = .receipt(Receipt(receipt[...]))
        case .inspect: self = .inspect
        case .revoke: self = .revoke
        case .erase: self = .erase
        case .reinstate: self = .reinstate
        case .unsupported(let device): self = .unsupported(device)
        case .policy(let change): self = .policy(change)
        }
    }
}
