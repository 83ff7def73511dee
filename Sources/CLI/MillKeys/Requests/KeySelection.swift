import MillCommand
import MillEncoding
import MillMessages
import MillNamespace
import MillSystem
import Synchronization

/// The keys that a command is to act on: those of its operands, of standard input, or of one account. All are known
/// before the first job is sent, so that a list with a bad line changes nothing.
struct KeySelection {
    private static let subject = Option.filter(
        "subject", valueName: "NAME", help: "Every key of this account, in place of key IDs")

    static let options = [subject, .sameOffsets, .scratch]
    static let operands = [
        Operand.repeated(
            "KEY_ID",
            help: "In base64 or hex; put -- before one that starts with a hyphen. "
                + "A - reads key IDs, or the lines of 'keys list', from standard input")
    ]

    let subject: String?
    private(set) var count = 0
    private let arguments: Arguments
    private var named: [KeyID] = []
    /// Those of standard input, which can be any number.
    private var spool: Spool?

    init(_ arguments: Arguments) throws {
        self.arguments = arguments
        subject = arguments.optionalText(Self.subject)
        guard arguments.operands.isEmpty == (subject != nil) else {
            let choices = "KEY_ID, - for standard input, or --subject NAME"
            throw Failure(.usage, subject == nil ? "name the keys with \(choices)" : "give only one of \(choices)")
        }
        for operand in arguments.operands where operand != "-" {
            do { named.append(try KeyIDLines.keyID(Bytes(operand.utf8))) } catch {
                throw Failure(.usage, error.problem)
            }
        }
    }

    /// Reads standard input to its end, or looks for the account's keys.
    mutating func gather(in cluster: Cluster) throws {
        let scratch = arguments.optionalText(.scratch)
        if let subject { named = try keys(of: subject, in: cluster, scratch: scratch) }
        count = named.count
        guard arguments.operands.contains("-") else { return }
        let spool = try Spool(under: scratch)
        self.spool = spool
        try KeyIDLines.read(LineReader(path: "-", limit: KeyIDLines.lineBytesMax)) { id in
            try spool.add(id.recordKey)
            count += 1
        }
    }

    func forEachKey(_ visit: (KeyID) throws -> Void) throws {
        try named.forEach(visit)
        // These lines were written here.
        try spool?.drain { try visit(KeyID(Base64.decode($0[...])!)!) }
    }

    private func keys(of subject: String, in cluster: Cluster, scratch: String?) throws -> [KeyID] {
        var filter = KeyFilter()
        filter.subject = ExactString(subject)
        var list = KeyList(of: cluster, filter: filter)
        list.extent = Replay.Extent(arguments)
        list.scratch = scratch
        let found = Mutex<[KeyID]>([])
        try list.run { lines in
            let ids = try lines.split(separator: UInt8(ascii: "\n")).map { try KeyIDLines.keyID(inLine: Bytes($0)) }
            found.withLock { $0 += ids }
        }
        return found.withLock { $0.sorted() }
    }
}
