import MillSystem

/// The results as a terminal shows them.
package struct Summary: CustomStringConvertible {
    private static let findingsShown = 10
    private static let changesShown = 15
    /// Two key IDs fit side by side in 120 columns.
    private static let cellWidthMax = 46

    private let results: Results

    package init(_ results: Results) { self.results = results }

    package var description: String {
        let verdict = results.audit.whatIf == nil ? "\(results.conclusion.rawValue.uppercased()): " : ""
        let sections =
            findings + changes + [Self.aligned(metadata), counts, accepted] + results.notes.map(printable) + [
                verdict + results.headline
            ]
        return sections.joined(separator: "\n\n")
    }

    private var metadata: [(name: String, value: String)] {
        results.metadata + results.digests.map { ("\($0.name) digest", $0.digest.hex) }
    }

    var accepted: String {
        var table = Table([grouped(results.accepted.total), "accepted proofs"])
        for row in results.accepted.caveats(skewMax: results.audit.skewMax) {
            table.add([grouped(row.count), row.name])
        }
        return table.description
    }

    static func aligned(_ rows: [(name: String, value: String)]) -> String {
        let width = rows.map(\.name.count).max() ?? 0
        return rows.map { padded($0.name, to: width + 2) + printable($0.value) }.joined(separator: "\n")
    }

    private var counts: String {
        var table = Table([grouped(results.counts.jobs), "jobs"])
        for row in results.counts.rows { table.add([grouped(row.count), row.name]) }
        return table.description
    }

    /// Under a what-if policy, differing verdicts are expected, so they appear only in the tables of changes.
    var findings: [String] {
        let isWhatIf = results.audit.whatIf != nil
        let shown = results.findings.filter { !isWhatIf || $0.kind != .differing }.prefix(Self.findingsShown)
        let unshown = results.counts.findings - (isWhatIf ? results.counts.differing : 0) - Int64(shown.count)
        return shown.map(sideBySide)
            + (unshown > 0 ? ["\(counted(unshown, "more finding")): --json lists them all."] : [])
    }

    private func sideBySide(_ finding: Finding) -> String {
        var table = Table([" ", "", "RECORDED", "REPLAYED"])
        for row in finding.rows(by: results.audit.comparison) {
            let cells = [row.name, row.recorded, row.replayed].map {
                $0.count > Self.cellWidthMax && !row.differs ? $0.prefix(Self.cellWidthMax - 1) + "…" : $0
            }
            table.add([row.differs ? "*" : " "] + cells)
        }
        return "\(finding.kind.rawValue.uppercased()) at \(finding.place)\n\(table)"
    }

    private var changes: [String] {
        Changes.Dimension.allCases.compactMap { dimension in
            let rows = results.changes.rows(by: dimension)
            guard !rows.isEmpty else { return nil }
            let labels = { (label: String) in dimension == .reason ? [] : [label] }
            var table = Table(
                ["JOBS"] + labels(dimension.title.uppercased()) + ["WAS", "WOULD BE", "PARTITION:OFFSET"])
            for (group, count) in rows.prefix(Self.changesShown) {
                table.add(
                    [grouped(count.jobs)] + labels(group.label) + [
                        "\(group.was)", "\(group.wouldBe)", count.shownExamples,
                    ])
            }
            let more =
                rows.count > Self.changesShown ? "\nand \(rows.count - Self.changesShown) more, which --json lists" : ""
            return "Changes by \(dimension.title)\n\(table)\(more)"
        }
    }
}
