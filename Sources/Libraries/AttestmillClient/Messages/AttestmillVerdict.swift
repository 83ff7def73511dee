import MillEncoding
import MillMessages
import MillPortability

/// The pool's answer to a job. A member that the verdict does not have is nil.
public struct AttestmillVerdict: Hashable, Sendable {
    /// There will never be more of these.
    public enum Outcome: String, CaseIterable, Sendable {
        /// The proof is valid. Nothing else is ever accepted.
        case accepted
        /// A job that is no proof did what it asked.
        case applied
        /// A device with no App Attest, which the policy lets pass.
        case unverified
        /// The proof, the key or the device failed.
        case rejected
        /// The job is at fault, which says nothing about the device.
        case invalid
    }

    /// What to branch on.
    public let outcome: Outcome
    /// Why the job was not accepted or applied.
    public let reasonCode: Reason?
    /// A sentence about the reason. It is for a log, and not for the app.
    public let detail: String?
    /// What else is known of an accepted proof.
    public let flagSet: Set<Flag>

    /// The job's, if it could be read.
    public let id: String?
    /// The job's, if it could be read.
    public let type: JobType?
    /// In padded standard base64, however the job spelt it.
    public let keyID: String?
    /// The account that the job named, or that an inspected key belongs to.
    public let subject: String?
    /// The job's context: JSON, as it was written.
    public let context: [UInt8]?
    /// The job's partition.
    public let partition: Int
    /// The job's offset. With the partition, it names the job for ever.
    public let offset: Int64
    /// The job's time, at which it was judged. Every worker gives it.
    public let time: Date?
    /// The revision of the policy that was in force.
    public let policyRevision: Int64?
    /// The offset of the first copy of a job that is a ``Reason/duplicateJob``.
    public let firstOffset: Int64?

    /// The app that made the proof, or that the key belongs to.
    public let appID: String?
    /// Where the key was attested.
    public let environment: Environment?
    /// The proof's counter, or an inspected key's highest.
    public let counter: UInt32?
    /// The key's highest counter before an accepted assertion.
    public let previousCounter: UInt32?
    /// The key's accepted assertions in this hour of UTC, with this one. Since rules 2.
    public let usesThisHour: UInt32?
    /// How an accepted proof's challenge was checked.
    public let challenge: ChallengeCheck?
    /// What the app passed to App Attest, in an accepted proof.
    public let clientDataHash: [UInt8]?
    /// The 65-byte uncompressed P-256 point of an accepted attestation.
    public let publicKey: [UInt8]?
    /// How the app was signed. With ``Flag/untrustedExtensions``, the app may have written this itself.
    public let validationCategory: ValidationCategory?
    /// The app's `CFBundleVersion`. With ``Flag/untrustedExtensions``, the app may have written this itself.
    public let bundleVersion: String?
    /// The device's, in an accepted attestation or the verdict of an unsupported device.
    public let osVersion: String?

    /// What an inspected key is.
    public let keyStatus: KeyStatus?
    /// What the key was before a `revoke`, `erase` or `reinstate`. Since rules 2.
    public let previousKeyStatus: KeyStatus?
    /// How many keys the device has attested for this app in 30 days, once Apple has said.
    public let riskMetric: UInt32?
    /// When Apple measured ``riskMetric``. Since rules 2.
    public let riskMetricDate: Date?
    /// When the key was registered. An accepted assertion has it since rules 2.
    public let registrationDate: Date?
    /// When an inspected key last made an accepted assertion.
    public let lastUseDate: Date?
    /// When an inspected key was revoked. Since rules 2.
    public let revocationDate: Date?

    /// The whole verdict, with any members that later workers add.
    public let json: [UInt8]

    /// Nil unless `json` is a verdict.
    public init?(json: some Sequence<UInt8>) {
        guard let verdict = WrittenVerdict(Bytes(json)) else { return nil }
        self.init(verdict)
    }

    init(_ verdict: WrittenVerdict) {
        let members = verdict.members
        func word<Word: RawRepresentable<String>>(_ name: String) -> Word? { verdict[name].flatMap(Word.init) }
        func count(_ name: String) -> UInt32? { members[name]?.integer.flatMap(UInt32.init(exactly:)) }
        func bytes(_ name: String) -> Bytes? { verdict[name].flatMap { Base64.decode($0) } }
        func date(_ name: String) -> Date? {
            verdict[name].flatMap(Instant.init(rfc3339:)).map { Date(timeIntervalSince1970: $0.unixTime) }
        }

        json = verdict.json
        outcome =
            switch verdict.outcome {
            case .accepted: .accepted
            case .applied: .applied
            case .unverified: .unverified
            case .rejected: .rejected
            case .invalid: .invalid
            }
        reasonCode = word("reason")
        detail = verdict["detail"]
        flagSet = Set(members["flags"]?.elements.compactMap(\.string).map(Flag.init) ?? [])
        id = verdict["id"]
        type = word("type")
        keyID = verdict["key_id"]
        subject = verdict["subject"]
        context = members["context"].map { Bytes($0.written) }
        partition = Int(verdict.partition)
        offset = verdict.offset
        time = date("time")
        policyRevision = verdict.policy
        firstOffset = members["first_offset"]?.integer
        appID = verdict["app_id"]
        environment = word("environment")
        counter = count("counter")
        previousCounter = count("previous_counter")
        usesThisHour = count("uses_this_hour")
        challenge = word("challenge")
        clientDataHash = bytes("client_data_hash")
        publicKey = bytes("public_key")
        validationCategory = count("validation_category").map(ValidationCategory.init)
        bundleVersion = verdict["bundle_version"]
        osVersion = verdict["os_version"]
        keyStatus = word("status")
        previousKeyStatus = word("previous_status")
        riskMetric = count("risk_metric")
        riskMetricDate = date("risk_metric_at")
        registrationDate = date("registered_at")
        lastUseDate = date("last_used_at")
        revocationDate = date("revoked_at")
    }
}
