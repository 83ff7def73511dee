import Glibc

/// Wakes a waiting thread. A notification is remembered until someone waits, and several count as one.
package final class WakeupEvent: Sendable {
    /// An eventfd, for a library's own `poll`. Writing a nonzero 8-byte integer to it is a notification.
    package let descriptor: Int32

    package init() {
        // Swift's Glibc module leaves out <sys/eventfd.h>. Its flags are defined as those of `open`.
        typealias EventFD = @convention(c) (UInt32, Int32) -> Int32
        descriptor = unsafeBitCast(dlsym(nil, "eventfd"), to: EventFD.self)(0, O_CLOEXEC | O_NONBLOCK)
        guard descriptor >= 0 else { Resource.openFiles.end(failingTo: "make an eventfd", code: errno) }
    }

    deinit { close(descriptor) }

    package func notify() { Self.notify(descriptor) }

    /// True if it was notified, false if the time ran out.
    @discardableResult
    package func wait(_ timeout: Duration) -> Bool {
        var notifications: UInt64 = 0
        return awaitInput(on: descriptor, within: timeout)
            && read(descriptor, &notifications, MemoryLayout<UInt64>.size) > 0
    }

    /// Safe in a signal handler.
    static func notify(_ descriptor: Int32) {
        var one: UInt64 = 1
        _ = write(descriptor, &one, MemoryLayout<UInt64>.size)
    }
}

/// Whether a read would return at once, be it with data, an end or an error.
func awaitInput(on descriptor: Int32, within timeout: Duration) -> Bool {
    awaitEvent(POLLIN, on: descriptor, within: timeout)
}

/// False if the time runs out before `poll` has this event or an error to report.
func awaitEvent(_ event: Int32, on descriptor: Int32, within timeout: Duration) -> Bool {
    let deadline = ContinuousClock.now + timeout
    var request = pollfd(fd: descriptor, events: Int16(event), revents: 0)
    while true {
        let count = poll(&request, 1, (deadline - .now).pollTimeout)
        if count >= 0 || errno != EINTR { return count != 0 }
    }
}
