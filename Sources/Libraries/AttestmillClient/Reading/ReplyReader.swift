import MillEncoding
import MillKafka
import MillMessages

/// Follows one partition of a reply topic, from where it ended when the client connected.
package final class ReplyReader {
    /// Bounds how long new calls wait while other clients' replies are passed over.
    private static let batchMax = 1024

    let address: ReplyAddress
    private let consumer: Consumer
    /// Cleared by the next record or end of partition.
    package private(set) var lastError: KafkaError?
    /// Whether a fetch has succeeded.
    package private(set) var hasRead = false

    package init(_ consumer: Consumer, topic: String, partition: Int32, from end: Int64) throws(AttestmillError) {
        self.consumer = consumer
        address = ReplyAddress(topic: topic, partition: partition)
        do {
            try consumer.start(topic, partition, at: .offset(end))
        } catch {
            throw AttestmillError(failingTo: "read \(topic)", error)
        }
    }

    convenience init(_ consumer: Consumer, _ configuration: AttestmillConfiguration, _ lookup: MetadataLookup)
        throws(AttestmillError)
    {
        let prefix = try configuration.checkedNamespace().replyPrefix
        let topic = configuration.replyTopic ?? prefix
        guard topic.hasPrefix(prefix) else {
            throw AttestmillError(
                .configuration, "Workers reply only to topics that start with \(prefix), and not to \(quoted(topic)).")
        }
        let count = try lookup.partitionCount(of: topic, remedy: "Create it, with a short retention")
        let wanted = configuration.replyPartition ?? Int.random(in: 0..<Int(count))
        guard let partition = Int32(exactly: wanted), (0..<count).contains(partition) else {
            throw AttestmillError(.configuration, "\(topic) has partitions 0 to \(count - 1), and no \(wanted).")
        }
        let end = try lookup.offsets(of: topic, partitions: partition..<partition + 1)[0].upperBound
        try self.init(consumer, topic: topic, partition: partition, from: end)
    }

    /// True if more may be waiting.
    func read(_ receive: (KafkaRecord) -> Void) -> Bool {
        let events = consumer.poll(limit: Self.batchMax)
        for event in events {
            switch event {
            case .record(let record):
                (lastError, hasRead) = (nil, true)
                receive(record)
            // An old reply does no harm, since no call waits for it.
            case .outOfRange(let topic, let partition): try? consumer.start(topic, partition, at: .beginning)
            case .error(let error): lastError = error
            case .end: (lastError, hasRead) = (nil, true)
            }
        }
        return events.count == Self.batchMax
    }

    func noVerdict(within timeout: Duration) -> AttestmillError {
        if let lastError, lastError.kind == .notAuthorized {
            return AttestmillError(failingTo: "read \(address.topicName)", lastError)
        }
        let hint = lastError.map { "Reading it fails: \($0)." } ?? "Is a worker running, and may it write there?"
        return AttestmillError(
            .timedOut, "The broker has the job, but no verdict came to \(address.topicName) within \(timeout). \(hint)",
            cause: lastError)
    }
}
