import Glibc
import MillEncoding

/// One line on standard error that rewrites itself. Silent unless that is a terminal.
package final class ProgressLine {
    /// Back to the first column, and clear the line.
    static let erase = "\r\u{1b}[K"
    private static let interval = Duration.milliseconds(100)

    static let isEnabled = File.standardError.isTerminal && environmentVariables["TERM"] != "dumb"
    private var shownAt: ContinuousClock.Instant?

    package init() {}

    deinit { clear() }

    /// Cheap enough for every batch: the text is built only when it is going to be shown.
    package func update(_ text: @autoclosure () -> String) {
        guard Self.isEnabled, shownAt.map({ .now - $0 >= Self.interval }) ?? true else { return }
        shownAt = .now
        // A line that wrapped could not be erased.
        var window = winsize()
        let columns = ioctl(STDERR_FILENO, UInt(TIOCGWINSZ), &window) == 0 && window.ws_col > 0 ? window.ws_col : 80
        show(printable(text()).prefix(Int(columns) - 1))
    }

    /// Call it before printing anything else.
    package func clear() { if shownAt.take() != nil { show("") } }

    private func show(_ text: Substring) { try? File.standardError.append(Bytes((Self.erase + text).utf8)) }
}

/// "█████░░░░░░░░░░░░░░░ 25%".
package func progressBar<Count: BinaryInteger>(_ done: Count, of total: Count) -> String {
    let width = 20
    let fraction = min(1, Double(done) / Double(max(total, 1)))
    let filled = Int(fraction * Double(width))
    return String(repeating: "█", count: filled) + String(repeating: "░", count: width - filled)
        + " \(Int(fraction * 100))%"
}
