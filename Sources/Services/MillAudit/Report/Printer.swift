import MillEncoding
import MillSystem
import Synchronization

/// Standard output, for the audit's threads to share.
package final class Printer: Sendable {
    /// A timeline is printed a page at a time, since its columns are as wide as their widest cell.
    private static let pageRows = 1000

    private let isJSON: Bool
    private let output = Mutex(Output())
    private let timeline = Mutex<(headings: [String], rows: [[String]])>(([], []))

    package init(isJSON: Bool) { self.isJSON = isJSON }

    package func print(_ finding: Finding) throws { if isJSON { try line(finding.json) } }

    package func print(_ event: KeyEvent) throws {
        guard !isJSON else { return try line(event.json) }
        let rows = timeline.withLock {
            $0.headings = event.headings
            $0.rows.append(event.cells)
            return $0.rows.count
        }
        if rows >= Self.pageRows { try printPage() }
    }

    package func print(_ results: Results) throws {
        try finish(with: isJSON ? results.json : Bytes(Summary(results).description.utf8))
    }

    package func print(_ check: EvidenceCheck) throws {
        try finish(with: isJSON ? check.json : Bytes(check.summary.utf8))
    }

    private func finish(with summary: Bytes) throws {
        try printPage()
        try line(summary)
        try output.withLock { try $0.flush() }
    }

    private func printPage() throws {
        let (headings, rows) = timeline.withLock { exchange(&$0, with: ([], [])) }
        guard !rows.isEmpty else { return }
        var table = Table(headings)
        for row in rows { table.add(row) }
        try line(Bytes("\(table)\n".utf8))
    }

    private func line(_ bytes: Bytes) throws { try output.withLock { try $0.line(bytes) } }
}
