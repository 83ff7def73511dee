import CMillKafka
import MillEncoding
import Synchronization

/// Writes records to partitions that the caller names, in order, and retries each until a broker takes or refuses it.
/// Any thread may send. One thread at a time must take the deliveries, since a partition's later records wait for the
/// report of its first. What is undelivered when it closes is dropped.
package final class Producer: KafkaClient, @unchecked Sendable {
    package enum Admission: Equatable, Sendable {
        /// A delivery will follow. In no other case will one.
        case queued
        /// Take some deliveries, then send the record again.
        case queueFull
        case unknownPartition
        case refused(KafkaError)

        var error: KafkaError? {
            switch self {
            case .queued, .queueFull: nil
            case .unknownPartition: KafkaError(RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION)
            case .refused(let error): error
            }
        }
    }

    struct Record {
        let topic: Topic
        let content: RecordBatch.Record

        var partition: Int32 { content.partition }
        var tag: UInt64 { content.tag }
        var size: Int { content.value?.count ?? 0 }

        /// A copy that can wait without holding on to its batch.
        var detached: Record { Record(topic: topic, content: content.detached) }
    }

    package struct Delivery: Sendable {
        package let tag: UInt64
        package let partition: Int32
        /// Negative after an error, and for a record whose first acknowledgement was lost.
        package let offset: Int64
        package let error: KafkaError?
        /// How many records were in its batch, itself included. They all have the same result.
        package let batchCount: Int
    }

    private let handle: ClientHandle
    private let reports: Queue
    private let gate = Mutex(FirstWriteGate())
    /// Whether a record has been queued since the last `stopLingering`.
    private let isLingering = Atomic(false)
    /// The limits of librdkafka's queue, which the records that the gate holds keep to as well.
    private let queueCountMax: Int
    private let queueBytesMax: Int

    package init(_ settings: ClientSettings) throws(KafkaError) {
        handle = try ClientHandle(settings, role: .producer)
        reports = Queue(of: handle, rd_kafka_queue_get_main)
        // To librdkafka, zero means no limit.
        queueCountMax = handle.integerSetting("queue.buffering.max.messages").flatMap { $0 > 0 ? $0 : nil } ?? .max
        queueBytesMax = handle.integerSetting("queue.buffering.max.kbytes").map { $0 << 10 } ?? .max
    }

    deinit { reports.wake(nil) }

    package var lastConnectionError: String? { handle.lastConnectionError }

    /// After a fatal error the producer does nothing more, and must be replaced.
    package var fatalError: KafkaError? { handle.fatalError }

    /// librdkafka remembers each topic until the client closes, so bound the names that come from outside.
    package func topic(_ name: String) throws(KafkaError) -> Topic { try Topic(name, of: handle) }

    /// Never blocks. A `timestamp`, in Unix milliseconds, replaces the time of this call.
    package func send(
        to topic: Topic, partition: Int32, key: Bytes?, value: Bytes?, headers: [KafkaHeader] = [],
        timestamp: Int64? = nil, tag: UInt64 = 0
    ) -> Admission {
        send(
            .init(partition: partition, key: key, value: value, headers: headers, timestamp: timestamp, tag: tag),
            to: topic)
    }

    /// The same for a record of a batch, which is copied. A timestamp of 0 stands for the time of this call.
    package func send(_ record: RecordBatch.Record, to topic: Topic) -> Admission {
        send(Record(topic: topic, content: record))
    }

    func send(_ record: Record) -> Admission {
        precondition(record.topic.client === handle, "a topic of another client")
        // To librdkafka, -1 would mean "choose one".
        guard record.partition >= 0 else { return .unknownPartition }
        return gate.withLock { gate in
            // A record that is held waits for a first one, which a flush before the connection may have left lingering.
            if gate.isHolding { isLingering.store(true, ordering: .relaxed) }
            return gate.send(record, hasRoom: hasRoom, enqueue: enqueue)
        }
    }

    /// Whether the gate may hold another record. The first record, which the held ones wait for, counts too.
    private func hasRoom(in gate: FirstWriteGate) -> Bool {
        gate.heldCount + 1 < queueCountMax && gate.heldBytes < queueBytesMax
    }

    private func enqueue(_ record: Record) -> Admission {
        let content = record.content
        let list = content.headerCount == 0 ? nil : Self.headerList(of: content)
        let code = withOptionalBytes(content.key) { key, keySize in
            withOptionalBytes(content.value) { value, valueSize in
                mill_kafka_produce(
                    handle.pointer, record.topic.pointer, content.partition, key, keySize, value, valueSize, list,
                    content.timestamp, content.tag)
            }
        }
        if code == RD_KAFKA_RESP_ERR_NO_ERROR {
            isLingering.store(true, ordering: .relaxed)
            return .queued
        }
        if let list { rd_kafka_headers_destroy(list) }
        return switch code {
        case RD_KAFKA_RESP_ERR__QUEUE_FULL: .queueFull
        case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION, RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC: .unknownPartition
        default: .refused(fatalError ?? KafkaError(code))
        }
    }

    /// Has the queued records sent now, and not after `linger.ms`. Call it when no more are about to follow.
    ///
    /// If there are any, it blocks for a millisecond, since librdkafka ignores the linger only during a flush. With no
    /// linger at all, a busy producer would split each burst into many requests, at a tenth of a worker's time.
    package func stopLingering() {
        if isLingering.exchange(false, ordering: .relaxed) { rd_kafka_flush(handle.pointer, 1) }
    }

    /// Hands over every report that has come, having waited up to `timeout` for the first. Within a partition,
    /// successes come in the order of sending. `receive` may send.
    package func deliveries(waiting timeout: Duration = .zero, _ receive: (Delivery) -> Void) {
        var timeout = timeout
        while let event = reports.nextEvent(within: timeout) {
            defer { withExtendedLifetime(event) {} }
            timeout = .zero
            if event.type == RD_KAFKA_EVENT_ERROR { event.logError() }
            guard event.type == RD_KAFKA_EVENT_DR else { continue }
            report(event, to: receive)
        }
        let failures = gate.withLock { gate in
            gate.forgetIdlePartitions()
            return gate.release(enqueue)
        }
        failures.forEach(receive)
    }

    private func report(_ event: Event, to receive: (Delivery) -> Void) {
        let batchCount = rd_kafka_event_message_count(event.pointer)
        // A partition's first record is in flight only while the gate holds.
        let isHolding = gate.withLock { $0.isHolding }
        while let message = rd_kafka_event_message_next(event.pointer)?.pointee {
            let error = message.err == RD_KAFKA_RESP_ERR_NO_ERROR ? nil : KafkaError(message.err)
            let failures =
                isHolding ? gate.withLock { $0.note(error, in: message.rkt, partition: message.partition) } : []
            let tag = UInt64(UInt(bitPattern: message._private))
            receive(
                Delivery(
                    tag: tag, partition: message.partition, offset: message.offset, error: error, batchCount: batchCount
                ))
            failures.forEach(receive)
        }
    }

    /// Whether every record that was queued has had its delivery handed over.
    package var isIdle: Bool { rd_kafka_outq_len(handle.pointer) == 0 && gate.withLock { $0.heldCount == 0 } }

    /// Takes deliveries until none is left to come. False if the time ran out first.
    package func flush(timeout: Duration, _ receive: (Delivery) -> Void) -> Bool {
        let deadline = Deadline(after: timeout)
        repeat {
            deliveries(waiting: isIdle ? .zero : min(deadline.remaining, .milliseconds(100)), receive)
        } while !isIdle && !deadline.hasPassed
        return isIdle
    }

    /// Signals an eventfd when deliveries are waiting. It must stay open for as long as this producer lives.
    package func wake(_ descriptor: Int32) { reports.wake(descriptor) }

    private static func headerList(of record: RecordBatch.Record) -> OpaquePointer? {
        let list = rd_kafka_headers_new(record.headerCount)
        for index in 0..<record.headerCount {
            let header = record.header(at: index)
            withOptionalBytes(header.name) { name, nameSize in
                let name = name?.assumingMemoryBound(to: CChar.self)
                _ = withOptionalBytes(header.value) { rd_kafka_header_add(list, name, nameSize, $0, $1) }
            }
        }
        return list
    }
}

extension Producer.Delivery {
    /// Of a record that never reached librdkafka's queue.
    init(failing record: Producer.Record, _ error: KafkaError) {
        self.init(tag: record.tag, partition: record.partition, offset: -1, error: error, batchCount: 1)
    }
}

/// Passes a null pointer for nil and a non-null one for empty bytes, which is how librdkafka tells the two apart.
@inline(always)
private func withOptionalBytes<Result>(_ bytes: ByteSlice?, _ body: (UnsafeRawPointer?, Int) -> Result) -> Result {
    guard let bytes else { return body(nil, 0) }
    guard !bytes.isEmpty else { return body(("" as StaticString).utf8Start, 0) }
    return bytes.withUnsafeBytes { body($0.baseAddress, $0.count) }
}
