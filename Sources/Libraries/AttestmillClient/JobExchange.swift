import MillEncoding
import MillKafka
import MillMessages
import MillThreads

/// Writes jobs, and hands each reply to the call that waits for it. It never blocks, and belongs to one thread.
///
/// A reply is known by a header that no other call of any process has, and never by the job's `id`: a backend that
/// used an ID twice could otherwise be given another request's `accepted`. A second copy of a reply is dropped.
package final class JobExchange {
    package enum Goal: Sendable { case acknowledgement, verdict }

    package enum Answer {
        /// There is no offset if the broker's first acknowledgement was lost.
        case acknowledged(partition: Int32, offset: Int64?)
        case verdict(WrittenVerdict)
    }

    package struct OutgoingJob: Sendable {
        let json: Bytes
        let keyID: KeyID?
        let headers: [KafkaHeader]

        package init(json: Bytes, keyID: KeyID?, headers: [KafkaHeader]) {
            (self.json, self.keyID, self.headers) = (json, keyID, headers)
        }
    }

    private struct Call {
        let goal: Goal
        let timeout: Duration
        let deadline: ContinuousClock.Instant
        let isCancelled: () -> Bool
        let finish: (Result<Answer, AttestmillError>) -> Void
        var isAcknowledged = false
    }

    private static let correlationHeader = "kafka_correlationId"
    /// How late a timeout can be. Each sweep visits every open call.
    private static let sweepInterval = Duration.milliseconds(20)

    package let replies: ReplyReader
    private let replyHeaders: [KafkaHeader]
    private let partitions: Int32
    private let makeProducer: () throws -> Producer
    private var producer: Producer
    private var jobs: Topic
    private var replacements = RetryTimer()
    /// Identifies this exchange. A call's correlation header is this, followed by the call's number.
    private let correlationPrefix = randomBytes(16)
    private var calls: [UInt64: Call] = [:]
    private var nextNumber: UInt64 = 0
    /// They wait, in order, for room in the producer's queue.
    private var unsent: ArraySlice<(number: UInt64, job: OutgoingJob)> = []
    private var nextSweep = Deadline(after: .zero)

    /// `makeProducer` is called again whenever a producer has failed for good.
    package init(
        topic: String, partitions: Int32, replies: ReplyReader, makeProducer: @escaping () throws -> Producer
    ) throws {
        (self.partitions, self.replies, self.makeProducer) = (partitions, replies, makeProducer)
        replyHeaders = replies.address.headers.map { KafkaHeader(name: $0.name, value: $0.value) }
        producer = try makeProducer()
        jobs = try producer.topic(topic)
    }

    package var openCallCount: Int { calls.count }
    /// Whether the producer takes no more jobs for now.
    package private(set) var isBackedUp = false

    /// A later `work` sends the job, after those that were submitted before it. One calls `finish`, once.
    package func submit(
        _ job: OutgoingJob, awaiting goal: Goal, timeout: Duration, since start: ContinuousClock.Instant = .now,
        isCancelled: @escaping () -> Bool = { false }, finish: @escaping (Result<Answer, AttestmillError>) -> Void
    ) {
        calls[nextNumber] = Call(
            goal: goal, timeout: timeout, deadline: start + timeout, isCancelled: isCancelled, finish: finish)
        unsent.append((nextNumber, job))
        nextNumber += 1
    }

    /// Does what can be done without waiting, and returns how long its thread may sleep unless a client wakes it.
    package func work() -> Duration {
        producer.deliveries(take)
        if producer.fatalError != nil { replaceProducer() }
        while let next = unsent.first, send(next.job, number: next.number) { unsent.removeFirst() }
        isBackedUp = !unsent.isEmpty
        // A slice would keep the jobs that it has dropped.
        if !isBackedUp { unsent = [] }
        let hasMore = replies.read(take)
        if nextSweep.hasPassed { sweep() }
        return hasMore ? .zero : calls.isEmpty ? .seconds(1) : nextSweep.remaining
    }

    /// Ends every open call. A job that was sent may still be decided.
    func failAll(with error: AttestmillError) {
        for number in Array(calls.keys) { fail(number, error) }
    }

    private func replaceProducer() {
        guard replacements.allowsTry(), let new = try? makeProducer(), let topic = try? new.topic(jobs.name) else {
            return
        }
        (producer, jobs) = (new, topic)
    }

    /// False if there is no room for it yet, or no producer that works.
    private func send(_ job: OutgoingJob, number: UInt64) -> Bool {
        guard let call = calls[number], !call.isCancelled(), .now < call.deadline else { return true }
        let key = job.keyID?.recordKey
        let partition =
            key.map { Routing.partition(ofKey: $0, among: partitions) } ?? Int32(number % UInt64(partitions))
        var headers = job.headers
        if call.goal == .verdict {
            var correlation = correlationPrefix
            correlation.append(bigEndian: number)
            headers += replyHeaders
            headers.append(KafkaHeader(name: Self.correlationHeader, value: correlation))
        }
        switch producer.send(to: jobs, partition: partition, key: key, value: job.json, headers: headers, tag: number) {
        case .queued: break
        case .queueFull: return false
        case .refused(let error) where error.kind == .producerFailed: return false
        case .unknownPartition:
            fail(number, AttestmillError(.unavailable, "\(jobs.name) no longer has a partition \(partition)."))
        case .refused(let error): fail(number, AttestmillError(failingTo: "write to \(jobs.name)", error))
        }
        return true
    }

    private func take(_ delivery: Producer.Delivery) {
        if let error = delivery.error {
            fail(delivery.tag, AttestmillError(failingTo: "write to \(jobs.name)", error))
            return
        }
        replacements.reset()
        if calls[delivery.tag]?.goal == .acknowledgement {
            let offset = delivery.offset < 0 ? nil : delivery.offset
            calls.removeValue(forKey: delivery.tag)?.finish(
                .success(.acknowledged(partition: delivery.partition, offset: offset)))
        } else {
            calls[delivery.tag]?.isAcknowledged = true
        }
    }

    private func take(_ reply: KafkaRecord) {
        guard let correlation = reply.headers.last(where: { $0.name == Self.correlationHeader })?.value,
            correlation.starts(with: correlationPrefix)
        else { return }
        var reader = ByteReader(correlation.dropFirst(correlationPrefix.count))
        guard let number = try? reader.integer(UInt64.self), calls[number]?.goal == .verdict,
            let verdict = WrittenVerdict(reply.value)
        else { return }
        calls.removeValue(forKey: number)?.finish(.success(.verdict(verdict)))
    }

    /// Ends the calls that are overdue or cancelled.
    private func sweep() {
        nextSweep = Deadline(after: Self.sweepInterval)
        let now = ContinuousClock.now
        for (number, call) in calls.filter({ now >= $0.value.deadline || $0.value.isCancelled() }) {
            let unreachable = AttestmillError(unreachable: producer, within: call.timeout)
            fail(number, call.isAcknowledged ? replies.noVerdict(within: call.timeout) : unreachable)
        }
    }

    private func fail(_ number: UInt64, _ error: AttestmillError) {
        calls.removeValue(forKey: number)?.finish(.failure(error))
    }
}
