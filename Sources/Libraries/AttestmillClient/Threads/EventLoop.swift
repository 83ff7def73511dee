import MillThreads

/// Owns Kafka clients on a thread of its own, because creating, querying and closing them all block, which no task may
/// do.
protocol EventLoop: SendableMetatype {
    associatedtype Options: Sendable
    associatedtype Message: Sendable
    associatedtype StartupResult: Sendable

    /// Its clients notify `wakeup` when they have events.
    init(_ options: Options, notifying wakeup: WakeupEvent) throws(AttestmillError)
    /// For the task that started it.
    var startupResult: StartupResult { get }
    /// Whether a shutdown should wait for it.
    var isBusy: Bool { get }
    /// Does what can be done without waiting, and returns how long it may sleep unless it is notified.
    func work(on messages: [Message]) -> Duration
    /// Fails whatever still waits for it. No call follows.
    func stop()
}
