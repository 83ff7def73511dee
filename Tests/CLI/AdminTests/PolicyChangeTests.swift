import MillAdmin
import MillEncoding
import MillFixtures
import MillMessages
import MillRules
import XCTest

final class PolicyChangeTests: XCTestCase {
    private func policy(_ text: String) throws -> Policy { try Policy(parsing: Bytes(text.utf8)) }

    private func changes(from old: String, to new: String) throws -> PolicyChanges {
        PolicyChanges(from: try policy(#"{"revision": 1, \#(old)}"#), to: try policy(#"{"revision": 2, \#(new)}"#))
    }

    func testEachChangedMemberAppAndEnvironmentIsNamed() throws {
        let changes = try changes(
            from: #"""
                "allow_import": true, "apps": [{"app_id": "T.gone"},
                {"app_id": "T.app", "counter_window": 8, "environments": ["production", "development"]}]
                """#,
            to: #"""
                "rules": 2, "apps": [{"app_id": "T.app", "counter_window": 4, "max_uses_per_hour": 9},
                {"app_id": "T.new", "challenge_field": "\u001b[2J"}]
                """#)
        XCTAssertEqual(
            changes.lines,
            [
                "rules: (default) -> 2", "allow_import: true -> (default)", "T.app: counter_window: 8 -> 4",
                "T.app: max_uses_per_hour: (default) -> 9",
                #"T.app: environments: ["production", "development"] -> (default)"#, "T.new: added",
                #"T.new: challenge_field: (default) -> "\u001b[2J""#, "T.gone: dropped",
            ])
        XCTAssertEqual(changes.droppedApps, ["T.gone"])
        XCTAssertEqual(changes.droppedEnvironments.map { "\($0) \($1.rawValue)" }, ["T.app development"])
        XCTAssertEqual(changes.widenedTrust, [])
    }

    func testLayoutAndOrderAreNoChange() throws {
        let changes = try changes(
            from: #""apps":[{"app_id":"T.a","categories":[2,4]},{"app_id":"T.b"}],"allow_import":null"#,
            to: #""apps": [{"app_id": "T.b"}, {"categories": [ 2, 4 ], "app_id": "T.\u0061"}]"#)
        XCTAssertEqual(changes.lines, [])
    }

    func testWhatTrustsMoreIsNamed() throws {
        func admins(_ seeds: UInt64...) -> String {
            let keys = seeds.map { PEM.encode(FakePhone(seed: $0).key.spki, label: "PUBLIC KEY").debugDescription }
            return #""apps": [], "admin_keys": [\#(keys.joined(separator: ","))]"#
        }
        XCTAssertEqual(try changes(from: admins(1, 2), to: admins(2)).widenedTrust, [])
        XCTAssertEqual(try changes(from: admins(), to: admins(2)).widenedTrust, [])
        XCTAssertEqual(try changes(from: admins(1), to: admins()).widenedTrust, ["admin_keys"])
        let swapped = try changes(from: admins(1), to: admins(2))
        XCTAssertEqual(swapped.widenedTrust, ["admin_keys"])
        XCTAssertNotNil(swapped.lines.first?.wholeMatch(of: /admin_keys: \[sha256:\w{8}\] -> \[sha256:\w{8}\]/))

        let (strict, lax) = (try policy(#"{"revision": 1, "apps": []}"#), try Policy(parsing: FakePolicy().json))
        XCTAssertEqual(PolicyChanges(from: strict, to: lax).widenedTrust, ["allow_import", "test_roots"])
        XCTAssertEqual(PolicyChanges(from: lax, to: strict).widenedTrust, [])
    }

    func testRenumberingKeepsEveryOtherByte() throws {
        let texts: [(old: String, rules: Rules, new: String)] = [
            ("{\n \"revision\": 3,\n \"apps\": []\n}\n", .one, "{\n \"revision\": 10,\n \"apps\": []\n}\n"),
            ("\u{FEFF}" + #"{"apps":[],"revision":3}"#, .two, #"{"apps":[],"revision":10, "rules": 2}"#),
            (#"{"rules":null,"revision":3,"apps":[]}"#, .two, #"{"rules":2,"revision":10,"apps":[]}"#),
            (
                #"{"apps":[{"app_id":"T.revision"}],"re\u0076ision":333,"rules":1}"#, .two,
                #"{"apps":[{"app_id":"T.revision"}],"re\u0076ision":10,"rules":2}"#
            ),
        ]
        for (old, rules, new) in texts {
            XCTAssertEqual(try policy(old).renumbered(revision: 10, rules: rules).text, Bytes(new.utf8), old)
        }
    }
}
