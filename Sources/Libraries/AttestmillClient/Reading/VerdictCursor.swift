import MillKafka
import MillThreads

/// One pass through the verdicts topic, on a connection of its own. It belongs to one task at a time.
final class VerdictCursor {
    /// Just after the last verdict that `next` has returned.
    private(set) var bookmark: AttestmillBookmark
    private let group: EventLoopGroup
    private let requests: Mailbox<VerdictReader.Request>
    private var events: ArraySlice<Consumer.Event> = []

    init(_ options: StreamOptions, in group: EventLoopGroup) async throws {
        self.group = group
        (requests, bookmark) = try await group.open(VerdictReader.self, options)
    }

    deinit { requests.close() }

    /// A cancellation loses nothing: the next call goes on from there.
    func next(isolation actor: isolated (any Actor)?) async throws -> AttestmillVerdict {
        while true {
            try Task.checkCancellation()
            guard group.isRunning else { throw AttestmillError.shutDown }
            switch events.first {
            case nil:
                let request = VerdictReader.Request()
                try group.post(request, to: requests)
                events = try await request.value[...]
            case .record(let record):
                events.removeFirst()
                let verdict = AttestmillVerdict(json: record.value ?? [])
                let isFirstCopy = bookmark.pass(record.partition, record: record.offset, job: verdict?.offset)
                if isFirstCopy, let verdict { return verdict }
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
