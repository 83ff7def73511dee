import MillEncoding
import MillEngine
import MillFixtures
import MillKafka
import MillKeys
import MillMessages
import MillNamespace
import MillRules
import Synchronization
import XCTest

/// A namespace on the embedded broker, and by hand what its workers would write.
final class Pool {
    static let partitions: Int32 = 3

    let partitionStates = (0..<partitions).map { _ in
        PartitionState(PartitionContext(namespace: .standard, topicPartitions: partitions))
    }
    /// While it is false, jobs are decided here but leave no trace in the receipts topic.
    var isWorking = true
    private let broker: MockCluster
    private let cluster: Cluster
    private let writers: [Namespace.Topic: TopicWriter]
    private let decider = Decider(.auto)

    init(rules: Rules = .two) throws {
        var policy = FakePolicy(settings: #""counter_window": 8"#)
        policy.rules = rules
        let (broker, topics) = (try MockCluster(), [Namespace.Topic.jobs, .state, .receipts])
        for topic in topics { try broker.createTopic(Namespace.standard.topic(topic), partitions: Self.partitions) }
        let connection = Connection(address: broker.address)
        (self.broker, cluster) = (broker, try Cluster(connection))
        writers = try topics.reduce(into: [:]) { $0[$1] = try TopicWriter(connection, topic: $1) }
        for partition in 0..<Self.partitions { try send(policy.job(partitions: Self.partitions).json, to: partition) }
    }

    @discardableResult
    func send(_ job: Bytes, to chosen: Int32? = nil) throws -> Verdict {
        let partition = try chosen ?? home(XCTUnwrap(ParsedJob(parsing: job).envelope.keyID))
        let partitionState = partitionStates[Int(partition)]
        let record = LogRecord(
            partition: partition, offset: partitionState.nextOffset, timestamp: FakePhone.defaultTime, value: job)
        var decision: Decision?
        decider.decide([record], in: partitionState) { decision = $1 }
        try writers[.jobs]?.write(partition: partition, key: nil, value: job)
        if isWorking, case .keep(let receipt) = decision?.receipt { try keep(receipt) }
        return try XCTUnwrap(decision).verdict
    }

    func keep(_ receipt: ReceiptRecord) throws {
        try writers[.receipts]?.write(partition: home(receipt.keyID), key: receipt.keyID.recordKey, value: receipt.json)
    }

    func checkpoint(_ phones: [FakePhone]) throws {
        for (partition, partitionState) in zip(Int32(0)..., partitionStates) {
            let keys = try phones.compactMap { phone in
                try partitionState.key(phone.keyID).map { StateRecord.key(phone.keyID, $0.state) }
            }
            let rest: [StateRecord] = [
                .policy(PolicyRecord(try XCTUnwrap(partitionState.partitionContext.inForce))),
                .checkpoint(partitionState.checkpoint(clusterID: cluster.id)),
            ]
            for record in keys + rest {
                try writers[.state]?.write(partition: partition, key: record.key.bytes, value: record.value)
            }
        }
    }

    func export(subject: ExactString? = nil, sortBytes: Int = Tuning().sortBytes) throws -> (
        jobs: [Bytes], counts: ExportCounts
    ) {
        for writer in writers.values { try writer.finish() }
        var (export, jobs) = (KeyExport(of: cluster), [Bytes]())
        (export.subject, export.sortBytes) = (subject, sortBytes)
        let counts = try export.run { jobs.append($0) }
        return (jobs, counts)
    }

    func list(_ filter: KeyFilter = KeyFilter(), sortBytes: Int = Tuning().sortBytes) throws -> [JSONValue] {
        for writer in writers.values { try writer.finish() }
        var list = KeyList(of: cluster, filter: filter)
        list.tuning.sortBytes = sortBytes
        let printed = Mutex(Bytes())
        try list.run { lines in printed.withLock { $0 += lines } }
        return try printed.withLock { $0 }.split(separator: UInt8(ascii: "\n")).map { try JSONValue(parsing: $0) }
    }

    func key(of phone: FakePhone) throws -> KeyState? {
        try partitionStates[Int(home(phone.keyID))].key(phone.keyID)?.state
    }

    /// Every kind of job, with the workers stopping after a checkpoint halfway.
    func live(seed: UInt64) throws -> (phones: [FakePhone], accepted: [FakeJob]) {
        let noon = FakePhone.defaultTime
        var (random, accepted) = (SeededRandom(seed: seed), [FakeJob]())
        var phones = (0..<30).map { FakePhone(seed: $0) }
        for step in 1...300 {
            if step == 150 {
                try checkpoint(phones)
                isWorking = false
            }
            let index = random.below(phones.count)
            var phone = phones[index]
            let members: KeyValuePairs<String, FakeJob.Value?> = [
                "subject": subject(of: phone), "received_at": .time(noon),
            ]
            let job =
                switch try key(of: phone) == nil ? random.below(3) : 3 + random.below(50) {
                case 0: phone.attestation().with(members)
                case 1: phone.attestation(spoiled: .badReceipt).with(members)
                case 2: phone.importJob().with(members)
                case 3, 4: phone.job(index.isMultiple(of: 2) ? .revoke : .erase).with(["received_at": .time(noon)])
                case 5: phone.job(.reinstate)
                case 6...11: phone.receiptJob(riskMetric: UInt32(step), at: noon + .seconds(step))
                default: phone.assertion(counter: max(phone.counter, 4) - 3 + UInt32(random.below(9))).with(members)
                }
            if try send(job.json).outcome == .accepted { accepted.append(job) }
            phones[index] = phone
        }
        return (phones, accepted)
    }

    func subject(of phone: FakePhone) -> FakeJob.Value? {
        phone.keyID.bytes[0] < 80 ? nil : .text("user \"\(phone.keyID.bytes[1])\"")
    }

    private func home(_ id: KeyID) -> Int32 { Routing.partition(of: id, among: Self.partitions) }
}
