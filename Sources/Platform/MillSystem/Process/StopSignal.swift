import Glibc
import Synchronization

/// The request to shut down: SIGTERM, SIGINT, or a thread that cannot go on. Once raised, it stays raised.
package enum StopSignal {
    // A signal handler may neither lock nor allocate, so it touches only these three.
    private static let raisedCount = Atomic(0)
    private static let latchDescriptor = Atomic<Int32>(-1)
    private static let listenerDescriptor = Atomic<Int32>(-1)

    /// Never drained, so one notification wakes every waiter.
    private static let latch: WakeupEvent = {
        let latch = WakeupEvent()
        latchDescriptor.store(latch.descriptor, ordering: .sequentiallyConsistent)
        return latch
    }()
    /// Kept for ever: the handler must not write to a descriptor that was closed and reused.
    private static let listeners = Mutex<[WakeupEvent]>([])

    package static var isRaised: Bool { raisedCount.load(ordering: .sequentiallyConsistent) > 0 }
    package static var isRepeated: Bool { raisedCount.load(ordering: .sequentiallyConsistent) > 1 }

    /// From now on the signals raise the stop, and notify `wakeup`. A second Ctrl-C ends the process at once,
    /// unless this is called again after the first.
    package static func install(notifying wakeup: WakeupEvent? = nil) {
        // Runs the lazy initializers here and not in the handler.
        _ = (latch, isRaised, listenerDescriptor.load(ordering: .relaxed))
        if let wakeup {
            listeners.withLock { $0.append(wakeup) }
            listenerDescriptor.store(wakeup.descriptor, ordering: .sequentiallyConsistent)
            if isRaised { wakeup.notify() }
        }
        handle(SIGTERM, flags: SA_RESTART)
        handle(SIGINT, flags: SA_RESTART | Int32(bitPattern: SA_RESETHAND))
    }

    package static func raise() {
        raisedCount.add(1, ordering: .sequentiallyConsistent)
        WakeupEvent.notify(latchDescriptor.load(ordering: .sequentiallyConsistent))
        WakeupEvent.notify(listenerDescriptor.load(ordering: .sequentiallyConsistent))
    }

    /// Sleeps until the stop is raised (true) or the time runs out (false). Any number of threads may wait.
    @discardableResult
    package static func wait(_ timeout: Duration) -> Bool {
        let descriptor = latch.polledDescriptor
        return isRaised || awaitInput(on: descriptor, within: timeout)
    }

    private static func handle(_ number: Int32, flags: Int32) {
        var action = sigaction()
        action.sa_flags = flags
        action.__sigaction_handler.sa_handler = { _ in
            let interrupted = errno
            StopSignal.raise()
            errno = interrupted
        }
        sigaction(number, &action, nil)
    }
}
