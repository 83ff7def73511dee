import MillEncoding
import MillMessages
import MillSystem
import Synchronization

/// Sends copies of answers to the reply topics that their requests name. It has its own thread and producer, so a
/// destination that is missing or slow holds up neither the caller nor another destination. Any thread may send.
package final class ReplySender: Sendable {
    /// How a copy ended. The raw values are metric labels.
    package enum DeliveryResult: String, CaseIterable, Sendable {
        case sent
        case notAllowed = "not_allowed"
        case missing
        case slow
        case refused
    }

    private let namespace: Namespace
    private let queue: ReplyQueue
    private let thread: Mutex<Thread?>

    package init(_ connection: Connection) {
        namespace = connection.namespace
        let queue = ReplyQueue()
        self.queue = queue
        thread = Mutex(Thread.spawn("replies") { ReplyProducerLoop(connection, queue: queue).run() })
    }

    package var counts: [DeliveryResult: Int] { queue.counts.withLock { $0 } }

    /// Never blocks.
    package func send(_ replies: Replies) { queue.post(replies) }

    /// Does nothing unless `request` asks for a copy.
    package func send(_ answer: LogRecord, answering request: LogRecord) {
        var replies = Replies()
        replies.add(answer.packed, to: request.packed, under: namespace.replyPrefix)
        send(replies)
    }

    /// Gives the copies that are under way a few seconds to land.
    package func close() {
        queue.inbox.close()
        thread.withLock { $0?.join() }
    }
}
