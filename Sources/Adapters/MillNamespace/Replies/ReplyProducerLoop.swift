import MillEncoding
import MillKafka
import MillMessages
import MillSystem

/// The thread behind a `ReplySender`.
final class ReplyProducerLoop {
    private struct Destination: Hashable {
        var topic: String
        var partition: Int32
    }

    /// The most unacknowledged copies for one partition. It takes many unavailable partitions to fill the producer's
    /// queue.
    private static let inFlightMax = 20_000
    /// librdkafka never forgets a topic, and pods' topics come and go, so the producer is replaced now and then.
    private static let topicsMax = 4096
    private static let lookupPause = Duration.seconds(1)
    private static let lookupTimeout = Duration.seconds(30)
    private static let closingTime = Duration.seconds(3)

    private let connection: Connection
    private let queue: ReplyQueue
    private var producer: Producer?
    private var topics: [String: Topic] = [:]
    private var tags: [Destination: Int] = [:]
    private var inFlight: [Int] = []
    /// By the bytes of their names. Only topics that the cluster lists are ever produced to, or a job could have one auto-created.
    private var listed: [ByteSlice: (name: String, partitionCount: Int32)] = [:]
    private var nextLookup = Deadline(after: .zero)
    /// Replies whose destination is unknown. It may have been created since the last lookup.
    private var unrouted = Replies()
    /// While a look-up is under way, how many of `unrouted` came before it began.
    private var unroutedBeforeLookup: Int?

    init(_ connection: Connection, queue: ReplyQueue) {
        self.connection = connection
        self.queue = queue
    }

    func run() {
        var taken = Replies()
        var closingSince: ContinuousClock.Instant?
        while closingSince.map({ $0.duration(to: .now) < Self.closingTime && !isIdle }) ?? true {
            _ = queue.inbox.wakeup.wait(isIdle ? .seconds(60) : .milliseconds(100))
            if queue.inbox.isClosed, closingSince == nil { closingSince = .now }
            collectDeliveries()
            taken.removeAll()
            queue.inbox.take(into: &taken)
            for index in 0..<taken.count where !deliver(taken[index]) {
                if unrouted.count < ReplyQueue.waitingMax { unrouted.append(taken[index]) } else { queue.count(.slow) }
            }
            finishLookup()
            startLookup()
            producer?.stopLingering()
        }
    }

    private var isIdle: Bool { unrouted.count == 0 && producer?.isIdle != false }

    /// False if its destination is not known to exist.
    private func deliver(_ reply: Replies.Reply) -> Bool {
        guard let producer, let (name, count) = listed[reply.topic] else { return false }
        let key = reply.answer.key ?? []
        let partition = reply.partition ?? Routing.partition(ofKey: key.span.bytes, among: count)
        if topics[name] == nil { topics[name] = try? producer.topic(name) }
        guard partition < count, let topic = topics[name] else { return false }
        let tag = tag(of: Destination(topic: name, partition: partition))
        guard inFlight[tag] < Self.inFlightMax else {
            queue.count(.slow)
            return true
        }
        switch producer.send(reply.answer.addressed(toPartition: partition, tag: UInt64(tag)), to: topic) {
        case .queued: inFlight[tag] += 1
        case .queueFull: queue.count(.slow)
        case .unknownPartition: queue.count(.missing)
        case .refused: queue.count(.refused)
        }
        return true
    }

    private func tag(of destination: Destination) -> Int {
        if let tag = tags[destination] { return tag }
        tags[destination] = inFlight.count
        inFlight.append(0)
        return inFlight.count - 1
    }

    private func collectDeliveries() {
        producer?.deliveries { delivery in
            inFlight[Int(delivery.tag)] -= 1
            queue.count(delivery.error == nil ? .sent : .refused)
        }
        guard producer?.fatalError != nil || topics.count > Self.topicsMax && producer?.isIdle == true else { return }
        topics = [:]
        tags = [:]
        inFlight = []
        producer = nil
    }

    /// Fetches metadata on a thread of its own, since a large cluster takes seconds, and copies for known topics must
    /// not wait. It uses a new client, which cannot be connected to a broker that has since stopped responding.
    private func startLookup() {
        guard unroutedBeforeLookup == nil, unrouted.count > 0, nextLookup.hasPassed else { return }
        unroutedBeforeLookup = unrouted.count
        Thread.spawn("reply-topics") { [connection, queue] in
            queue.post(Result { try connection.admin().metadata(timeout: ReplyProducerLoop.lookupTimeout) })
        }
    }

    private func finishLookup() {
        guard let lookupResult = queue.lookupResult.withLock({ $0.take() }),
            let askedFor = unroutedBeforeLookup.take()
        else { return }
        nextLookup = Deadline(after: Self.lookupPause)
        guard let metadata = try? lookupResult.get() else { return }
        let replyTopics = metadata.topics.filter { $0.key.hasPrefix(connection.namespace.replyPrefix) }
        listed = Dictionary(uniqueKeysWithValues: replyTopics.map { (ByteSlice($0.utf8), ($0, $1.partitionCount)) })
        if producer == nil {
            producer = try? connection.producer(defaults: [
                ("queue.buffering.max.messages", "500000"), ("queue.buffering.max.kbytes", "131072"),
            ])
            producer?.wake(queue.inbox.wakeup.descriptor)
        }
        let waiting = exchange(&unrouted, with: Replies())
        for index in 0..<waiting.count where !deliver(waiting[index]) {
            if index < askedFor { queue.count(.missing) } else { unrouted.append(waiting[index]) }
        }
    }
}
