import MillEncoding
import MillEngine
import MillKafka
import MillMessages
import MillNamespace
import MillRules
import MillSystem

/// One worker thread's Kafka clients, as the engine's `PartitionIO`. Jobs and state have a consumer each, so that a
/// restore's many records never delay another partition's jobs.
final class KafkaPartitionIO: PartitionIO {
    var verdictCounts = VerdictCounts()
    private(set) var lastReadError: WorkerStatus.ReadError?

    private let connection: Connection
    /// For offset queries, which on a consumer's own connection would wait behind its fetches.
    private let admin: Admin
    private let receiptPartitions: Int32
    private let replies: ReplySender
    private let wakeup: WakeupEvent
    private let jobs: Consumer
    private let state: Consumer
    private var writer: Writer
    private var replacements = RetryTimer()
    /// Nil until a topic has refused a batch for its size.
    private var batchBytes: Int?
    private var now = Instant.now
    private var fetchedJobs = RecordBatch()

    init(_ configuration: WorkerThread.Configuration, wakeup: WakeupEvent) throws {
        connection = configuration.connection
        admin = configuration.admin
        receiptPartitions = configuration.receiptPartitions
        replies = configuration.workerStatus.replies
        self.wakeup = wakeup
        // With more worker threads than this the queues shrink, so that a backlog takes no more memory on a larger
        // machine.
        let fullJobQueues = 4
        let fullStateQueues = 2
        jobs = try connection.consumer(
            defaults: Consumer.prefetch(sharing: fullJobQueues, among: configuration.threadCount) + [
                ("fetch.max.bytes", "\(Self.jobFetchBytes(brokerCount: configuration.brokerCount))")
            ])
        // A new partition's first fetch waits behind the one in flight, and a restore ends with an empty fetch.
        state = try connection.consumer(
            defaults: Consumer.prefetch(sharing: fullStateQueues, among: configuration.threadCount) + [
                ("fetch.wait.max.ms", "10")
            ])
        writer = try Writer(connection, batchBytes: nil, notifying: wakeup)
        jobs.wake(wakeup.descriptor)
        state.wake(wakeup.descriptor)
    }

    // MARK: From the engine

    var unacknowledged: Int { writer.unacknowledged }

    func start(_ stream: Stream, _ partition: Int32, at offset: Int64?) {
        do {
            try consumer(of: stream).start(topic(of: stream), partition, at: offset.map { .offset($0) } ?? .beginning)
        } catch {
            noteReadError("\(topic(of: stream)) [\(partition)]: \(error)")
        }
    }

    func stop(_ stream: Stream, _ partition: Int32) { consumer(of: stream).stop(topic(of: stream), partition) }

    func write(_ verdict: Verdict, answering job: RecordBatch.Record, _ deliveryTag: DeliveryTag) {
        writer.add(verdict, answering: job, tag: deliveryTag.rawValue)
        let sentAt = Instant(milliseconds: job.timestamp)
        verdictCounts.count(verdict, afterMilliseconds: now.milliseconds - sentAt.milliseconds)
    }

    func write(_ receipt: Decision.ReceiptChange, _ deliveryTag: DeliveryTag) {
        let (key, value): (Bytes, Bytes?) =
            switch receipt {
            case .keep(let record): (record.keyID.recordKey, record.json)
            case .erase(let keyID): (keyID.recordKey, nil)
            }
        let partition = Routing.partition(ofKey: key, among: receiptPartitions)
        writer.addReceipt(key: key, value: value, to: partition, tag: deliveryTag.rawValue)
    }

    func write(_ key: StateKey, _ value: ByteSlice?, to partition: Int32, _ deliveryTag: DeliveryTag) {
        writer.addState(key: key, value: value, to: partition, tag: deliveryTag.rawValue)
    }

    /// Queues what the engine has written. It then waits up to `linger.ms` for more to share its request.
    func flush() { writer.flush(replyingThrough: replies) }

    /// For when there is nothing more to decide.
    func stopLingering() { writer.producer.client.stopLingering() }

    // MARK: To the engine

    /// Decides whatever has arrived, up to a batch. Returns whether more may be waiting.
    func deliverJobs(to engine: Engine) throws(StoreFault) -> Bool {
        var others: [Consumer.Event] = []
        fetchedJobs.removeAll()
        let hasMore = jobs.poll(into: &fetchedJobs, limit: Decider.batchJobsMax, bytesMax: Decider.batchBytesMax) {
            others.append($0)
        }
        now = .now
        if !fetchedJobs.isEmpty { try engine.receive(jobs: fetchedJobs) }
        // End-of-partition events are delivered after the records. That is safe: each still holds for the records
        // fetched before it.
        for event in others { try deliver(event, of: .jobs, to: engine) }
        return hasMore
    }

    /// Returns whether more may be waiting.
    func deliverState(to engine: Engine) throws(StoreFault) -> Bool {
        let events = state.poll(limit: Self.stateRecordsPerPoll)
        for event in events { try deliver(event, of: .state, to: engine) }
        return events.count == Self.stateRecordsPerPoll
    }

    func deliverAcknowledgements(to engine: Engine) throws {
        writer.producer.poll { engine.acknowledge(DeliveryTag(rawValue: $0.tag), at: $0.offset) }
        guard writer.producer.isDrained else { return }
        if writer.producer.acknowledged > 0 { replacements.reset() }
        if replacements.allowsTry() { try replaceWriter(telling: engine) }
    }

    /// Kept small, because librdkafka decompresses a whole fetch at once, and zeros sent by a phone expand 4,000 times
    /// under zstd. One fetch is under way for each broker, and their sum both bounds that memory and limits the jobs
    /// that a round trip brings. So a cluster of under three brokers gets the same sum as three do.
    private static func jobFetchBytes(brokerCount: Int) -> Int {
        let (sumMin, eachMin) = (96 << 10, 32 << 10)
        return max(eachMin, sumMin / max(1, brokerCount))
    }

    /// State records for one pass of the loop: about a millisecond of work.
    private static let stateRecordsPerPoll = 1024
    /// librdkafka's `batch.size`.
    private static let batchBytesDefault = 1_000_000

    private func replaceWriter(telling engine: Engine) throws {
        let failed = writer.producer
        for refusal in failed.refusals where !refusal.isInOversizedBatch {
            engine.refuse(DeliveryTag(rawValue: refusal.tag), because: refusal.cause)
        }
        if failed.refusals.contains(where: \.isInOversizedBatch) {
            shrinkBatches()
        } else if failed.refusals.isEmpty, let cause = failed.client.fatalError?.description {
            Logger.standard.warning("replacing a producer that has failed", ["cause": cause])
            // A producer that never delivered a record has hit a lasting fault, such as a missing ACL.
            if failed.acknowledged == 0 { engine.refuseAll(because: cause) }
        }
        engine.restartAfterLostWrites()
        writer = try Writer(connection, batchBytes: batchBytes, notifying: wakeup)
    }

    /// Finds the topic's size limit by trial, since a worker may lack the ACL to read it.
    private func shrinkBatches() {
        let before = batchBytes ?? connection.setting("batch.size").flatMap { Int($0) } ?? Self.batchBytesDefault
        let after = max(1, before / 4)
        batchBytes = after
        Logger.standard.warning(
            "a batch was over its topic's max.message.bytes; sending smaller ones", ["bytes": after])
    }

    private func noteReadError(_ cause: String) {
        lastReadError = WorkerStatus.ReadError(cause: cause, at: .now)
        Logger.standard.warning("trouble reading; trying again", ["cause": cause])
    }

    private func deliver(_ event: Consumer.Event, of stream: Stream, to engine: Engine) throws(StoreFault) {
        switch event {
        case .record(let record): try engine.receive(state: LogRecord(record))
        case .end(_, let partition, let offset): try engine.reachEnd(of: stream, partition, at: offset)
        case .outOfRange(let topic, let partition):
            // If the query fails, assume that every offset exists: the engine reads again, which repeats the query.
            let available =
                stream == .state ? nil : try? admin.watermarks(of: topic, partition: partition, timeout: .seconds(2))
            try engine.handleOutOfRange(stream, partition, available: available ?? 0..<Int64.max)
        case .error(let error): noteReadError(error.description)
        }
    }

    private func consumer(of stream: Stream) -> Consumer { stream == .jobs ? jobs : state }

    private func topic(of stream: Stream) -> String { connection.namespace.topic(stream == .jobs ? .jobs : .state) }
}
