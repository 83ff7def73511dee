import MillEncoding
import MillSystem

/// Throws unless a report can be written there.
func requireWritable(report path: String) throws {
    guard !isDirectory(path) else {
        throw Failure(.usage, "--report takes a file, and \(quoted(path)) is a directory")
    }
    let parent = path.lastIndex(of: "/").map { String(path[...$0]) } ?? "."
    do { _ = try TemporaryDirectory(in: parent) } catch { throw FileError("write", path, error.cause) }
}
