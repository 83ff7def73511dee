import MillEncoding
import MillFixtures
import MillKeys
import XCTest

final class TimeColumnTests: KeyFileCase {
    private let hints = KeyRow.Hints(now: FakePhone.defaultTime)

    private func row(with columns: KeyValuePairs<String, String>) throws -> KeyRow {
        let cells = columns.map { "\"\($0.value.replacing("\"", with: "\"\""))\"" }
        let table =
            ([header] + columns.map(\.key)).joined(separator: ",") + "\n" + ([row] + cells).joined(separator: ",")
        return try XCTUnwrap(read(table, hints).first)
    }

    func testATimeIsReadHoweverItIsWritten() throws {
        let spellings: KeyValuePairs = [
            "2026-05-16T19:08:09.250Z": [
                "2026-05-16T19:08:09.250Z", "2026-05-16 21:08:09.250999+02", "2026-05-17T00:38:09,25+05:30",
                "2026-05-16 12:08:09.25 -0700 PDT", "1778958489.25", "1778958489250", "1778958489250000000",
                #"{"$date":{"$numberLong":"1778958489250"}}"#, #"{"Time":"2026-05-16T19:08:09.25Z","Valid":true}"#,
            ],
            "2026-05-16T19:08:00.000Z": [
                "2026-05-16 19:08", "16.05.2026 19:08:00", "5/16/2026 7:08 PM", "May 16, 2026 at 7:08\u{202F}PM",
                "Sat May 16 2026 21:08:00 GMT+0200", "Sat May 16 19:08:00 2026", "2026-05-16 19:08:00 UTC",
            ],
            "2026-05-16T00:00:00.000Z": ["2026-05-16", "20260516", "5/16/2026 12:00:00 AM"],
        ]
        for (meaning, values) in spellings {
            for value in values {
                XCTAssertEqual(try row(with: ["last_used_at": value]).key.lastUsedAt?.rfc3339, meaning, value)
            }
        }
    }

    func testAValueThatMeansNeverIsNoTimeAndNoFault() throws {
        for value in [
            "", "never", "NaT", "0", "0001-01-01T00:00:00Z", #"{"Time":"2026-05-06T07:08:09Z","Valid":false}"#,
        ] {
            let row = try row(with: ["created_at": "2026-01-02", "lastSeen": value])
            XCTAssertEqual(
                [row.key.lastUsedAt, row.key.registeredAt], [nil, Instant(rfc3339: "2026-01-02T00:00:00Z")])
            XCTAssertNil(row.unreadTime, value)
        }
    }

    func testAKeyWhoseLastUseCannotBeReadDoesNotLookIdle() throws {
        for value in ["05/06/2026", "03/12/2026", "2019-12-31", "2099-01-01", "799744089", "yesterday", "true"] {
            let row = try row(with: ["created_at": "2021-01-02", "last_used_at": value])
            XCTAssertEqual([row.key.lastUsedAt, row.key.registeredAt], [nil, nil], value)
            XCTAssertEqual(row.unreadTime?.problem.hasPrefix("'\(value)' in 'last_used_at'"), true, value)
        }
    }

    func testABadTimeInAColumnThatWasNamedIsABadRow() {
        let named = KeyRow.Hints(columns: ColumnChoices(named: [.lastUsedAt: ["touched"]]), now: hints.now)
        assertFault("\(header),touched\n\(row),05/06/2026", named, has: "2: '05/06/2026' in 'touched'", "YYYY-MM-DD")
    }

    func testTheLikeliestOfSeveralColumnsIsRead() throws {
        let row = try row(with: [
            "attested": "true", "createdAt": "2026-01-01", "attested_at": "2026-01-02", "updated_at": "2026-01-03",
            "users.last_used_at": "2026-01-04", "last_seen_at": "2026-01-05",
        ])
        XCTAssertEqual(
            [row.key.registeredAt, row.key.lastUsedAt].map { $0?.rfc3339.prefix(10) }, ["2026-01-02", "2026-01-05"])
    }

    func testARowMayEndBeforeItsTimes() throws {
        XCTAssertEqual(try read("\(header),created_at\n\(row)").map(\.key.counter), [7])
    }
}
