import MillEncoding
import MillEngine
import MillMessages
import MillRules

/// One process's clients. Nothing moves by itself: each fetch, landing and report is a step that a test takes.
final class MemoryPartitionIO: PartitionIO {
    /// The writes to one partition of one topic, which land in order.
    struct Queue {
        let topic: Namespace.Topic
        var writes: ArraySlice<(write: MemoryBroker.Write, deliveryTag: DeliveryTag)> = []
        /// After a refusal nothing more of it lands, until the producer is replaced.
        var isRefused = false
    }

    enum Answer {
        case landed(DeliveryTag, at: Int64)
        case refused(DeliveryTag)
    }

    enum Event {
        case record(LogRecord)
        case end(Int64)
        case outOfRange(available: Range<Int64>)
    }

    private struct Reader {
        /// Nil when it is not reading.
        var position: Int64?
        var reportedEnd: Int64?
        var fetched: ArraySlice<Event> = []
    }

    private(set) var unacknowledged = 0
    /// Every write that it has been given.
    private(set) var written: [MemoryBroker.Write] = []
    /// The offsets of the jobs whose replies it was told to send once more.
    private(set) var repliesAgain: [Int64] = []
    private(set) var queues: [Queue]
    /// Each call of `start`, for a test to look at and clear.
    var starts: [(stream: MillEngine.Stream, partition: Int32)] = []
    private var answers: [Answer] = []
    private var readers: [Reader]
    private let broker: MemoryBroker

    init(_ broker: MemoryBroker) {
        self.broker = broker
        queues =
            broker.numbers.flatMap { _ in [Queue(topic: .verdicts), Queue(topic: .state)] } + [Queue(topic: .receipts)]
        readers = Array(repeating: Reader(), count: Stream.allCases.count * broker.numbers.count)
    }

    // MARK: From the engine

    func start(_ stream: MillEngine.Stream, _ partition: Int32, at offset: Int64?) {
        readers[place(stream, partition)] = Reader(position: offset ?? topic(stream, partition).available.lowerBound)
        starts.append((stream, partition))
    }

    func startNearEnd(_ stream: MillEngine.Stream, _ partition: Int32) {
        start(stream, partition, at: max(0, topic(stream, partition).available.upperBound - 2))
    }

    func stop(_ stream: MillEngine.Stream, _ partition: Int32) { readers[place(stream, partition)] = Reader() }

    func write(_ verdict: Verdict, answering job: RecordBatch.Record, _ deliveryTag: DeliveryTag) {
        write(verdict.json, answering: job, deliveryTag)
    }

    func write(_ verdict: HeldVerdict, _ deliveryTag: DeliveryTag) {
        write(Bytes(verdict.json), answering: verdict.record, deliveryTag)
    }

    func replyAgain(_ verdict: HeldVerdict) { repliesAgain.append(verdict.record.offset) }

    private func write(_ json: Bytes, answering job: RecordBatch.Record, _ deliveryTag: DeliveryTag) {
        let verdict = SentVerdict(partition: job.partition, offset: job.offset, json: json)
        enqueue(.verdict(verdict), deliveryTag, in: 2 * Int(job.partition))
    }

    func write(_ receipt: Decision.ReceiptChange, _ deliveryTag: DeliveryTag) {
        enqueue(.receipt(receipt), deliveryTag, in: queues.count - 1)
    }

    func write(_ key: StateKey, _ value: ByteSlice?, to partition: Int32, _ deliveryTag: DeliveryTag) {
        enqueue(.state(key, value.map(Bytes.init), partition: partition), deliveryTag, in: 2 * Int(partition) + 1)
    }

    // MARK: Reading

    /// Returns whether there was anything new.
    func fetch(_ stream: MillEngine.Stream, _ partition: Int32, atMost limit: Int) -> Bool {
        let place = place(stream, partition)
        guard let position = readers[place].position else { return false }
        let topic = topic(stream, partition)
        let end = topic.available.upperBound
        guard topic.available.contains(position) || position == end else {
            readers[place].position = nil
            readers[place].fetched.append(.outOfRange(available: topic.available))
            return true
        }
        guard readers[place].reportedEnd != end else { return false }
        let unread = topic.records(from: position)
        readers[place].fetched += unread.prefix(limit).map(Event.record)
        if unread.count > limit {
            readers[place].position = unread[unread.startIndex + limit - 1].offset + 1
        } else {
            (readers[place].position, readers[place].reportedEnd) = (end, end)
            readers[place].fetched.append(.end(end))
        }
        return true
    }

    func nextEvent(_ stream: MillEngine.Stream, _ partition: Int32) -> Event? {
        readers[place(stream, partition)].fetched.popFirst()
    }

    // MARK: Writing

    /// Lands a queue's oldest write, as many times as a producer's retries have copied it. Returns false if it has none.
    @discardableResult
    func land(from queue: Int, copies: Int = 1, reportingOffset: Bool = true) -> Bool {
        guard !queues[queue].isRefused, let (write, deliveryTag) = queues[queue].writes.popFirst() else { return false }
        let offsets = (0..<copies).map { _ in broker.land(write) }
        answers.append(.landed(deliveryTag, at: reportingOffset ? offsets[copies - 1] : -1))
        return true
    }

    /// A refusal does not prove that the write was lost.
    func refuse(from queue: Int, landing: Bool) {
        guard !queues[queue].isRefused, let (write, deliveryTag) = queues[queue].writes.popFirst() else { return }
        queues[queue].isRefused = true
        if landing { broker.land(write) }
        answers.append(.refused(deliveryTag))
    }

    func takeAnswers() -> [Answer] {
        unacknowledged -= answers.count
        return exchange(&answers, with: [])
    }

    /// Returns the writes that may be on their way still, and that nobody will hear of.
    func replaceProducer() -> [[MemoryBroker.Write]] {
        (answers, unacknowledged) = ([], 0)
        let old = exchange(&queues, with: queues.map { Queue(topic: $0.topic) })
        return old.filter { !$0.isRefused }.map { $0.writes.map(\.write) }
    }

    private func enqueue(_ write: MemoryBroker.Write, _ deliveryTag: DeliveryTag, in queue: Int) {
        unacknowledged += 1
        written.append(write)
        queues[queue].writes.append((write, deliveryTag))
    }

    private func place(_ stream: MillEngine.Stream, _ partition: Int32) -> Int {
        Stream.allCases.count * Int(partition) + Stream.allCases.firstIndex(of: stream)!
    }

    private func topic(_ stream: MillEngine.Stream, _ partition: Int32) -> MemoryTopic {
        switch stream {
        case .jobs: broker[partition].jobs
        case .state: broker[partition].state
        case .verdicts: broker[partition].verdictsTopic
        }
    }
}
