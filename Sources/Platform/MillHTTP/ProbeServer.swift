import MillEncoding
import MillSystem
import Synchronization

/// Serves /livez, /readyz and /metrics for as long as it lives. It has a thread of its own, so it answers while the
/// others are busy. The closures run there, one at a time.
package final class ProbeServer {
    private final class StopRequest: Sendable {
        let isMade = Atomic(false)
        let wakeup = WakeupEvent()
    }

    /// A kubelet and a few scrapers need a handful.
    private static let connectionsMax = 128

    package let port: UInt16
    private let stop = StopRequest()
    private let thread: Thread

    /// `live` and `ready` return what is wrong, and nothing when all is well.
    package init(
        address: String, live: @escaping @Sendable () -> [String], ready: @escaping @Sendable () -> [String],
        metrics: @escaping @Sendable (inout MetricsText) -> Void
    ) throws(ListenError) {
        var limits = ServerLimits()
        limits.connectionsMax = Self.connectionsMax
        // Once it is started, only the thread uses it.
        nonisolated(unsafe) let server = try HTTPServer(address: address, limits: limits) { head, request in
            let page: ServerResponse
            switch String(decoding: head.path, as: UTF8.self) {
            case let path where !["/livez", "/readyz", "/metrics"].contains(path):
                page = .page(404, "not found; there are /livez, /readyz and /metrics\n")
            case _ where head.method != "GET" && head.method != "HEAD":
                page = .page(405, "use GET\n", headers: [("Allow", "GET, HEAD")])
            case "/livez": page = .page(listing: live())
            case "/readyz": page = .page(listing: ready())
            default:
                var samples = MetricsText()
                metrics(&samples)
                page = .page(200, samples.text, type: "text/plain; version=0.0.4; charset=utf-8")
            }
            request.respond(page)
        }
        port = server.port
        thread = Thread.spawn("probes") { [stop] in
            while !stop.isMade.load(ordering: .relaxed) {
                server.serve()
                server.wait(.seconds(1), orFor: stop.wakeup)
            }
            server.close()
        }
    }

    deinit {
        stop.isMade.store(true, ordering: .relaxed)
        stop.wakeup.notify()
        thread.join()
    }
}

extension ServerResponse {
    fileprivate static func page(_ status: Int, _ text: String, type: String = textType, headers: [Header] = []) -> Self
    {
        let common = [("Content-Type", type), ("X-Content-Type-Options", "nosniff"), ("Connection", "close")]
        return ServerResponse(status, body: Bytes(text.utf8), headers: common + headers)
    }

    fileprivate static func page(listing problems: [String]) -> Self {
        problems.isEmpty ? page(200, "ok\n") : page(503, problems.map { printable($0) + "\n" }.joined())
    }
}
