import AttestmillClient
import MillEncoding
import MillHTTP
import MillKafka
import MillMessages
import MillNamespace
import MillSystem

/// `attestmill serve`. One thread serves HTTP, sends the jobs and reads their replies, so a request takes no lock and
/// changes no thread.
package final class Front {
    package struct Options: Sendable {
        let timeout: Duration
        let tokens: [Bytes]
        let attest: AttestOptions?

        package init(timeout: Duration, tokens: [Bytes], attest: AttestOptions?) {
            self.timeout = timeout
            self.tokens = tokens
            self.attest = attest
        }
    }

    /// After a stop, requests that are already on their way get this long to begin.
    private static let arrivalTime = Duration.milliseconds(250)

    /// With this many requests waiting, the loop turns once in `batchTime`, and not for each event. Their jobs then share
    /// requests to the broker and wake-ups, which cost more than the rest of the work. A lone request never waits.
    private static let batchingFrom = 32
    private static let batchTime = Duration.milliseconds(1)

    private let connection: Connection
    private let options: Options
    private let limits: ServerLimits
    private let status: FrontStatus
    private let submitter: JobSubmitter
    private let wakeup = WakeupEvent()

    package init(_ connection: Connection, options: Options, version: String) {
        self.connection = connection
        self.options = options
        limits = ServerLimits()
        let waitingMax = FrontLimits.waitingMax(amongConnections: limits.connectionsMax)
        status = FrontStatus(version: version, waitingMax: waitingMax)
        submitter = JobSubmitter(connection, timeout: options.timeout, waitingMax: waitingMax)
    }

    /// Returns after a stop signal, once the open requests have their answers.
    package func run(address: String, probeAddress: String?) throws {
        StopSignal.install(notifying: wakeup)
        let router = Router(
            jobs: JobsRoute(tokens: BearerTokens(options.tokens), submitter: submitter),
            attest: options.attest.map { AttestRoutes($0, submitter: submitter) }, status: status)
        let server = try HTTPServer(address: address, limits: limits, handler: router.handle)
        defer { server.close() }
        let probes = try probeAddress.map { [status] address in
            try ProbeServer(
                address: address, live: { status.reasonsNotLive }, ready: { status.reasonsNotReady },
                metrics: { status.report(to: &$0) })
        }
        defer { withExtendedLifetime(probes) {} }
        let monitor = try BrokerMonitor(connection, status: status, notifying: wakeup)
        Logger.standard.info(
            "front started",
            ["namespace": connection.namespace, "port": server.port, "connections_max": limits.connectionsMax])

        while !StopSignal.isRaised {
            if submitter.exchange == nil { submitter.exchange = try monitor.layout().map(connect) }
            turn(server, waitingAtMost: .seconds(1))
        }
        drain(server)
        Logger.standard.info("front stopped")
    }

    private func turn(_ server: HTTPServer, waitingAtMost longest: Duration) {
        server.serve()
        let idleTime = submitter.exchange?.work() ?? longest
        status.publish(
            .init(
                replyProblem: replyProblem, connections: server.connectionCount, waiting: submitter.waitingCount,
                cutOff: server.cutOffCount))
        guard submitter.waitingCount >= Self.batchingFrom else {
            return server.wait(min(idleTime, longest), orFor: wakeup)
        }
        // Writes the answers that have just come.
        server.serve()
        if idleTime > .zero && !server.hasWork { Thread.sleep(for: Self.batchTime) }
    }

    /// A second signal ends the wait.
    private func drain(_ server: HTTPServer) {
        let arrivals = Deadline(after: Self.arrivalTime)
        while !arrivals.hasPassed { turn(server, waitingAtMost: arrivals.remaining) }
        server.stopListening()
        let end = Deadline(after: limits.transferTime + options.timeout)
        while server.openRequestCount > 0 && !end.hasPassed && !StopSignal.isRepeated {
            turn(server, waitingAtMost: .milliseconds(50))
        }
    }

    private func connect(to layout: BrokerMonitor.Layout) throws -> JobExchange {
        let consumer = try connection.consumer()
        consumer.wake(wakeup.descriptor)
        let replies = try ReplyReader(
            consumer, topic: connection.namespace.topic(.replies), partition: layout.replyPartition,
            from: layout.replyEnd)
        return try JobExchange(
            topic: connection.namespace.topic(.jobs), partitions: layout.jobPartitions, replies: replies
        ) { [connection, wakeup] in
            // A request waits for each job, so none lingers.
            let producer = try connection.producer(defaults: [("linger.ms", "0")])
            producer.wake(wakeup.descriptor)
            return producer
        }
    }

    /// Only an error that waiting will not fix counts, since one broker of several may be down.
    private var replyProblem: String? {
        guard let replies = submitter.exchange?.replies else { return "no broker has answered yet" }
        if let error = replies.lastError, error.kind == .notAuthorized || error.kind == .unknownTopicOrPartition {
            return "cannot read the reply topic: \(error)"
        }
        return replies.hasRead ? nil : "the reply topic has not been read yet"
    }
}
