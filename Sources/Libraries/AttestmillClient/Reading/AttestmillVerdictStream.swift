/// A namespace's verdicts, each once, and those of one key in the order of its jobs.
///
/// ```swift
/// for try await item in try await client.verdictStream(from: saved.map { .bookmark($0) } ?? .now) {
///     try await database.record(item.verdict, resumingAt: item.bookmark)
/// }
/// ```
///
/// Each loop over it begins at ``start``, on a connection of its own. If no broker answers within
/// ``AttestmillConfiguration/connectTimeout``, it throws. Once connected, it waits out a broker that is away. It reads
/// only a little ahead, and joins no consumer group. It ends when its client is shut down, and throws
/// `CancellationError` when its task is cancelled.
public struct AttestmillVerdictStream: AsyncSequence, Sendable {
    /// Where a stream begins.
    public enum Start: Sendable {
        /// At the oldest verdict that the broker has.
        case beginning
        /// After the newest, so that it has the verdict of every job that is sent from now on.
        case now
        /// Where an earlier stream stood.
        case bookmark(AttestmillBookmark)
    }

    /// A verdict, and where to go on after it.
    public struct Element: Hashable, Sendable {
        /// The first copy of a job's verdict.
        public let verdict: AttestmillVerdict
        /// Just after this verdict. Store it in the same transaction as the work, and each verdict is acted on once.
        public let bookmark: AttestmillBookmark
    }

    /// Connects when it is first asked for a verdict, and disconnects when its last copy goes.
    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let stream: AttestmillVerdictStream
        fileprivate var cursor: VerdictCursor?

        /// Waits for the next verdict. Nil once the client has been shut down.
        ///
        /// - Throws: ``AttestmillError``, or `CancellationError`.
        public mutating func next(isolation actor: isolated (any Actor)? = #isolation) async throws -> Element? {
            do {
                if cursor == nil {
                    cursor = try await VerdictCursor((stream.configuration, .bookmark(stream.start)), in: stream.group)
                }
                guard let cursor else { return nil }
                let verdict = try await cursor.next(isolation: actor)
                return Element(verdict: verdict, bookmark: cursor.bookmark)
            } catch let error as AttestmillError where error.code == .shutDown {
                return nil
            }
        }
    }

    /// Where it begins, as that was when it was opened.
    public let start: AttestmillBookmark
    private let configuration: AttestmillConfiguration
    private let group: EventLoopGroup

    init(_ options: StreamOptions, in group: EventLoopGroup) async throws {
        let lookup = try await group.open(StartLookup.self, options)
        lookup.mailbox.close()
        start = lookup.result
        configuration = options.configuration
        self.group = group
    }

    /// An iterator that begins at ``start``.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(stream: self) }
}

@available(*, unavailable)
extension AttestmillVerdictStream.AsyncIterator: Sendable {}
