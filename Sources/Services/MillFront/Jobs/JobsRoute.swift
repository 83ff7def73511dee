import AttestmillClient
import MillEncoding
import MillHTTP
import MillKafka
import MillMessages

/// `POST /v1/jobs`: a backend's job in, and its verdict out, both byte for byte.
struct JobsRoute {
    private static let unauthorized = ServerResponse(
        401, text: "send Authorization: Bearer, with a secret of --token-file\n",
        headers: [("WWW-Authenticate", "Bearer")])
    private static let tooLarge = ServerResponse(413, text: "a job has at most \(Limits.jobBytesMax) bytes\n")

    let tokens: BearerTokens
    let submitter: JobSubmitter

    func handle(_ head: RequestHead, _ request: ServerRequest) {
        guard head.method == "POST" else {
            return request.respond(ServerResponse(405, text: "use POST\n", headers: [("Allow", "POST")]))
        }
        guard tokens.admit(head) else { return request.respond(Self.unauthorized) }
        guard request.bodyLength != nil else {
            return request.respond(ServerResponse(400, text: Refusal.unclearLength + "\n"))
        }
        let goal: JobExchange.Goal = head.prefersAsync ? .acknowledgement : .verdict
        let trace = head.traceHeaders
        request.readBody(
            bytesMax: Limits.jobBytesMax, tooLarge: Self.tooLarge,
            .whole { send($0, headers: trace, awaiting: goal, for: request) })
    }

    private func send(
        _ json: Bytes, headers: [KafkaHeader], awaiting goal: JobExchange.Goal, for request: ServerRequest
    ) {
        // The workers' own parser, so that no spelling is a policy to them and something else here.
        let envelope = ParsedJob(parsing: json).envelope
        guard envelope.type != .policy else {
            return request.respond(
                ServerResponse(400, text: "a policy is not taken here; use 'attestmill policy apply'\n"))
        }
        submitter.submit(
            .init(json: json, keyID: envelope.keyID, headers: headers), awaiting: goal, for: request,
            respond: Self.response)
    }

    private static func response(to answer: JobExchange.Answer) -> ServerResponse {
        switch answer {
        case .verdict(let verdict): return ServerResponse(verdict.outcome.status, json: verdict.json)
        case .acknowledged(let partition, let offset):
            var place = JSONObjectWriter()
            place.add("partition", partition)
            place.add("offset", offset)
            return ServerResponse(202, json: place.finish(), headers: [("Preference-Applied", "respond-async")])
        }
    }
}

extension Outcome {
    fileprivate var status: Int {
        switch self {
        case .accepted, .applied: 200
        case .rejected, .unverified: 403
        case .invalid: 422
        }
    }
}
