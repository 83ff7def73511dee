import AttestmillClient
import MillCrypto
import MillEncoding
import MillHTTP
import MillMessages
import MillSystem

/// The routes for phones and proxies. They take no token, so they send only a proof and its challenge.
final class AttestRoutes {
    private static let tooLarge = Refusal.bodyTooLarge.response

    private let options: AttestOptions
    private let challenges: Challenges
    private let submitter: JobSubmitter
    /// A job's `id` is this and a number, so no other process has the same.
    private let idPrefix = "http-\(Hex.encode(randomBytes(12)))-"
    private var jobCount: UInt64 = 0

    init(_ options: AttestOptions, submitter: JobSubmitter) {
        self.options = options
        self.submitter = submitter
        challenges = Challenges(secrets: options.secrets)
    }

    func handle(_ route: Route, _ head: RequestHead, _ request: ServerRequest) {
        do throws(Refusal) {
            guard request.bodyLength != nil else { throw .malformed(Refusal.unclearLength) }
            guard route == .check || head.method == "POST" else { throw .malformed("use POST") }
            switch route {
            case .check: try check(head, request)
            case .register: try register(head, request)
            default: try issueChallenge(head, request)
            }
        } catch {
            request.respond(error.response)
        }
    }

    private func issueChallenge(_ head: RequestHead, _ request: ServerRequest) throws(Refusal) {
        let challenge = challenges.issue(
            for: try head.keyID(), nonce: randomBytes(Challenges.nonceBytes),
            expiresAt: .now + options.challengeLifetime)
        request.respond(ServerResponse(200, text: challenge))
    }

    private func register(_ head: RequestHead, _ request: ServerRequest) throws(Refusal) {
        let job = try proofJob(head)
        request.readBody(
            bytesMax: FrontLimits.attestationBytesMax, tooLarge: Self.tooLarge,
            .whole { [self] object in
                guard !object.isEmpty else { return request.respond(Refusal.malformed("the body is empty").response) }
                let json = job.json(.attestation, object: object, clientData: nil)
                send(json, of: job, for: request, respond: ProofJob.registration)
            })
    }

    private func check(_ head: RequestHead, _ request: ServerRequest) throws(Refusal) {
        let object = try head.assertion()
        let original = try head.originalRequest()
        let declaredDigest = options.trustsContentDigest ? try head.contentDigest() : nil
        let job = try proofJob(head)
        var body = SHA256()
        request.readBody(
            bytesMax: FrontLimits.checkedBodyBytesMax, tooLarge: Self.tooLarge,
            .streamed(
                part: { body.update($0) },
                end: { [self] in
                    let digest = declaredDigest ?? body.finalize()
                    let signed = original.clientData(challenge: job.challenge.text, bodyDigest: digest)
                    send(job.json(.assertion, object: object, clientData: signed), of: job, for: request) {
                        ProofJob.check(after: $0, id: job.id, bodyDigest: digest)
                    }
                }))
    }

    private func proofJob(_ head: RequestHead) throws(Refusal) -> ProofJob {
        let keyID = try head.keyID()
        let subject = try options.subjectHeader.map { name throws(Refusal) in try head.subject(in: name) }
        let challenge = try challenges.verify(try head.challenge(), for: keyID, at: .now)
        jobCount += 1
        return ProofJob(
            id: idPrefix + String(jobCount), keyID: keyID, challenge: challenge, subject: subject,
            trace: head.traceHeaders)
    }

    private func send(
        _ json: Bytes, of job: ProofJob, for request: ServerRequest,
        respond: @escaping (WrittenVerdict) -> ServerResponse
    ) {
        func outgoing(_ json: Bytes) -> JobExchange.OutgoingJob {
            .init(json: json, keyID: job.keyID, headers: job.trace)
        }
        let challenge = options.registersChallenges ? outgoing(job.challengeJSON) : nil
        submitter.submit(outgoing(json), after: challenge, awaiting: .verdict, for: request) { [id = job.id] answer in
            // Guards against a backend that passes on a correlation header by mistake. One that may write jobs is trusted.
            guard case .verdict(let verdict) = answer, verdict["id"] == id else {
                return .unavailable("the reply is not this job's")
            }
            return respond(verdict)
        }
    }
}
