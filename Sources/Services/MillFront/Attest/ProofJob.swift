import MillEncoding
import MillHTTP
import MillKafka
import MillMessages

/// The job for one phone's proof, and what its verdict means for the phone's request.
package struct ProofJob {
    let id: String
    let keyID: KeyID
    let challenge: VerifiedChallenge
    let subject: String?
    let trace: [KafkaHeader]

    package init(id: String, keyID: KeyID, challenge: VerifiedChallenge, subject: String?, trace: [KafkaHeader]) {
        self.id = id
        self.keyID = keyID
        self.challenge = challenge
        self.subject = subject
        self.trace = trace
    }

    /// An attestation is made over the challenge alone, and has no client data.
    package func json(_ type: JobType, object: Bytes, clientData: Bytes?) -> Bytes {
        var json = members(of: type, id: id)
        json.add("object", base64: object)
        json.add("client_data", base64: clientData)
        json.add("subject", subject)
        return json.finish()
    }

    /// The job that registers the challenge.
    var challengeJSON: Bytes {
        var json = members(of: .challenge, id: id + "-challenge")
        json.add("expires_at", challenge.expiresAt)
        return json.finish()
    }

    /// For `/attest/register`.
    package static func registration(after verdict: WrittenVerdict) -> ServerResponse {
        let isKnown = verdict.outcome == .rejected && verdict["reason"] == Reason.keyAlreadyRegistered.rawValue
        return verdict.outcome == .accepted || isKnown ? ServerResponse(200, text: "") : refusal(by: verdict)
    }

    /// For `/attest/check`.
    package static func check(after verdict: WrittenVerdict, id: String, bodyDigest: Digest) -> ServerResponse {
        guard verdict.outcome == .accepted, let appID = verdict["app_id"] else { return refusal(by: verdict) }
        let headers = [("Attest-App", appID), ("Attest-Job", id), ("Attest-Digest", Base64.encode(bodyDigest.bytes))]
        return ServerResponse(200, text: "", headers: headers)
    }

    /// The verdict's `detail` is for operators, so the phone does not get it.
    private static func refusal(by verdict: WrittenVerdict) -> ServerResponse {
        .forbidden(verdict["reason"] ?? verdict.outcome.rawValue)
    }

    private func members(of type: JobType, id: String) -> JSONObjectWriter {
        var json = JSONObjectWriter(capacity: 768)
        json.add("type", type.rawValue)
        json.add("id", id)
        json.add("key_id", base64: keyID)
        json.add("challenge", base64: challenge.text)
        return json
    }
}
