import AppAttest
import Foundation

actor Phones {
    enum Refusal: Error { case keyAlreadyRegistered, unknownKey }

    private let verifier: AppAttestVerifier
    private var keys: [String: AttestedKey] = [:]  // Your database.

    init(verifier: AppAttestVerifier = AppAttestVerifier(appID: "ABCDE12345.com.example.app")) {
        self.verifier = verifier
    }

    /// `challenge` is the one that this server issued, and has now used up.
    func register(attestation: Data, keyID: String, challenge: Data) throws {
        let now = Date.now.timeIntervalSince1970
        let key = try verifier.verifyAttestation(attestation, keyID: keyID, over: .data(challenge), unixTime: now).key
        guard keys[key.id] == nil else { throw Refusal.keyAlreadyRegistered }
        keys[key.id] = key
    }

    /// `body` is the request as it arrived. Afterwards, check and use up the challenge that it carries.
    func authorize(assertion: Data, keyID: String, body: Data) throws {
        guard var key = keys[keyID] else { throw Refusal.unknownKey }
        try verifier.verifyAssertion(assertion, by: &key, over: .data(body))
        keys[keyID] = key  // With its new counter.
    }
}
