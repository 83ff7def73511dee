import MillEncoding

/// Splits delimited text into cells (RFC 4180), a line at a time. A quoted cell may go on over several lines.
///
/// Space around a cell is dropped, and a quote inside an unquoted cell is text, as spreadsheets have it.
package struct CSVSplitter {
    package static let separators = Bytes(",;\t|".utf8)
    /// Room for a job's largest receipt in hex. A quote that is never closed takes no more memory than this.
    package static let rowBytesMax = 1 << 20

    private static let quote = UInt8(ascii: "\"")
    /// How databases and their clients write a missing value. In quotes, these are text.
    private static let nulls = ["", "\\N", "NULL", "null", "(null)", "[NULL]", "<null>"].map { ByteSlice($0.utf8) }

    private let separator: UInt8
    private var cells: [Bytes?] = []
    /// The text so far of a quoted cell that is still open.
    private var quoted: Bytes?
    private var rowBytes = 0

    package init(separator: UInt8) { self.separator = separator }

    var isInsideQuotes: Bool { quoted != nil }

    /// The row's cells, or nil if it goes on in the next line. An empty cell is nil. After a fault, a new row starts.
    package mutating func take(_ line: Bytes) throws(RowFault) -> [Bytes?]? {
        defer {
            if quoted == nil {
                cells = []
                rowBytes = 0
            }
        }
        rowBytes += line.count + 1
        guard quoted == nil || rowBytes <= Self.rowBytesMax else {
            quoted = nil
            throw RowFault("a quote is not closed within \(Self.rowBytesMax) bytes")
        }
        var rest = line[...]
        quoted?.append(UInt8(ascii: "\n"))
        repeat {
            guard try takeCell(from: &rest) else { return nil }
        } while rest.popFirst() != nil
        return cells
    }

    mutating func abandonRow() { self = CSVSplitter(separator: separator) }

    /// Stops at the separator. False if the line ends inside quotes.
    private mutating func takeCell(from rest: inout ByteSlice) throws(RowFault) -> Bool {
        if quoted == nil {
            rest = rest.drop(while: isPadding)
            guard rest.first == Self.quote else {
                var text = rest[..<(rest.firstIndex(of: separator) ?? rest.endIndex)]
                rest = rest[text.endIndex...]
                while text.last.map(isPadding) == true { text = text.dropLast() }
                cells.append(Self.nulls.contains(text) ? nil : Bytes(text))
                return true
            }
            quoted = []
            rest = rest.dropFirst()
        }
        guard let text = takeQuoted(from: &rest) else { return false }
        rest = rest.drop(while: isPadding)
        guard rest.isEmpty || rest.first == separator else {
            throw RowFault(
                "cell \(cells.count + 1) has text after its closing quote; write a quote inside quotes as two")
        }
        cells.append(text.isEmpty ? nil : text)
        return true
    }

    private mutating func takeQuoted(from rest: inout ByteSlice) -> Bytes? {
        while let mark = rest.firstIndex(of: Self.quote) {
            quoted?.append(contentsOf: rest[..<mark])
            rest = rest[(mark + 1)...]
            guard rest.first == Self.quote else { return quoted.take() }
            quoted?.append(Self.quote)
            rest = rest.dropFirst()
        }
        quoted?.append(contentsOf: rest)
        return nil
    }

    private func isPadding(_ byte: UInt8) -> Bool {
        byte != separator && (byte == UInt8(ascii: " ") || byte == UInt8(ascii: "\t") || byte == UInt8(ascii: "\r"))
    }
}
