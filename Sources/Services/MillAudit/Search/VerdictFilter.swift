import MillEncoding
import MillMessages

/// Which verdicts a search takes: those that pass every test that is set. Text is compared as bytes.
package struct VerdictFilter: Sendable {
    package var subject: String?
    package var keyID: KeyID?
    package var id: String?
    package var outcome: Outcome?
    package var reason: Reason?
    package var flag: Flag?
    package var appID: String?
    /// These two are about the record's timestamp, and `until` is not included.
    package var since: Instant?
    package var until: Instant?

    package init() {}

    func takes(timestamp: Instant) -> Bool {
        timestamp >= since ?? .earliest && until.map { timestamp < $0 } ?? true
    }

    func takes(_ verdict: inout VerdictMembers) -> Bool {
        verdict.has(.subject, subject) && verdict.has(.id, id) && verdict.has(.outcome, outcome?.rawValue)
            && verdict.has(.reason, reason?.rawValue) && verdict.has(.appID, appID)
            && keyID.map { verdict.value(of: .keyID)?.base64Digest == $0 } ?? true
            && flag.map { verdict.lists($0) } ?? true
    }
}

/// The members of a verdict that a search looks at. They are found in one pass, which allocates nothing.
struct VerdictMembers {
    enum Name: Int {
        case id, keyID, outcome, reason, offset, appID, subject, flags

        fileprivate static let all = JSONNames([
            "id", "key_id", "outcome", "reason", "offset", "app_id", "subject", "flags",
        ])
    }

    private var members = JSONMembers(named: Name.all)

    /// Returns the offset of the verdict's job, or nil if this is no verdict.
    mutating func read(_ json: Bytes) -> Int64? {
        guard (try? members.find(in: json[...], depthMax: Limits.jobDepthMax + 1)) == true,
            value(of: .outcome) != nil, let offset = value(of: .offset)?.integer, (0..<Int64.max).contains(offset)
        else { return nil }
        return offset
    }

    fileprivate mutating func value(of name: Name) -> JSONValue? { members.value(ofName: name.rawValue) }

    /// True also if no text is asked for.
    fileprivate mutating func has(_ name: Name, _ text: String?) -> Bool {
        guard let text else { return true }
        return value(of: name)?.isString(text) == true
    }

    fileprivate mutating func lists(_ flag: Flag) -> Bool {
        value(of: .flags)?.elements.contains { $0.isString(flag.rawValue) } == true
    }
}
