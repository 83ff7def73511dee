import MillEncoding
import MillEngine
import MillKafka
import MillMessages
import MillNamespace
import MillRules
import MillSystem

/// One worker thread's Kafka clients, as the engine's `PartitionIO`. Each topic has a consumer of its own, so that a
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
    /// Only a standby has one.
    private let verdicts: Consumer?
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
        let smallQueue = Consumer.prefetch(sharing: fullStateQueues, among: configuration.threadCount)
        let batched = configuration.settings.takeoverTime.map { smallQueue + Self.batchedFetches(takeoverTime: $0) }
        // A new partition's first fetch waits behind the one in flight, and a restore ends with an empty fetch.
        state = try connection.consumer(defaults: batched ?? smallQueue + [("fetch.wait.max.ms", "10")])
        verdicts = try batched.map { [connection] in try connection.consumer(defaults: $0) }
        writer = try Writer(connection, batchBytes: nil, notifying: wakeup)
        jobs.wake(wakeup.descriptor)
        state.wake(wakeup.descriptor)
        verdicts?.wake(wakeup.descriptor)
    }

    /// A standby reads state and verdicts all the time, and few large fetches cost less than many small ones. A
    /// verdict that is in time must still be read well within the takeover time.
    private static func batchedFetches(takeoverTime: Duration) -> [ClientSettings.Value] {
        let wait = min(takeoverTime / 4, .milliseconds(100))
        return [("fetch.min.bytes", "65536"), ("fetch.wait.max.ms", "\(max(1, Int(wait.inSeconds * 1000)))")]
    }

    // MARK: From the engine

    var unacknowledged: Int { writer.unacknowledged }

    func start(_ stream: Stream, _ partition: Int32, at offset: Int64?) {
        start(stream, partition, from: offset.map { .offset($0) } ?? .beginning)
    }

    func startNearEnd(_ stream: Stream, _ partition: Int32) {
        start(stream, partition, from: .beforeEnd(Self.lastRecordsRead))
    }

    private func start(_ stream: Stream, _ partition: Int32, from position: Consumer.Position) {
        do {
            try consumer(of: stream)?.start(topic(of: stream), partition, at: position)
        } catch {
            noteReadError("\(topic(of: stream)) [\(partition)]: \(error)")
        }
    }

    func stop(_ stream: Stream, _ partition: Int32) { consumer(of: stream)?.stop(topic(of: stream), partition) }

    func write(_ verdict: Verdict, answering job: RecordBatch.Record, _ deliveryTag: DeliveryTag) {
        writer.add(verdict, answering: job, tag: deliveryTag.rawValue)
        verdictCounts.count(verdict, afterMilliseconds: milliseconds(since: job))
    }

    func write(_ verdict: HeldVerdict, _ deliveryTag: DeliveryTag) {
        writer.add(verdict, tag: deliveryTag.rawValue)
        guard let written = WrittenVerdict(Bytes(verdict.json)) else { return }
        now = .now
        verdictCounts.count(written, afterMilliseconds: milliseconds(since: verdict.record))
    }

    func replyAgain(_ verdict: HeldVerdict) { writer.addReply(verdict) }

    private func milliseconds(since job: RecordBatch.Record) -> Int64 {
        now.milliseconds - Instant(milliseconds: job.timestamp).milliseconds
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
        if verdicts != nil { try deliverEnds(of: .jobs, in: Set(fetchedJobs.map(\.partition)), to: engine) }
        return hasMore
    }

    /// For the state or the verdicts. Returns whether more may be waiting.
    func deliver(_ stream: Stream, to engine: Engine) throws(StoreFault) -> Bool {
        let events = consumer(of: stream)?.poll(limit: Self.recordsPerPoll) ?? []
        for event in events { try deliver(event, of: stream, to: engine) }
        if stream == .verdicts {
            let read = events.compactMap { if case .record(let record) = $0 { record.partition } else { nil } }
            try deliverEnds(of: stream, in: Set(read), to: engine)
        }
        return events.count == Self.recordsPerPoll
    }

    /// A standby must know when it is level with a topic, even one that never pauses.
    private func deliverEnds(of stream: Stream, in partitions: Set<Int32>, to engine: Engine) throws(StoreFault) {
        for partition in partitions {
            guard let end = consumer(of: stream)?.reachedEnd(of: topic(of: stream), partition) else { continue }
            try engine.reachEnd(of: stream, partition, at: end)
        }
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

    /// State records or verdicts for one pass of the loop: about a millisecond of work.
    private static let recordsPerPoll = 1024
    /// After a handover a topic's last verdicts are repeats of older ones, so more than one is read.
    private static let lastRecordsRead: Int64 = 16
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
        case .record(let record) where stream == .verdicts: engine.receive(verdict: LogRecord(record))
        case .record(let record): try engine.receive(state: LogRecord(record))
        case .end(_, let partition, let offset): try engine.reachEnd(of: stream, partition, at: offset)
        case .outOfRange(let topic, let partition):
            // If the query fails, assume that every offset exists: the engine reads again, which repeats the query.
            let available =
                stream != .jobs ? nil : try? admin.watermarks(of: topic, partition: partition, timeout: .seconds(2))
            try engine.handleOutOfRange(stream, partition, available: available ?? 0..<Int64.max)
        case .error(let error): noteReadError(error.description)
        }
    }

    private func consumer(of stream: Stream) -> Consumer? {
        switch stream {
        case .jobs: jobs
        case .state: state
        case .verdicts: verdicts
        }
    }

    private func topic(of stream: Stream) -> String {
        switch stream {
        case .jobs: connection.namespace.topic(.jobs)
        case .state: connection.namespace.topic(.state)
        case .verdicts: connection.namespace.topic(.verdicts)
        }
    }
}
