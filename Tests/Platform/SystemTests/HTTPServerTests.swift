import Glibc
import MillEncoding
import MillHTTP
import MillSystem
import XCTest

final class HTTPServerTests: XCTestCase {
    private var server: HTTPServer!
    private var bodySizes: [Int] = []
    private var lastRequest: ServerRequest?
    private var sockets: [Int32] = []
    private let wakeup = WakeupEvent()

    override func setUpWithError() throws {
        var limits = ServerLimits()
        limits.collectedBytesMax = 2500
        server = try HTTPServer(address: "127.0.0.1:0", limits: limits) { [unowned self] _, request in
            lastRequest = request
            request.readBody(
                bytesMax: 2000, tooLarge: ServerResponse(413, text: ""), .whole { self.bodySizes.append($0.count) })
        }
    }

    override func tearDown() {
        server.close()
        for socket in sockets { close(socket) }
    }

    /// Declares a body of 1,001 bytes, and sends this many.
    private func post(_ count: Int) {
        let socket = socket(AF_INET, Int32(SOCK_STREAM.rawValue), 0)
        var address = sockaddr_in()
        (address.sin_family, address.sin_port) = (sa_family_t(AF_INET), server.port.bigEndian)
        address.sin_addr.s_addr = inet_addr("127.0.0.1")
        withUnsafeBytes(of: address) {
            XCTAssertEqual(
                connect(socket, $0.assumingMemoryBound(to: sockaddr.self).baseAddress, socklen_t($0.count)), 0)
        }
        let request =
            "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1001\r\n\r\n" + String(repeating: "a", count: count)
        XCTAssertEqual(write(socket, request, request.utf8.count), request.utf8.count)
        sockets.append(socket)
    }

    private func serve(until isDone: () -> Bool) {
        for _ in 0..<500 where !isDone() {
            server.wait(.milliseconds(10), orFor: wakeup)
            server.serve()
        }
        XCTAssertTrue(isDone())
    }

    func testALateResponseIsWorkThoughNoSocketSignalsIt() {
        post(1001)
        serve { bodySizes == [1001] && !server.hasWork }
        lastRequest?.respond(ServerResponse(200, text: ""))
        XCTAssertTrue(server.hasWork)
        serve { server.openRequestCount == 0 }
    }

    func testUnfinishedBodiesGiveWayAndAWaitingRequestDoesNot() {
        post(1001)
        serve { bodySizes == [1001] }
        for _ in 0..<3 { post(1000) }
        serve { server.cutOffCount == 2 && server.openRequestCount == 2 }
        post(1001)
        serve { bodySizes == [1001, 1001] }
        XCTAssertEqual(server.cutOffCount, 2)
    }
}
