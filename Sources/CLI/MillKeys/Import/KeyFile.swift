import MillEncoding
import MillMessages
import MillSystem

/// A database's export of keys, as delimited text or JSON Lines, read a row at a time.
package final class KeyFile {
    /// What is wrong with the file as a whole.
    package struct Unreadable: Error, Equatable {
        package let problem: String
    }

    package struct Row {
        /// Where it starts, as an editor counts.
        package let line: Int
        package let content: Result<KeyRow, RowFault>
        /// As it stands in the file. Nil if it is too long to keep, or its end is in doubt.
        let text: Bytes?
        /// The key that it is about. For a bad row, those that it may be about.
        let keyIDs: [KeyID]
    }

    /// Never blank.
    typealias Line = (number: Int, content: LineReader.Line)

    /// Room for a title, notes and a query above the header.
    private static let headerLinesMax = 50

    private let readLine: () throws(FileError) -> Line?
    private var readAhead: ArraySlice<Line> = []
    private let format: Format

    private enum Format {
        case jsonLines(JSONRows)
        case delimited(DelimitedRows)
    }

    package convenience init(_ lines: LineReader, hints: KeyRow.Hints) throws {
        // A pipe cannot be read again.
        let start = { try? lines.file.read(at: 0, count: CSVSplitter.rowBytesMax).withoutByteOrderMark }
        try self.init(hints: hints, start: start) { () throws(FileError) in
            try lines.next().map { (lines.lineNumber, $0) }
        }
    }

    /// `start` gives the first bytes of the file, for when its first line is too long to be read.
    private init(
        hints: KeyRow.Hints, start: () -> Bytes? = { nil }, readLine: @escaping () throws(FileError) -> Line?
    ) throws {
        self.readLine = readLine
        while readAhead.count < Self.headerLinesMax, let line = try readLine() { readAhead.append(line) }
        if case .tooLong = readAhead.first?.content {
            let advice = "give each key a line, as `jq -c '.[]'` does for one JSON array"
            let known = start().flatMap { OtherFormat.problem(with: [$0], choices: hints.columns) }
            throw Unreadable(problem: known ?? "its first line is over \(CSVSplitter.rowBytesMax) bytes; \(advice)")
        }
        let opening = readAhead.compactMap { if case .text(let text) = $0.content { text } else { nil } }
        if let problem = OtherFormat.problem(with: opening, choices: hints.columns) {
            throw Unreadable(problem: problem)
        }
        let isJSON = Self.opensObject(opening[0]) || opening.count(where: Self.opensObject) * 2 > readAhead.count
        format =
            isJSON
            ? .jsonLines(JSONRows(hints: hints))
            : .delimited(try DelimitedRows(takingHeaderFrom: &readAhead, hints: hints))
    }

    /// Every row of a file that is in memory.
    package static func rows(in bytes: Bytes, hints: KeyRow.Hints = KeyRow.Hints()) throws -> [Row] {
        var lines = bytes.withoutByteOrderMark.split(separator: UInt8(ascii: "\n"), omittingEmptySubsequences: false)
            .enumerated().filter { $1.contains { $0 > 0x20 } }
            .map { Line($0 + 1, .text(Bytes($1.last == UInt8(ascii: "\r") ? $1.dropLast() : $1))) }[...]
        let file = try KeyFile(hints: hints) { lines.popFirst() }
        var rows: [Row] = []
        while let row = try file.next() { rows.append(row) }
        return rows
    }

    /// The columns of the header, or of the JSON objects so far.
    var columns: Columns {
        switch format {
        case .jsonLines(let rows): rows.allColumns
        case .delimited(let rows): rows.columns
        }
    }

    /// The line that names the columns, if the format has one.
    var header: Bytes? { if case .delimited(let rows) = format { rows.header } else { nil } }

    /// Nil at the end.
    func next() throws -> Row? {
        while let line = try readAhead.popFirst() ?? readLine() {
            guard case .text(let text) = line.content else {
                return Row(line: line.number, text: nil, fault: "it is over \(CSVSplitter.rowBytesMax) bytes")
            }
            // Files that were joined end to end each bring their byte-order mark.
            switch format {
            case .jsonLines(let rows): return try rows.row(text.withoutByteOrderMark, at: line.number)
            case .delimited(let rows):
                if let row = try rows.row(text.withoutByteOrderMark, at: line.number) { return row }
            }
        }
        switch format {
        case .jsonLines(let rows): try rows.finish()
        case .delimited(let rows): return rows.unfinishedRow()
        }
        return nil
    }

    private static func opensObject(_ line: Bytes) -> Bool { line.first { $0 > 0x20 } == UInt8(ascii: "{") }
}

extension KeyFile.Row {
    init(line: Int, text: Bytes?, fault problem: String) {
        self.init(line: line, content: .failure(RowFault(problem)), text: text, keyIDs: [])
    }

    /// `check` has what only the format can find wrong with the row.
    init(
        line: Int, text: Bytes, cells: [Bytes?], in columns: Columns, hints: KeyRow.Hints,
        check: () throws(RowFault) -> Void
    ) {
        do {
            try check()
            let row = try KeyRow(cells, in: columns, hints: hints)
            self.init(line: line, content: .success(row), text: text, keyIDs: [row.key.publicKey.keyID])
        } catch {
            self.init(
                line: line, content: .failure(error), text: text, keyIDs: KeyRow.keyIDs(among: cells, in: columns))
        }
    }
}
