import MillKeys
import XCTest

final class UnreadColumnTests: KeyFileCase {
    private func hints(_ named: [Field: [String]] = [:], ignoring ignored: String...) -> KeyRow.Hints {
        KeyRow.Hints(
            columns: ColumnChoices(named: named, ignored: ignored), appID: app, environment: .production, counter: 0)
    }

    func testALookalikeStopsTheImportUntilItIsReadOrSetAside() throws {
        let lookalikes: [(field: Field, value: String, headings: [String])] = [
            (.revoked, "true", ["banned", "ISBANNED", "revoked_at_unix", "revocationDate", "compromised", "is_del"]),
            (
                .revoked, "true",
                ["suspended_at", "expires_at", "not_after", "archived", "locked", "RevokedAt.Valid", "users.deleted"]
            ),
            (.status, "revoked", ["state", "keyState", "TRUSTSTATUS", "subscription.status"]),
            (.active, "false", ["trusted", "key_enabled", "not_revoked"]),
            (.counter, "9", ["key_counter", "prevSignCount", "count", "usecount", "seq", "nonce_ctr", "signs"]),
            (.environment, "sandbox", ["apns_env", "key_environment", "aaguid", "mode"]),
        ]
        let plain = try read("public_key\n\(point)", hints())
        for (field, value, headings) in lookalikes {
            for heading in headings {
                for table in [
                    "public_key,\(heading)\n\(point),\(value)",
                    #"{"public_key":"\#(point)","\#(heading)":"\#(value)"}"#,
                ] {
                    assertFault(
                        table, hints(), has: "--column \(field.rawValue)=\(heading)", "--ignore-column \(heading)")
                    XCTAssertEqual(try read(table, hints(ignoring: heading)), plain, heading)
                    XCTAssertEqual(try read(table, hints([field: []])), plain, heading)
                    XCTAssertNotEqual(try read(table, hints([field: [heading]])), plain, heading)
                }
            }
        }
    }

    func testOrdinaryColumnsStopNothing() throws {
        let headings = [
            "id", "created_at", "updated_at", "last_used_at", "last_active_at", "verified_at", "country",
            "account_name",
            "device_model", "os_version", "receipt_expires_at", "challenge_state", "fraud_metric", "login_count",
            "validation_category", "lock_version", "envelope", "bank", "statement", "dark_mode",
        ]
        let table =
            "\(header),\(headings.joined(separator: ","))\n\(row)" + String(repeating: ",1", count: headings.count)
        XCTAssertEqual(try read(table).map(\.key), try read("\(header)\n\(row)").map(\.key))
        XCTAssertEqual(try read(table).map(\.isRevoked), [false])
    }

    func testAColumnThatAnotherDisplacesIsNotPassedOver() throws {
        assertFault("\(header),sign_count\n\(row),9", has: "'sign_count' looks like a counter")
        let table = "\(header),banned,revoked_at\n\(row),false,2026-01-05\n\(row),true,\n\(row),false,"
        assertFault(table, hints([.revoked: ["banned"]]), has: "'revoked_at' looks like a revocation")
        XCTAssertEqual(
            try read(table, hints([.revoked: ["banned", "revoked_at"]])).map(\.isRevoked), [true, true, false])
        XCTAssertEqual(try read("\(header),active,enabled\n\(row),true,false").map(\.isRevoked), [true])
    }

    func testAValueOrANestedNameIsNoticedToo() throws {
        assertFault("\(header),kind\n\(row),normal\n\(row),Revoked", has: "'kind'", "line 3", "--column status=kind")
        assertFault("\(header),\n\(row),retired", has: "'retired'", "give that column a name")
        assertFault("public_key,build\n\(point),dev", hints(), has: "--column environment=build")
        assertFault("public_key,tier\n\(point),sandbox", hints(), has: "--column environment=tier")
        assertFault("\(header),meta\n\(row),\"{\"\"banned\"\":true}\"", has: "'banned'", "in the export")
        assertFault(object(#""meta":{"abuse":{"revokedAt":1}}"#), has: "'revokedAt'", "jq -c")
        assertFault(object(#""tags":["beta","banned"]"#), has: "'banned'", "--ignore-column tags")
        XCTAssertNoThrow(
            try read(object(#""LastSeen":{"Time":"0001-01-01T00:00:00Z","Valid":false},"os":{"major":18}"#)))
        XCTAssertNoThrow(try read(object(#""tags":["banned"]"#), hints(ignoring: "tags")))
    }

    func testASuggestedOptionKeepsAHeadingAsText() {
        assertFault("\(header),ban $(x)'\u{1B}\n\(row),1", has: #"--ignore-column 'ban $(x)'\''\u001b'"#)
        assertFault("\(header)\n\(row)", hints(ignoring: "subjet"), has: "no column 'subjet'")
    }
}
