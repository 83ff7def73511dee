import MillEncoding
import MillFixtures
import XCTest

final class SearchTests: XCTestCase {
    private var random = SeededRandom(seed: 1)

    private func tryingEachPlace(_ pattern: Bytes, in text: Bytes) -> Bool {
        text.indices.contains { text[$0...].starts(with: pattern) }
    }

    /// Few distinct bytes make the partial matches that a search can get wrong.
    func testASearchFindsWhatTryingEachPlaceDoes() {
        var found = 0
        for round in 0..<20_000 {
            let alphabet: Bytes = [[0, 1], [0x80, 0x81, 0], [0x61, 0x61, 0x61, 0xFF]][round % 3]
            func word(upTo most: Int) -> Bytes {
                (0...random.below(most)).map { _ in alphabet[random.below(alphabet.count)] }
            }
            let (pattern, text) = (word(upTo: 12), word(upTo: 60))
            let expected = tryingEachPlace(pattern, in: text)
            XCTAssertEqual(text.span.contains(pattern.span), expected, "\(pattern) in \(text)")
            found += expected ? 1 : 0
        }
        XCTAssertTrue((5000..<15_000).contains(found), "\(found)")
    }

    /// Trying each place would take some 10¹⁰ steps.
    func testAPatternThatNearlyFitsEverywhereIsSearchedThrough() {
        let half = Bytes(repeating: 0x61, count: 50_000)
        let (pattern, text) = (half + [0x62] + half, Bytes(repeating: 0x61, count: 300_000))
        let holding = text + pattern
        XCTAssertFalse(text.span.contains(pattern.span))
        XCTAssertTrue(holding.span.contains(pattern.span))
    }

    func testEachSpellingIsFoundWholeAndNotInPart() {
        for round in 0..<200 {
            // These bytes bring a slash into the raw form, and both of base64's special digits.
            let bytes = [0xFF, 0xEF, 0xFF, 0x2F] + random.bytes(round % 50 == 0 ? 700 : 12 + random.below(30))
            let (base64, hex) = (Base64.encode(bytes).filter { $0 != "=" }, Hex.encode(bytes))
            let spelt: [Spelling: Bytes] = [
                .raw: bytes, .escapedRaw: bytes.flatMap { $0 == 0x2F ? [0x5C, 0x2F] : [$0] },
                .base64: Bytes(base64.utf8), .escapedBase64: Bytes(base64.replacing("/", with: "\\/").utf8),
                .base64URL: Bytes(base64.replacing("/", with: "_").replacing("+", with: "-").utf8),
                .lowerHex: Bytes(hex.utf8), .upperHex: Bytes(hex.uppercased().utf8),
            ]
            for spelling in Spelling.allCases {
                var written = spelt[spelling] ?? []
                let (before, after) = (random.bytes(random.below(20)), random.bytes(random.below(20)))
                let whole = before + written + after
                XCTAssertEqual(Spelling.allCases.filter { $0.finds(bytes.span, in: whole.span) }, [spelling])
                written[random.below(written.count)] ^= 1 << random.below(8)
                let changed = before + written + after
                XCTAssertFalse(Spelling.anyFinds(bytes.span, in: changed.span), "\(spelling) in round \(round)")
            }
        }
    }
}
