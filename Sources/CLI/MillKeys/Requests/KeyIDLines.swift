import MillEncoding
import MillMessages
import MillSystem

/// Reads a list of keys: on each line a key ID, or a JSON object with a `key_id`, as `keys list` prints.
package enum KeyIDLines {
    /// Room for a verdict or a job.
    package static let lineBytesMax = Limits.jobBytesMax

    /// Throws status 65 at the first line that names no key. A first line such as `key_id` is a heading.
    package static func read(_ lines: LineReader, _ take: (KeyID) throws -> Void) throws {
        var isFirst = true
        while let line = try lines.next() {
            defer { isFirst = false }
            do {
                guard case .text(let text) = line else { throw RowFault("it is over \(lineBytesMax) bytes") }
                // Files that were joined end to end each bring their byte-order mark.
                if !(isFirst && isHeading(text)) { try take(keyID(inLine: text.withoutByteOrderMark)) }
            } catch let fault as RowFault {
                throw Failure(
                    .data,
                    "line \(lines.lineNumber) of \(printable(lines.file.path)): \(fault.problem); nothing was sent")
            }
        }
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

    private static func isHeading(_ line: Bytes) -> Bool {
        line.count <= Columns.headingBytesMax && Field(heading: String(decoding: line, as: UTF8.self)) == .keyID
    }
}
