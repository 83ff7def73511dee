import Foundation
import MillMessages
import XCTest

/// Keeps the reference pages and the code in step.
final class ReferenceTests: XCTestCase {
    /// The cells of each row of the first table under a heading, without their backticks.
    private func table(under heading: String) throws -> [[String]] {
        let docs = URL(filePath: #filePath).deletingLastPathComponent().appending(path: "../../../docs")
        let lines = try ["jobs.md", "verdicts.md", "policy.md", "commands.md"].flatMap { page in
            try String(contentsOf: docs.appending(path: page), encoding: .utf8)
                .split(separator: "\n", omittingEmptySubsequences: false)
        }
        let rows = lines.drop { !($0.hasPrefix("#") && $0.hasSuffix("# \(heading)")) }.drop { !$0.hasPrefix("|") }
        return rows.prefix { $0.hasPrefix("|") }.dropFirst(2).map { row in
            row.split(separator: "|").map { $0.replacing("`", with: "").trimmingCharacters(in: .whitespaces) }
        }
    }

    private func names(under heading: String) throws -> [String] { try table(under: heading).map { $0[0] }.sorted() }

    func testEachReasonHasItsOutcomeAndSaysWhatBothSidesShouldDo() throws {
        let (rows, actions) = (try table(under: "Reasons"), try names(under: "What the phone does"))
        XCTAssertEqual(rows.map { $0[0] }.sorted(), Reason.allCases.map(\.rawValue).sorted())
        for row in rows {
            XCTAssertEqual(row.count { !$0.isEmpty }, 5, row[0])
            XCTAssertEqual(row[1], Reason(rawValue: row[0])?.outcome.rawValue)
            XCTAssertTrue(actions.contains(row[row.count - 1]), row[0])
        }
    }

    func testEachOutcomeAndFlagIsListed() throws {
        XCTAssertEqual(try names(under: "Outcomes"), Outcome.allCases.map(\.rawValue).sorted())
        XCTAssertEqual(try names(under: "Flags"), Flag.allCases.map(\.rawValue).sorted())
    }

    func testEachTypeOfJobIsListedWithItsMembers() throws {
        let (types, members) = (try table(under: "Types"), try table(under: "Members"))
        XCTAssertEqual(types.map { $0[0] }.sorted(), JobType.allCases.map(\.rawValue).sorted())
        XCTAssertEqual(Set(members.map { $0[0] }), Set(JobType.allCases.flatMap { $0.memberNames(under: .latest) }))
        for row in types {
            let listed = "\(row[1]) \(row[2])".split(whereSeparator: " ,".contains).map(String.init).filter {
                $0 != "none"
            }
            let known = try XCTUnwrap(JobType(rawValue: row[0])).memberNames(under: .latest)
            XCTAssertEqual(Set(listed + ["type", "id", "received_at", "context"]), Set(known), row[0])
        }
    }
}
