import MillEncoding
import MillMessages
import MillSystem

/// What a checkpoint says, as in c2sp.org/tlog-checkpoint. It has RFC 6962's name, since workers have checkpoints too.
package struct TreeHead: Equatable, Sendable {
    private static let originPrefix = "attestmill/"

    let origin: ExactString
    package let size: Int64
    package let root: Digest

    static func path(in directory: String) -> String { "\(directory)/checkpoint" }

    package static func defaultOrigin(of namespace: Namespace) -> String { originPrefix + namespace.name }

    /// False if it is another namespace's default. Any other origin says nothing of the namespace.
    package static func origin(_ origin: ExactString, fits namespace: Namespace) -> Bool {
        let named = origin.utf8.starts(with: originPrefix.utf8) ? origin.string.dropFirst(originPrefix.count) : ""
        return Namespace(String(named)) ?? namespace == namespace
    }

    package var shown: String { "\(counted(size, "record")), root \(Base64.encode(root.bytes))" }

    var text: Bytes { Bytes("\(origin)\n\(size)\n\(Base64.encode(root.bytes))\n".utf8) }
}

extension TreeHead {
    /// Extension lines are passed over.
    init?(parsing text: Bytes) {
        let lines = text.dropLast().split(separator: .lineFeed, omittingEmptySubsequences: false)
        guard lines.count >= 3, !lines.contains(where: \.isEmpty),
            let size = Int64(String(decoding: lines[1], as: UTF8.self)), size >= 0,
            String(size).utf8.elementsEqual(lines[1]),
            let root = Base64.decode(canonical: lines[2]).flatMap({ Digest($0) })
        else { return nil }
        self.init(origin: ExactString(utf8: lines[0]), size: size, root: root)
    }

    /// Throws a finding unless the key has signed the checkpoint for its own log. `name` says which checkpoint it is.
    package init(_ checkpoint: Bytes, signedBy signer: VerifierKey, name: String) throws(Failure) {
        guard let note = SignedNote(parsing: checkpoint) else {
            throw Failure(.finding, "\(name) is not a signed note")
        }
        guard let text = signer.text(of: note) else {
            throw Failure(.finding, "\(name) is not signed by \(signer), or has been changed since")
        }
        guard let head = TreeHead(parsing: text) else {
            throw Failure(.finding, "\(name) does not state an origin, a size and a root")
        }
        // A signature does not cover its key's name, so one key's logs are told apart by the origin alone.
        guard head.origin == signer.name else {
            throw Failure(.finding, "\(name) is of \(quoted(head.origin.string)), not \(quoted(signer.name.string))")
        }
        self = head
    }
}

/// Reads a checkpoint's file. Mail and editors change line ends and the blank space around lines. No checkpoint that
/// is written here has such space, so that is undone.
package func readCheckpoint(at path: String) throws(FileError) -> Bytes {
    let carriageReturn = UInt8(ascii: "\r")
    let lines = try readTextFile(path, limit: SignedNote.bytesMax).replacing(
        [carriageReturn, .lineFeed], with: [.lineFeed]
    )
    .split(omittingEmptySubsequences: false) { $0 == .lineFeed || $0 == carriageReturn }
    return Bytes(ByteSlice(lines.map(\.trimmed).joined(separator: [.lineFeed])).trimmed) + [.lineFeed]
}

extension ByteSlice {
    fileprivate var trimmed: ByteSlice {
        var rest = drop { $0 <= UInt8(ascii: " ") }
        while rest.last ?? .max <= UInt8(ascii: " ") { rest.removeLast() }
        return rest
    }
}
