import MillEncoding
import MillSystem

/// The frame of a report: one HTML page with no script, which loads nothing.
struct Page {
    let title: String
    let subject: String
    /// How the result was reached, for the footer.
    let method: String
    let version: String
    let writtenAt: Instant

    func html(around body: Markup) -> Bytes {
        let page: Markup = """
            <!DOCTYPE html>
            <html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
            <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
            <title>\(title): \(subject)</title><style>\(Markup.style)</style></head><body><main>
            <header><h1>\(title)</h1><p class="aside">\(subject) · written \(writtenAt.shown)</p></header>
            \(body)
            <footer class="aside">\(method) Written by attestmill \(version).</footer>
            </main></body></html>

            """
        return Bytes(page.html.utf8)
    }
}

extension Markup {
    static func section(_ title: String, _ body: Markup) -> Markup { "<section><h2>\(title)</h2>\(body)</section>\n" }

    static func list(_ title: String, _ items: [String]) -> Markup {
        section(title, "<ul>\(items.map { "<li>\($0)</li>" as Markup })</ul>")
    }

    static func tile(_ row: (name: String, count: Int64, meaning: String), tone: String) -> Markup {
        #"<div class="\#(tone)"><b>\#(grouped(row.count))</b><span>\#(row.name)</span><small>\#(row.meaning)</small></div>"#
    }

    static func notes(_ notes: [String]) -> [Markup] { notes.map { #"<p class="note">\#($0)</p>"# } }

    static func definitions(_ rows: [(name: String, value: String)]) -> [Markup] {
        rows.map { "<dt>\($0.name)</dt><dd>\($0.value)</dd>" }
    }

    static func rest(_ count: Int64) -> Markup {
        count > 0 ? #"<p class="aside">And \#(grouped(count)) more, which <code>--json</code> lists.</p>"# : ""
    }
}

extension Instant {
    var shown: String { "\(rfc3339.prefix(10)) \(rfc3339.dropFirst(11).prefix(8)) UTC" }
}
