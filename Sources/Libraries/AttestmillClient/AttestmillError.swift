import MillKafka

/// Why there is no verdict. None of these says anything about the device.
public struct AttestmillError: Error, Sendable, CustomStringConvertible {
    /// What went wrong. Later releases may add codes, so a `switch` needs a `default`.
    public struct Code: RawRepresentable, Hashable, Sendable, CustomStringConvertible {
        /// A name for logs and metrics, which never changes.
        public let rawValue: String

        /// The code of this name.
        public init(rawValue: String) { self.rawValue = rawValue }

        /// The raw value.
        public var description: String { rawValue }

        /// A setting is wrong, or a topic or an ACL is missing. Trying again will not help.
        public static let configuration = Code(rawValue: "configuration")
        /// No broker answered in time, or it would not take the job.
        public static let unavailable = Code(rawValue: "unavailable")
        /// The broker has the job, but its verdict did not come in time.
        public static let timedOut = Code(rawValue: "timed_out")
        /// The job is over 256 KiB, and has not been sent.
        public static let jobTooLarge = Code(rawValue: "job_too_large")
        /// A job's context is not one JSON value of at most 1 KiB.
        public static let malformedContext = Code(rawValue: "malformed_context")
        /// The broker no longer has the verdicts that a stream was to read next.
        public static let verdictsDeleted = Code(rawValue: "verdicts_deleted")
        /// The client has been shut down.
        public static let shutDown = Code(rawValue: "shut_down")
    }

    /// What librdkafka or a broker reported.
    public struct KafkaFailure: Error, Hashable, Sendable, CustomStringConvertible {
        /// Kafka's error code if it is positive, and one of librdkafka's own if it is negative.
        public let code: Int32
        /// In librdkafka's words.
        public let description: String
    }

    /// What to branch on.
    public let code: Code
    /// For a log. Its wording may change.
    public let description: String
    /// The error behind this one, if there was any: a ``KafkaFailure``, or what the token provider threw.
    public let cause: (any Error)?

    init(_ code: Code, _ description: String, cause: (any Error)? = nil) {
        self.code = code
        self.description = description
        self.cause = (cause as? KafkaError).map { KafkaFailure(code: $0.code, description: $0.description) } ?? cause
    }

    /// `action` completes "Cannot …" in the message.
    init(failingTo action: String, _ error: KafkaError) {
        let isLasting = [.configuration, .authenticationFailed, .notAuthorized, .recordTooLarge].contains(error.kind)
        self.init(isLasting ? .configuration : .unavailable, "Cannot \(action): \(error).", cause: error)
    }

    init(unreachable client: some KafkaClient, within timeout: Duration, cause: (any Error)? = nil) {
        let last = client.lastConnectionError.map { " The last connection that failed: \($0)" } ?? ""
        self.init(.unavailable, "No broker answered within \(timeout).\(last)", cause: cause)
    }

    static let shutDown = AttestmillError(.shutDown, "The client has been shut down.")
}

extension AttestmillError: Hashable {
    /// Compares the codes and the descriptions.
    public static func == (left: AttestmillError, right: AttestmillError) -> Bool {
        left.code == right.code && left.description == right.description
    }

    /// Hashes the code and the description.
    public func hash(into hasher: inout Hasher) {
        hasher.combine(code)
        hasher.combine(description)
    }
}
