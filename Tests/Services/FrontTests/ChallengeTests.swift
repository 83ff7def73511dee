import MillCrypto
import MillEncoding
import MillFixtures
import MillFront
import MillMessages
import XCTest

final class ChallengeTests: XCTestCase {
    private let (old, new) = (Bytes(repeating: 1, count: 32), Bytes(repeating: 2, count: 32))
    private let expiry = Instant(milliseconds: 1_800_000_000_000)

    private func refusal(of text: Bytes, by secrets: [Bytes], for key: KeyID = .zero, at now: Instant? = nil)
        -> Refusal?
    {
        do {
            _ = try Challenges(secrets: secrets).verify(text[...], for: key, at: now ?? expiry)
            return nil
        } catch {
            return error
        }
    }

    private func issue(by secrets: [Bytes], nonce: Bytes = Bytes(repeating: 0xFB, count: 16)) -> Bytes {
        Bytes(Challenges(secrets: secrets).issue(for: .zero, nonce: nonce, expiresAt: expiry).utf8)
    }

    func testHMACGivesTheTagsOfRFC4231() {
        func tag(_ key: Bytes, _ text: String) -> String {
            Hex.encode(HMAC(key: key).tag(of: ByteSlice(text.utf8)).bytes)
        }
        XCTAssertEqual(
            tag(Bytes("Jefe".utf8), "what do ya want for nothing?"),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843")
        XCTAssertEqual(
            tag(Bytes(repeating: 0xAA, count: 131), "Test Using Larger Than Block-Size Key - Hash Key First"),
            "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54")
    }

    func testItHoldsUntilItsExpiryAndForItsOwnKey() throws {
        let text = issue(by: [old])
        XCTAssertNil(refusal(of: text, by: [old]))
        XCTAssertEqual(refusal(of: text, by: [old], at: expiry + .milliseconds(1)), .challengeExpired)
        XCTAssertEqual(refusal(of: text, by: [old], for: try XCTUnwrap(KeyID(Bytes(0..<32)))), .challengeUnknown)
    }

    func testTheFirstSecretSignsAndAnyVerifies() {
        XCTAssertNil(refusal(of: issue(by: [old]), by: [new, old]))
        XCTAssertEqual(refusal(of: issue(by: [new, old]), by: [old]), .challengeUnknown)
    }

    func testNoOtherTextHolds() {
        var random = SeededRandom(seed: 20)
        for text in [issue(by: [old]), issue(by: [old], nonce: random.bytes(16))] {
            for place in text.indices {
                XCTAssertEqual(refusal(of: Bytes(text[..<place]), by: [old]), .challengeUnknown)
                for byte in Bytes("+/-_=\n".utf8) + random.bytes(8) where byte != text[place] {
                    var changed = text
                    changed[place] = byte
                    XCTAssertEqual(refusal(of: changed, by: [old]), .challengeUnknown)
                }
            }
        }
    }
}
