import MillEncoding
import MillMessages
import MillSystem

/// The results as one page that needs nothing else, for a person who does not use a terminal.
package struct Report {
    private static let changesShown = 25

    private let results: Results
    private let version: String
    private let writtenAt: Instant

    package init(_ results: Results, version: String, writtenAt: Instant) {
        self.results = results
        self.version = version
        self.writtenAt = writtenAt
    }

    package var html: Bytes {
        let namespace = results.audit.history.namespace.name
        let charts = Charts(statistics: results.statistics)
        let title = isWhatIf ? "What another policy would have done" : "Audit of App Attest verdicts"
        let sections = Sections(results: results)
        let body: Markup = """
            \(result)\(limits)\(changes)\(isWhatIf ? "" : sections.findings)\(sections.timeline)
            \(Markup.section("Outcomes over time", charts.outcomes))
            \(Markup.section("Why jobs were refused", charts.reasons))
            <div class="pair">
            \(Markup.section("By bundle version", versions(results.statistics.byBundleVersion, Self.bundleVersionsNote)))
            \(Markup.section("By OS version", versions(results.statistics.byOSVersion, Self.osVersionsNote)))
            </div>
            \(isWhatIf ? sections.findings : "")\(sections.policies)\(scope)\(partitions)
            """
        return Page(title: title, subject: namespace, method: Self.method, version: version, writtenAt: writtenAt)
            .html(around: body)
    }

    private static let method = """
        A job is one request to check a device's proof, and its verdict is the answer that was given. A verdict depends \
        only on the recorded jobs, so this audit decided every job again and compared the two answers. The charts show the \
        replayed verdicts.
        """
    private static let bundleVersionsNote =
        "Proofs and unsupported devices. A proof gives its version from OS 27 on, and only if its signature held."
    private static let osVersionsNote =
        "Proofs and unsupported devices. A signed request counts under the OS that its key was attested on."

    private var isWhatIf: Bool { results.audit.whatIf != nil }

    private var result: Markup {
        let counts = results.counts
        let conclusion = results.conclusion
        let word =
            switch conclusion {
            case .passed: isWhatIf ? "No change" : "Passed"
            case .failed: isWhatIf && counts.disagreements > 0 ? "Changes" : "Failed"
            case .incomplete: "Incomplete"
            }
        let tiles: [Markup] = counts.rows.map { row in
            let tone =
                switch row.name {
                case _ where row.count == 0: "none"
                case "matched": "passed"
                case "pending": ""
                case "unverifiable": "incomplete"
                default: isWhatIf ? "incomplete" : "failed"
                }
            return Markup.tile(row, tone: tone)
        }
        let period = results.statistics.times.map {
            ", from \($0.lowerBound.shown) to \($0.upperBound.shown)"
        }
        let extends = results.audit.signature?.extended.map {
            " It extends an earlier checkpoint of \(counted($0.size, "record"))."
        }
        let isPartial = !results.audit.scope.takesEveryJob || results.parts.count < results.audit.history.partitions
        let limit = isPartial || results.audit.start != nil ? " This is part of the history: see Scope below." : ""
        return """
            <div class="result \(isWhatIf && conclusion == .failed ? "incomplete" : conclusion.rawValue)"><b>\(word)</b>
            <p>\(results.headline)<small>\(counted(counts.jobs, "job"))\(period ?? "").\(limit)</small>\
            <small>Signed by \(results.signedBy).\(extends ?? "")</small></p></div>
            <div class="tiles">\(tiles)</div>\(Sections(results: results).acceptedProofs)\(Markup.notes(results.notes))
            """
    }

    private var limits: Markup {
        let rewriting =
            results.audit.signature?.extended == nil
            ? "That nobody rewrote jobs and verdicts together, or cut both short. That takes an earlier signed checkpoint."
            : "That nobody rewrote or dropped a record before it came under a checkpoint that you hold."
        return Markup.list(
            "What an audit does not show",
            [
                "That every request became a job, or that the backend acted on its verdict.",
                "That the policies and imported keys are the right ones. Whoever may write jobs is trusted with both.",
                rewriting,
            ])
    }

    private func versions(_ shares: [String: Statistics.VersionCounts], _ note: String) -> Markup {
        #"\#(Charts.shares(shares))<p class="aside">\#(note)</p>"#
    }

    private var changes: [Markup] {
        Changes.Dimension.allCases.compactMap { dimension in
            let all = results.changes.rows(by: dimension)
            guard !all.isEmpty else { return nil }
            let rows: [Markup] = all.prefix(Self.changesShown).map { group, count in
                """
                <tr><td class="number">\(grouped(count.jobs))</td>\(dimension == .reason ? "" : "<td>\(group.label)</td>" as Markup)\
                <td>\(group.was.description)</td><td>\(group.wouldBe.description)</td><td>\(count.shownExamples)</td></tr>
                """
            }
            let headings =
                ["Jobs"] + (dimension == .reason ? [] : [dimension.title]) + ["Was", "Would be", "Partition:offset"]
            let table = Markup.table(headings, class: "changes", rows: rows)
            return Markup.section(
                "Changes by \(dimension.title)", "\(table)\(Markup.rest(Int64(all.count - rows.count)))")
        }
    }

    private var scope: Markup {
        let metadata = Markup.definitions(results.metadata)
        let digests: [Markup] = results.digests.map {
            "<dt>\($0.name) digest</dt><dd><code>\($0.digest.hex)</code></dd>"
        }
        return Markup.section(
            "Scope",
            """
            <dl>\(metadata)\(digests)</dl><p class="aside">A digest is a fingerprint: another audit of the same jobs gives \
            the same one, and a change to any job gives another.</p>
            """)
    }

    private var partitions: Markup {
        let rows: [Markup] = results.parts.map { part in
            let counts: [Markup] = part.counts.rows.map { #"<td class="number">\#(grouped($0.count))</td>"# }
            return """
                <tr><td class="number">\(part.partition)</td><td>\(part.offsets.isEmpty ? "none" : part.offsets.spelled)</td>\
                \(counts)<td><code>\(part.position.jobsDigest.hex)</code></td></tr>
                """
        }
        let headings = ["Partition", "Jobs read"] + results.counts.rows.map(\.name) + ["Jobs digest"]
        return
            "<section><details><summary><b>Each partition</b></summary>\(Markup.table(headings, class: "parts", rows: rows))</details></section>"
    }
}
