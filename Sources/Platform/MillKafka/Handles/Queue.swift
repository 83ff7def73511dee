import CMillKafka

/// Owns a reference to an `rd_kafka_queue_t`.
final class Queue {
    let pointer: OpaquePointer
    private let client: ClientHandle

    init(of client: ClientHandle, _ get: (OpaquePointer?) -> OpaquePointer? = rd_kafka_queue_new) {
        self.client = client
        pointer = get(client.pointer)!
    }

    deinit { rd_kafka_queue_destroy(pointer) }

    /// Writes an 8-byte one to an eventfd or a pipe whenever the queue stops being empty. Nil ends that.
    func wake(_ descriptor: Int32?) {
        withUnsafeBytes(of: UInt64(1)) {
            rd_kafka_queue_io_event_enable(pointer, descriptor ?? -1, $0.baseAddress, $0.count)
        }
    }

    func nextEvent(within timeout: Duration) -> Event? {
        guard let event = rd_kafka_queue_poll(pointer, timeout.timeout) else { return nil }
        return Event(pointer: event, client: client)
    }
}

/// Owns an `rd_kafka_event_t`, and so all that is read out of it.
final class Event {
    let pointer: OpaquePointer
    private let client: ClientHandle

    fileprivate init(pointer: OpaquePointer, client: ClientHandle) {
        self.pointer = pointer
        self.client = client
    }

    deinit { rd_kafka_event_destroy(pointer) }

    var type: Int32 { rd_kafka_event_type(pointer) }
    var code: rd_kafka_resp_err_t { rd_kafka_event_error(pointer) }

    func logError() { client.callbacks.report(code, rd_kafka_event_error_string(pointer)) }
}
