import MillEncoding
import MillKafka
import MillMessages
import MillSystem

/// Writes to one topic for a one-shot command. It blocks while its queue is full, checks every delivery,
/// and gives up when the broker has acknowledged nothing for too long. It belongs to one thread at a time.
package final class TopicWriter {
    private let connection: Connection
    private let producer: BufferedProducer
    private let topic: Topic
    private var progressDeadline = Deadline(after: .zero)

    package init(
        _ connection: Connection, topic: Namespace.Topic, defaults: [ClientSettings.Value] = []
    ) throws(Failure) {
        let name = connection.namespace.topic(topic)
        let producer = try connection.producer(defaults: defaults)
        self.connection = connection
        self.producer = BufferedProducer(producer)
        do {
            self.topic = try producer.topic(name)
        } catch {
            throw connection.failure(to: "write to \(name)", error, of: producer)
        }
    }

    package var acknowledged: Int { producer.acknowledged }

    package func write(partition: Int32, key: Bytes?, value: Bytes?, headers: [Header] = []) throws(Failure) {
        if producer.unacknowledged == 0 { progressDeadline = Deadline(after: connection.timeout) }
        producer.send(to: topic, partition: partition, key: key, value: value, headers: headers.forKafka, tag: 0)
        try requireNoFailure()
        while producer.isBuffering {
            guard producer.unacknowledged > 1 else {
                throw Failure(.configuration, "a record does not fit in queue.buffering.max.kbytes")
            }
            try collect(waiting: .milliseconds(100))
        }
        // Reports count against the queue until they are taken, and a failure should be heard of early.
        let reportsEvery = 1024
        if producer.unacknowledged % reportsEvery == 0 { try collect() }
    }

    /// Takes the acknowledgements that have come, having waited up to `timeout` for the first.
    package func collect(waiting timeout: Duration = .zero) throws(Failure) {
        let before = acknowledged
        producer.poll(waiting: timeout) { _ in }
        if acknowledged > before { progressDeadline = Deadline(after: connection.timeout) }
        guard producer.unacknowledged > 0 else { return }
        try requireNoFailure()
        if progressDeadline.hasPassed { throw connection.unreachable(producer.client) }
    }

    /// Returns when the broker has every record.
    package func finish() throws(Failure) {
        while producer.unacknowledged > 0 { try collect(waiting: .milliseconds(100)) }
    }

    private func requireNoFailure() throws(Failure) {
        guard let error = producer.error else { return }
        if let refusal = producer.refusals.first, refusal.error == nil { throw Failure(.configuration, refusal.cause) }
        throw connection.failure(to: "write to \(topic.name)", error, of: producer.client)
    }
}
