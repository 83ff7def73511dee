import MillEncoding
import MillFixtures
import MillKeys
import MillMessages
import MillSystem
import XCTest

final class KeyIDLinesTests: XCTestCase {
    private let id = FakePhone().keyID
    private var text: String { Base64.encode(id.bytes) }

    private func read(_ input: String) throws -> [KeyID] {
        let directory = try TemporaryDirectory()
        defer { withExtendedLifetime(directory) {} }
        try File(overwriting: directory.path + "/keys").append(Bytes(input.utf8))
        var ids: [KeyID] = []
        try KeyIDLines.read(LineReader(path: directory.path + "/keys", limit: KeyIDLines.lineBytesMax)) {
            ids.append($0)
        }
        return ids
    }

    func testAKeyMayBeWrittenAsOtherProgramsPrintIt() throws {
        let lines = [
            text, "  \(text)\t", Hex.encode(id.bytes).uppercased(), "\\x\(Hex.encode(id.bytes))", "\"\(text)\"",
            "\u{FEFF}\(text)",
            #"{"key_id":"\#(text)","status":"revoked"}"#,
            #" {"context":{"key_id":"x"}, "key_id": "\#(Hex.encode(id.bytes))"}"#,
        ]
        XCTAssertEqual(try read("\r\n" + lines.joined(separator: "\r\n")), lines.map { _ in id })
        XCTAssertEqual(try read("\n"), [])
    }

    func testATableNeedsAHeaderThatNamesTheColumn() throws {
        XCTAssertEqual(try read("key_id\n\(text)\n\"\(text)\"\n"), [id, id])
        XCTAssertEqual(try read("uses;Key ID;note\n9;\(text);\"two\nlines\"\n7;\(text)\n"), [id, id])
        let problems: KeyValuePairs = [
            "uses,key_id\n9\n": "line 2", "key_id,note\n\(text),\"cut": "never closed",
            "key_id,uses\r\(text),9\r": "carriage return", "[\n{}\n]": "one JSON array",
        ]
        for (input, words) in problems {
            XCTAssertThrowsError(try read(input), input) { XCTAssertTrue("\($0)".contains(words), "\($0)") }
        }
    }

    func testALineThatNamesNoOneKeyIsRefusedByItsNumber() {
        let lines = [
            String(text.dropLast(2)), "\(text) \(text)", "\(text),ann", "key_id", #"{"key_id":"\#(text)""#, "{}",
            #"{"key_id":null}"#, #"{"key_id":7}"#, #"{"key_id":"\#(text)","key_id":"\#(text)"}"#, #"["\#(text)"]"#,
            String(repeating: "A", count: KeyIDLines.lineBytesMax + 1),
        ]
        for line in lines {
            XCTAssertThrowsError(try read("\(text)\n\n\(line)\n"), String(line.prefix(99))) { error in
                XCTAssertEqual((error as? Failure)?.category, .data)
                XCTAssertTrue("\(error)".hasPrefix("line 3 of "), "\(error)")
            }
        }
    }
}
