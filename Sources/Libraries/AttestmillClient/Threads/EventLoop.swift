import MillPortability
import MillThreads

/// Owns Kafka clients on a thread of its own, because creating, querying and closing them all block, which no task may
/// do.
protocol EventLoop {
    associatedtype Options: Sendable
    associatedtype Message: Sendable
    associatedtype StartupResult: Sendable

    /// Its clients notify `wakeup` when they have events.
    init(_ options: Options, notifying wakeup: WakeupEvent) throws(AttestmillError)
    /// For the task that started it.
    var startupResult: StartupResult { get }
    /// Does what can be done without waiting, and returns how long it may sleep unless it is notified.
    func work(on messages: [Message]) -> Duration
}

extension Inbox where Buffer: RangeReplaceableCollection {
    /// For an event loop that is yet to be opened.
    static func make() throws(AttestmillError) -> Inbox {
        do {
            return Inbox(empty: Buffer(), notifying: WakeupEvent(owning: try .open()))
        } catch {
            throw AttestmillError(.unavailable, "Cannot open a file descriptor: \(error).")
        }
    }

    /// Starts an event loop, which runs until `close()`.
    @discardableResult
    func open<Loop: EventLoop & SendableMetatype>(for _: Loop.Type, _ options: Loop.Options) async throws
        -> Loop.StartupResult where Buffer == [Loop.Message]
    {
        let startupResult = Promise<Loop.StartupResult>()
        do {
            try MillThreads.Thread(starting: "attestmill") {
                // Keeps `wakeup` open, since the event loop's clients write to it until they are destroyed.
                withExtendedLifetime(self) {
                    do {
                        let eventLoop = try Loop(options, notifying: self.wakeup)
                        guard startupResult.settle(.success(eventLoop.startupResult)) else { return }
                        while !self.isClosed { self.wakeup.wait(eventLoop.work(on: self.take())) }
                    } catch {
                        startupResult.settle(.failure(error))
                    }
                }
            }
        } catch {
            throw AttestmillError(.unavailable, "Cannot start a thread: \(error).")
        }
        return try await startupResult.value
    }
}
