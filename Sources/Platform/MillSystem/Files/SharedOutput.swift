import MillEncoding
import Synchronization

/// Standard output for several threads, which each gather their lines in a `LineBuffer`.
package final class SharedOutput: Sendable {
    private let output = Mutex(Output())
    private let sharesTerminalWithProgress = File.standardOutput.isTerminal && ProgressLine.isEnabled

    package init() {}

    /// Whole lines, which go out at once and together.
    package func write(_ lines: Bytes) throws {
        try output.withLock { output in
            try output.write(sharesTerminalWithProgress ? ProgressLine.erase.utf8 + lines : lines)
            try output.flush()
        }
    }
}

/// Gathers one thread's lines, so that it seldom waits for the others. End with `flush()`.
package struct LineBuffer {
    private let write: (Bytes) throws -> Void
    private var lines = Bytes()

    package init(writing write: @escaping (Bytes) throws -> Void) { self.write = write }

    /// `line` puts no line feed.
    package mutating func add(atMost count: Int, _ line: (inout ByteWriter) -> Void) throws {
        lines.append(atMost: count, line)
        lines.append(UInt8(ascii: "\n"))
        if lines.count >= Output.bufferBytes { try flush() }
    }

    package mutating func flush() throws {
        guard !lines.isEmpty else { return }
        try write(lines)
        lines.removeAll(keepingCapacity: true)
    }
}
