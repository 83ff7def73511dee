import MillEncoding

/// Every member that some type of job has, the most common first and the newest last.
package enum JobField: Int, CaseIterable, Sendable {
    case type, id, keyID, object, challenge, clientData, receivedAt, context, subject, clientDataHash, appID
    case environment, publicKey, counter, receipt, flags, expiresAt, bundleVersion, osVersion, policy, partitions
    case signature, challengeChecked, lastUsedAt

    /// To earlier rules the others are unknown names.
    static func known(under rules: Rules) -> [JobField] {
        allCases.filter { rules >= .two || $0 != .challengeChecked && $0 != .lastUsedAt }
    }

    package var name: String {
        switch self {
        case .type: "type"
        case .id: "id"
        case .keyID: "key_id"
        case .object: "object"
        case .challenge: "challenge"
        case .clientData: "client_data"
        case .receivedAt: "received_at"
        case .context: "context"
        case .subject: "subject"
        case .clientDataHash: "client_data_hash"
        case .appID: "app_id"
        case .environment: "environment"
        case .publicKey: "public_key"
        case .counter: "counter"
        case .receipt: "receipt"
        case .flags: "flags"
        case .expiresAt: "expires_at"
        case .bundleVersion: "bundle_version"
        case .osVersion: "os_version"
        case .policy: "policy"
        case .partitions: "partitions"
        case .signature: "signature"
        case .challengeChecked: "challenge_checked"
        case .lastUsedAt: "last_used_at"
        }
    }
}

extension JobType {
    /// Every member that a job of this type may have.
    package func memberNames(under rules: Rules) -> [String] {
        JobField.known(under: rules).filter { members & $0.bit != 0 }.map(\.name)
    }

    fileprivate var members: UInt32 {
        @inline(always) func bits(_ members: JobField...) -> UInt32 { members.reduce(0) { $0 | $1.bit } }
        let own =
            switch self {
            case .attestation, .assertion:
                bits(
                    .object, .challenge, .clientData, .clientDataHash, .challengeChecked, .subject, .appID, .environment
                )
            case .import: bits(.publicKey, .appID, .environment, .counter, .subject, .receipt, .flags, .lastUsedAt)
            case .challenge: bits(.challenge, .expiresAt)
            case .receipt: bits(.receipt)
            case .inspect, .revoke, .erase, .reinstate: bits()
            case .unsupported: bits(.appID, .subject, .bundleVersion, .osVersion)
            case .policy: bits(.policy, .partitions, .signature)
            }
        return own | bits(.type, .id, .receivedAt, .context) | (namesKey ? bits(.keyID) : 0)
    }
}

extension JobField {
    fileprivate var bit: UInt32 { 1 &<< rawValue }
}

/// A job's members, which are found while its JSON is checked. It is large, so it is only ever used in place.
struct JobFields: ~Copyable {
    private static let namesOfRules1 = JSONNames(JobField.known(under: .one).map(\.name))
    private static let namesOfRules2 = JSONNames(JobField.known(under: .two).map(\.name))

    let rules: Rules
    private var members: JSONMembers
    /// The member that is being read. One field serves for all, which saves retaining the document for each.
    private var field = JSONField(name: "", value: JSONValue(nullIn: []))

    @inline(always)
    init(under rules: Rules) {
        self.rules = rules
        members = JSONMembers(named: rules >= .two ? Self.namesOfRules2 : Self.namesOfRules1)
    }

    /// False for JSON that is no object.
    mutating func find(in text: ByteSlice, depthMax: Int) throws(JSONError) -> Bool {
        field.value = JSONValue(nullIn: text)
        return try members.find(in: text, depthMax: depthMax)
    }

    /// False when it is absent, null or repeated.
    @inline(always)
    mutating func has(_ member: JobField) -> Bool { members.given & member.bit != 0 }

    /// What `read` makes of the member, if the job has it.
    @inline(always)
    mutating func optional<Value>(_ member: JobField, _ read: (JSONField) throws(DecodingFailure) -> Value)
        throws(DecodingFailure) -> Value?
    {
        guard has(member) else { return nil }
        select(member)
        return try read(field)
    }

    /// A field of its own, for the less common jobs. Nil when it is absent, null or repeated.
    subscript(member: JobField) -> JSONField? {
        mutating get { members.value(ofName: member.rawValue).map { JSONField(name: member.name, value: $0) } }
    }

    mutating func required(_ member: JobField) throws(DecodingFailure) -> JSONField {
        guard let found = self[member] else { throw missing(member) }
        return found
    }

    @inline(always)
    private mutating func select(_ member: JobField) {
        field.jobField = member
        members.move(&field.value, toName: member.rawValue)
    }

    mutating func missing(_ member: JobField) -> DecodingFailure { reader.missing(member.name) }

    /// Throws for a member that is repeated, or that this type of job does not have. Nil allows the members of any
    /// type.
    mutating func allowOnlyThose(of type: JobType?) throws(DecodingFailure) {
        guard !members.hasOnly(type?.members ?? .max) else { return }
        let every = JobField.known(under: rules).map(\.name)
        try reader.allow(only: type?.memberNames(under: rules) ?? every, absentIfNull: every)
    }

    /// For naming a fault. It parses the same object again, which cannot fail.
    private var reader: JSONObjectReader {
        JSONObjectReader(try! JSONValue(parsing: members.document, depthMax: .max))!
    }
}
