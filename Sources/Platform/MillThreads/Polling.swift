import MillPortability

/// Whether a read would return at once, be it with data, an end or an error.
package func awaitInput(on descriptor: Int32, within timeout: Duration) -> Bool {
    awaitEvent(POLLIN, on: descriptor, within: timeout)
}

/// False if the time runs out before `poll` has this event or an error to report.
package func awaitEvent(_ event: Int32, on descriptor: Int32, within timeout: Duration) -> Bool {
    let deadline = ContinuousClock.now + timeout
    var request = pollfd(fd: descriptor, events: Int16(event), revents: 0)
    while true {
        let count = poll(&request, 1, (deadline - .now).pollTimeout)
        if count >= 0 || errno != EINTR { return count != 0 }
    }
}

extension Duration {
    /// Milliseconds as C's waiting calls take them: never negative, and rounded up so that a wait does not end early.
    package var pollTimeout: Int32 {
        Int32(Swift.min(Swift.max((self / .milliseconds(1)).rounded(.up), 0), Double(Int32.max)))
    }
}
