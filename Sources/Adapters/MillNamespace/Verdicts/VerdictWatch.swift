import MillEncoding
import MillKafka
import MillMessages
import MillSystem

/// Sends jobs, and hands back one verdict for each, in the order of sending. A verdict is known by the correlation ID
/// that it repeats from its job, so those of other senders and the repeats after a crash are passed over. The job's
/// offset would not do, since a broker may acknowledge a retried job without one.
package final class VerdictWatch {
    /// Bounds the verdicts that wait here for an earlier one. At 20 ms a round trip it allows 400,000 jobs a second.
    private static let pendingMax = 8192
    /// Stays under the 5 MiB that the embedded broker keeps of a partition.
    private static let pendingBytesMax = 4 << 20
    /// Longer than a rebalance of a healthy pool takes.
    private static let hintInterval = Duration.seconds(10)
    /// How long to go without a verdict before checking that the broker is reachable.
    private static let probeInterval = Duration.seconds(2)
    private static let correlationHeader = "kafka_correlationId"

    private struct SentJob {
        let partition: Int32
        let size: Int
        var verdict: WrittenVerdict?
    }

    package let writer: TopicWriter
    private let cluster: Cluster
    private let connection: Connection
    private let consumer: Consumer
    private let topic: String
    private let timeout: Duration?
    /// Where each partition's verdicts ended before the first job was sent. Nil once it is being read.
    private var starts: [Int64?]
    /// What its correlation IDs begin with, and no other sender's do.
    private let senderID = Bytes(Base64.encode(randomBytes(12)).utf8)
    /// By correlation ID, for the numbers from `returned` up to `sent`.
    private var jobs: [Bytes: SentJob] = [:]
    private var sent = 0
    private var returned = 0
    private var pendingBytes = 0
    private var idle = (since: ContinuousClock.now, nextProbe: probeInterval, nextHint: hintInterval)

    /// With no `timeout` it waits for workers for as long as the broker answers.
    package init(_ cluster: Cluster, timeout: Duration?) throws(Failure) {
        _ = try cluster.partitionCount(of: [.jobs, .verdicts])
        self.cluster = cluster
        connection = cluster.connection
        topic = cluster.namespace.topic(.verdicts)
        self.timeout = timeout
        writer = try TopicWriter(connection, topic: .jobs)
        consumer = try connection.consumer(defaults: [("fetch.wait.max.ms", "10")])
        starts = try cluster.watermarks(of: .verdicts).map(\.upperBound)
    }

    package var pendingCount: Int { jobs.count }
    package var isFull: Bool { pendingCount >= Self.pendingMax || pendingBytes >= Self.pendingBytesMax }

    package func send(_ job: Bytes, key: Bytes?, to partition: Int32) throws(Failure) {
        if let start = starts[Int(partition)].take() {
            do {
                try consumer.start(topic, partition, at: .offset(start))
            } catch {
                throw connection.failure(to: "read \(topic)", error, of: consumer)
            }
        }
        if pendingCount == 0 { resetIdleTimer() }
        let id = correlationID(ofJob: sent)
        jobs[id] = SentJob(partition: partition, size: job.count)
        pendingBytes += job.count
        sent += 1
        try writer.write(
            partition: partition, key: key, value: job, headers: [Header(name: Self.correlationHeader, value: id)])
    }

    /// The verdicts that are next in order. Waits up to `wait` for new records.
    package func verdicts(waiting wait: Duration) throws(Failure) -> [WrittenVerdict] {
        try writer.collect()
        for event in consumer.poll(limit: Self.pendingMax, waiting: wait) { try take(event) }
        var ready: [WrittenVerdict] = []
        while case let id = correlationID(ofJob: returned), let job = jobs[id], let verdict = job.verdict {
            ready.append(verdict)
            jobs[id] = nil
            pendingBytes -= job.size
            returned += 1
        }
        if pendingCount > 0 { try checkIdleTimer() }
        return ready
    }

    private func correlationID(ofJob number: Int) -> Bytes { senderID + String(number).utf8 }

    private func take(_ event: Consumer.Event) throws(Failure) {
        switch event {
        case .record(let record):
            guard let id = LogRecord(record).header(Self.correlationHeader), let job = jobs[id], job.verdict == nil,
                let verdict = WrittenVerdict(record.value, partition: record.partition)
            else { return }
            jobs[id]?.verdict = verdict
            resetIdleTimer()
        case .outOfRange(_, let partition):
            throw Failure(.data, "retention deleted records of \(topic), partition \(partition), before they were read")
        case .error(let error) where error.kind == .notAuthorized:
            throw connection.failure(to: "read \(topic)", error, of: consumer)
        case .error(let error):
            Logger.standard.warning("cannot read verdicts for now", ["cause": error])
        case .end:
            break
        }
    }

    private func resetIdleTimer() { idle = (.now, Self.probeInterval, Self.hintInterval) }

    private func checkIdleTimer() throws(Failure) {
        let length = ContinuousClock.now - idle.since
        guard length >= min(idle.nextProbe, timeout ?? idle.nextProbe) else { return }
        idle.nextProbe = length + Self.probeInterval
        _ = try cluster.ask("reach a broker", cluster.admin.clusterID)
        let silent = listed(Set(jobs.values.filter { $0.verdict == nil }.map(\.partition)).sorted())
        if let timeout, length >= timeout {
            // The message says that the broker has the jobs.
            try writer.finish()
            throw Failure(
                .unavailable,
                "no verdict came from \(silent) in time. What has been sent stays in the topic, and is decided when "
                    + "a worker takes it; see 'attestmill status'")
        }
        guard length >= idle.nextHint else { return }
        idle.nextHint = length + Self.hintInterval
        Logger.standard.warning("still waiting for verdicts; is a worker running?", ["from": silent])
    }
}
