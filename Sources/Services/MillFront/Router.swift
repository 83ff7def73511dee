import MillEncoding
import MillHTTP

/// Raw values are the `route` label of the metrics.
package enum Route: String, CaseIterable, Sendable {
    case jobs = "/v1/jobs"
    case challenge = "/attest/challenge"
    case register = "/attest/register"
    case check = "/attest/check"
    case other

    /// Nothing is decoded or resolved, so no target after `/attest/check/` can lead to another route's 200.
    package init(path: ByteSlice) {
        func isPath(of route: Route) -> Bool {
            let name = route.rawValue.utf8
            guard route != .other, path.starts(with: name) else { return false }
            let next = path.dropFirst(name.count).first
            return next == nil || route == .check && next == UInt8(ascii: "/")
        }
        self = Self.allCases.first(where: isPath) ?? .other
    }
}

/// Gives each request to its route, and counts the response.
struct Router {
    let jobs: JobsRoute
    /// Nil without a challenge key.
    let attest: AttestRoutes?
    let status: FrontStatus

    func handle(_ head: RequestHead, _ request: ServerRequest) {
        let route = Route(path: head.path)
        request.observer = { [status] in status.count($0, on: route, after: $1) }
        switch (route, attest) {
        case (.jobs, _): jobs.handle(head, request)
        case (.other, _): request.respond(ServerResponse(404, text: "there is no such route\n"))
        case (_, nil): request.respond(ServerResponse(404, text: "this route needs --challenge-key\n"))
        case (_, let attest?): attest.handle(route, head, request)
        }
    }
}
