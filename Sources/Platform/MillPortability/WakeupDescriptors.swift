/// Descriptors that never block. A nonzero 8-byte integer that is written to one makes the other readable.
package struct WakeupDescriptors: Sendable {
    package let reading: Int32
    package let writing: Int32

    /// The cheapest that the system has: on Linux, one eventfd for both.
    package static func open() throws(SystemError) -> WakeupDescriptors {
        #if canImport(Darwin)
            return try openPipe()
        #else
            // Swift's Glibc module leaves out <sys/eventfd.h>. Its flags are defined as those of `open`.
            typealias EventFD = @convention(c) (UInt32, Int32) -> Int32
            guard let eventfd = loadedFunction("eventfd", as: EventFD.self) else { return try openPipe() }
            let descriptor = eventfd(0, O_CLOEXEC | O_NONBLOCK)
            guard descriptor >= 0 else { throw SystemError(code: errno) }
            return WakeupDescriptors(reading: descriptor, writing: descriptor)
        #endif
    }

    package static func openPipe() throws(SystemError) -> WakeupDescriptors {
        var ends: [Int32] = [-1, -1]
        guard pipe(&ends) == 0 else { throw SystemError(code: errno) }
        for end in ends {
            _ = fcntl(end, F_SETFD, FD_CLOEXEC)
            _ = fcntl(end, F_SETFL, O_NONBLOCK)
        }
        return WakeupDescriptors(reading: ends[0], writing: ends[1])
    }

    package func closeBoth() {
        close(reading)
        if writing != reading { close(writing) }
    }
}
