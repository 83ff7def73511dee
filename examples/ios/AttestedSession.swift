// The app's side of `attestmill serve`. It needs Apple's SDK, and has only been run against stand-ins for it:
// never on a device.

import CryptoKit
import DeviceCheck
import Foundation

/// Signs one account's requests. Make one for each account: a key belongs to the account that attested it.
actor AttestedSession {
    struct Refused: Error {
        let status: Int
        let reason: String
    }

    /// This device has made as many keys as it may today. Try again later.
    struct TooManyKeys: Error {}

    /// A key ID is no secret, and is of no use after a reinstall, so it can live in `UserDefaults`.
    private struct Key: Codable {
        let id: String
        /// Apple attests a key once, so this is kept until the backend has had it.
        var attestation: Data?
        var challenge: String?
        var isRegistered = false
    }

    /// Each new key raises the device's risk metric, so one with a lasting fault must not make them without end.
    private static let keysPerDayMax = 3
    private static let day: TimeInterval = 24 * 3600

    private let backend: URL
    private let account: String
    private let service = DCAppAttestService.shared
    private var lastTurn: Task<Void, Never>?

    init(backend: URL, account: String) {
        self.backend = backend
        self.account = account
    }

    /// Enrols this device if it falls within `share` (0 to 1) of all installs. Have your server raise that over days:
    /// Apple throttles an app whose users all attest at once. After an error, try again on a later launch.
    func enrol(ifWithin share: Double) async throws {
        let lot = UserDefaults.standard.object(forKey: "attest.lot") as? Double ?? .random(in: 0..<1)
        UserDefaults.standard.set(lot, forKey: "attest.lot")
        guard service.isSupported, lot < share else { return }
        try await inTurn { try await self.register() }
    }

    /// `path` is signed as it is sent, so give it percent-encoded, with its query and from the root.
    ///
    /// Unsigned if this device has no App Attest or is not enrolled yet. What that may do is the backend's choice.
    func post(_ path: String, body: Data) async throws -> String {
        try await inTurn {
            do {
                // Finishes a registration that an outage has cut short.
                if await self.key?.isRegistered == false { try await self.register() }
                return try await self.signAndSend(path, body: body)
            } catch {
                guard Self.needsNewKey(error) else { throw error }
                try await self.replaceKey()
                try await self.register()
                return try await self.signAndSend(path, body: body)
            }
        }
    }

    /// At the daily limit the old key stays: its fault may pass, and if not, a later request replaces it.
    private func replaceKey() async throws {
        let name = "attest.keyTimes.\(account)"
        let now = Date().timeIntervalSince1970
        // In both directions, or a clock that was once set ahead would hold the limit for years.
        let recent = (UserDefaults.standard.object(forKey: name) as? [TimeInterval] ?? []).filter {
            abs(now - $0) < Self.day
        }
        guard recent.count < Self.keysPerDayMax else { throw TooManyKeys() }
        key = Key(id: try await service.generateKey())
        UserDefaults.standard.set(recent + [now], forKey: name)
    }

    private func register() async throws {
        if key == nil { try await replaceKey() }
        guard var key, !key.isRegistered else { return }
        do {
            if key.attestation == nil {
                let challenge = try await challenge(for: key)
                key.attestation = try await service.attestKey(key.id, clientDataHash: hash(Data(challenge.utf8)))
                key.challenge = challenge
                self.key = key
            }
            let headers = ["Attest-Key": key.id, "Attest-Challenge": key.challenge ?? ""]
            _ = try await send("/attest/register", headers: headers, body: key.attestation)
            self.key = Key(id: key.id, isRegistered: true)
        } catch let error as DCError {
            // Keep the key while Apple is away: each new one raises this device's risk metric.
            if error.code != .serverUnavailable { forgetKey() }
            throw error
        } catch let refusal as Refused {
            let isServersFault = refusal.status != 403 || ["no_policy", "malformed_request"].contains(refusal.reason)
            if key.attestation != nil && !isServersFault { forgetKey() }
            throw refusal
        }
    }

    private func signAndSend(_ path: String, body: Data) async throws -> String {
        guard service.isSupported, let key, key.isRegistered else { return try await send(path, body: body) }
        let challenge = try await challenge(for: key)
        let digest = hash(body).base64EncodedString()
        let signed = Data([challenge, "POST", path, digest].joined(separator: "\n").utf8)
        let assertion = try await service.generateAssertion(key.id, clientDataHash: hash(signed))
        let headers = [
            "Attest-Key": key.id, "Attest-Challenge": challenge, "Attest-Assertion": assertion.base64EncodedString(),
            "Content-Digest": "sha-256=:\(digest):",
        ]
        return try await send(path, headers: headers, body: body)
    }

    private func challenge(for key: Key) async throws -> String {
        try await send("/attest/challenge", headers: ["Attest-Key": key.id])
    }

    /// A backup restores the key ID without its key, and iOS then gives any of three errors for an assertion.
    private static func needsNewKey(_ error: any Error) -> Bool {
        guard let code = (error as? DCError)?.code else { return (error as? Refused)?.reason == "unknown_key" }
        return [.invalidKey, .invalidInput, .unknownSystemFailure].contains(code)
    }

    /// One request at a time, or a later counter could overtake an earlier one, which would then be `counter_stale`.
    private func inTurn<Value: Sendable>(_ work: @escaping @Sendable () async throws -> Value) async throws -> Value {
        let turn = Task { [lastTurn] in
            await lastTurn?.value
            return try await work()
        }
        lastTurn = Task { _ = await turn.result }
        return try await turn.value
    }

    private func send(_ path: String, headers: [String: String] = [:], body: Data? = nil) async throws -> String {
        guard let url = URL(string: path, relativeTo: backend) else { throw URLError(.badURL) }
        var request = URLRequest(url: url)
        (request.httpMethod, request.httpBody, request.allHTTPHeaderFields) = ("POST", body, headers)
        request.setValue(account, forHTTPHeaderField: "Account")  // Your login goes here.
        let (data, response) = try await URLSession.shared.data(for: request)
        let text = String(decoding: data, as: UTF8.self).trimmingCharacters(in: .newlines)
        let answer = response as? HTTPURLResponse
        guard answer?.statusCode == 200 else {
            throw Refused(
                status: answer?.statusCode ?? 0, reason: answer?.value(forHTTPHeaderField: "Attest-Reason") ?? text)
        }
        return text
    }

    private var key: Key? {
        get { UserDefaults.standard.data(forKey: keyName).flatMap { try? JSONDecoder().decode(Key.self, from: $0) } }
        set { UserDefaults.standard.set(newValue.flatMap { try? JSONEncoder().encode($0) }, forKey: keyName) }
    }

    private var keyName: String { "attest.key.\(account)" }

    private func forgetKey() { key = nil }

    private func hash(_ data: Data) -> Data { Data(SHA256.hash(data: data)) }
}
