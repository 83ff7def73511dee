import MillAudit
import MillEncoding
import MillFixtures
import MillSystem
import XCTest

final class ReportTests: XCTestCase {
    private static let attack = #"</title><script>alert("1")</script>' &"#

    private func page(of builder: HistoryBuilder) throws -> String {
        let results = try AuditOutcome(builder) { $0.gathersStatistics = true }.results
        return String(decoding: Report(results, version: "1", writtenAt: builder.now).html, as: UTF8.self)
    }

    private func unsupported(_ changes: KeyValuePairs<String, FakeJob.Value?> = [:]) -> FakeJob {
        FakeJob(.unsupported, id: "u").with(["app_id": .text(FakePhone.defaultAppID)]).with(changes)
    }

    func testTextFromJobsAndVerdictsStaysText() throws {
        var builder = HistoryBuilder.short
        let text = FakeJob.Value.text(Self.attack + "\u{1b}[2J")
        builder.send(unsupported(["id": text, "os_version": .text(Self.attack), "bundle_version": .text(Self.attack)]))
        builder.work()
        builder.record(builder.verdict(7, [#""rejected""#: #""<img src=x>","<script>":"\u001b""#]))
        builder.record(Bytes((Self.attack + "\u{1b}").utf8))
        let page = try page(of: builder)
        XCTAssertGreaterThanOrEqual(page.ranges(of: "&#60;script&#62;alert(&#34;1&#34;)").count, 4)
        for markup in ["<script", "<img", "\u{1b}", "http:", "https:"] { XCTAssertFalse(page.contains(markup), markup) }
        XCTAssertFalse(Summary(try AuditOutcome(builder).results).description.contains("\u{1b}"))
    }

    func testTheChartsCountTheReplayedVerdicts() throws {
        var (builder, phone) = (HistoryBuilder.short, FakePhone())
        phone.extensions = AuthenticatorDraft.extensions(bundleVersion: "120")
        builder.send(phone.assertion(counter: 5), phone.assertion(counter: 6), phone.assertion(counter: 6))
        builder.send(unsupported(["bundle_version": "120", "os_version": "13.7"]))
        builder.work()
        let page = try page(of: builder)
        for shown in [
            "<b>Passed</b>", "accepted 6<", "rejected 4<", "<small>counter_replayed</small>", "50.0% of 4<",
            "1 failed, 1 unsupported", "<span>13.7</span>", "<b>Revision 1</b>", "trusts a test root",
        ] {
            XCTAssertTrue(page.contains(shown), shown)
        }
    }

    func testFailuresCountUnderTheOSThatAttested() throws {
        var (builder, phone, refused) = (HistoryBuilder(), FakePhone(), FakePhone(seed: 1, environment: .development))
        builder.send(phone.attestation(), phone.assertion(), phone.assertion(counter: 1), refused.attestation())
        builder.work()
        let byOS = try XCTUnwrap(page(of: builder).split(separator: "By OS version").last)
        XCTAssertTrue(byOS.contains("<span>27.0.1</span>") && byOS.contains("50.0% of 4<"), String(byOS.prefix(600)))
    }

    func testAWrongClockOrAFloodOfVersionsKeepsThePageSmall() throws {
        var builder = HistoryBuilder()
        for number in 0..<5000 { builder.send(unsupported(["bundle_version": .text("\(number)")])) }
        builder.send(unsupported(["received_at": .time(.latest)]))
        builder.work()
        let page = try page(of: builder)
        XCTAssertTrue(page.contains("Not drawn: 1 job "))
        XCTAssertLessThan(page.utf8.count, 60_000)
    }

    func testAnEmptyHistoryIsNotCalledVerified() throws {
        XCTAssertTrue(try page(of: HistoryBuilder(policy: nil)).contains("There was no verdict to check."))
    }

    func testAFindingIsShownSideBySide() throws {
        var builder = HistoryBuilder.short
        builder.record(builder.verdict(2, [#""counter":1"#: #""counter":7"#]))
        let lines = Summary(try AuditOutcome(builder).results).description.split(separator: "\n").map {
            $0.split(separator: " ")
        }
        XCTAssertEqual(lines.filter { $0.first == "*" }, [["*", "counter", "7", "1"]])
        XCTAssertEqual(lines.last?.first, "FAILED:")
    }

    func testTheProgressBarTellsTheTimeLeft() {
        XCTAssertEqual(
            PartitionPool.bar(1000, of: 4000, "jobs", after: .seconds(60)),
            "█████░░░░░░░░░░░░░░░ 25%  1,000 of 4,000 jobs, 3 min left")
    }
}
