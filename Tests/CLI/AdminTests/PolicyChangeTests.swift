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

    func testKeysWhoseFingerprintsStartAlikeAreShownInFull() throws {
        let admins = try [
            "synTEK7x3sRoCjamofFLbH20q8NmBp0n9+Fav4EHtG91rNKk0+WtJ+ujVjd+MpI2zAbCvrvc69oxQvOyM29nZg==",
            "zBPBFIsDdu6O1hd/TEwR9mFxE6EYEZI7NZ4Fi0r+T3UWgdNSPK3HszXo1Qo6QgtuVGw9Fj8IhNxbofaYVPD3ig==",
        ].map { point in
            let spki = try XCTUnwrap(Base64.decode("MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE" + point))
            return #""apps": [], "admin_keys": [\#(PEM.encode(spki, label: "PUBLIC KEY").debugDescription)]"#
        }
        XCTAssertEqual(
            try changes(from: admins[0], to: admins[1]).lines,
            [
                "admin_keys: [sha256:791613c3e339d190543178bf4d96ed63c1610a3cc6984d0c22cf8a0877b25a1d] -> "
                    + "[sha256:791613c367afebeb1e2c70caa8b6a33ff9ef0820cadb1336d055e40f50752646]"
            ])
    }

    func testAKeyBesideATestRootDoesNotHideItsChange() throws {
        let key = PEM.encode(FakePhone(seed: 1).key.spki, label: "PUBLIC KEY")
        let roots = [TestAuthority.shared.attestationRoot, TestAuthority.shared.receiptRoot].map {
            #""apps": [], "test_roots": {"attestation": [\#((key + $0.pem).debugDescription)]}"#
        }
        let swapped = try changes(from: roots[0], to: roots[1])
        XCTAssertEqual(swapped.widenedTrust, ["test_roots"])
        XCTAssertEqual(swapped.lines.map { $0.prefix { $0 != ":" } }, ["test_roots"])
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
