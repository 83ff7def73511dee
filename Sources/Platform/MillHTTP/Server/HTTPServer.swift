internal import CMillMicrohttpd
import Glibc
import MillEncoding
import MillSystem

/// Plain HTTP/1.1 on its owner's thread, which calls `serve` and `wait` in turn. A request that waits for its response
/// is suspended, and holds no thread.
package final class HTTPServer {
    package typealias Handler = (RequestHead, ServerRequest) -> Void

    /// How late a slow client can be cut off.
    private static let sweepInterval = Duration.milliseconds(500)

    package let port: UInt16
    /// From their first line until their responses have been written.
    package private(set) var openRequestCount = 0
    /// Since the last `serve`. No socket signals that, and libmicrohttpd does not count it as work.
    var hasResumed = false
    private let limits: ServerLimits
    private let handler: Handler
    private let lingering = LingeringSockets()
    private var connections: OpenConnections
    private var daemon: OpaquePointer?
    private var nextSweep = ContinuousClock.now
    private var isListening = true

    package init(address: String, limits: ServerLimits, handler: @escaping Handler) throws(ListenError) {
        let listener = try Listener(address)
        port = listener.port
        self.limits = limits
        self.handler = handler
        connections = OpenConnections(limits: limits)
        // With room for those that have been cut off and are not yet gone.
        let connectionsMax = UInt32(limits.connectionsMax + limits.connectionsMax / 8 + 1)
        daemon = mill_start_polled_daemon(
            listener.descriptor, connectionsMax, ServerLimits.connectionBytes,
            Unmanaged.passUnretained(self).toOpaque(),
            { server, handle, context, event in
                guard let server: HTTPServer = object(at: server), let handle, let context else { return }
                if mill_has_started(event) {
                    context.pointee = Unmanaged.passUnretained(server.accept(handle)).toOpaque()
                } else if let connection: ClientConnection = object(at: context.pointee) {
                    server.forget(connection)
                }
            },
            { server, target, handle in
                guard let server: HTTPServer = object(at: server), let target, let handle,
                    let connection: ClientConnection = object(at: mill_context_of(handle))
                else { return nil }
                let bytes = Bytes(UnsafeRawBufferPointer(start: target, count: strlen(target)))
                server.begin(ServerRequest(target: bytes, on: handle, of: server), on: connection)
                return Unmanaged.passUnretained(connection).toOpaque()
            },
            { server, handle, _, method, _, part, partCount, context in
                guard let server: HTTPServer = object(at: server), let handle, let method, let partCount,
                    let connection: ClientConnection = object(at: context?.pointee)
                else { return mill_close_connection() }
                defer { partCount.pointee = 0 }
                let bytes = UnsafeRawBufferPointer(start: part, count: partCount.pointee)
                return server.advance(connection, handle, method: method, part: bytes)
            },
            { server, _, context, _ in
                guard let server: HTTPServer = object(at: server),
                    let connection: ClientConnection = object(at: context?.pointee)
                else { return }
                server.endRequest(on: connection)
            })
        guard daemon != nil else { throw .refused(address: address, reason: "libmicrohttpd did not start") }
    }

    /// Closes every connection. It must be called before the last reference goes, since it calls back into this object.
    package func close() {
        // libmicrohttpd aborts if it is stopped with a connection suspended.
        for request in connections.requests { request.resume() }
        if let daemon = daemon.take() { MHD_stop_daemon(daemon) }
    }

    /// Whether `serve` has more to do at once, as in the middle of a long body.
    package var hasWork: Bool { hasResumed || mill_has_work(daemon) }
    package var connectionCount: Int { connections.count }
    /// How many requests have been cut off for being slow.
    package var cutOffCount: Int { connections.cutOffCount }

    /// Reads and writes what it can without waiting, and calls the handler.
    package func serve() {
        hasResumed = false
        MHD_run(daemon)
        let now = ContinuousClock.now
        lingering.read(at: now)
        guard now >= nextSweep else { return }
        nextSweep = now + Self.sweepInterval
        connections.cutOffOverdue(at: now)
    }

    /// Returns when there is something to serve, `wakeup` is notified, or the time runs out.
    package func wait(_ timeout: Duration, orFor wakeup: WakeupEvent) {
        var watched = ([wakeup.polledDescriptor, mill_epoll_of(daemon)] + lingering.sockets).map {
            pollfd(fd: $0, events: Int16(POLLIN), revents: 0)
        }
        poll(&watched, nfds_t(watched.count), hasWork ? 0 : min(timeout, Self.sweepInterval).pollTimeout)
        if watched[0].revents != 0 { wakeup.wait(.zero) }
    }

    /// Takes no more connections, and closes each open one after its next response.
    package func stopListening() {
        guard isListening else { return }
        isListening = false
        Glibc.close(MHD_quiesce_daemon(daemon))
    }

    private func accept(_ handle: OpaquePointer) -> ClientConnection {
        let connection = ClientConnection(socket: mill_socket_of(handle), allowing: limits.transferTime)
        connections.add(connection)
        return connection
    }

    private func forget(_ connection: ClientConnection) {
        endRequest(on: connection)
        if connection.hasUnreadInput && !connection.isCutOff { lingering.add(connection.socket) }
        connections.remove(connection)
    }

    private func begin(_ request: ServerRequest, on connection: ClientConnection) {
        endRequest(on: connection)
        connection.request = request
        connection.allow(limits.transferTime)
        openRequestCount += 1
    }

    /// libmicrohttpd calls for the headers, for each part of the body, for its end, and once more after a suspension.
    private func advance(
        _ connection: ClientConnection, _ handle: OpaquePointer, method: UnsafePointer<CChar>,
        part: UnsafeRawBufferPointer
    ) -> MHD_Result {
        guard let request = connection.request, !connection.isCutOff else { return mill_close_connection() }
        switch request.phase {
        case .head:
            handler(request.readHead(method: String(cString: method)), request)
            guard request.isAnsweredEarly else { return mill_go_on() }
        case .body where !part.isEmpty:
            connections.accounting(for: request) { request.receive(part.assumingMemoryBound(to: UInt8.self).span) }
            return mill_go_on()
        case .body: connections.accounting(for: request) { request.endBody(at: .now) }
        case .suspended, .received: break
        }
        guard let response = request.response else { return mill_go_on() }
        request.isQueued = true
        connection.allow(limits.transferTime)
        return response.queue(on: handle, closing: !isListening || request.phase == .body)
    }

    private func endRequest(on connection: ClientConnection) {
        guard let request = connection.request.take() else { return }
        connections.accounting(for: request, request.abandonBody)
        connection.hasUnreadInput = request.phase != .received
        connection.allow(limits.idleTime)
        openRequestCount -= 1
    }
}

/// The object that a callback's context points to.
private func object<Object: AnyObject>(at pointer: UnsafeMutableRawPointer?) -> Object? {
    pointer.map { Unmanaged<Object>.fromOpaque($0).takeUnretainedValue() }
}
