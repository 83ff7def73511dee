import Foundation
import MillEncoding
import MillFixtures
import XCTest

final class InstantTests: XCTestCase {
    func testRandomMomentsAgreeWithTheCLibrary() {
        var random = SeededRandom(seed: 1)
        for _ in 0..<3000 {
            let seconds = random.below(315_569_520_000) - 62_167_219_200
            var (time, fields) = (time_t(seconds), tm())
            gmtime_r(&time, &fields)
            let milliseconds = random.below(1000)
            let text = String(
                format: "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", fields.tm_year + 1900, fields.tm_mon + 1, fields.tm_mday,
                fields.tm_hour, fields.tm_min, fields.tm_sec, milliseconds)
            let instant = Instant(milliseconds: Int64(seconds * 1000 + milliseconds))
            XCTAssertEqual(instant.rfc3339, text)
            XCTAssertEqual(Instant(rfc3339: text), instant)
        }
    }

    func testEachSpellingIsCutToMilliseconds() {
        let meanings = [
            "2028-02-29t00:00:00z": "2028-02-29T00:00:00.000Z",
            "2026-01-01T05:44:59.5+05:45": "2025-12-31T23:59:59.500Z",
            "2026-01-01T00:00:00.99999999999999999999-00:00": "2026-01-01T00:00:00.999Z",
            "2026-12-31T23:59:60.2Z": "2026-12-31T23:59:59.999Z",
        ]
        for (text, meaning) in meanings { XCTAssertEqual(Instant(rfc3339: text)?.rfc3339, meaning) }
    }

    func testWhatIsNoMomentIsRefused() {
        let texts = [
            "2100-02-29T00:00:00Z", "2026-04-31T00:00:00Z", "2026-00-01T00:00:00Z", "2026-01-01T24:00:00Z",
            "2026-01-01T00:00:61Z", "2026-01-01 00:00:00Z", "2026-01-01T00:00:00.Z", "2026-01-01T00:00:00+0100",
            "2026-01-01T00:00:00+24:00", "2026-01-01T00:00:00Z ", "9999-12-31T23:59:59-00:01",
        ]
        let whole = "2026-11-02T09:30:00.123+01:00"
        for text in texts + (0..<whole.count).map({ String(whole.prefix($0)) }) {
            XCTAssertNil(Instant(rfc3339: text), text)
        }
    }

    func testSumsStopAtTheEndsOfTime() {
        XCTAssertEqual((Instant.latest + .seconds(Int64.max)).rfc3339, "9999-12-31T23:59:59.999Z")
        XCTAssertEqual((Instant.earliest - .seconds(Int64.max)).rfc3339, "0000-01-01T00:00:00.000Z")
    }

    func testTheLenientFormsNameTheSameMomentAndAreOtherwiseRefused() {
        var random = SeededRandom(seed: 2)
        for _ in 0..<2000 {
            let local = Instant(milliseconds: Int64(random.below(1 << 42))).rfc3339.prefix(random.oneIn(2) ? 19 : 23)
            let hours = (random.oneIn(2) ? "+" : "-") + String(100 + random.below(26)).dropFirst()
            let minutes = random.oneIn(3) ? "00" : String(String(100 + random.below(64)).dropFirst())
            let strict = "\(local)\(hours):\(minutes)"
            let variants =
                [strict.replacing("T", with: " "), "\(local)\(hours)\(minutes)"]
                + (minutes == "00" ? ["\(local)\(hours)"] : [])
            for text in variants {
                XCTAssertEqual(Instant(rfc3339: ByteSlice(text.utf8), isLenient: true), Instant(rfc3339: strict), text)
                XCTAssertNil(Instant(rfc3339: text), text)
            }
        }
        for ending in ["", " Z", " +01", "+1", "+010", "+01:", "+01:0", "+01000", "0100", "+01-0"] {
            XCTAssertNil(Instant(rfc3339: ByteSlice("2026-11-02 09:30:00\(ending)".utf8), isLenient: true), ending)
        }
    }
}
