import MillHTTP
import MillNamespace
import MillSystem
import Synchronization

/// What the probes and metrics say. The front's thread writes it, and the probes' thread reads it.
final class FrontStatus: Sendable {
    /// As of the last turn of the loop.
    struct Snapshot {
        var time = ContinuousClock.now
        /// Why replies are not being read.
        var replyProblem: String? = "no broker has answered yet"
        var connections = 0
        var waiting = 0
        var cutOff = 0
    }

    private struct RouteCounts {
        /// Present from the start, since a rate misses the first step of a new series.
        var statuses = [200: 0, 403: 0, 503: 0]
        var seconds = Histogram(bounds: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10])
    }

    /// The loop turns twice a second when it is idle.
    private static let stuckAfter = Duration.seconds(30)

    let isBrokerInReach = Atomic(false)
    private let version: String
    private let waitingMax: Int
    private let snapshot = Mutex(Snapshot())
    private let counts = Mutex(Dictionary(uniqueKeysWithValues: Route.allCases.map { ($0, RouteCounts()) }))

    init(version: String, waitingMax: Int) {
        self.version = version
        self.waitingMax = waitingMax
    }

    func publish(_ new: Snapshot) { snapshot.withLock { $0 = new } }

    func count(_ response: ServerResponse, on route: Route, after wait: Duration) {
        func add(to counts: inout RouteCounts) {
            counts.statuses[response.status, default: 0] += 1
            counts.seconds.observe(wait.inSeconds)
        }
        counts.withLock { add(to: &$0[route, default: RouteCounts()]) }
    }

    var reasonsNotLive: [String] {
        .now - snapshot.withLock { $0.time } > Self.stuckAfter ? ["the front's thread is stuck"] : []
    }

    var reasonsNotReady: [String] {
        if StopSignal.isRaised { return ["the front is stopping"] }
        guard isBrokerInReach.load(ordering: .relaxed) else { return ["no broker is in reach"] }
        return snapshot.withLock { $0.replyProblem }.map { [$0] } ?? []
    }

    func report(to page: inout MetricsText) {
        let now = snapshot.withLock { $0 }
        let routes = counts.withLock { $0 }.sorted { $0.key.rawValue < $1.key.rawValue }
        page.write(version: version, isBrokerReachable: isBrokerInReach.load(ordering: .relaxed))
        for (route, counts) in routes {
            for (status, count) in counts.statuses.sorted(by: <) {
                page.counter(
                    "attestmill_http_requests_total", help: "Requests that the front has answered.",
                    ["route": route.rawValue, "status": String(status)], count)
            }
        }
        for (route, counts) in routes {
            page.histogram(
                "attestmill_http_request_seconds", help: "From a request's last byte to its answer.",
                ["route": route.rawValue], counts.seconds)
        }
        page.gauge("attestmill_http_connections", help: "Open connections.", now.connections)
        page.gauge("attestmill_http_waiting_requests", help: "Requests that wait for Kafka.", now.waiting)
        page.gauge("attestmill_http_waiting_requests_max", help: "How many may wait.", waitingMax)
        page.counter("attestmill_http_slow_requests_total", help: "Requests cut off for being slow.", now.cutOff)
    }
}
