import MillAudit
import MillEncoding
import MillFixtures
import MillMessages
import MillSystem
import Synchronization
import XCTest

final class VerdictSearchTests: XCTestCase {
    private func lines(in history: any History, _ choose: (inout VerdictFilter) -> Void = { _ in }) throws -> [Bytes] {
        var filter = VerdictFilter()
        choose(&filter)
        let printed = Mutex(Bytes())
        try VerdictSearch(for: filter).run(over: history, threads: 2) { lines in printed.withLock { $0 += lines } }
        return printed.withLock { $0 }.split(separator: UInt8(ascii: "\n")).map(Bytes.init)
    }

    private func offsets(in history: any History, _ choose: (inout VerdictFilter) -> Void = { _ in }) throws -> [Int64?]
    {
        try lines(in: history, choose).map { WrittenVerdict($0, partition: 0)?.offset }
    }

    func testEachVerdictComesOnceAsItWasWrittenAlsoFromAnArchive() throws {
        var history = HistoryBuilder.short
        let written = (0..<7).map { history.verdict($0) }
        for again in [3, 4, 0, 6] { history.record(history.verdict(again)) }
        for junk in [nil, Bytes("{".utf8), Bytes(#"{"offset":9}"#.utf8)] { history.record(junk) }
        XCTAssertEqual(try lines(in: history), written)
        let directory = try TemporaryDirectory()
        defer { withExtendedLifetime(directory) {} }
        XCTAssertEqual(try lines(in: archive(history, to: directory.path + "/archive")), written)
    }

    func testAStrayOffsetHidesNoLaterVerdict() throws {
        var history = HistoryBuilder.short
        history.verdicts[0].records[1].value = history.verdict(1, [#""offset":1"#: #""offset":900"#])
        XCTAssertEqual(try offsets(in: history), [0, 900, 2, 3, 4, 5, 6])
    }

    func testFiltersCombineAndLookOnlyAtTheVerdictsOwnMembers() throws {
        var policy = FakePolicy()
        policy.rules = .two
        var (history, phone, other) = (HistoryBuilder(policy: policy), FakePhone(seed: 1), FakePhone(seed: 2))
        let subject = "caf\u{e9} \"1\""
        history.send(
            phone.importJob().with(["subject": .text(subject)]), phone.assertion().with(["subject": .text(subject)]),
            phone.assertion(counter: 1).with(["subject": .text(subject), "id": "again"]),
            other.assertion().with(["subject": "cafe\u{301} \"1\""]))
        history.work()
        history.record(Bytes("{\"offset\":5,\"outcome\":\"applied\",\"context\":{\r\n\"id\":\"again\"}}".utf8))

        XCTAssertEqual(try offsets(in: history) { $0.subject = subject }, [1, 2, 3])
        XCTAssertEqual(try offsets(in: history) { ($0.subject, $0.outcome) = (subject, .rejected) }, [3])
        XCTAssertEqual(try offsets(in: history) { $0.keyID = other.keyID }, [4])
        XCTAssertEqual(try offsets(in: history) { $0.reason = .unknownKey }, [4])
        XCTAssertEqual(try offsets(in: history) { $0.id = "again" }, [3])
        XCTAssertEqual(try offsets(in: history) { $0.flag = .imported }, [2])
        XCTAssertEqual(try offsets(in: history) { $0.appID = phone.appID }, [2, 3])
        XCTAssertEqual(try offsets(in: history) { $0.outcome = .applied }, [0, 1, 5], "a line break splits no line")
    }

    func testAPeriodGoesByTheRecordsTimestampsInAnyOrder() throws {
        var history = HistoryBuilder.short
        let start = history.now
        for (index, seconds) in [-1, 86_400, 0, 9, 10, -5, 3].enumerated() {
            history.verdicts[0].records[index].timestamp = start + .seconds(seconds)
        }
        XCTAssertEqual(try offsets(in: history) { ($0.since, $0.until) = (start, start + .seconds(10)) }, [2, 3, 6])
    }

    func testRepeatsAreKnownAmongMoreGapsThanAreKept() {
        var seen = SeenOffsets()
        let offsets = Array(stride(from: 0, to: Int64(SeenOffsets.rangesMax) * 3, by: 2))
        XCTAssertTrue(offsets.allSatisfy { seen.insert($0) })
        XCTAssertFalse(offsets.contains { seen.insert($0) })
        XCTAssertTrue(seen.insert(offsets[offsets.count - 1] - 1))
    }
}
