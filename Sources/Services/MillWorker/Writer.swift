import MillEncoding
import MillEngine
import MillKafka
import MillMessages
import MillNamespace
import MillSystem

/// A worker thread's producer, which drops no verdict and leaves no gap in a partition, and the topics that it writes.
/// Records are written into one buffer for each topic, and `flush` hands them to the producer.
final class Writer {
    let producer: BufferedProducer
    private let verdictsTopic, receiptsTopic, stateTopic: Topic
    private var verdicts = RecordBatch()
    private var receipts = RecordBatch()
    private var state = RecordBatch()
    private var replies = Replies()
    private let replyPrefix: String

    /// With no `batchBytes`, the user's `batch.size` or librdkafka's applies.
    init(_ connection: Connection, batchBytes: Int?, notifying wakeup: WakeupEvent) throws {
        // Without the guarantee, librdkafka steps over a batch that the broker refuses and sends the later ones.
        let gapless = [("enable.gapless.guarantee", "true")]
        let client = try connection.producer(overrides: gapless + (batchBytes.map { [("batch.size", "\($0)")] } ?? []))
        producer = BufferedProducer(client)
        verdictsTopic = try client.topic(connection.namespace.topic(.verdicts))
        receiptsTopic = try client.topic(connection.namespace.topic(.receipts))
        stateTopic = try client.topic(connection.namespace.topic(.state))
        replyPrefix = connection.namespace.replyPrefix
        client.wake(wakeup.descriptor)
    }

    /// Records that wait for `flush` count too.
    var unacknowledged: Int { producer.unacknowledged + verdicts.count + receipts.count + state.count }

    func add(_ verdict: Verdict, answering job: RecordBatch.Record, tag: UInt64) {
        verdicts.append(answerTo: job, tag: tag, atMost: verdict.jsonBytesMax) { verdict.write(with: &$0) }
        if job.headerCount > 0 { replies.add(verdicts[verdicts.count - 1], to: job, under: replyPrefix) }
    }

    func add(_ verdict: HeldVerdict, tag: UInt64) {
        verdicts.append(verdict, tag: tag)
        addReply(verdict)
    }

    func addReply(_ verdict: HeldVerdict) {
        var answer = RecordBatch()
        answer.append(verdict, tag: 0)
        replies.add(answer[0], to: verdict.record, under: replyPrefix)
    }

    func addReceipt(key: Bytes, value: Bytes?, to partition: Int32, tag: UInt64) {
        receipts.append(partition: partition, tag: tag, key: key.span.bytes, value: value?.span.bytes)
    }

    func addState(key: StateKey, value: ByteSlice?, to partition: Int32, tag: UInt64) {
        state.append(partition: partition, tag: tag, key: nil, value: value?.span.bytes)
        state.setKey(atMost: StateKey.bytesMax) { key.write(with: &$0) }
    }

    func flush(replyingThrough sender: ReplySender) {
        sender.send(replies)
        replies.removeAll()
        send(&verdicts, to: verdictsTopic)
        send(&receipts, to: receiptsTopic)
        send(&state, to: stateTopic)
    }

    private func send(_ batch: inout RecordBatch, to topic: Topic) {
        for index in batch.indices { producer.send(batch[index], to: topic) }
        batch.removeAll()
    }
}

extension RecordBatch {
    fileprivate mutating func append(_ verdict: HeldVerdict, tag: UInt64) {
        let json = verdict.json
        append(answerTo: verdict.record, tag: tag, atMost: json.count) { $0.put(json.span.bytes) }
    }
}
