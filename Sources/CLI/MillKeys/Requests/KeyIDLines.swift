import MillEncoding
import MillMessages
import MillSystem

/// Reads a list of keys. Each line is a key ID, a JSON object with a `key_id` as `keys list` prints it, or a row of a
/// table whose first line names that column.
package struct KeyIDLines {
    /// Room for a verdict or a job.
    package static let lineBytesMax = Limits.jobBytesMax

    private var isAtStart = true
    private var table: (splitter: CSVSplitter, column: Int)?

    package init() {}

    /// Throws status 65 at the first line that names no key.
    package static func read(_ lines: LineReader, _ take: (KeyID) throws -> Void) throws {
        var list = KeyIDLines()
        do {
            while let line = try lines.next() {
                guard case .text(let text) = line else { throw RowFault("it is over \(lineBytesMax) bytes") }
                // Files that were joined end to end each bring their byte-order mark.
                try list.take(text.withoutByteOrderMark).map(take)
            }
            if list.table?.splitter.isInsideQuotes == true { throw RowFault("a quote is never closed") }
        } catch let fault as RowFault {
            throw Failure(
                .data, "line \(lines.lineNumber) of \(printable(lines.file.path)): \(fault.problem); nothing was sent")
        }
    }

    /// Nil for a header, and for a row that goes on in the next line.
    package mutating func take(_ line: Bytes) throws(RowFault) -> KeyID? {
        if exchange(&isAtStart, with: false) {
            if let problem = OtherFormat.problem(with: [line], choices: ColumnChoices()) { throw RowFault(problem) }
            table = Self.table(headedBy: line)
            if table != nil { return nil }
        }
        guard let column = table?.column else { return try Self.keyID(inLine: line) }
        guard let cells = try table?.splitter.take(line) else { return nil }
        return try Self.keyID(cells.indices.contains(column) ? cells[column] ?? [] : [])
    }

    /// In any form that a table's cell may have.
    static func keyID(_ text: Bytes) throws(RowFault) -> KeyID {
        guard let keyID = Cell(heading: "", text: text).decoded(KeyID.init) else {
            let shown = quoted(String(decoding: text, as: UTF8.self))
            throw RowFault("\(shown) is not a key ID: 32 bytes in base64, as iOS returns it, or in hex")
        }
        return keyID
    }

    static func keyID(inLine line: Bytes) throws(RowFault) -> KeyID {
        let first = line.first { $0 > 0x20 }
        guard first == UInt8(ascii: "{") || first == UInt8(ascii: "\"") else { return try keyID(line) }
        guard let json = try? JSONValue(parsing: line, depthMax: .max) else {
            throw RowFault("it is not one whole JSON value; give each key a line, as `jq -c` does")
        }
        guard let member = json.kind == .object ? json["key_id"] : json else {
            throw RowFault("it has no 'key_id', or more than one")
        }
        if let keyID = member.base64Digest { return keyID }
        return try keyID(member.cellText ?? [])
    }

    private static func table(headedBy line: Bytes) -> (splitter: CSVSplitter, column: Int)? {
        guard !line.contains(UInt8(ascii: "{")) else { return nil }
        for separator in CSVSplitter.separators {
            var splitter = CSVSplitter(separator: separator)
            guard let cells = try? splitter.take(line) else { continue }
            let found = Columns(cells.map { String(decoding: $0 ?? [], as: UTF8.self) }, choices: ColumnChoices())[
                .keyID]
            if found.count == 1 { return (splitter, found[0]) }
        }
        return nil
    }
}
