import MillEncoding

package struct KafkaHeader: Equatable, Sendable {
    package var name: String
    package var value: Bytes?

    package init(name: String, value: Bytes?) {
        self.name = name
        self.value = value
    }
}

/// A consumed record with bytes of its own.
package struct KafkaRecord: Equatable, Sendable {
    package let topic: String
    package let partition: Int32
    package let offset: Int64
    /// Unix milliseconds, or -1 if the record has none.
    package let timestamp: Int64
    package let key: Bytes?
    package let value: Bytes?
    package let headers: [KafkaHeader]

    init(_ message: BorrowedMessage, topic: String) {
        self.topic = topic
        partition = message.partition
        offset = message.offset
        timestamp = message.timestamp
        key = message.key.map(Bytes.init)
        value = message.value.map(Bytes.init)
        var headers: [KafkaHeader] = []
        message.forEachHeader { name, value in
            headers.append(KafkaHeader(name: String(decoding: name, as: UTF8.self), value: value.map(Bytes.init)))
        }
        self.headers = headers
    }
}

extension RecordBatch {
    mutating func append(_ message: BorrowedMessage) {
        let (key, value) = (message.key, message.value)
        append(
            partition: message.partition, offset: message.offset, timestamp: message.timestamp, key: key?.bytes,
            value: value?.bytes)
        message.forEachHeader { name, value in addHeader(name: name.bytes, value: value?.bytes) }
    }
}

extension RecordBatch.Record {
    /// A record to produce, in a batch of its own.
    init(partition: Int32, key: Bytes?, value: Bytes?, headers: [KafkaHeader], timestamp: Int64?, tag: UInt64) {
        var batch = RecordBatch()
        batch.append(
            partition: partition, timestamp: timestamp ?? 0, tag: tag, key: key?.span.bytes, value: value?.span.bytes)
        for header in headers { batch.addHeader((ByteSlice(header.name.utf8), header.value?[...])) }
        self = batch[0]
    }
}
