import MillKafka
import MillThreads

extension AttestmillClient {
    /// A namespace's verdicts, each once, and those of one key in the order of its jobs. It has no end.
    ///
    /// ```swift
    /// let verdicts = try await client.verdicts(from: saved.map { .bookmark($0) } ?? .now)
    /// for try await verdict in verdicts {
    ///     try await database.record(verdict, resumingAt: verdicts.bookmark)
    /// }
    /// ```
    ///
    /// It reads only a little ahead of the loop, joins no consumer group, and waits out a broker that is away.
    /// Cancelling the task throws `CancellationError` and loses nothing: another loop goes on from there.
    public final class VerdictStream: AsyncSequence, AsyncIteratorProtocol {
        /// Where a stream begins.
        public enum Start: Sendable {
            /// At the oldest verdict that the broker has.
            case beginning
            /// After the newest, so that it has the verdict of every job that is sent from now on.
            case now
            /// Where an earlier stream stood.
            case bookmark(Bookmark)
        }

        /// Just after the last verdict that this stream has returned.
        public private(set) var bookmark: Bookmark
        private let requests: Mailbox<VerdictReader.Request>
        private var events: ArraySlice<Consumer.Event> = []

        init(_ configuration: Configuration, from start: Start) async throws {
            requests = try .make()
            bookmark = try await requests.open(for: VerdictReader.self, (configuration, start))
        }

        deinit { requests.close() }

        /// The stream itself: it can be read once.
        public func makeAsyncIterator() -> VerdictStream { self }

        /// Waits for the next verdict. Never nil.
        ///
        /// - Throws: ``AttestmillError``, or `CancellationError`.
        public func next(isolation actor: isolated (any Actor)? = #isolation) async throws -> Verdict? {
            while true {
                try Task.checkCancellation()
                switch events.first {
                case nil:
                    let request = VerdictReader.Request()
                    requests.post(request)
                    events = try await request.value[...]
                case .record(let record):
                    events.removeFirst()
                    let verdict = Verdict(json: record.value ?? [])
                    if bookmark.pass(record.partition, record: record.offset, job: verdict?.offset) { return verdict }
                case .outOfRange(let topic, let partition):
                    // The event is not removed: going on would silently skip verdicts.
                    throw AttestmillError(
                        .verdictsDeleted,
                        "Partition \(partition) of \(topic) does not have the verdict that was to be read next: "
                            + "retention has deleted it, or the topic has been recreated.")
                case .error(let error) where error.kind == .notAuthorized:
                    events.removeFirst()
                    throw AttestmillError(failingTo: "read \(bookmark.topic)", error)
                case .error, .end:
                    events.removeFirst()
                }
            }
        }
    }
}
