import AttestmillClient
import MillEncoding
import MillHTTP
import MillKafka
import MillNamespace
import MillSystem

/// Sends the routes' jobs, and answers 503 for each request that gets nothing back from Kafka.
final class JobSubmitter {
    /// Nil until a broker has answered.
    var exchange: JobExchange?
    private(set) var waitingCount = 0
    private let timeout: Duration
    private let waitingMax: Int
    private let connection: Connection

    init(_ connection: Connection, timeout: Duration, waitingMax: Int) {
        self.connection = connection
        self.timeout = timeout
        self.waitingMax = waitingMax
    }

    /// `earlier` goes just ahead of `job`, and nobody waits for it. `respond` is not called for a failure.
    func submit(
        _ job: JobExchange.OutgoingJob, after earlier: JobExchange.OutgoingJob? = nil, awaiting goal: JobExchange.Goal,
        for request: ServerRequest, respond: @escaping (JobExchange.Answer) -> ServerResponse
    ) {
        guard let exchange else { return request.respond(.unavailable("no broker has answered yet")) }
        guard waitingCount < waitingMax, !exchange.isBackedUp else {
            Logger.standard.warning("refusing requests, since too many are waiting")
            return request.respond(.unavailable("too many requests are waiting"))
        }
        if let earlier { exchange.submit(earlier, awaiting: .acknowledgement, timeout: timeout, finish: { _ in }) }
        waitingCount += 1
        exchange.submit(
            job, awaiting: goal, timeout: timeout,
            finish: { [self] result in
                waitingCount -= 1
                switch result {
                case .success(let answer): request.respond(respond(answer))
                case .failure(let error):
                    let cause = connection.withoutSecrets(error.description)
                    Logger.standard.warning("a request has no verdict", ["cause": cause])
                    request.respond(.unavailable("no answer came from Kafka; the job may still be decided"))
                }
            })
    }
}

extension ServerResponse {
    static func unavailable(_ cause: String) -> ServerResponse {
        ServerResponse(503, text: cause + "\n", headers: [("Retry-After", "1")])
    }
}
