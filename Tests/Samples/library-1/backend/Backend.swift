import AttestmillClient
import Foundation

/// A backend with one route that only the genuine app can call.
struct Backend {
    let mill: AttestmillClient
    let challenges = Challenges()

    func respond(to request: Request) async -> Response {
        // This header stands in for your login. App Attest vouches for the app, and not for its user.
        guard case let account = request["account"], !account.isEmpty else { return (401, "log_in") }
        if request.path == "/challenge" { return (200, await challenges.issue(to: account)) }
        guard ["/attest", "/pay"].contains(request.path) else { return (404, "not_found") }
        let challenge = request["attest-challenge"]
        guard await challenges.useUp(challenge, of: account) else { return (403, "challenge_unknown") }
        do {
            let route = request.path == "/attest" ? attest : pay
            return try await route(request, account, challenge)
        } catch {
            print(error)
            return (503, "try_again")
        }
    }

    private func attest(_ request: Request, account: String, challenge: String) async throws -> Response {
        let verdict = try await mill.verify(
            .attestation(request.body, keyID: request["attest-key"], over: .challenge(challenge.utf8), subject: account)
        )
        // The second is said only of a proof that holds, for this account: the app is trying again.
        let isRegistered = verdict.outcome == .accepted || verdict.reason == "key_already_registered"
        return isRegistered ? (200, "registered") : refusal(verdict)
    }

    private func pay(_ request: Request, account: String, challenge: String) async throws -> Response {
        // The app signs the route too, so that its proof is good for no other.
        let signed = Data("\(challenge) POST \(request.path) ".utf8) + request.body
        let verdict = try await mill.verify(
            .assertion(
                Data(base64Encoded: request["attest-assertion"]) ?? Data(), keyID: request["attest-key"],
                over: .clientData(signed, challenge: challenge.utf8), subject: account))
        return verdict.outcome == .accepted ? (200, "paid") : refusal(verdict)
    }

    private func refusal(_ verdict: AttestmillClient.Verdict) -> Response {
        let reason = verdict.reason ?? ""
        print("\(reason): \(verdict.detail ?? "")")
        if verdict.outcome == .rejected { return (403, reason) }
        // A job is malformed if what the app sent is. Any other `invalid` is this backend's fault, or the pool's.
        return reason == "malformed_job" ? (400, "malformed_request") : (500, reason)
    }
}

/// With more than one process, keep these in a store that they share, and take each out atomically.
actor Challenges {
    private var accounts: [String: Data] = [:]

    func issue(to account: String) -> String {
        let challenge = UUID().uuidString
        // As bytes, as the pool compares them: to `String`, two spellings of "café" are one account.
        accounts[challenge] = Data(account.utf8)
        Task {
            try await Task.sleep(for: .seconds(300))
            accounts[challenge] = nil
        }
        return challenge
    }

    func useUp(_ challenge: String, of account: String) -> Bool {
        accounts[challenge] == Data(account.utf8) && accounts.removeValue(forKey: challenge) != nil
    }
}
