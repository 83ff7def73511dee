import MillEncoding
import MillFixtures
import MillKeys
import MillMessages
import XCTest

final class ListTests: XCTestCase {
    private let noon = FakePhone.defaultTime

    func testEachKeyIsListedOnceWithWhatInspectGives() throws {
        for (seed, rules) in zip(UInt64(0)..., Rules.allCases) {
            let pool = try Pool(rules: rules)
            var phones = try pool.live(seed: seed).phones + (100..<103).map { FakePhone(seed: $0) }
            try pool.send(phones[30].job(.revoke).with(["received_at": .time(noon)]).json)
            try pool.send(phones[31].challengeJob(Bytes(repeating: 1, count: 16), expiresAt: .latest).json)
            let withJobsAhead = try pool.list().map(members)
            // The earlier versions stay in the topic, as before a compaction.
            try pool.checkpoint(phones)
            let fromState = try pool.list().map(members)
            let fromDisk = try pool.list(sortBytes: 1024).map(members)

            let inspected = try phones.indices.map { try pool.send(phones[$0].job(.inspect).json) }
                .filter { $0.outcome == .applied }.map { members(of: try JSONValue(parsing: $0.json)) }
            XCTAssertEqual(inspected.count, 31)
            XCTAssertEqual(inspected.contains { $0.contains("risk_metric_at") }, rules == .two)
            for listed in [withJobsAhead, fromState, fromDisk] { XCTAssertEqual(listed.sorted(), inspected.sorted()) }
        }
    }

    func testFiltersCombine() throws {
        let pool = try Pool()
        var phones = (0..<6).map { FakePhone(seed: $0) }
        let earlier = FakeJob.Value.time(noon - .milliseconds(1))
        for (index, subject) in ["caf\u{e9}", "caf\u{e9}", "cafe\u{301}", "dan", "eve"].enumerated() {
            try pool.send(phones[index].importJob().with(["subject": .text(subject), "received_at": earlier]).json)
        }
        try pool.send(phones[5].importJob().with(["received_at": .time(noon)]).json)
        try pool.send(phones[1].job(.revoke).json)
        try pool.send(phones[4].job(.erase).json)
        try pool.checkpoint(phones)
        try pool.send(phones[3].assertion().with(["subject": "dan", "received_at": .time(noon)]).json)

        func listed(_ choose: (inout KeyFilter) -> Void) throws -> [Int] {
            var filter = KeyFilter()
            choose(&filter)
            let ids = try pool.list(filter).map { $0["key_id"]?.base64Digest }
            return phones.indices.filter { ids.contains(phones[$0].keyID) }
        }
        XCTAssertEqual(try listed { $0.subject = "caf\u{e9}" }, [0, 1])
        XCTAssertEqual(try listed { ($0.subject, $0.status) = ("caf\u{e9}", .revoked) }, [1])
        XCTAssertEqual(try listed { $0.status = .erased }, [4])
        XCTAssertEqual(try listed { $0.appID = ExactString(FakePhone.defaultAppID) }, [0, 1, 2, 3, 5])
        XCTAssertEqual(try listed { $0.appID = ExactString(FakePhone.otherAppID) }, [])
        XCTAssertEqual(try listed { $0.idleSince = noon }, [0, 1, 2])
    }

    /// Without those that every verdict has.
    private func members(of object: JSONValue) -> String {
        let envelope = ["id", "type", "outcome", "partition", "offset", "time", "policy"]
        return object.members.filter { !envelope.contains($0.name.string ?? "") }
            .map { String(decoding: $0.name.written + $0.value.written, as: UTF8.self) }.joined(separator: " ")
    }
}
