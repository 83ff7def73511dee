import MillCrypto
import MillEncoding
import MillMessages

/// One attempt to exchange a key's receipt for a newer one. It does no I/O and reads no clock.
package struct ReceiptRefresh: Equatable, Sendable {
    package enum Step: Equatable {
        /// Write this job to the key's partition, and then settle with `delivered`.
        case deliver(job: Bytes)
        case settle(Outcome)
    }

    package enum Outcome: Equatable, Sendable {
        /// The job is in Kafka. A worker that accepts it writes a new record, which starts the next round.
        case delivered
        case tooEarly
        case failed
        /// Refused under the first team's key, which was a guess. Adding the right team takes a restart, which makes
        /// the receipt due again.
        case otherTeam
        /// Asking again about this receipt would get the same answer.
        case final
    }

    /// The DER of the OID of CMS signed data, with which every receipt begins.
    private static let signedData: Bytes = [0x06, 0x09, 0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 0x01, 0x07, 0x02]

    let keyID: KeyID
    package let receipt: Bytes
    let expiresAt: Instant
    package let route: Route
    /// Whether the last attempt with this receipt failed.
    package let isRetry: Bool

    package init(keyID: KeyID, receipt: Bytes, expiresAt: Instant, route: Route, isRetry: Bool = false) {
        self.keyID = keyID
        self.receipt = receipt
        self.expiresAt = expiresAt
        self.route = route
        self.isRetry = isRetry
    }

    package var call: AppleCall { AppleCall(path: "/v1/attestationData", body: Bytes(Base64.encode(receipt).utf8)) }

    package func receive(_ reply: AppleReply, at now: Instant) -> Step {
        switch reply {
        case .answered(200, let body):
            Self.receipt(in: body).map { .deliver(job: job(for: $0, at: now)) } ?? .settle(.failed)
        case .answered(304, _): .settle(.tooEarly)
        case .answered(400, _), .answered(404, _): .settle(.final)
        case .answered(401, _) where route.isUnlisted: .settle(.otherTeam)
        case .answered, .busy, .failed, .credentialsRefused: .settle(.failed)
        }
    }

    /// Checks only the DER prefix, to keep a proxy's page out of the jobs topic. The workers verify the receipt.
    private static func receipt(in body: Bytes) -> Bytes? {
        guard let bytes = Base64.decode(body[...]), bytes.count > 16, bytes[0] == 0x30 else { return nil }
        let lengthBytes = bytes[1] > 0x80 ? Int(bytes[1] & 0x7f) : 0
        return bytes.dropFirst(2 + lengthBytes).starts(with: signedData) ? bytes : nil
    }

    /// Its time is that of Apple's answer, so the receipt is still fresh if the broker takes long to accept it.
    private func job(for refreshed: Bytes, at now: Instant) -> Bytes {
        var json = JSONObjectWriter(capacity: refreshed.count * 4 / 3 + 200)
        json.add("type", JobType.receipt.rawValue)
        json.add("id", "refresh-" + Hex.encode(Bytes(SHA256.hash(refreshed[...]).bytes.prefix(16))))
        json.add("key_id", base64: keyID)
        json.add("received_at", now)
        json.add("receipt", base64: refreshed)
        return json.finish()
    }
}
