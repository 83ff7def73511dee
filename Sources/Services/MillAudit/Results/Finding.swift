import MillEncoding
import MillMessages

/// A place where the record and the replay disagree, or a proof whose time is too far from its record's.
package struct Finding: Equatable, Sendable {
    package enum Kind: String, Sendable { case differing, missing, extra, skewed }

    /// One member of the two verdicts.
    struct Row {
        let name: String
        let recorded: String
        let replayed: String
        let differs: Bool
    }

    /// Enough of a record that is no verdict to see what it is.
    private static let excerptBytes = 200
    /// Twice what a verdict can have.
    private static let membersMax = 64

    package let kind: Kind
    let partition: Int32
    /// The job's offset. Nil for a record that names no job of its partition.
    package let offset: Int64?
    /// The recorded verdict's own offset.
    var position: Int64?
    var recorded: Bytes?
    var replayed: Bytes?
    /// That of a skewed proof's record.
    var timestamp: Instant?

    var place: String {
        offset.map { "partition \(partition), offset \($0)" }
            ?? "partition \(partition), record \(position ?? 0) of the verdicts"
    }

    var json: Bytes {
        var json = JSONObjectWriter()
        json.add("finding", kind.rawValue)
        json.add("partition", partition)
        json.add("offset", offset ?? -1)
        json.add("verdict_offset", position)
        json.add("timestamp", timestamp)
        json.add("recorded", verdict: recorded)
        json.add("replayed", verdict: replayed)
        return json.finish()
    }

    func rows(by comparison: Comparison) -> [Row] {
        let left = recorded.flatMap(JSONValue.init(verdict:))
        let right = replayed.flatMap(JSONValue.init(verdict:))
        if let timestamp {
            return ["id", "key_id", "time"].map { name in
                let value = right?[name]?.shown ?? ""
                let isTime = name == "time"
                return Row(name: name, recorded: isTime ? timestamp.rfc3339 : value, replayed: value, differs: isTime)
            }
        }
        if let recorded, left?.members.count ?? .max > Self.membersMax {
            return [Row(name: "(no verdict)", recorded: Self.excerpt(recorded), replayed: "", differs: false)]
        }
        let differences = left.flatMap { left in right.map { comparison.differences(left, $0) } } ?? []
        var seen = Set<ExactString>()
        return ((right?.members ?? []) + (left?.members ?? [])).compactMap { member in
            let name = member.name.shown
            guard seen.insert(ExactString(name)).inserted else { return nil }
            func values(in verdict: JSONValue?) -> String {
                (verdict?.members ?? []).filter { $0.name.shown == name }.map(\.value.shown).joined(separator: " and ")
            }
            return Row(
                name: name, recorded: values(in: left), replayed: values(in: right), differs: differences.contains(name)
            )
        }
    }

    fileprivate static func excerpt(_ bytes: Bytes) -> String {
        String(decoding: bytes.prefix(excerptBytes), as: UTF8.self)
    }
}

extension JSONObjectWriter {
    /// Adds the verdict as an object on one line or, if it is not an object, as the start of its text.
    mutating func add(_ name: String, verdict: Bytes?) {
        guard let verdict else { return }
        guard JSONValue(verdict: verdict) != nil else { return add(name, Finding.excerpt(verdict)) }
        add(name, json: verdict.filter { $0 != UInt8(ascii: "\n") && $0 != UInt8(ascii: "\r") })
    }
}
