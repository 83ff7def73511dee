import MillMessages
import MillThreads

/// A backend's connection to a pool of attestmill workers.
///
/// ```swift
/// let client = try await AttestmillClient(.init(bootstrapServers: "localhost:9092"))
/// let verdict = try await client.verify(
///     .assertion(object, keyID: keyID, over: .clientData(body, challenge: challenge), subject: account))
/// guard verdict.outcome == .accepted else { throw Forbidden() }
/// ```
///
/// Make one client for a process, and share it between tasks. It talks to Kafka on a thread of its own, rides out
/// brokers that restart, and disconnects when its last reference goes.
public final class AttestmillClient: Sendable {
    private let configuration: Configuration
    private let calls: Mailbox<RequestDispatcher.Call>

    /// Returns when a broker has answered and the jobs topic and the reply topic have been found.
    ///
    /// - Throws: ``AttestmillError``, or `CancellationError`.
    public init(_ configuration: Configuration) async throws {
        self.configuration = configuration
        calls = try .make()
        try await calls.open(for: RequestDispatcher.self, configuration)
    }

    deinit { calls.close() }

    /// Sends a job, and returns its verdict. A proof that is refused is a verdict too, and no error.
    ///
    /// After a timeout or a cancellation the job may still be decided, and use up its counter. Have the app sign
    /// the request again.
    ///
    /// - Parameters:
    ///   - job: What to send.
    ///   - timeout: How long to wait for the verdict.
    /// - Throws: ``AttestmillError``, or `CancellationError`.
    public func verify(_ job: Job, timeout: Duration = .seconds(10)) async throws -> Verdict {
        let verdict = Promise<Verdict>()
        try post(job, timeout: timeout, awaiting: .verdict(verdict))
        return try await verdict.value
    }

    /// Sends a job, and returns when the broker has it. Any job for its key that is sent after that is decided after
    /// it. Its verdict appears only in ``verdicts(from:)``, under the job's ``Job/id``.
    ///
    /// - Parameters:
    ///   - job: What to send.
    ///   - timeout: How long to wait for the broker. The job may still reach it afterwards.
    /// - Throws: ``AttestmillError``, or `CancellationError`.
    public func send(_ job: Job, timeout: Duration = .seconds(10)) async throws {
        let acknowledgement = Promise<Void>()
        try post(job, timeout: timeout, awaiting: .acknowledgement(acknowledgement))
        try await acknowledgement.value
    }

    /// Opens a stream of the verdicts of every backend in the namespace, on a connection of its own.
    ///
    /// - Throws: ``AttestmillError``, or `CancellationError`.
    public func verdicts(from start: VerdictStream.Start = .now) async throws -> sending VerdictStream {
        try await VerdictStream(configuration, from: start)
    }

    private func post(_ job: Job, timeout: Duration, awaiting goal: RequestDispatcher.Completion) throws {
        try Task.checkCancellation()
        guard job.json.count <= Limits.jobBytesMax else {
            throw AttestmillError(
                .jobTooLarge, "The job has \(job.json.count) bytes, and the limit is \(Limits.jobBytesMax).")
        }
        calls.post(RequestDispatcher.Call(job: job, timeout: timeout, goal: goal))
    }
}
