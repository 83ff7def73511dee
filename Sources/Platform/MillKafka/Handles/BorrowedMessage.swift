import CMillKafka
import MillPortability

/// A consumed record in librdkafka's buffers, which last only until its message is destroyed.
struct BorrowedMessage {
    let pointer: UnsafeMutablePointer<rd_kafka_message_t>

    var partition: Int32 { pointer.pointee.partition }
    var offset: Int64 { pointer.pointee.offset }
    var timestamp: Int64 { rd_kafka_message_timestamp(pointer, nil) }
    var key: UnsafeRawBufferPointer? { Self.buffer(pointer.pointee.key, count: pointer.pointee.key_len) }
    var value: UnsafeRawBufferPointer? { Self.buffer(pointer.pointee.payload, count: pointer.pointee.len) }

    @inline(always)
    func forEachHeader(_ visit: (_ name: UnsafeRawBufferPointer, _ value: UnsafeRawBufferPointer?) -> Void) {
        var list: OpaquePointer?
        guard rd_kafka_message_headers(pointer, &list) == RD_KAFKA_RESP_ERR_NO_ERROR else { return }
        for index in 0..<rd_kafka_header_cnt(list) {
            var nameStart: UnsafePointer<CChar>?
            var valueStart: UnsafeRawPointer?
            var valueSize = 0
            rd_kafka_header_get_all(list, index, &nameStart, &valueStart, &valueSize)
            let name = UnsafeRawBufferPointer(start: nameStart, count: nameStart.map { strlen($0) } ?? 0)
            visit(name, Self.buffer(valueStart, count: valueSize))
        }
    }

    private static func buffer(_ start: UnsafeRawPointer?, count: Int) -> UnsafeRawBufferPointer? {
        start.map { UnsafeRawBufferPointer(start: $0, count: count) }
    }
}
