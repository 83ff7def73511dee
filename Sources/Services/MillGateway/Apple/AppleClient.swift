import MillEncoding
import MillHTTP
import MillMessages
import MillSystem

/// One thread's calls to one of Apple's services. It says when a call may start; trying again is up to the caller.
final class AppleClient<Tag> {
    private struct PendingCall {
        let tag: Tag
        let route: Route
        let isRetry: Bool
    }

    let account: AppleAccount
    private let service: AppleService
    private let callsMax: Int
    private let http: HTTPClient<PendingCall>
    private var breakers: [Route: Breaker] = [:]
    private let createdAt = Moment.now

    init(_ service: AppleService, account: AppleAccount, callsMax: Int) {
        self.service = service
        self.account = account
        self.callsMax = callsMax
        http = HTTPClient(account.settings.client)
    }

    private(set) subscript(route: Route) -> Breaker {
        get { breakers[route] ?? Breaker(at: createdAt) }
        set { breakers[route] = newValue }
    }

    /// Starts the call unless a pause, the rate limit or the number in flight forbids it. Only then is it built.
    func start(on route: Route, tag: Tag, isRetry: Bool, deadline: Moment? = nil, _ build: () -> AppleCall) -> Bool {
        let now = Moment.now
        guard http.callsInFlight < callsMax, self[route].allowsCall(at: now), account.admit(service, at: now)
        else { return false }
        self[route].callStarted(at: now)

        let call = build()
        let settings = account.settings
        let request = HTTPRequest(
            origin: settings.origin ?? service.origin(in: route.environment), path: call.path,
            headers: service.headers(token: settings.credentials[route.team].token(at: .now)), body: call.body,
            timeout: min(settings.timeout, deadline.map { $0 - now } ?? settings.timeout))
        http.start(request, tag: PendingCall(tag: tag, route: route, isRetry: isRetry))
        return true
    }

    /// Waits for the network, `wakeup` or the timeout, and passes each finished call to `receive`.
    ///
    /// Only `receive` can tell that an answer is unusable, such as a proxy's page. It then returns the cause, and the
    /// call counts as failed: a host that gives nothing else is paused like one that is down.
    func poll(waiting timeout: Duration, or wakeup: WakeupEvent?, receive: (Tag, AppleReply) -> String?) {
        for (call, result) in http.poll(timeout, orUntilReadable: wakeup?.polledDescriptor) {
            let status = try? result.get().status
            var reply = AppleReply(result)
            if service == .receipts, status == 401, account.attributeToReceipt(on: call.route, isRetry: call.isRetry) {
                reply = .answered(status: 401, body: [])
            }
            if let cause = receive(call.tag, reply), case .answered = reply { reply = .failed(cause) }
            for route in routes(affectedBy: reply, on: call.route) { self[route].record(reply, at: .now) }
            account.record(reply, status: status, of: service, on: call.route)
        }
        wakeup?.wait(.zero)
    }

    /// A host that asks for a pause gets one from every team.
    private func routes(affectedBy reply: AppleReply, on route: Route) -> [Route] {
        guard case .busy = reply else { return [route] }
        return account.settings.teams.routes.filter { $0.environment == route.environment }
    }
}
