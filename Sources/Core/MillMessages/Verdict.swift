import MillEncoding

/// The answer to one record of the jobs topic.
package struct Verdict: Equatable, Sendable {
    package enum Challenge: String, CaseIterable, Sendable { case matched, unchecked, consumed, vouched }
    package enum KeyStatus: String, CaseIterable, Sendable { case unknown, registered, revoked, erased }

    package var partition: Int32
    package var offset: Int64
    package var time: Instant
    package var envelope: JobEnvelope
    package var outcome: Outcome
    package var rejection: Rejection?
    package var policy: Int64?
    package var firstOffset: Int64?

    package var status: KeyStatus?
    package var previousStatus: KeyStatus?
    package var appID: String?
    package var environment: AppEnvironment?
    package var subject: ExactString?
    package var counter: UInt32?
    package var previousCounter: UInt32?
    package var usesThisHour: UInt32?
    package var challenge: Challenge?
    package var clientDataHash: ClientDataHash?
    package var publicKey: Bytes?
    package var validationCategory: UInt32?
    package var bundleVersion: String?
    package var osVersion: String?
    package var riskMetric: UInt32?
    package var riskMetricAt: Instant?
    package var registeredAt: Instant?
    package var lastUsedAt: Instant?
    package var revokedAt: Instant?
    package var flags = FlagSet()

    /// A verdict starts as `invalid`, so that only a rule that says so can make it anything better.
    package init(partition: Int32, offset: Int64, time: Instant, envelope: JobEnvelope) {
        self.partition = partition
        self.offset = offset
        self.time = time
        self.envelope = envelope
        outcome = .invalid
    }

    package var json: Bytes { Bytes(atMost: jsonBytesMax, write) }

    /// The room that `write` needs.
    package var jsonBytesMax: Int {
        let texts =
            ByteWriter.jsonBytesMax(forUTF8: envelope.id?.utf8) + ByteWriter.jsonBytesMax(for: rejection?.detail)
            + ByteWriter.jsonBytesMax(for: appID)
            + ByteWriter.jsonBytesMax(forUTF8: subject?.utf8) + ByteWriter.jsonBytesMax(for: bundleVersion)
            + ByteWriter.jsonBytesMax(for: osVersion)
        let bytes = Base64.encodedCount(of: Limits.clientDataHashBytesMax + (publicKey?.count ?? 0))
        return Self.frameBytesMax + texts + bytes + 32 * flags.count + (envelope.context?.count ?? 0)
    }

    /// An upper bound on the fixed-size parts of the JSON: all names, punctuation, numbers, times and enum values.
    private static let frameBytesMax = 1088

    /// Every copy of a verdict must be the same bytes, so this order and spelling do not change.
    package func write(with writer: inout ByteWriter) {
        writer.member("id", utf8: envelope.id?.utf8)
        writer.member("type", word: envelope.type)
        if let keyID = envelope.keyID { writer.quotedMember("key_id") { $0.put(base64: keyID) } }
        writer.member("outcome", word: outcome)
        writer.member("reason", word: rejection?.reason)
        writer.member("detail", rejection?.detail)
        writer.member("partition", partition)
        writer.member("offset", offset)
        writer.quotedMember("time") { $0.put(rfc3339: time) }
        writer.member("policy", policy)
        writer.member("first_offset", firstOffset)
        writer.member("status", word: status)
        writer.member("previous_status", word: previousStatus)
        writer.member("app_id", appID)
        writer.member("environment", word: environment)
        writer.member("subject", utf8: subject?.utf8)
        writer.member("counter", counter)
        writer.member("previous_counter", previousCounter)
        writer.member("uses_this_hour", usesThisHour)
        writer.member("challenge", word: challenge)
        clientDataHash?.withSpan { hash in writer.quotedMember("client_data_hash") { $0.put(base64: hash.bytes) } }
        if let publicKey { writer.quotedMember("public_key") { $0.put(base64: publicKey.span.bytes) } }
        writer.member("validation_category", validationCategory)
        if bundleVersion?.isEmpty == false { writer.member("bundle_version", bundleVersion) }
        if osVersion?.isEmpty == false { writer.member("os_version", osVersion) }
        writer.member("risk_metric", riskMetric)
        if let riskMetricAt { writer.quotedMember("risk_metric_at") { $0.put(rfc3339: riskMetricAt) } }
        if let registeredAt { writer.quotedMember("registered_at") { $0.put(rfc3339: registeredAt) } }
        if let lastUsedAt { writer.quotedMember("last_used_at") { $0.put(rfc3339: lastUsedAt) } }
        if let revokedAt { writer.quotedMember("revoked_at") { $0.put(rfc3339: revokedAt) } }
        if !flags.isEmpty { writer.member("flags") { Self.write(flags, with: &$0) } }
        if let context = envelope.context { writer.member("context") { $0.put(context.span.bytes) } }
        writer.put(ascii: "}")
    }

    private static func write(_ flags: FlagSet, with writer: inout ByteWriter) {
        for (index, flag) in flags.enumerated() {
            writer.put(ascii: index == 0 ? "[" : ",")
            writer.put(ascii: "\"")
            writer.put(utf8: flag.rawValue)
            writer.put(ascii: "\"")
        }
        writer.put(ascii: "]")
    }
}

/// What a verdict repeats of its job, as far as that could be read.
package struct JobEnvelope: Equatable, Sendable {
    package var id: ExactString?
    package var type: JobType?
    package var keyID: KeyID?
    /// JSON, as it was written.
    package var context: ByteSlice?

    package init() {}
}
