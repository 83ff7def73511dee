import MillEncoding
import MillMessages
import MillSystem

/// The report's charts, in SVG and plain HTML: the page has no script.
struct Charts {
    private static let barsMax: Int64 = 90
    private static let rowsMax = 12

    let statistics: Statistics

    // MARK: Over time

    var outcomes: Markup {
        guard let (series, starts) = window else { return Self.nothing }
        let width = 960.0
        let height = 220.0
        let left = 64.0
        let top = 10.0
        let bars = starts.map { series.periods[$0] ?? Statistics.Outcomes() }
        let ceiling = Self.roundedUp(bars.map(\.total).max() ?? 1)
        let pitch = (width - left) / Double(bars.count)
        let thickness = min(pitch * 0.82, 56)

        let grid: [Markup] = (0...4).map { line in
            let y = top + height * Double(4 - line) / 4
            return """
                <line x1="\(left)" x2="\(width)" y1="\(y)" y2="\(y)"/>\
                <text x="\(left - 8)" y="\(y + 4)" text-anchor="end">\(grouped(ceiling / 4 * Int64(line)))</text>
                """
        }
        let columns: [Markup] = zip(starts, bars).enumerated().map { index, bar in
            let x = left + pitch * (Double(index) + 0.5) - thickness / 2
            let present = Self.order.filter { bar.1[$0] > 0 }
            var y = top + height
            let pieces: [Markup] = present.map { outcome in
                let size = max(1, height * Double(bar.1[outcome]) / Double(ceiling))
                y -= size
                return
                    #"<rect class="\#(outcome.rawValue)" x="\#(x)" y="\#(y)" width="\#(thickness)" height="\#(size)"/>"#
            }
            let counts = present.map { "\(grouped(bar.1[$0])) \($0.rawValue)" }.joined(separator: ", ")
            return "<g><title>\(Instant(milliseconds: bar.0).rfc3339): \(counts)</title>\(pieces)</g>"
        }
        let every = (bars.count + 6) / 7
        let labels: [Markup] = stride(from: every / 2, to: bars.count - every / 3, by: every).map { index in
            """
            <text x="\(left + pitch * (Double(index) + 0.5))" y="\(top + height + 20)" text-anchor="middle">\
            \(Self.label(starts[index], period: series.length))</text>
            """
        }
        var all = Statistics.Outcomes()
        for period in series.periods.values { all += period }
        let outside = all.total - bars.reduce(0) { $0 + $1.total }
        let legend = Self.order.filter { all[$0] > 0 }.map { ($0.rawValue, "\($0.rawValue) \(grouped(all[$0]))") }
        return """
            \(Self.legend(legend))<svg viewBox="0 0 \(width) \(top + height + 28)" role="img" \
            aria-label="Outcomes over time">\(grid)\(columns)\(labels)</svg>
            <p class="aside">Jobs per \(TimeSeries.steps[series.step].name), by each job's own time in UTC.\
            \(outside > 0 ? " Not drawn: \(counted(outside, "job")) with a time far from the rest." : "")\
            \(statistics.imports > 0 ? " Left out: \(counted(statistics.imports, "import")) of keys." : "")</p>
            """
    }

    /// From the bottom up, so that failures sit on top where a spike shows.
    private static let order: [Outcome] = [.accepted, .applied, .unverified, .invalid, .rejected]

    /// The periods to draw. Outliers are left out, so that one wrong clock cannot squeeze the rest into a single bar.
    private var window: (series: TimeSeries, starts: [Int64])? {
        var series = statistics.series
        let periods = series.periods.sorted { $0.key < $1.key }
        guard var first = periods.first?.key, var last = periods.last?.key else { return nil }
        let outliersMax = periods.reduce(0) { $0 + $1.value.total } / 100
        func edge(of periods: some Sequence<(key: Int64, value: Statistics.Outcomes)>) -> Int64 {
            var passed: Int64 = 0
            return periods.first {
                passed += $0.value.total
                return passed > outliersMax
            }?.key ?? 0
        }
        let low = edge(of: periods)
        let high = edge(of: periods.reversed())
        let reach = max(high - low, 60 * series.length)
        first = periods.first { $0.key >= low - reach }?.key ?? first
        last = periods.last { $0.key <= high + reach }?.key ?? last
        while (last - first) / series.length >= Self.barsMax, series.step < TimeSeries.steps.count - 1 {
            series.coarsen()
        }
        return (series, Array(stride(from: series.start(of: first), through: last, by: Int(series.length))))
    }

    /// Rounds up to four times a round number, so that each grid line is at a round number.
    private static func roundedUp(_ count: Int64) -> Int64 {
        var scale: Int64 = 1
        while 40 * scale < count { scale *= 10 }
        return 4 * scale * ([1, 2, 3, 4, 5, 6, 8].first { 4 * scale * $0 >= count } ?? 10)
    }

    private static func label(_ time: Int64, period: Int64) -> String {
        let months = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
        let parts = Instant(milliseconds: time).rfc3339.split { !$0.isNumber }
        let day = "\(parts[2].drop { $0 == "0" }) \(months[(Int(parts[1]) ?? 1) - 1])"
        return switch period {
        case ..<60_000: parts[3...5].joined(separator: ":")
        case ..<86_400_000: "\(day) \(parts[3]):\(parts[4])"
        default: "\(day) \(parts[0])"
        }
    }

    // MARK: By reason and by version

    var reasons: Markup {
        let rows = statistics.reasons.sorted { ($1.value, $0.key.rawValue) < ($0.value, $1.key.rawValue) }
        guard let most = rows.first?.value else { return #"<p class="aside">No job was refused.</p>"# }
        let present = [Outcome.rejected, .invalid].filter { outcome in rows.contains { $0.key.outcome == outcome } }
        let meanings = present.map {
            ($0.rawValue, $0 == .rejected ? "the proof, key or device failed" : "the backend's mistake")
        }
        let bars = rows.map { reason, count in
            Self.bar(
                "\(reason.plainDescription) <small>\(reason.rawValue)</small>",
                [(reason.outcome.rawValue, Double(count) / Double(most))], figure: grouped(count))
        }
        return #"\#(Self.legend(meanings))<div class="bars">\#(bars)</div>"#
    }

    /// The most used versions, each with the share of its jobs that failed or had no App Attest.
    static func shares(_ shares: [String: Statistics.VersionCounts]) -> Markup {
        var rows = shares.sorted { ($1.value.total, $0.key) < ($0.value.total, $1.key) }
        guard !rows.isEmpty else { return nothing }
        if rows.count > rowsMax {
            let rest = rows[(rowsMax - 1)...].reduce(into: Statistics.VersionCounts()) { $0 += $1.value }
            rows = rows.prefix(rowsMax - 1) + [("(\(rows.count - rowsMax + 1) more)", rest)]
        }
        let bars = rows.map { label, share in
            let failed = Double(share.failed) / Double(share.total)
            let unsupported = Double(share.unsupported) / Double(share.total)
            let percent = (1000 * (failed + unsupported)).rounded() / 10
            return bar(
                "\(label)", [("rejected", failed), ("unverified", unsupported)],
                figure: "\(percent)% of \(grouped(share.total))",
                title: "\(grouped(share.failed)) failed, \(grouped(share.unsupported)) unsupported")
        }
        return
            #"\#(legend([("rejected", "failed"), ("unverified", "unsupported")]))<div class="bars shares">\#(bars)</div>"#
    }

    private static let nothing: Markup = #"<p class="aside">No such job was replayed.</p>"#

    private static func bar(
        _ label: Markup, _ pieces: [(class: String, share: Double)], figure: String, title: String = ""
    )
        -> Markup
    {
        let pieces: [Markup] = pieces.filter { $0.share > 0 }.map {
            #"<i class="\#($0.class)" style="width:\#(100 * $0.share)%"></i>"#
        }
        return #"<span>\#(label)</span><div title="\#(title)">\#(pieces)</div><b>\#(figure)</b>"#
    }

    private static func legend(_ entries: [(class: String, text: String)]) -> Markup {
        #"<p class="legend">\#(entries.map { #"<span><i class="\#($0.class)"></i>\#($0.text)</span>"# as Markup })</p>"#
    }
}
