import MillCommand
import MillEncoding
import MillKafka
import MillMessages
import MillNamespace
import MillSystem

extension Option {
    fileprivate static let rate = Option.value("rate", valueName: "N", help: "Assertions a second")
    fileprivate static let span = Option.value("for", valueName: "TIME", help: "How long to send", default: "12s")
}

let latencyBenchmark = Command(
    name: "latency", summary: "Time each job from its acknowledgement until its verdict can be read",
    details: "The namespace must be new, and be served by one worker or relay. Prints a line of JSON.",
    example: "mill-benchmarks latency -b localhost:9092 --rate 10000 jobs.jsonl",
    options: [.rate, .span] + Option.kafka, operands: [.required("JOBS", help: "What 'attestmill fake jobs' printed")]
) { arguments in
    let (rate, span) = (try arguments.integer(.rate, in: 1...10_000_000), try arguments.duration(.span))
    let turns = try readTurns(from: arguments.operands[0])
    let assertions = Array(turns.dropFirst().joined().prefix(Int(Double(rate) * span.inSeconds)))
    let probe = try LatencyProbe(Connection(arguments))
    _ = try probe.time(turns.first ?? [], rate: 2000)
    let (latencies, accepted) = try probe.time(assertions, rate: rate)

    var json = JSONObjectWriter()
    json.add("rate", rate)
    json.add("jobs", latencies.count)
    json.add("accepted", accepted)
    let all = latencies.sorted()
    // The run begins with every key's first assertion, which costs the most.
    let later = latencies.suffix(latencies.count * 4 / 5).sorted()
    let percentiles = [
        ("p50_ms", all, 0.5), ("p99_ms", all, 0.99), ("p999_ms", all, 0.999), ("later_p99_ms", later, 0.99),
    ]
    for (name, sorted, share) in percentiles where !sorted.isEmpty {
        json.add(name, sorted[Int(Double(sorted.count) * share)].inSeconds * 1000)
    }
    try File.standardOutput.append(json.finish() + "\n".utf8)
    return .ok
}

private typealias KeyedJob = (key: Bytes, json: Bytes)

/// Every phone's first job, then every phone's second, and so on.
private func readTurns(from path: String) throws -> [[KeyedJob]] {
    var turns: [[KeyedJob]] = []
    var jobsSeen: [KeyID: Int] = [:]
    for line in try readFile(path, limit: 4 << 30).split(separator: UInt8(ascii: "\n")).map(Bytes.init) {
        guard let id = ParsedJob(parsing: line).envelope.keyID else { throw Failure(.data, "a job has no key ID") }
        let turn = jobsSeen[id, default: 0]
        jobsSeen[id] = turn + 1
        if turn == turns.count { turns.append([]) }
        turns[turn].append((id.recordKey, line))
    }
    return turns
}

/// With one reader and no crash, an answer has the same offset as its job.
private final class LatencyProbe {
    private typealias Place = SIMD2<Int64>

    private static let timeout = Duration.seconds(60)

    private let wakeup = WakeupEvent()
    private let producer: Producer
    private let consumer: Consumer
    private let jobs: Topic
    private let partitions: Int32

    init(_ connection: Connection) throws {
        (producer, consumer) = (try connection.producer(), try connection.consumer())
        jobs = try producer.topic(connection.namespace.topic(.jobs))
        partitions = try consumer.startAll(of: .verdicts, on: connection)
        producer.wake(wakeup.descriptor)
        consumer.wake(wakeup.descriptor)
    }

    /// Sends on schedule whether or not answers keep up. The latencies are in the order of the answers.
    func time(_ routedJobs: [KeyedJob], rate: Int) throws -> (latencies: [Duration], accepted: Int) {
        var (sent, accepted) = (0, 0)
        var latencies: [Duration] = []
        var acknowledgedAt: [Place: ContinuousClock.Instant] = [:]
        var answeredEarly: Set<Place> = []
        let start = ContinuousClock.now
        let deadline = Deadline(after: .seconds(routedJobs.count / rate) + Self.timeout)
        while latencies.count < routedJobs.count {
            guard !deadline.hasPassed else { throw Failure(.unavailable, "some jobs have had no answer") }
            let due = min(routedJobs.count, Int(start.duration(to: .now).inSeconds * Double(rate)))
            while sent < due, send(routedJobs[sent]) { sent += 1 }

            let now = ContinuousClock.now
            producer.deliveries { delivery in
                let place = Place(Int64(delivery.partition), delivery.offset)
                if answeredEarly.remove(place) == nil { acknowledgedAt[place] = now } else { latencies.append(.zero) }
            }
            consumer.poll(limit: .max) { event in
                guard case .record(let answer) = event else { return }
                if (try? JSONValue(parsing: answer.value ?? []))?["outcome"]?.isString("accepted") == true {
                    accepted += 1
                }
                let place = Place(Int64(answer.partition), answer.offset)
                if let since = acknowledgedAt.removeValue(forKey: place) {
                    latencies.append(since.duration(to: .now))
                } else {
                    answeredEarly.insert(place)
                }
            }
            _ = wakeup.wait(.milliseconds(1))
        }
        return (latencies, accepted)
    }

    private func send(_ job: KeyedJob) -> Bool {
        let partition = Routing.partition(ofKey: job.key, among: partitions)
        return producer.send(to: jobs, partition: partition, key: job.key, value: job.json) == .queued
    }
}

extension Consumer {
    /// Reads every partition from its beginning, and returns how many there are.
    func startAll(of topic: Namespace.Topic, on connection: Connection) throws -> Int32 {
        let count = try Cluster(connection).partitionCount(of: [topic])
        for partition in 0..<count { try start(connection.namespace.topic(topic), partition, at: .beginning) }
        return count
    }
}
