import MillCrypto
import MillEncoding
import MillMessages
import MillSystem

/// The results as one page that needs nothing else, for a person who does not use a terminal.
package struct Report {
    private static let changesShown = 25
    /// A policy's text can have 256 KB, so older ones are given by their digests alone.
    private static let policyTextsShown = 20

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
        let page: Markup = """
            <!DOCTYPE html>
            <html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
            <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
            <title>\(title): \(namespace)</title><style>\(Markup.style)</style></head><body><main>
            <header><h1>\(title)</h1><p class="aside">\(namespace) · written \(Self.shown(writtenAt))</p></header>
            \(result)\(changes)\(isWhatIf ? "" : findings)
            \(Self.section("Outcomes over time", charts.outcomes))
            \(Self.section("Why jobs were refused", charts.reasons))
            <div class="pair">
            \(Self.section("By bundle version", versions(results.statistics.byBundleVersion, Self.bundleVersionsNote)))
            \(Self.section("By OS version", versions(results.statistics.byOSVersion, Self.osVersionsNote)))
            </div>
            \(isWhatIf ? findings : "")\(policies)\(scope)\(partitions)
            <footer class="aside">\(Self.method) Written by attestmill \(version).</footer>
            </main></body></html>

            """
        return Bytes(page.html.utf8)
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
            case .failed: isWhatIf ? "Changes" : "Failed"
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
            return
                #"<div class="\#(tone)"><b>\#(grouped(row.count))</b><span>\#(row.name)</span><small>\#(row.meaning)</small></div>"#
        }
        let period = results.statistics.times.map {
            ", from \(Self.shown($0.lowerBound)) to \(Self.shown($0.upperBound))"
        }
        let isPartial = !results.audit.scope.takesEveryJob || results.parts.count < results.audit.history.partitions
        let limit = isPartial || results.audit.start != nil ? " This is part of the history: see Scope below." : ""
        return """
            <div class="result \(isWhatIf && conclusion == .failed ? "incomplete" : conclusion.rawValue)"><b>\(word)</b>
            <p>\(results.headline)<small>\(counted(counts.jobs, "job"))\(period ?? "").\(limit)</small></p></div>
            <div class="tiles">\(tiles)</div>\(results.notes.map { #"<p class="note">\#($0)</p>"# as Markup })
            """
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
            return Self.section("Changes by \(dimension.title)", "\(table)\(Self.rest(Int64(all.count - rows.count)))")
        }
    }

    private var findings: Markup {
        let shown: [Markup] = results.findings.enumerated().map { index, finding in
            let rows: [Markup] = finding.rows(by: results.audit.comparison).map {
                """
                <tr class="\($0.differs ? "differs" : "")"><th>\($0.name)</th><td>\($0.recorded)</td><td>\($0.replayed)</td></tr>
                """
            }
            return """
                <details\(index == 0 && !isWhatIf ? " open" : "")><summary><b>\(finding.kind.rawValue)</b> at \(finding.place)</summary>
                \(Markup.table(["", "Recorded", "Replayed"], class: "sides", rows: rows))</details>
                """
        }
        let rest = Self.rest(results.counts.findings - Int64(shown.count))
        return shown.isEmpty ? "" : Self.section("Findings", "\(shown)\(rest)")
    }

    private var policies: Markup {
        let uses = Dictionary(grouping: results.parts.flatMap(\.policies)) { SHA256.hash($0.text[...]) }
            .sorted { ($1.value[0].revision, $0.key) < ($0.value[0].revision, $1.key) }
        let shown: [Markup] = uses.enumerated().map { index, entry in
            let policy = entry.value[0]
            let times = entry.value.compactMap(\.since)
            let since = times.count < entry.value.count ? "before the snapshot" : times.min().map(Self.shown) ?? ""
            let lines = String(decoding: policy.text.withoutByteOrderMark, as: UTF8.self)
                .split(omittingEmptySubsequences: false, whereSeparator: \.isNewline)
            let text: [Markup] =
                index < Self.policyTextsShown ? lines.map { "\(String($0.map { $0 == "\t" ? " " : $0 }))\n" } : []
            return """
                <details><summary><b>Revision \(policy.revision)</b> under rules \(policy.rules.rawValue) since \(since), in \
                \(counted(entry.value.count, "partition")), for \(counted(policy.apps.count, "app"))\
                \(policy.warnings.map { " <mark>\($0)</mark>" as Markup })</summary>
                <p class="aside">\(policy.apps.joined(separator: ", "))<br>SHA-256 <code>\(entry.key.hex)</code></p>\
                \(text.isEmpty ? "" : "<pre>\(text)</pre>" as Markup)</details>
                """
        }
        return Self.section("Policies in force", shown.isEmpty ? #"<p class="aside">None.</p>"# : "\(shown)")
    }

    private var scope: Markup {
        let metadata: [Markup] = results.metadata.map { "<dt>\($0.name)</dt><dd>\($0.value)</dd>" }
        let digests: [Markup] = results.digests.map {
            "<dt>\($0.name) digest</dt><dd><code>\($0.digest.hex)</code></dd>"
        }
        return Self.section(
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
                \(counts)<td><code>\(part.mark.jobsDigest.hex)</code></td></tr>
                """
        }
        let headings = ["Partition", "Jobs read"] + results.counts.rows.map(\.name) + ["Jobs digest"]
        return
            "<section><details><summary><b>Each partition</b></summary>\(Markup.table(headings, class: "parts", rows: rows))</details></section>"
    }

    private static func section(_ title: String, _ body: Markup) -> Markup {
        "<section><h2>\(title)</h2>\(body)</section>\n"
    }

    private static func rest(_ count: Int64) -> Markup {
        count > 0 ? #"<p class="aside">And \#(grouped(count)) more, which <code>audit --json</code> lists.</p>"# : ""
    }

    private static func shown(_ time: Instant) -> String {
        "\(time.rfc3339.prefix(10)) \(time.rfc3339.dropFirst(11).prefix(8)) UTC"
    }
}
