import MillCrypto
import MillEncoding
import MillSystem

/// The parts that an audit's report and that of an evidence file share.
struct Sections {
    /// A policy's text can have 256 KB, so older ones are given by their digests alone.
    private static let policyTextsShown = 20

    let results: Results

    var acceptedProofs: Markup {
        let total = results.accepted.total
        let caveats = results.accepted.caveats(skewMax: results.audit.skewMax).map {
            Markup.tile($0, tone: $0.count > 0 ? "incomplete caveat" : "none")
        }
        let all = Markup.tile(("accepted proofs", total, "those that a replay accepts. Among them are:"), tone: "")
        return #"<div class="tiles">\#(all)\#(caveats)</div>"#
    }

    var timeline: Markup {
        let timeline = results.timeline
        let rows: [Markup] = timeline.rows.map { row in
            let isFault = row.auditStatus == .differing || row.auditStatus == .missing
            return #"<tr class="\#(isFault ? "differs" : "")">\#(row.cells.map { "<td>\($0)</td>" as Markup })</tr>"#
        }
        guard let last = timeline.last else { return "" }
        let earlier = timeline.count - Int64(rows.count)
        let note: Markup =
            earlier > 0
            ? #"<p class="aside">Not shown: \#(counted(earlier, "earlier job")), which the command prints.</p>"# : ""
        let headings = last.headings.map { $0 == "ID" ? $0 : $0.lowercased() }
        return Markup.section("Timeline", "\(note)\(Markup.table(headings, class: "timeline", rows: rows))")
    }

    var findings: Markup {
        let shown: [Markup] = results.findings.enumerated().map { index, finding in
            let rows: [Markup] = finding.rows(by: results.audit.comparison).map {
                """
                <tr class="\($0.differs ? "differs" : "")"><th>\($0.name)</th><td>\($0.recorded)</td><td>\($0.replayed)</td></tr>
                """
            }
            return """
                <details\(index == 0 && results.audit.whatIf == nil ? " open" : "")><summary><b>\(finding.kind.rawValue)</b> at \(finding.place)</summary>
                \(Markup.table(["", "Recorded", "Replayed"], class: "sides", rows: rows))</details>
                """
        }
        let rest = Markup.rest(results.counts.findings - Int64(shown.count))
        return shown.isEmpty ? "" : Markup.section("Findings", "\(shown)\(rest)")
    }

    var policies: Markup {
        let uses = Dictionary(grouping: results.parts.flatMap(\.policies)) { SHA256.hash($0.text[...]) }
            .sorted { ($1.value[0].revision, $0.key) < ($0.value[0].revision, $1.key) }
        let shown: [Markup] = uses.enumerated().map { index, entry in
            let policy = entry.value[0]
            let times = entry.value.compactMap(\.since)
            let since = times.count < entry.value.count ? "before the snapshot" : times.min().map(\.shown) ?? ""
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
        return Markup.section("Policies in force", shown.isEmpty ? #"<p class="aside">None.</p>"# : "\(shown)")
    }
}
