import MillCrypto
import MillEncoding
import MillFixtures
import MillMessages
import MillRules
import XCTest

final class ChallengeTests: XCTestCase {
    private let challenge: Bytes = [0xFB, 0xFF, 0xFE] + Array(1...16)

    func testWhatCarriesAChallenge() {
        let (base64, hex) = (Base64.encode(challenge), Hex.encode(challenge))
        let deep = String(repeating: "[", count: 50_000) + String(repeating: "]", count: 50_000)
        let carriers: [Bytes] =
            [
                challenge, challenge + "body".bytes, "body".bytes + challenge,
                #"{"a": \#(deep), "nonce": "\#(hex)"}"#.bytes,
            ]
            + [base64, base64.replacing("/", with: "\\/"), Base64.encodeURLSafe(challenge), hex, hex.uppercased()].map {
                #"{"amount": 5, "nonce": "\#($0)"}"#.bytes
            }
        for data in carriers {
            XCTAssertTrue(
                Job.SignedData.clientData(data, challenge: challenge).carriesChallenge(inField: "nonce", under: .one))
        }
        let strangers =
            [[0] + challenge + [0], Bytes(challenge.dropLast())]
            + [
                #"{"challenge": "\#(hex)"}"#, #"{"a": {"nonce": "\#(hex)"}}"#, #"{"nonce": "\#(hex)00"}"#,
                #"{"nonce": "\#(hex)", "nonce": "\#(hex)"}"#, #"{"nonce": null, "\u006eonce": "\#(hex)"}"#,
                #"["nonce", "\#(hex)"]"#, #"{"nonce": "\#(hex)"} x"#, #"{"nonce": ["\#(hex)"]}"#, base64,
            ].map(\.bytes)
        for data in strangers {
            XCTAssertFalse(
                Job.SignedData.clientData(data, challenge: challenge).carriesChallenge(inField: "nonce", under: .one))
        }
    }

    func testAChallengeMayBeSpeltWithEscapesAlone() {
        func escaped(_ text: String) -> String { text.utf8.map { "\\u00" + Hex.encode([$0]) }.joined() }
        let challenge = Bytes(repeating: UInt8(ascii: "a"), count: 32)
        let broken = String(repeating: "\r\n", count: 200) + Base64.encode(challenge)
        for text in [
            String(decoding: challenge, as: UTF8.self), Hex.encode(challenge), Base64.encode(challenge), broken,
        ] {
            let data = #"{"\#(escaped("nonce"))": "\#(escaped(text))"}"#.bytes
            XCTAssertTrue(
                Job.SignedData.clientData(data, challenge: challenge).carriesChallenge(inField: "nonce", under: .one),
                text)
        }
    }

    func testAHashMustBeTheChallengeOrItsDigest() throws {
        let (harness, digest) = (try DecideHarness(), SHA256.hash(challenge[...]))
        var phone = try harness.imported()
        for hash in [challenge, digest.bytes] {
            let job = phone.assertion(signing: .clientDataHash(hash, challenge: challenge))
            XCTAssertEqual(try harness.expect(job, "accepted").clientDataHash?.bytes, hash)
        }
        let twice = SHA256.hash(digest).bytes
        try harness.expect(phone.assertion(signing: .clientDataHash(twice, challenge: challenge)), "challenge_mismatch")
        try harness.expect(phone.assertion(signing: .clientDataHash(twice, challenge: nil)), "challenge_required")
    }

    func testAnOptionalChallengeIsStillCheckedWhenItIsThere() throws {
        let harness = try DecideHarness(#""challenges": "optional""#)
        var phone = try harness.imported()
        let bare = try harness.expect(phone.assertion(signing: .clientData([1], challenge: nil)), "accepted")
        XCTAssertEqual(bare.challenge, .unchecked)
        try harness.expect(phone.assertion(signing: .challenge([1])), "challenge_too_short")
        try harness.expect(phone.assertion(signing: .clientData([1], challenge: challenge)), "challenge_mismatch")
    }

    func testARegisteredChallengeWorksOnceAndUntilItExpires() throws {
        let harness = try DecideHarness(#""challenges": "registered""#)
        var phone = try harness.imported()
        func proof(at time: Instant) -> FakeJob {
            phone.assertion(signing: .challenge(challenge)).with(["received_at": .time(time)])
        }
        try harness.expect(proof(at: noon), "challenge_unknown")
        try harness.expect(phone.challengeJob(challenge, expiresAt: noon), "applied")
        try harness.expect(phone.challengeJob(challenge, expiresAt: .latest), "applied")
        try harness.expect(proof(at: noon + .milliseconds(1)), "challenge_expired")
        XCTAssertEqual(try harness.expect(proof(at: noon), "accepted").challenge, .consumed)
        try harness.expect(phone.challengeJob(challenge, expiresAt: .latest), "applied")
        try harness.expect(proof(at: .latest), "challenge_used")
    }

    func testOnlyTheSixteenNewestAreRemembered() throws {
        let harness = try DecideHarness(#""challenges": "registered""#)
        var phone = try harness.imported()
        let challenges = (0..<17).map { _ in phone.newChallenge() }
        for challenge in challenges { try harness.expect(phone.challengeJob(challenge, expiresAt: noon), "applied") }
        try harness.expect(phone.assertion(signing: .challenge(challenges[0])), "challenge_unknown")
        try harness.expect(phone.assertion(signing: .challenge(challenges[1])), "accepted")
    }

    func testAKeyThatHasOnlyChallengesIsForgotten() throws {
        for (wait, result) in [(9_999_999, "accepted"), (10_000_000, "challenge_unknown")] as [(Int64, String)] {
            let harness = try DecideHarness(#""challenges": "registered""#)
            var phone = harness.newPhone()
            try harness.expect(phone.challengeJob(challenge, expiresAt: noon), "applied")
            try harness.expect(phone.job(.inspect), "unknown_key")
            harness.offset = wait
            try harness.expect(phone.attestation(signing: .challenge(challenge)), result)
        }
    }
}
