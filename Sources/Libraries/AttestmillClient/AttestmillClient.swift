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
/// brokers that restart, and disconnects at ``shutdown()``, or else when its last reference goes.
public final class AttestmillClient: Sendable {
    let configuration: AttestmillConfiguration
    let group = EventLoopGroup()
    private let calls: Mailbox<RequestDispatcher.Call>

    /// Returns when a broker has answered and the jobs topic and the reply topic have been found.
    ///
    /// - Throws: ``AttestmillError``, or `CancellationError`.
    public init(_ configuration: AttestmillConfiguration) async throws {
        self.configuration = configuration
        calls = try await group.open(RequestDispatcher.self, configuration).mailbox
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
    public func verify(_ job: AttestmillJob, timeout: Duration = .seconds(10)) async throws -> AttestmillVerdict {
        let verdict = Promise<AttestmillVerdict>()
        try post(job, timeout: timeout, awaiting: .verdict(verdict))
        return try await verdict.value
    }

    /// Sends a job, and returns when the broker has it. Any job for its key that is sent after that is decided after
    /// it. Its verdict appears only in ``verdictStream(from:)``, under the job's ``AttestmillJob/id``.
    ///
    /// - Parameters:
    ///   - job: What to send.
    ///   - timeout: How long to wait for the broker. The job may still reach it afterwards.
    /// - Throws: ``AttestmillError``, or `CancellationError`.
    public func send(_ job: AttestmillJob, timeout: Duration = .seconds(10)) async throws {
        let acknowledgement = Promise<Void>()
        try post(job, timeout: timeout, awaiting: .acknowledgement(acknowledgement))
        try await acknowledgement.value
    }

    /// Opens a stream of the verdicts of every backend in the namespace, and fixes where it begins.
    ///
    /// - Throws: ``AttestmillError``, or `CancellationError`.
    public func verdictStream(from start: AttestmillVerdictStream.Start = .now) async throws -> AttestmillVerdictStream
    {
        try await AttestmillVerdictStream((configuration, start), in: group)
    }

    /// Refuses new calls, ends the streams, waits for the calls that are under way, and disconnects.
    ///
    /// Each of those calls ends by its own timeout at the latest. Cancelling the task that shuts down ends them at
    /// once, with ``AttestmillError/Code/shutDown``. A stream that is still connecting is not waited for. It may be
    /// called more than once.
    public func shutdown() async { await group.shutdown() }

    private func post(_ job: AttestmillJob, timeout: Duration, awaiting goal: RequestDispatcher.Completion) throws {
        try Task.checkCancellation()
        guard job.json.count <= Limits.jobBytesMax else {
            throw AttestmillError(
                .jobTooLarge, "The job has \(job.json.count) bytes, and the limit is \(Limits.jobBytesMax).")
        }
        try group.post(RequestDispatcher.Call(job: job, timeout: timeout, goal: goal), to: calls)
    }
}

/// Connects a client, runs `body`, and shuts the client down, also when `body` throws.
///
/// - Throws: What `body` throws; before that, ``AttestmillError`` or `CancellationError`.
public nonisolated(nonsending) func withAttestmillClient<Result>(
    _ configuration: AttestmillConfiguration, _ body: nonisolated(nonsending) (AttestmillClient) async throws -> Result
) async throws -> Result {
    let client = try await AttestmillClient(configuration)
    do {
        let result = try await body(client)
        await client.shutdown()
        return result
    } catch {
        await client.shutdown()
        throw error
    }
}
