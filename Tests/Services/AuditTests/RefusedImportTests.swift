import MillAudit
import MillEncoding
import MillFixtures
import MillRules
import XCTest

final class RefusedImportTests: XCTestCase {
    private func summary(allowingImports: Bool, settings: String = "", sinceTheImports: Bool = false) throws -> String {
        var history = HistoryBuilder()
        var phones = history.register(phones: 4)
        let start = history.now + .seconds(1)
        history.round(of: &phones)
        var policy = FakePolicy(settings: settings)
        policy.allowsImport = allowingImports
        let outcome = try AuditOutcome(history) { audit in
            audit.whatIf = try Policy(parsing: policy.json)
            audit.scope.since = sinceTheImports ? start : nil
        }
        XCTAssertEqual(outcome.results.conclusion, .failed)
        return Summary(outcome.results).description
    }

    func testAWhatIfSaysWhenRefusedImportsAreItsOnlyChange() throws {
        for isScoped in [false, true] {
            let summary = try summary(allowingImports: false, sinceTheImports: isScoped)
            XCTAssertTrue(summary.contains("only because this policy does not allow imports: the replay refused 3"))
        }
    }

    func testItDoesNotBlameThemForAnotherChange() throws {
        let stricter = #""min_challenge_bytes": 64"#
        for isScoped in [false, true] {
            let summary = try summary(allowingImports: false, settings: stricter, sinceTheImports: isScoped)
            XCTAssertTrue(summary.contains("This policy does not allow imports"), summary)
        }
        XCTAssertFalse(try summary(allowingImports: true, settings: stricter).contains("allow_import"))
    }
}
