import CMillKafka
import MillEncoding

/// Reads the partitions that it is told to. It joins no group and commits nothing, so it needs no group ACL.
/// Between `start` and `stop`, a partition's committed records come once each, in order, with none left out.
/// `start`, `stop` and `poll` belong to one thread at a time.
package final class Consumer: KafkaClient, @unchecked Sendable {
    package enum Position: Equatable, Sendable {
        case beginning
        case offset(Int64)
        /// This many offsets before the end. It is out of range if retention has deleted that one.
        case beforeEnd(Int64)
    }

    package enum Event: Equatable, Sendable {
        case record(KafkaRecord)
        /// The partition had nothing at or after `offset`, a moment ago. Said once for each end that is reached.
        case end(topic: String, partition: Int32, offset: Int64)
        /// The next offset has been deleted, or is past the end. The partition has been stopped.
        case outOfRange(topic: String, partition: Int32)
        /// For the log: reading goes on by itself, from where it was.
        case error(KafkaError)
    }

    private let handle: ClientHandle
    private let queue: Queue
    private var fetchers: [TopicFetcher] = []

    package init(_ settings: ClientSettings) throws(KafkaError) {
        handle = try ClientHandle(settings, role: .consumer)
        queue = Queue(of: handle)
        forwardErrors(to: queue)
    }

    deinit {
        queue.wake(nil)
        for fetcher in fetchers { fetcher.stopAll() }
        forwardErrors(to: nil)
    }

    package var lastConnectionError: String? { handle.lastConnectionError }

    /// Starting a partition that is being read moves it. If librdkafka refuses, this throws, and `poll` tries again.
    package func start(_ topic: String, _ partition: Int32, at position: Position) throws(KafkaError) {
        if !fetchers.contains(where: { $0.topic.name == topic }) {
            fetchers.append(TopicFetcher(topic: try Topic(topic, of: handle), queue: queue))
        }
        try fetchers.first { $0.topic.name == topic }?.start(partition, at: position)
    }

    /// Nothing that was fetched before this call is handed over after it, even if the partition is started again.
    package func stop(_ topic: String, _ partition: Int32) {
        fetchers.first { $0.topic.name == topic }?.stop(partition)
    }

    /// Up to `limit` events, having waited up to `timeout` for the first. Fewer means that no more have come.
    /// Call it about once a second even when not woken: a partition that has failed is retried from here.
    package func poll(limit: Int, waiting timeout: Duration = .zero) -> [Event] {
        var events: [Event] = []
        poll(limit: limit, waiting: timeout) { events.append($0) }
        return events
    }

    /// The same without the array. Returns how many events there were.
    @discardableResult
    package func poll(limit: Int, waiting timeout: Duration = .zero, _ receive: (Event) -> Void) -> Int {
        poll(limit: limit, waiting: timeout, others: receive) { message, topic in
            receive(.record(KafkaRecord(message, topic: topic.name)))
            return true
        }
    }

    /// The same for a consumer of one topic, with its records added to `batch` until that has `bytesMax`. Returns
    /// whether more may be waiting.
    package func poll(into batch: inout RecordBatch, limit: Int, bytesMax: Int, others: (Event) -> Void) -> Bool {
        let count = poll(limit: limit, waiting: .zero, others: others) { message, _ in
            batch.append(message)
            return batch.byteCount < bytesMax
        }
        return count == limit || batch.byteCount >= bytesMax
    }

    /// The partition's end as of its last fetch, if every record before that has been handed over. An `end` event
    /// takes an empty fetch, which a busy partition may never have.
    package func reachedEnd(of topic: String, _ partition: Int32) -> Int64? {
        var (low, high): (Int64, Int64) = (0, 0)
        guard
            rd_kafka_get_watermark_offsets(handle.pointer, topic, partition, &low, &high) == RD_KAFKA_RESP_ERR_NO_ERROR,
            fetchers.first(where: { $0.topic.name == topic })?.position(of: partition) == .offset(high)
        else { return nil }
        return high
    }

    /// Signals an eventfd when events come to an empty queue, so do not sleep after a `poll` that reached its limit.
    /// The descriptor must stay open for as long as this consumer lives.
    package func wake(_ descriptor: Int32) { queue.wake(descriptor) }

    /// Settings for a smaller queue, so that `count` consumers together hold no more than `allowance` ordinary ones.
    package static func prefetch(sharing allowance: Int, among count: Int) -> [ClientSettings.Value] {
        Role.consumer.defaults.compactMap { name, value in
            guard name.hasPrefix("queued."), let ordinary = Int(value) else { return nil }
            return (name, String(ordinary * allowance / max(count, allowance)))
        }
    }

    /// `take` borrows each record, and returns whether it has room for another.
    private func poll(
        limit: Int, waiting timeout: Duration, others: (Event) -> Void,
        take: (BorrowedMessage, Topic) -> Bool
    ) -> Int {
        for fetcher in fetchers { fetcher.retryWhatIsDue() }
        var timeout = timeout.timeout
        var count = 0
        // `rd_kafka_consume_batch_queue` takes the queue's lock for each record too, and has lost records around
        // a change of position in several releases.
        while count < limit, let message = rd_kafka_consume_queue(queue.pointer, timeout) {
            defer { rd_kafka_message_destroy(message) }
            timeout = 0
            let fetcher = fetchers.first { $0.topic.pointer == message.pointee.rkt }
            if let fetcher, message.pointee.err == RD_KAFKA_RESP_ERR_NO_ERROR {
                guard fetcher.takes(message) else { continue }
                count += 1
                guard take(BorrowedMessage(pointer: message), fetcher.topic) else { break }
            } else if let event = fetcher == nil ? .error(KafkaError(message)) : fetcher?.event(from: message) {
                count += 1
                others(event)
            }
        }
        return count
    }

    private func forwardErrors(to queue: Queue?) {
        let main = Queue(of: handle, rd_kafka_queue_get_main)
        withExtendedLifetime(main) { rd_kafka_queue_forward(main.pointer, queue?.pointer) }
    }
}

extension KafkaError {
    init(_ message: UnsafeMutablePointer<rd_kafka_message_t>) {
        self.init(message.pointee.err, rd_kafka_message_errstr(message).map { String(cString: $0) })
    }
}
