import MillPortability

/// A plain thread, for work that blocks in C or owns an LMDB transaction. One that is never joined runs on detached.
package final class Thread {
    /// The curve kernels keep some hundred KB of tables on the stack. Pages that are never touched cost nothing.
    private static let stackBytes = 16 << 20

    private var handle: pthread_t?

    @discardableResult
    package init(starting name: String, _ body: sending @escaping () -> Void) throws(SystemError) {
        handle = try startThread(named: name, stackBytes: Self.stackBytes, body)
    }

    deinit { if let handle { pthread_detach(handle) } }

    /// Returns when the body has. Calling it again does nothing.
    package func join() {
        if let handle = handle.take() { pthread_join(handle, nil) }
    }

    /// Sleeps through signals. `StopSignal.wait` is the sleep that a stop cuts short.
    package static func sleep(for duration: Duration) {
        guard duration > .zero else { return }
        let (seconds, attoseconds) = duration.components
        var rest = timespec(tv_sec: Int(seconds), tv_nsec: Int(attoseconds / 1_000_000_000))
        var asked = rest
        while nanosleep(&asked, &rest) != 0 && errno == EINTR { asked = rest }
    }
}
