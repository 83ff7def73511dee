internal import CMillMicrohttpd
import Glibc

/// One client's connection, and how long it may still take.
final class ClientConnection {
    let socket: Int32
    var request: ServerRequest?
    /// When it began to wait for the client, and for how long it may.
    private(set) var since: ContinuousClock.Instant
    private(set) var allowance: Duration
    /// False once a request has been read to its end, until one has not.
    var hasUnreadInput = true
    fileprivate(set) var isCutOff = false

    init(socket: Int32, allowing allowance: Duration) {
        self.socket = socket
        since = .now
        self.allowance = allowance
    }

    func allow(_ allowance: Duration) {
        since = .now
        self.allowance = allowance
    }

    /// False while it is the client that waits for us.
    fileprivate var awaitsClient: Bool {
        guard let request else { return !isCutOff }
        return !isCutOff && (request.phase == .head || request.phase == .body || request.isQueued)
    }
}

/// Closes the connections that are overdue, and the oldest when room runs out. So slow clients crowd out only each other.
struct OpenConnections {
    private let limits: ServerLimits
    private var all: [Int32: ClientConnection] = [:]
    /// Those that libmicrohttpd has not yet seen to be closed.
    private var closingCount = 0
    private var collectedBytes = 0
    private(set) var cutOffCount = 0

    init(limits: ServerLimits) { self.limits = limits }

    var count: Int { all.count }
    var requests: some Sequence<ServerRequest> { all.values.lazy.compactMap(\.request) }

    mutating func add(_ connection: ClientConnection) {
        if all.count - closingCount >= limits.connectionsMax {
            // Many at once, so that a flood does not pay for a sort with each connection.
            for old in oldestFirst.prefix(limits.connectionsMax / 16 + 1) { cutOff(old) }
        }
        all[connection.socket] = connection
    }

    mutating func remove(_ connection: ClientConnection) {
        all[connection.socket] = nil
        if connection.isCutOff { closingCount -= 1 }
    }

    /// Runs a step that changes how much of its body `request` holds.
    mutating func accounting(for request: ServerRequest, _ step: () -> Void) {
        collectedBytes -= request.collected.count
        step()
        collectedBytes += request.collected.count
        guard collectedBytes > limits.collectedBytesMax else { return }
        for old in oldestFirst where collectedBytes > limits.collectedBytesMax / 2 {
            if old.request?.collected.isEmpty == false { cutOff(old) }
        }
    }

    mutating func cutOffOverdue(at now: ContinuousClock.Instant) {
        for connection in all.values where connection.awaitsClient && now - connection.since > connection.allowance {
            cutOff(connection)
        }
    }

    private var oldestFirst: [ClientConnection] { all.values.filter(\.awaitsClient).sorted { $0.since < $1.since } }

    private mutating func cutOff(_ connection: ClientConnection) {
        collectedBytes -= connection.request?.collected.count ?? 0
        connection.request?.abandonBody()
        connection.isCutOff = true
        closingCount += 1
        if connection.request != nil { cutOffCount += 1 }
        shutdown(connection.socket, Int32(SHUT_RDWR))
    }
}
