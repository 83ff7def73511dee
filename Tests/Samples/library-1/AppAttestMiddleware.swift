// The protected route of the example backends, for Vapor 4. Only its syntax is checked: it has never been compiled
// against Vapor, or run.

import AttestmillClient
import Vapor

/// Lets a request through only if the account's attested key has signed it. Put it after your authenticator:
///
///     let attested = app.grouped(authenticator, AppAttestMiddleware(mill: mill, account: …, useUpChallenge: …))
///     attested.post("pay") { request in … }
struct AppAttestMiddleware: AsyncMiddleware {
    private static let bodyBytesMax = 64 * 1024

    let mill: AttestmillClient
    /// The name of the account that is logged in.
    let account: @Sendable (Request) throws -> String
    /// True once for each challenge that was issued to the account and has not expired.
    let useUpChallenge: @Sendable (_ challenge: String, _ account: String) async throws -> Bool

    func respond(to request: Request, chainingTo next: any AsyncResponder) async throws -> Response {
        guard let keyID = request.headers.first(name: "Attest-Key"),
            let challenge = request.headers.first(name: "Attest-Challenge"),
            let assertion = request.headers.first(name: "Attest-Assertion").flatMap({ Data(base64Encoded: $0) })
        else { throw Abort(.forbidden, reason: "not_signed") }
        let account = try account(request)
        guard try await useUpChallenge(challenge, account) else { throw Abort(.forbidden, reason: "challenge_unknown") }

        // Middleware runs before the route has collected a body that comes in pieces.
        let body = try await request.body.collect(max: Self.bodyBytesMax).get()
        let target = request.url.path + (request.url.query.map { "?\($0)" } ?? "")
        let signed =
            Array("\(challenge) \(request.method.rawValue) \(target) ".utf8) + (body.map(Array.init(buffer:)) ?? [])
        var job = AttestmillClient.Job.assertion(
            assertion, keyID: keyID, over: .clientData(signed, challenge: challenge.utf8), subject: account)
        job.headers["traceparent"] = request.headers.first(name: "traceparent")

        let verdict: AttestmillClient.Verdict
        do {
            verdict = try await mill.verify(job)
        } catch let error as AttestmillError {
            request.logger.error("\(error)")
            throw Abort(.serviceUnavailable, reason: "try_again")
        }
        guard verdict.outcome == .accepted else {
            request.logger.notice("\(verdict.detail ?? "")")
            let ownFault: HTTPStatus = verdict.reason == "malformed_job" ? .badRequest : .internalServerError
            throw Abort(verdict.outcome == .rejected ? .forbidden : ownFault, reason: verdict.reason)
        }
        return try await next.respond(to: request)
    }
}
