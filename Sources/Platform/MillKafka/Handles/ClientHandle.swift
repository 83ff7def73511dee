import CMillKafka
import MillPortability
import Synchronization

/// Owns an `rd_kafka_t`. Queues and topics keep it alive, since librdkafka hangs if they outlive their client.
final class ClientHandle: @unchecked Sendable {
    let pointer: OpaquePointer
    let callbacks: Callbacks

    init(_ settings: ClientSettings, role: Role) throws(KafkaError) {
        let configuration: OpaquePointer = rd_kafka_conf_new()
        let callbacks = Callbacks(settings)
        do throws(KafkaError) {
            callbacks.install(in: configuration, role: role)
            for (name, value) in settings.values(for: role) {
                let (result, text) = withErrorBuffer { rd_kafka_conf_set(configuration, name, value, $0, $1) }
                guard result == RD_KAFKA_CONF_OK else { throw KafkaError(RD_KAFKA_RESP_ERR__INVALID_ARG, text) }
            }
            // Only a consumer takes an isolation level, which an admin needs for its offset queries.
            let type = if case .producer = role { RD_KAFKA_PRODUCER } else { RD_KAFKA_CONSUMER }
            let (client, text) = withErrorBuffer { rd_kafka_new(type, configuration, $0, $1) }
            guard let client else { throw KafkaError(RD_KAFKA_RESP_ERR__INVALID_ARG, text) }
            pointer = client
        } catch {
            // Only a client that was made takes its configuration over.
            withExtendedLifetime(callbacks) { rd_kafka_conf_destroy(configuration) }
            throw error
        }
        self.callbacks = callbacks
        if settings.token != nil { try check(owned: rd_kafka_sasl_background_callbacks_enable(pointer)) }
    }

    deinit { BackgroundDestroy(client: pointer, callbacks: callbacks).run() }

    /// Leaves the client, silenced, to the end of the process.
    func neverDestroy() {
        callbacks.isMuted.store(true, ordering: .relaxed)
        _ = Unmanaged.passRetained(self)
    }

    var lastConnectionError: String? { callbacks.lastConnectionError.withLock { $0 } }

    /// The value in force.
    func integerSetting(_ name: String) -> Int? {
        let (_, text) = withErrorBuffer { buffer, capacity in
            var size = capacity
            return rd_kafka_conf_get(rd_kafka_conf(pointer), name, buffer, &size)
        }
        return Int(text)
    }

    /// After a fatal error the client does nothing more, and must be replaced.
    var fatalError: KafkaError? {
        let (code, text) = withErrorBuffer { rd_kafka_fatal_error(pointer, $0, $1) }
        return code == RD_KAFKA_RESP_ERR_NO_ERROR ? nil : KafkaError(code, text)
    }
}

/// Destroys a client on a detached thread, so that the caller can stop waiting. Destroying joins the client's threads,
/// and one of them may be stuck in a name lookup or wait for a broker that is gone.
private final class BackgroundDestroy: @unchecked Sendable {
    /// An orderly end takes milliseconds.
    private static let timeout = Duration.seconds(1)
    /// Linux's default. That of macOS is a sixteenth of it.
    private static let stackBytes = 8 << 20

    private let client: OpaquePointer
    private let callbacks: Callbacks
    private let isDone = Atomic(false)

    init(client: OpaquePointer, callbacks: Callbacks) {
        self.client = client
        self.callbacks = callbacks
    }

    func run() {
        callbacks.isMuted.store(true, ordering: .relaxed)
        let thread = try? startThread(named: "kafka-destroy", stackBytes: Self.stackBytes) { self.destroy() }
        guard let thread else { return destroy() }
        pthread_detach(thread)
        let deadline = Deadline(after: Self.timeout)
        while !isDone.load(ordering: .acquiring) && !deadline.hasPassed { usleep(500) }
    }

    private func destroy() {
        rd_kafka_destroy_flags(client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE)
        isDone.store(true, ordering: .releasing)
    }
}

/// Any client of a cluster. One closes when its last reference goes, and that takes a second at most, whatever the
/// brokers do.
package protocol KafkaClient: Sendable {
    /// Why the last connection failed, for a message about a broker that is out of reach.
    var lastConnectionError: String? { get }
}
