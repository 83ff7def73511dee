import MillEncoding
import MillMessages
import MillRules
import MillSystem

package enum PolicyFile {
    /// Room for the rest of its job: an ID, the partition count and a signature.
    private static let envelopeBytes = 512

    /// A mistake in the file is a failure with its line and column.
    package static func load(_ path: String) throws -> Policy {
        let text: Bytes
        do {
            text = try readTextFile(path, limit: Limits.jobBytesMax)
        } catch {
            if case .system = error.cause { throw error }
            throw Failure(.configuration, error.description)
        }
        let policy: Policy
        do {
            policy = try Policy(parsing: text)
        } catch {
            let (line, column) = position(of: error.offset, in: text)
            let hint =
                Policy.needsLaterRules(text) ? #" It needs "rules": \#(Policy.rulesKnown)."# : syntaxHint(in: text)
            throw Failure(.configuration, "\(printable(path)):\(line):\(column): \(error.detail)\(hint ?? "")")
        }
        guard Job.PolicyChange(text: text, partitions: 1).json(id: "").count + envelopeBytes <= Limits.jobBytesMax
        else {
            throw Failure(.configuration, "\(printable(path)) does not fit in a job of \(Limits.jobBytesMax) bytes.")
        }
        return policy
    }

    /// A hint for common mistakes in hand-written JSON: comments, trailing commas and the wrong quotes.
    private static func syntaxHint(in text: Bytes) -> String? {
        do {
            _ = try JSONValue(parsing: text, depthMax: .max)
            return nil
        } catch {
            let followsComma = text.prefix(error.offset).last { $0 > 0x20 } == UInt8(ascii: ",")
            switch String(decoding: text.dropFirst(error.offset).prefix(4), as: UTF8.self).unicodeScalars.first {
            case "/", "#": return " JSON has no comments."
            case "}", "]": return followsComma ? " Remove the comma before it." : nil
            case "'", "\u{2018}", "\u{2019}", "\u{201C}", "\u{201D}": return " Use straight double quotes."
            default: return nil
            }
        }
    }

    /// As an editor counts: from 1, and columns in characters.
    private static func position(of offset: Int, in text: Bytes) -> (line: Int, column: Int) {
        let lines = text.prefix(offset).split(separator: UInt8(ascii: "\n"), omittingEmptySubsequences: false)
        return (lines.count, String(decoding: lines.last ?? [], as: UTF8.self).count + 1)
    }
}
