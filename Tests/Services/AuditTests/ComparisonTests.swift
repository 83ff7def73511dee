import MillAudit
import MillEncoding
import MillMessages
import XCTest

final class ComparisonTests: XCTestCase {
    private func same(_ left: String, _ right: String, by comparison: Comparison = .everyMember) -> Bool {
        let matches = comparison.matches(Bytes(left.utf8), Bytes(right.utf8))
        XCTAssertEqual(matches, comparison.matches(Bytes(right.utf8), Bytes(left.utf8)))
        return matches
    }

    func testSpellingOrderAndDetailDoNotCount() {
        XCTAssertTrue(same(#"{"id":"a/é","counter":5,"detail":"x"}"#, #"{ "counter": 5, "\u0069d": "a\/\u00e9" }"#))
        XCTAssertTrue(same(#"{"context":{"a":[1.50,-0],"b":1e3}}"#, #"{"context":{"b":1000.0,"a":[1.5,0]}}"#))
    }

    func testAnyOtherChangeCounts() {
        let pairs = [
            (#"{"outcome":"rejected"}"#, #"{"outcome":"rejected","outcome":"accepted"}"#),
            (#"{"outcome":"rejected"}"#, #"{"outcome":"rejected","Outcome":"accepted"}"#),
            (#"{"counter":5}"#, #"{"counter":"5"}"#),
            (#"{"counter":5}"#, #"{"counter":50}"#),
            (#"{"counter":5}"#, #"{"counter":-5}"#),
            (#"{"counter":5}"#, #"{"counter":5,"subject":null}"#),
            (#"{"subject":"caf\u00e9"}"#, #"{"subject":"cafe\u0301"}"#),
            (#"{"flags":["imported"]}"#, #"{"flags":["imported","test_root"]}"#),
            (#"{"context":9007199254740993}"#, #"{"context":9007199254740992}"#),
            (#"{"context":1e99999999999}"#, #"{"context":2e99999999999}"#),
            (#"{"context":"\ud800"}"#, #"{"context":"\ud801"}"#),
            (#"{"context":{"detail":1}}"#, #"{"context":{"detail":2}}"#),
            ("{}", "[]"),
            ("{}", "{} {}"),
        ]
        for (left, right) in pairs { XCTAssertFalse(same(left, right), "\(left) and \(right)") }
    }

    func testWhatIfLooksAtOutcomeAndReasonAlone() {
        let recorded = #"{"outcome":"rejected","reason":"counter_stale","policy":1}"#
        XCTAssertTrue(same(recorded, #"{"outcome":"rejected","reason":"counter_stale"}"#, by: .outcomeAndReason))
        XCTAssertFalse(same(recorded, #"{"outcome":"rejected","reason":"unknown_key"}"#, by: .outcomeAndReason))
    }

    func testDifferencesAreNamed() throws {
        let left = try JSONValue(parsing: Bytes(#"{"id":"a","outcome":"accepted","counter":1,"detail":"x"}"#.utf8))
        let right = try JSONValue(parsing: Bytes(#"{"id":"a","outcome":"rejected","reason":"r"}"#.utf8))
        XCTAssertEqual(Comparison.everyMember.differences(left, right), ["outcome", "counter", "reason"])
    }
}
