import MillEncoding

/// The call that one request takes, and what its reply means. It does no I/O and reads no clock.
///
/// Apple says to use a device token once, and again only to retry. So an update of one bit does not read the other.
package struct DeviceCheckExchange {
    package enum Step: Equatable {
        case done(DeviceCheckResult)
        /// Make the same call again, later.
        case retry(cause: String)
    }

    let request: DeviceCheckRequest
    private let sentAt: Instant

    package init(_ request: DeviceCheckRequest, sentAt: Instant) {
        self.request = request
        self.sentAt = sentAt
    }

    package func call(at now: Instant, transactionID: String) -> AppleCall {
        var json = JSONObjectWriter(capacity: request.deviceToken.count * 4 / 3 + 160)
        json.add("device_token", base64: request.deviceToken)
        json.add("transaction_id", transactionID)
        json.add("timestamp", now.milliseconds)
        json.add("bit0", request.bit0)
        json.add("bit1", request.bit1)
        let name =
            switch request.kind {
            case .validate: "validate_device_token"
            case .query: "query_two_bits"
            case .update: "update_two_bits"
            }
        return AppleCall(path: "/v1/" + name, body: json.finish())
    }

    package func receive(_ reply: AppleReply, at now: Instant) -> Step {
        switch reply {
        case .credentialsRefused: return .done(.credentialsRefused)
        case .busy(let status, _): return .retry(cause: "status \(status)")
        case .failed(let cause): return .retry(cause: cause)
        case .answered(200, let body) where request.kind == .query:
            return Self.bits(in: body).map { .done(.ok($0)) } ?? .retry(cause: "a 200 that holds no bits")
        case .answered(200, let body):
            // A proxy's error page with status 200 must not pass for a valid token.
            let words = String(decoding: body, as: UTF8.self).lowercased().filter { !$0.isWhitespace }
            return ["", "ok", "{}"].contains(words) ? .done(.ok(nil)) : .retry(cause: "a 200 that should be empty")
        case .answered(400, let body) where body.mentions("device token"):
            guard now - sentAt > GatewayLimits.deviceCheckTimeout else { return .done(.rejected) }
            let detail = "Apple refused a token that was sent over 30 seconds ago; have the app make a new one."
            return .done(.unavailable(.tokenTooOld, detail: detail))
        case .answered(let status, let body):
            let hint = body.mentions("time stamp") ? " for its timestamp; check this machine's clock" : ""
            return .done(.unavailable(.refused, detail: "Apple refused the call with status \(status)\(hint)."))
        }
    }

    /// Only Apple's "bit state" message counts as "never set": a wrong guess could grant a device a promotion twice.
    private static func bits(in body: Bytes) -> TwoBits? {
        guard let json = try? JSONValue(parsing: body) else {
            return body.count < 100 && body.mentions("bit state") ? TwoBits(bit0: false, bit1: false) : nil
        }
        let bits = [json["bit0"], json["bit1"]].map { $0?.kind == .null ? nil : $0 }
        guard bits.contains(where: { $0 != nil }), bits.allSatisfy({ $0 == nil || $0?.kind == .bool }) else {
            return nil
        }
        let month = json["last_update_time"]?.string.flatMap { month in
            Instant(rfc3339: ByteSlice("\(month)-01T00:00:00Z".utf8)) == nil ? nil : month
        }
        return TwoBits(bit0: bits[0]?.bool ?? false, bit1: bits[1]?.bool ?? false, lastUpdate: month)
    }
}
