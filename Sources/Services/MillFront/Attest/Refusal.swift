import MillHTTP

/// Why the front refuses a phone's request without sending a job.
package enum Refusal: Error, Equatable {
    /// With what is wrong, in words that repeat nothing of the request.
    case malformed(String)
    case bodyTooLarge
    case challengeUnknown
    case challengeExpired

    static let unclearLength = "send one Content-Length or Transfer-Encoding: chunked, and only valid header names"

    var response: ServerResponse {
        switch self {
        case .malformed(let detail): .forbidden("malformed_request", detail: detail)
        case .bodyTooLarge: .forbidden("body_too_large")
        case .challengeUnknown: .forbidden("challenge_unknown")
        case .challengeExpired: .forbidden("challenge_expired")
        }
    }
}

extension ServerResponse {
    /// Every refusal is a 403, since nginx takes another status for a failure of the front.
    static func forbidden(_ reason: String, detail: String? = nil) -> ServerResponse {
        ServerResponse(
            403, text: reason + (detail.map { ": \($0)" } ?? "") + "\n", headers: [("Attest-Reason", reason)])
    }
}
