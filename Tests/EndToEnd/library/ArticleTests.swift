// Runs the code of the AppAttest catalogue's first article, on a store that lets requests overlap.

import AppAttest
import AppAttestTesting
import Foundation
import Testing

private actor MemoryStore: KeyStore {
    private var keys: [String: (account: String, key: AttestedKey)] = [:]

    func insert(_ key: AttestedKey, account: String) -> Bool {
        guard keys[key.id] == nil else { return false }
        keys[key.id] = (account, key)
        return true
    }

    func key(id: String, account: String) async throws -> AttestedKey? {
        let found = keys[id].flatMap { $0.account == account ? $0.key : nil }
        try await Task.sleep(for: .milliseconds(5))
        return found
    }

    func replace(_ old: AttestedKey, with new: AttestedKey) -> Bool {
        guard keys[old.id]?.key == old else { return false }
        keys[old.id]?.key = new
        return true
    }
}

@Test func ofCopiesThatArriveTogetherInAnyOrderEachPassesOnce() async throws {
    let authority = SimulatedAuthority()
    let checker = ProofChecker(verifier: try makeVerifier().trusting(authority), store: MemoryStore())
    var phone = SimulatedPhone(appID: checker.verifier.appID, authority: authority)
    let (keyID, challenge) = (phone.keyID, Data(UUID().uuidString.utf8))
    let attestation = Data(phone.attestation(over: .challenge(challenge)))
    try await checker.register(attestation, keyID: keyID, challenge: challenge, account: "a")

    let assertions = (0..<6).map { _ in Data(phone.assertion(over: .data(challenge))) }
    let passed = await withTaskGroup { group in
        for assertion in (assertions + assertions + assertions).reversed() {
            group.addTask { () -> [Data] in
                let passes: Void? = try? await checker.authorize(
                    assertion, keyID: keyID, body: challenge, challenge: challenge, account: "a")
                return passes == nil ? [] : [assertion]
            }
        }
        return await group.reduce([], +)
    }
    #expect(passed.count == assertions.count && Set(passed) == Set(assertions))
}
