import MillAudit
import MillEncoding
import MillFixtures
import MillMessages
import MillSystem
import XCTest

final class ScopeTests: XCTestCase {
    /// Two of Ann's keys, and one of Bob's. The job "paid" is her first key's.
    private let history: HistoryBuilder = {
        var builder = HistoryBuilder(partitions: 4)
        for (seed, subject) in ["ann", "ann", "bob"].enumerated() {
            var phone = FakePhone(seed: UInt64(seed))
            builder.send(phone.importJob().with(["subject": .text(subject)]))
            builder.send(phone.assertion().with(["subject": .text(subject), "id": seed == 0 ? "paid" : "other"]))
            builder.send(phone.assertion().with(["subject": "eve"]), phone.job(.revoke))
        }
        builder.work()
        return builder
    }()

    func testAnIDChoosesItsJobsAndTheirPartitions() throws {
        let audited = try AuditOutcome(history) { $0.scope.id = "paid" }
        XCTAssertEqual(audited.counts, "passed: 1 matched")
        XCTAssertEqual(
            audited.results.parts.map(\.partition), [Routing.partition(of: FakePhone(seed: 0).keyID, among: 4)])
        XCTAssertEqual(try AuditOutcome(history) { $0.scope.id = "other" }.counts, "passed: 2 matched")
        XCTAssertEqual(try AuditOutcome(history) { $0.scope.id = "pai" }.results.conclusion, .incomplete)
    }

    func testAPartitionWhoseArchiveLostJobsStaysIn() throws {
        var (builder, folder) = (history, try TemporaryDirectory())
        builder.jobs[Int(Routing.partition(of: FakePhone(seed: 0).keyID, among: 4) + 1) % 4].delete(below: 1)
        let audited = try AuditOutcome(archive(builder, to: folder.path)) { $0.scope.id = "paid" }
        XCTAssertEqual(audited.results.conclusion, .incomplete)
        withExtendedLifetime(folder) {}
    }

    func testASubjectChoosesItsJobsAndThoseOfItsKeysThatNameNone() throws {
        XCTAssertEqual(try AuditOutcome(history) { $0.scope.subject = "ann" }.counts, "passed: 6 matched")
        let both = try AuditOutcome(history) { ($0.scope.subject, $0.scope.id) = ("bob", "other") }
        XCTAssertEqual(both.counts, "passed: 1 matched")
    }

    func testAForgedVerdictWithTheIDIsFoundInAnyPartition() throws {
        for partition in 0..<4 {
            var builder = history
            let forged = #"{"id":"p\u0061id","outcome":"accepted","partition":\#(partition),"offset":0}"#
            builder.record(Bytes(forged.utf8), in: partition)
            XCTAssertEqual(try AuditOutcome(builder) { $0.scope.id = "paid" }.results.conclusion, .failed)
        }
    }

    func testOnlyAcceptedProofsBeyondTheBoundAreSkewed() throws {
        var (builder, phone) = (HistoryBuilder(), FakePhone())
        builder.send(phone.importJob().with(["received_at": .time(.latest)]))
        for skew in [3_600_000, -3_600_000, 3_600_001, -3_600_001] {
            let time = builder.now + .seconds(1) + .milliseconds(skew)
            builder.send(phone.assertion().with(["received_at": .time(time)]))
        }
        builder.send(phone.assertion(counter: 1).with(["received_at": .time(.latest)]))
        builder.work()
        let unbounded = try AuditOutcome(builder).results
        XCTAssertEqual(unbounded.conclusion, .passed)
        XCTAssertEqual([unbounded.accepted.total, unbounded.accepted.imported, unbounded.accepted.skewed], [4, 4, 2])
        XCTAssertEqual(try AuditOutcome(builder) { $0.skewMax = .seconds(3600) }.findings, ["skewed 4", "skewed 5"])
        XCTAssertEqual(try AuditOutcome(builder) { $0.skewMax = .seconds(3601) }.results.conclusion, .passed)
    }

    func testTheReportSaysWhatTheResultRestsOn() throws {
        let results = try AuditOutcome(history) {
            ($0.scope.key, $0.gathersStatistics) = (FakePhone(seed: 0).keyID, true)
        }
        let page = String(decoding: Report(results.results, version: "1", writtenAt: history.now).html, as: UTF8.self)
        for shown in [
            "<b>1</b><span>on imported keys", "<b>0</b><span>under a test root", "Signed by nobody", "<td>paid</td>",
            "Left out: 1 import", "applied 1<", "does not show", "(the namespace has 4)",
        ] {
            XCTAssertTrue(page.contains(shown), shown)
        }
    }
}
