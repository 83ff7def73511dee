import MillEncoding
import MillMessages

extension AttestmillClient {
    /// The pool's answer to a job.
    public struct Verdict: Hashable, Sendable {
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
        /// Such as `counter_replayed`, unless the job was accepted or applied. Later workers may give new ones.
        public let reason: String?
        /// A sentence about the reason. It is for a log, and not for the app.
        public let detail: String?
        /// What else is known of an accepted proof, such as `test_root`. Later workers may give new ones.
        public let flags: Set<String>
        /// The job's, if it could be read.
        public let id: String?
        /// In padded standard base64, however the job spelt it.
        public let keyID: String?
        /// The app that made the proof.
        public let appID: String?
        /// The account that the job named.
        public let subject: String?
        /// The proof's counter.
        public let counter: UInt32?
        /// How many keys the device has attested for this app in 30 days, once Apple has said.
        public let riskMetric: UInt32?
        /// When Apple measured `riskMetric`, in seconds since 1970. Since rules 2.
        public let riskMetricAt: Double?
        /// The key's accepted assertions in this hour of UTC, with this one. Since rules 2.
        public let usesThisHour: UInt32?
        /// When the key was registered, in seconds since 1970. An accepted assertion has it since rules 2.
        public let registeredAt: Double?
        /// When an inspected key was revoked, in seconds since 1970. Since rules 2.
        public let revokedAt: Double?
        /// What the key was before a `revoke`, `erase` or `reinstate`: `unknown`, `registered`, `revoked` or `erased`.
        /// Since rules 2.
        public let previousStatus: String?
        /// The job's partition.
        public let partition: Int
        /// The job's offset. With the partition, it names the job for ever.
        public let offset: Int64
        /// The whole verdict, for the members that have no property here.
        public let json: [UInt8]

        /// Nil unless `json` is a verdict.
        public init?(json: some Sequence<UInt8>) {
            guard let verdict = WrittenVerdict(Bytes(json)) else { return nil }
            self.init(verdict)
        }

        init(_ verdict: WrittenVerdict) {
            json = verdict.json
            outcome =
                switch verdict.outcome {
                case .accepted: .accepted
                case .applied: .applied
                case .unverified: .unverified
                case .rejected: .rejected
                case .invalid: .invalid
                }
            partition = Int(verdict.partition)
            offset = verdict.offset
            reason = verdict["reason"]
            detail = verdict["detail"]
            flags = Set(verdict.members["flags"]?.elements.compactMap(\.string) ?? [])
            id = verdict["id"]
            keyID = verdict["key_id"]
            appID = verdict["app_id"]
            subject = verdict["subject"]
            previousStatus = verdict["previous_status"]

            func count(_ name: String) -> UInt32? { verdict.members[name]?.integer.flatMap(UInt32.init(exactly:)) }
            counter = count("counter")
            riskMetric = count("risk_metric")
            usesThisHour = count("uses_this_hour")

            func time(_ name: String) -> Double? {
                verdict[name].flatMap(Instant.init(rfc3339:)).map { Double($0.milliseconds) / 1000 }
            }
            riskMetricAt = time("risk_metric_at")
            registeredAt = time("registered_at")
            revokedAt = time("revoked_at")
        }
    }
}
