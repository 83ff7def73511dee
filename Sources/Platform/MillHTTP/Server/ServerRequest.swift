internal import CMillMicrohttpd
import MillEncoding

/// One request to an `HTTPServer`. Its handler either responds at once, or asks for the body and responds then or later.
package final class ServerRequest {
    /// What a handler wants done with the body.
    package enum BodyReader {
        /// Called once, with all of it.
        case whole((Bytes) -> Void)
        case streamed(part: (Span<UInt8>) -> Void, end: () -> Void)
    }

    enum Phase { case head, body, suspended, received }

    /// Nil if the headers leave it in doubt. The handler must then refuse the request.
    package private(set) var bodyLength: RequestHead.BodyLength?
    /// Told of the response, and of the time since the request's last byte.
    package var observer: ((ServerResponse, Duration) -> Void)?

    let target: Bytes
    private(set) var phase = Phase.head
    /// Whether libmicrohttpd has the response.
    var isQueued = false
    private(set) var response: ServerResponse?
    private(set) var collected = Bytes()
    private let connection: OpaquePointer
    private unowned let server: HTTPServer
    private var reader: BodyReader?
    private var room = 0
    private var tooLarge: ServerResponse?
    private var receivedAt: ContinuousClock.Instant?

    init(target: Bytes, on connection: OpaquePointer, of server: HTTPServer) {
        self.server = server
        self.target = target
        self.connection = connection
    }

    /// A body of over `bytesMax` gets `tooLarge`, and the reader never hears of its end.
    package func readBody(bytesMax: Int, tooLarge: ServerResponse, _ reader: BodyReader) {
        if case .declared(let count) = bodyLength, count > bytesMax { return respond(tooLarge) }
        room = bytesMax
        self.tooLarge = tooLarge
        self.reader = reader
    }

    /// Only the first response counts. Call it on the server's thread.
    package func respond(_ response: ServerResponse) {
        guard self.response == nil else { return }
        self.response = response
        abandonBody()
        observer.take()?(response, receivedAt.map { .now - $0 } ?? .zero)
        resume()
    }

    /// Whether to answer without reading the body, which closes the connection.
    var isAnsweredEarly: Bool {
        guard response != nil else { return false }
        guard case .declared(let count) = bodyLength else { return true }
        return count > ServerLimits.discardedBytesMax
    }

    func readHead(method: String) -> RequestHead {
        var head = RequestHead(method: method, target: target)
        withUnsafeMutablePointer(to: &head) { head in
            mill_visit_headers(
                connection,
                { head, _, name, nameCount, value, valueCount in
                    head?.assumingMemoryBound(to: RequestHead.self).pointee.add(
                        name: UnsafeRawBufferPointer(start: name, count: nameCount),
                        value: UnsafeRawBufferPointer(start: value, count: valueCount))
                    return mill_go_on()
                }, head)
        }
        bodyLength = head.bodyLength
        phase = .body
        return head
    }

    func receive(_ part: Span<UInt8>) {
        guard let reader, let tooLarge else { return }
        guard part.count <= room else { return respond(tooLarge) }
        room -= part.count
        switch reader {
        case .whole: collected.append(copying: part.bytes)
        case .streamed(let take, _): take(part)
        }
    }

    /// Suspends the connection unless there is a response by then.
    func endBody(at now: ContinuousClock.Instant) {
        phase = .received
        receivedAt = now
        switch reader {
        case .whole(let take): take(collected)
        case .streamed(_, let end): end()
        case nil: break
        }
        abandonBody()
        guard response == nil else { return }
        phase = .suspended
        MHD_suspend_connection(connection)
    }

    func resume() {
        guard phase == .suspended else { return }
        phase = .received
        MHD_resume_connection(connection)
        server.hasResumed = true
    }

    /// Also ends the cycle between this request and the reader that refers to it.
    func abandonBody() {
        reader = nil
        tooLarge = nil
        collected = []
    }
}
