import CMillKafka
import MillPortability
import Synchronization

/// The callbacks that librdkafka's threads run, and the state that they record for our threads. It outlives its client.
final class Callbacks: Sendable {
    let isMuted = Atomic(false)
    /// True from when a JoinGroup request is sent until the member receives its new assignment.
    let isJoining = Atomic(false)
    let lastConnectionError = Mutex<String?>(nil)
    /// Set once a broker has turned the credentials down, which waiting does not cure.
    let authenticationError = Mutex<KafkaError?>(nil)
    private let settings: ClientSettings

    init(_ settings: ClientSettings) { self.settings = settings }

    func install(in configuration: OpaquePointer, role: Role) {
        rd_kafka_conf_set_opaque(configuration, Unmanaged.passUnretained(self).toOpaque())
        rd_kafka_conf_set_log_cb(configuration) { client, level, facility, text in
            Callbacks.of(client)?.log(syslogLevel: level, String(cString: facility!), String(cString: text!))
        }
        rd_kafka_conf_set_error_cb(configuration) { client, code, text, _ in
            Callbacks.of(client)?.report(rd_kafka_resp_err_t(code), text)
        }
        if settings.token != nil {
            rd_kafka_conf_enable_sasl_queue(configuration, 1)
            rd_kafka_conf_set_oauthbearer_token_refresh_cb(configuration) { client, _, _ in
                Callbacks.of(client)?.renewToken(of: client)
            }
        }
        switch role {
        case .producer:
            rd_kafka_conf_set_events(configuration, RD_KAFKA_EVENT_DR | RD_KAFKA_EVENT_ERROR)
        case .groupMember:
            let events = RD_KAFKA_EVENT_REBALANCE | RD_KAFKA_EVENT_OFFSET_COMMIT | RD_KAFKA_EVENT_ERROR
            rd_kafka_conf_set_events(configuration, events)
            Self.watchForJoins(configuration)
        case .consumer, .admin:
            break
        }
    }

    func report(_ code: rd_kafka_resp_err_t, _ text: UnsafePointer<CChar>?) {
        let error = KafkaError(code, text.map { String(cString: $0) })
        switch code {
        case RD_KAFKA_RESP_ERR__AUTHENTICATION
        where Self.authenticationErrorTexts.contains(where: error.description.contains):
            authenticationError.withLock { $0 = error }
        case RD_KAFKA_RESP_ERR__TRANSPORT, RD_KAFKA_RESP_ERR__RESOLVE, RD_KAFKA_RESP_ERR__SSL,
            RD_KAFKA_RESP_ERR__AUTHENTICATION, RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN:
            break  // Each has been logged already, as the failure of one connection.
        default:
            log(syslogLevel: 3, "ERROR", error.description)
        }
    }

    /// librdkafka gives the same code to a connection that breaks during the handshake, so only the text identifies
    /// rejected credentials.
    private static let authenticationErrorTexts = ["SASL authentication error", "Unsupported SASL mechanism"]

    private static func of(_ client: OpaquePointer?) -> Callbacks? {
        client.flatMap(rd_kafka_opaque).map { Unmanaged<Callbacks>.fromOpaque($0).takeUnretainedValue() }
    }

    /// A cooperative member is told nothing when a rebalance begins, but its request to join can be seen leaving.
    private static func watchForJoins(_ configuration: OpaquePointer) {
        rd_kafka_conf_interceptor_add_on_new(
            configuration, "joins",
            { client, _, _, _, _ in
                rd_kafka_interceptor_add_on_request_sent(
                    client, "joins",
                    { client, _, _, _, apiKey, _, _, _, _ in
                        let joinGroup: Int16 = 11
                        if apiKey == joinGroup { Callbacks.of(client)?.isJoining.store(true, ordering: .relaxed) }
                        return RD_KAFKA_RESP_ERR_NO_ERROR
                    }, nil)
            }, nil)
    }

    private func log(syslogLevel: Int32, _ facility: String, _ text: String) {
        // Nobody can act on the warnings that the embedded broker and our own choice of a gapless producer draw.
        let isOurOwn = facility == "AUTOCREATE" || facility == "CONFWARN" && text.contains("enable.gapless.guarantee")
        guard !isMuted.load(ordering: .relaxed), !isOurOwn else { return }
        let level: KafkaLogLine.Level =
            switch syslogLevel {
            case ...3: .error
            case 4: .warning
            case 5, 6: .info
            default: .debug
            }
        if level != .debug && ["FAIL", "TOKEN"].contains(facility) { lastConnectionError.withLock { $0 = text } }
        settings.log(KafkaLogLine(level: level, facility: facility, text: text))
    }

    private func renewToken(of client: OpaquePointer?) {
        do {
            guard let token = try settings.token?() else { return }
            let owned = token.extensions.flatMap { [strdup($0.name), strdup($0.value)] }
            defer { for text in owned { free(text) } }
            var pairs = owned.map { UnsafePointer($0) }
            let (code, _) = withErrorBuffer {
                rd_kafka_oauthbearer_set_token(
                    client, token.value, token.expiresAt, token.principal, &pairs, owned.count, $0, $1)
            }
            // The library's own explanation may quote the token.
            guard code == RD_KAFKA_RESP_ERR_NO_ERROR else {
                throw KafkaError(code, "the token has expired, or it or an extension has a character that SASL forbids")
            }
        } catch {
            log(syslogLevel: 3, "TOKEN", "no OAUTHBEARER token: \(error)")
            rd_kafka_oauthbearer_set_token_failure(client, "no token")
        }
    }
}
