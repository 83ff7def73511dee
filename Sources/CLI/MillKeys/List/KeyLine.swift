import MillEncoding
import MillMessages
import MillRules
import MillSystem

/// A line of `keys list`: a key's ID, and what the verdict of an `inspect` job says of it.
enum KeyLine {
    /// An upper bound on all but the App ID and the subject.
    private static let frameBytesMax = 512

    static func add(_ id: KeyID, _ key: KeyState, under rules: Rules, to lines: inout LineBuffer) throws {
        let registration = key.registration
        let texts =
            ByteWriter.jsonBytesMax(forUTF8: registration?.appID.utf8)
            + ByteWriter.jsonBytesMax(forUTF8: registration?.subject?.utf8)
        try lines.add(atMost: frameBytesMax + texts) { writer in
            writer.quotedMember("key_id") { $0.put(base64: id) }
            writer.member("status", word: Verdict.KeyStatus(key.status))
            if let registration { write(registration, under: rules, with: &writer) }
            if let time = key.revokedAt { writer.quotedMember("revoked_at") { $0.put(rfc3339: time) } }
            writer.put(ascii: "}")
        }
    }

    private static func write(_ registration: Registration, under rules: Rules, with writer: inout ByteWriter) {
        writer.member("app_id", utf8: registration.appID.utf8)
        writer.member("environment", word: registration.environment)
        writer.member("subject", utf8: registration.subject?.utf8)
        writer.member("counter", registration.replayWindow.highest)
        writer.member("risk_metric", registration.riskMetric)
        if rules >= .two, let time = registration.riskMetricAt {
            writer.quotedMember("risk_metric_at") { $0.put(rfc3339: time) }
        }
        writer.quotedMember("registered_at") { $0.put(rfc3339: registration.registeredAt) }
        if let time = registration.lastUsedAt { writer.quotedMember("last_used_at") { $0.put(rfc3339: time) } }
    }
}
