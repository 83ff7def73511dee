import AppAttest
import MillCrypto
import MillEncoding
import MillFixtures
import MillMessages
import XCTest

/// The public verifier and the pool get the same proofs, and must accept the same ones.
final class VerifierAgreementTests: XCTestCase {
    private func verifier(_ options: AppAttestVerifier.Options = .init()) throws -> AppAttestVerifier {
        try AppAttestVerifier(appID: FakePhone.defaultAppID, options: options).trusting(TestAuthority.shared.trustStore)
    }

    private func result(_ verify: () throws -> Void) -> String {
        do {
            try verify()
            return "accepted"
        } catch {
            return (error as? ProofFailure)?.code.rawValue ?? "\(error)"
        }
    }

    func testTheyAgreeOnEveryOrderOfCounters() throws {
        var seen = Set<String>()
        for seed in 0..<UInt64(24) {
            var random = SeededRandom(seed: seed)
            let window = [0, 1, 2, 8, 63, 64][Int(seed % 6)]
            let start = [0, 5, 1000, UInt32.max - 100][Int(seed / 6)]
            let pool = try DecideHarness(#""counter_window": \#(window)"#, under: .two)
            let verifier = try verifier(.init(counterWindow: window))
            var phone = try pool.imported(["counter": .integer(Int64(start))])
            var key = AttestedKey(publicKey: phone.key.point, environment: .production, counter: start)
            var accepted = Set<UInt32>()
            for _ in 0..<100 {
                let reach = random.oneIn(6) ? 70 : window + 3
                let step = random.oneIn(4) ? 1 + random.below(reach) : -random.below(reach)
                let counter = UInt32(clamping: Int(key.counter) + step)
                let job = phone.assertion(counter: counter, spoiled: random.oneIn(12) ? .forged : nil)
                let verdict = try pool.decide(job.json)
                let isBeyondWindow = Int(key.counter) - Int(counter) > window
                let found = result {
                    let result = try verifier.verifyAssertion(
                        job.object, by: key, over: .challenge(job.bytes("challenge")))
                    XCTAssertEqual(
                        [result.counter, result.previousCounter], [verdict.counter, verdict.previousCounter])
                    XCTAssertEqual(result.isOutOfOrder, verdict.flags.contains(.outOfOrder), "seed \(seed)")
                    XCTAssertEqual(result.previousKey, key)
                    XCTAssert(accepted.insert(counter).inserted && counter > start, "seed \(seed)")
                    if result.isOutOfOrder { seen.insert("out_of_order") }
                    key = try JSONDecoder().decode(AttestedKey.self, from: JSONEncoder().encode(result.key))
                }
                // The pool remembers which counters beyond the window were used, and the library does not.
                let expected = isBeyondWindow && verdict.result == "counter_replayed" ? "counter_stale" : verdict.result
                XCTAssertEqual(found, expected, "seed \(seed), counter \(counter)")
                XCTAssertLessThanOrEqual(key.skippedCounters.count, window)
                seen.insert(found)
            }
        }
        XCTAssertEqual(seen, ["accepted", "out_of_order", "counter_replayed", "counter_stale", "bad_signature"])
    }

    func testTheyAgreeOnWhatCarriesAChallenge() throws {
        var seen = Set<String>()
        for seed in 0..<UInt64(600) {
            var random = SeededRandom(seed: seed)
            // Half of them with the defaults of both.
            let (field, bytesMin) = seed % 2 == 0 ? ("challenge", 16) : ("nonce", 12)
            let settings = seed % 2 == 0 ? "" : #""challenge_field": "nonce", "min_challenge_bytes": 12"#
            let pool = try DecideHarness(settings, under: .two)
            let verifier = try verifier(
                seed % 2 == 0 ? .init() : .init(minimumChallengeLength: bytesMin, challengeField: field))
            let (signed, clientData) = Self.randomSignedData(using: &random)

            let job: FakeJob
            let found: String
            if random.oneIn(10) {
                var phone = pool.newPhone()
                job = phone.attestation(signing: signed)
                let time = Date(timeIntervalSince1970: noon.unixTime)
                found = result {
                    _ = try verifier.verifyAttestation(
                        job.object, keyID: Base64.encode(phone.keyID.bytes), over: clientData, at: time)
                }
            } else {
                var phone = try pool.imported()
                job = phone.assertion(signing: signed)
                let key = AttestedKey(publicKey: phone.key.point, environment: .production, counter: 0)
                found = result { _ = try verifier.verifyAssertion(job.object, by: key, over: clientData) }
            }
            XCTAssertEqual(found, try pool.decide(job.json).result, "seed \(seed)")
            seen.insert(found)
        }
        XCTAssertEqual(seen, ["accepted", "challenge_mismatch", "challenge_too_short"])
    }

    private static func randomSignedData(using random: inout SeededRandom) -> (Job.SignedData, ClientData) {
        let challenge = random.bytes(10 + random.below(23))
        var carried = challenge
        if random.oneIn(3) { carried[random.below(carried.count)] ^= 1 << random.below(8) }
        let (before, after) = (random.bytes(random.below(3) * 5), random.bytes(random.below(3) * 5))
        if random.oneIn(8) { return (.challenge(challenge), .challenge(challenge)) }
        if random.oneIn(4) {
            let hash = random.oneIn(2) ? SHA256.hash(carried[...]).bytes : before + carried + after
            return (.clientDataHash(hash, challenge: challenge), .hash(hash, challenge: challenge))
        }
        let escaped = Base64.encode(carried).utf8.map { "\\u00" + Hex.encode([$0]) }.joined()
        let spellings = [
            before + carried + after, before + Base64.encode(carried).bytes + after,
            before + Base64.encodeURLSafe(carried).bytes + after,
            before + Hex.encode(carried).uppercased().bytes + after,
            #"{"challenge":"\#(escaped)"}"#.bytes, #"{"nonce":"\#(escaped)"}"#.bytes,
        ]
        let data = spellings[random.below(spellings.count)]
        return (.clientData(data, challenge: challenge), .data(data, challenge: challenge))
    }
}
