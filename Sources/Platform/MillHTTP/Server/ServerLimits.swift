import Glibc

/// What an `HTTPServer` allows its clients.
package struct ServerLimits: Sendable {
    /// Holds a request's line and headers, with some 64 bytes more for each header, and then the answer's headers.
    /// Every connection has this much, so 10,000 of them take 137 MiB. A request that does not fit gets a 414 or a 431.
    static let connectionBytes = 14 << 10
    /// A request that is refused by its headers is still read if it is this short, which keeps its connection open.
    static let discardedBytesMax = 64 << 10
    /// Left for Kafka's sockets and pipes, the probes, and the connections that are closing.
    private static let otherFiles = 1024

    /// At this many, the ones that have been idle or slow the longest are closed.
    package var connectionsMax = 16_384
    /// Of all the bodies that are partly read. At this much, their oldest connections are closed.
    package var collectedBytesMax = 64 << 20
    /// For a new connection to begin a request, for a request to arrive whole, and for an answer to be read.
    package var transferTime = Duration.seconds(10)
    /// Between two requests. It is longer than a proxy's usual minute, so that the proxy is the one to close.
    var idleTime = Duration.seconds(75)

    /// With fewer connections if the process may not open that many files.
    package init() {
        let files = sysconf(Int32(_SC_OPEN_MAX))
        if files > 0 { connectionsMax = min(connectionsMax, max(files - Self.otherFiles, files / 2) * 7 / 8) }
    }
}
