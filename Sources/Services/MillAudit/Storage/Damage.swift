import MillSystem

/// A file of an archive or a snapshot that is not as it was written.
package struct Damage: CategorizedError, Equatable {
    package enum Kind: Equatable, Sendable {
        case missing, foreign, altered, malformed
        case laterFormat(Int64)
        case laterRules(Int64)
        /// The file is intact, but was written under this other path.
        case misplaced(String)
        /// The file is intact, but its digest is not the one that this other file records.
        case notListed(by: String)
        /// The file is an index that is older than this segment.
        case outdated(by: String)
    }

    let path: String
    package let kind: Kind

    init(_ path: String, _ kind: Kind) {
        self.path = path
        self.kind = kind
    }

    package var category: Failure.Category { .data }

    package var description: String {
        let fault =
            switch kind {
            case .missing: "is missing"
            case .foreign: "does not begin as attestmill begins such a file"
            case .altered: "has been changed or cut short: it does not match its own digest"
            case .malformed: "holds something that attestmill does not write"
            case .laterFormat(let format): "has format \(format), which a later release wrote"
            case .laterRules(let rules): "has a policy with rules \(rules), which only a later release knows"
            case .outdated(let segment): "is older than \(printable(segment)), which it would have written over"
            case .misplaced(let name): "is out of place: it was written as \(printable(name))"
            case .notListed(let other): "has been replaced: it is not the file whose digest \(printable(other)) records"
            }
        let remedy =
            switch kind {
            case .laterFormat, .laterRules: "Upgrade attestmill"
            default: "Restore it from a copy"
            }
        return "\(printable(path)) \(fault). \(remedy)"
    }
}
