import Synchronization

/// A buffer that any thread adds to, and that one reader empties each time that it wakes.
package final class Inbox<Buffer: Sendable>: Sendable {
    /// What the reader waits on. Its other sources of work may notify it too.
    package let wakeup: WakeupEvent
    private let waiting: Mutex<Buffer>
    private let closed = Atomic(false)

    package init(empty: Buffer, notifying wakeup: WakeupEvent) {
        self.wakeup = wakeup
        waiting = Mutex(empty)
    }

    /// `append` returns whether the buffer was empty. If it was not, the reader has been notified already.
    package func add(_ append: (inout Buffer) -> Bool) {
        if waiting.withLock({ append(&$0) }) { wakeup.notify() }
    }

    /// Exchanges an empty buffer, whose memory is then used again, for what waits.
    package func take(into empty: inout Buffer) { waiting.withLock { swap(&$0, &empty) } }

    /// Asks the reader to finish.
    package func close() {
        closed.store(true, ordering: .releasing)
        wakeup.notify()
    }

    /// A reader that checks this before it takes gets all that was added before `close()`.
    package var isClosed: Bool { closed.load(ordering: .acquiring) }
}

/// A queue of messages to one reader.
package typealias Mailbox<Message: Sendable> = Inbox<[Message]>

extension Inbox where Buffer: RangeReplaceableCollection {
    package func post(_ message: Buffer.Element) {
        add { messages in
            defer { messages.append(message) }
            return messages.isEmpty
        }
    }

    package func take() -> Buffer {
        var messages = Buffer()
        take(into: &messages)
        return messages
    }
}
