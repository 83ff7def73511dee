import AttestmillClient
import MillEncoding
import MillKafka
import MillMessages
import Synchronization
import XCTest

/// A mock cluster, on which a test plays the workers' part by hand. The examples' tests bring the real ones.
final class Pool: Sendable {
    static let partitions: Int32 = 12
    static let timeout = Duration.seconds(30)

    let cluster: MockCluster
    private let producer: Producer
    private let consumer: Consumer
    private let destinations = Mutex<Set<String>>([])

    init(topics: [String: Int32] = ["jobs": partitions, "verdicts": 2, "replies": 3]) throws {
        cluster = try MockCluster()
        for (name, partitions) in topics { try cluster.createTopic("attestmill.\(name)", partitions: partitions) }
        let settings = ClientSettings([("bootstrap.servers", cluster.address), ("fetch.wait.max.ms", "10")])
        (producer, consumer) = (try Producer(settings), try Consumer(settings))
        for partition in 0..<topics["jobs", default: 0] {
            try consumer.start("attestmill.jobs", partition, at: .beginning)
        }
    }

    func client(_ edit: (inout AttestmillConfiguration) -> Void = { _ in }) async throws -> AttestmillClient {
        var configuration = AttestmillConfiguration(bootstrapServers: cluster.address)
        configuration.kafkaSettings = ["fetch.wait.max.ms": "10"]
        edit(&configuration)
        return try await AttestmillClient(configuration)
    }

    /// The next records of the jobs topic.
    func jobs(_ count: Int) async throws -> [LogRecord] {
        var records: [LogRecord] = []
        try await eventually {
            for case .record(let record) in consumer.poll(limit: count - records.count) {
                records.append(
                    LogRecord(
                        partition: record.partition, offset: record.offset, timestamp: .earliest, key: record.key,
                        value: record.value, headers: record.headers.map { Header(name: $0.name, value: $0.value) }))
            }
            return records.count == count
        }
        return records
    }

    /// Sends a verdict to where the job asks, with the headers that a worker copies.
    func reply(to job: LogRecord, edit: (inout Verdict) -> Void = { _ in }) throws {
        let envelope = ParsedJob(parsing: job.value).envelope
        var verdict = Verdict(partition: job.partition, offset: job.offset, time: job.timestamp, envelope: envelope)
        verdict.outcome = .accepted
        edit(&verdict)
        try reply(to: job, with: verdict.json)
    }

    func reply(to job: LogRecord, with value: Bytes) throws {
        let address = try XCTUnwrap(ReplyAddress(of: job.packed, under: Namespace.standard.replyPrefix))
        try write(value, to: address.topicName, XCTUnwrap(address.partition), headers: job.answer(value).headers)
    }

    /// Returns when the verdicts topic has a verdict for each of these job offsets.
    func publish(_ offsets: some Sequence<Int64>, in partition: Int32, padding: Int = 0) async throws {
        for offset in offsets {
            var verdict = Verdict(partition: partition, offset: offset, time: .earliest, envelope: JobEnvelope())
            verdict.subject = ExactString(String(repeating: "x", count: padding))
            try write(verdict.json, to: "attestmill.verdicts", partition)
        }
        try await eventually { producer.flush(timeout: .zero) { XCTAssertNil($0.error) } }
    }

    func write(_ value: Bytes?, to topic: String, _ partition: Int32, headers: [Header] = []) throws {
        let headers = headers.map { KafkaHeader(name: $0.name, value: $0.value) }
        let topic = try producer.topic(topic)
        XCTAssertEqual(
            producer.send(to: topic, partition: partition, key: nil, value: value, headers: headers), .queued)
        // A partition's later records wait until the report of its first has been taken.
        guard destinations.withLock({ $0.insert("\(topic.name) \(partition)").inserted }) else { return }
        XCTAssertTrue(producer.flush(timeout: Self.timeout) { XCTAssertNil($0.error) })
    }
}

func eventually(_ condition: () throws -> Bool) async throws {
    struct NeverHappened: Error {}
    let deadline = Deadline(after: Pool.timeout)
    while try !condition() {
        guard !deadline.hasPassed else { throw NeverHappened() }
        try await Task.sleep(for: .milliseconds(2))
    }
}

@discardableResult
func assertThrows<Value>(
    _ code: AttestmillError.Code, naming cause: String, file: StaticString = #filePath, line: UInt = #line,
    _ body: () async throws -> Value
) async -> AttestmillError? {
    do {
        XCTFail("no error, but \(try await body())", file: file, line: line)
        return nil
    } catch {
        XCTAssertEqual((error as? AttestmillError)?.code, code, "\(error)", file: file, line: line)
        XCTAssert("\(error)".contains(cause), "\(error)", file: file, line: line)
        return error as? AttestmillError
    }
}

func assertCancels<Value>(_ task: Task<Value, any Error>, file: StaticString = #filePath, line: UInt = #line) async {
    task.cancel()
    guard case .failure(is CancellationError) = await task.result else {
        return XCTFail("it did not end with a CancellationError", file: file, line: line)
    }
}

extension AttestmillJob {
    /// An assertion of one of many keys.
    static func sample(_ key: Int, id: String? = nil, size: Int = 1) -> Self {
        var keyID = Bytes(repeating: 0xFB, count: 24)
        keyID.append(bigEndian: Int64(key))
        return .assertion(Bytes(repeating: 1, count: size), keyID: Base64.encode(keyID), over: .challenge([2]), id: id)
    }
}
