import MillKafka
import MillSystem
import Synchronization

/// The state that `ReplySender`'s callers share with the `ReplyProducerLoop`.
final class ReplyQueue: Sendable {
    /// About a second of a busy worker's answers, in 50 MB.
    static let waitingMax = 100_000

    let inbox = Inbox(empty: Replies())
    let counts = Mutex<[ReplySender.DeliveryResult: Int]>([:])
    /// The result of the last metadata lookup, until the producer loop takes it.
    let lookupResult = Mutex<Result<ClusterMetadata, any Error>?>(nil)

    func post(_ replies: Replies) {
        if replies.notAllowedCount > 0 { count(.notAllowed, replies.notAllowedCount) }
        guard replies.count > 0 else { return }
        var posted = 0
        inbox.add { waiting in
            let wasEmpty = waiting.count == 0
            posted = min(replies.count, Self.waitingMax - waiting.count)
            for index in 0..<posted { waiting.append(replies[index]) }
            return wasEmpty
        }
        if posted < replies.count { count(.slow, replies.count - posted) }
    }

    func post(_ result: Result<ClusterMetadata, any Error>) {
        lookupResult.withLock { $0 = result }
        inbox.wakeup.notify()
    }

    func count(_ deliveryResult: ReplySender.DeliveryResult, _ count: Int = 1) {
        counts.withLock { $0[deliveryResult, default: 0] += count }
    }
}
