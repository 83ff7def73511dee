import MillEncoding

/// A command's data, buffered. End with `flush()`: it is the last chance to learn that the disk is full.
///
/// When the reader has gone (`| head`), writing throws EPIPE, which `Program` turns into a quiet exit. A terminal gets
/// each write at once, with the control characters of users' text escaped.
package final class Output {
    /// What a pipe holds.
    static let bufferBytes = 64 << 10

    private let file: File
    private let isTerminal: Bool
    private var buffer = Bytes()

    package init(_ file: File = .standardOutput) {
        self.file = file
        isTerminal = file.isTerminal
    }

    deinit { try? flush() }

    /// For a command whose whole output is one line.
    package static func onlyLine(_ bytes: Bytes) throws(FileError) {
        let output = Output()
        try output.line(bytes)
        try output.flush()
    }

    package func write(_ bytes: some Sequence<UInt8>) throws(FileError) {
        buffer.append(contentsOf: bytes)
        if isTerminal || buffer.count >= Self.bufferBytes { try flush() }
    }

    package func write(_ text: String) throws(FileError) { try write(text.utf8) }

    package func line(_ bytes: some Sequence<UInt8>) throws(FileError) {
        buffer.append(contentsOf: bytes)
        try write(CollectionOfOne(UInt8(ascii: "\n")))
    }

    package func line(_ text: String = "") throws(FileError) { try line(text.utf8) }

    package func flush() throws(FileError) {
        defer { buffer.removeAll(keepingCapacity: true) }
        try file.append(isTerminal ? escapingBeyondASCIIControls(buffer) : buffer)
    }
}
