import MillCrypto
import MillEncoding
import MillMessages

/// All of a key that an `import` job can carry.
package struct PortableKey: Equatable, Sendable {
    package var publicKey: P256PublicKey
    package var appID: String
    package var environment: AppEnvironment
    package var counter: UInt32
    package var subject: String?
    package var receipt: Bytes?
    var flags: [Flag] = []
    package var registeredAt: Instant?
    package var lastUsedAt: Instant?

    /// Rules 1 have no member for the last use.
    func importJob(id: String, under rules: Rules) -> Bytes {
        var json = JSONObjectWriter(.import, id: id, keyID: publicKey.keyID)
        // The job's time becomes the key's `registered_at`.
        json.add("received_at", jobTime: registeredAt)
        if rules >= .two { json.add("last_used_at", jobTime: lastUsedAt) }
        json.add("public_key", base64: publicKey.point)
        json.add("app_id", appID)
        json.add("environment", environment.rawValue)
        json.add("counter", counter)
        json.add("subject", subject)
        json.add("flags", flags.map(\.rawValue))
        json.add("receipt", base64: receipt)
        return json.finish()
    }
}

extension JSONObjectWriter {
    /// A job about one key. `inspect`, `revoke`, `reinstate` and `erase` need nothing more.
    init(_ type: JobType, id: String, keyID: KeyID) {
        self.init(capacity: 384)
        add("type", type.rawValue)
        add("id", id)
        add("key_id", base64: keyID)
    }

    /// Leaves out a time that is too early for a job. A key can have one from a record's timestamp.
    mutating func add(_ name: String, jobTime time: Instant?) {
        add(name, time.flatMap { $0 >= Limits.earliestTime ? $0 : nil })
    }
}
