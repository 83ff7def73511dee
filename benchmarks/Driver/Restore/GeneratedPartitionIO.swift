import MillEncoding
import MillEngine
import MillFixtures
import MillMessages
import MillRules

/// A compacted state topic: in each partition a policy, keys in random order, and a checkpoint. Each record is encoded
/// as it is read, and that counts against the restore, as a broker's client would.
final class GeneratedPartitionIO: PartitionIO {
    private static let recordsInTurn: Int64 = 1024

    let unacknowledged = 0
    private let keysInPartition: Int64
    private let policy: PolicyRecord
    private let checkpoint: Checkpoint
    private let encodedState: Bytes
    private var random = SeededRandom(seed: 1)
    private var readers: [(partition: Int32, offset: Int64)] = []

    init(keysInPartition: Int64, partitions: Int32, clusterID: String) {
        self.keysInPartition = keysInPartition
        policy = PolicyRecord(revision: 1, partitions: partitions, text: FakePolicy(authority: nil).json)
        checkpoint = Checkpoint(
            offset: keysInPartition + 1, keyCount: keysInPartition, policyRevision: 1, stateTopicEpoch: 1,
            clusterID: clusterID)
        let (phone, time) = (FakePhone(), FakePhone.defaultTime)
        var registration = Registration(
            publicKey: phone.publicKey, appID: ExactString(phone.appID), environment: .production,
            subject: "6f1c2a9e-3b7d-4e58-9a41-0c5d8e2f7b63", origin: .apple,
            replayWindow: ReplayWindow(usedThrough: 100),
            registeredAt: time)
        (registration.lastUsedAt, registration.receiptCreatedAt, registration.riskMetric) = (time, time, 1)
        let state = KeyState(
            status: .registered, registration: registration, lastOffset: 0, lastJobDigest: .zero, firstCountedOffset: 0)
        encodedState = StateRecord.key(.zero, state).value
    }

    /// Takes the partitions in turn. Returns whether any was being read.
    func deliver(to engine: Engine) throws -> Bool {
        guard !readers.isEmpty else { return false }
        let (partition, start) = readers.removeFirst()
        let end = keysInPartition + 2
        let turn = start..<min(end, start + Self.recordsInTurn)
        for offset in turn {
            let record = record(at: offset)
            try engine.receive(
                state: LogRecord(
                    partition: partition, offset: offset, timestamp: .earliest, key: record.key.bytes,
                    value: record.value))
        }
        if turn.upperBound < end {
            readers.append((partition, turn.upperBound))
        } else {
            try engine.reachEnd(of: .state, partition, at: end)
        }
        return true
    }

    func start(_ stream: Stream, _ partition: Int32, at offset: Int64?) {
        if stream == .state { readers.append((partition, offset ?? 0)) }
    }

    func startNearEnd(_ stream: Stream, _ partition: Int32) {}
    func stop(_ stream: Stream, _ partition: Int32) {}

    func write(_ verdict: Verdict, answering job: RecordBatch.Record, _ deliveryTag: DeliveryTag) { refuseWrite() }
    func write(_ verdict: HeldVerdict, _ deliveryTag: DeliveryTag) { refuseWrite() }
    func replyAgain(_ verdict: HeldVerdict) { refuseWrite() }
    func write(_ receipt: Decision.ReceiptChange, _ deliveryTag: DeliveryTag) { refuseWrite() }
    func write(_ key: StateKey, _ value: ByteSlice?, to partition: Int32, _ deliveryTag: DeliveryTag) { refuseWrite() }

    private func refuseWrite() { preconditionFailure("a restore from a tidy topic wrote to it") }

    private func record(at offset: Int64) -> (key: StateKey, value: Bytes) {
        guard (1...keysInPartition).contains(offset) else {
            let record = offset == 0 ? StateRecord.policy(policy) : .checkpoint(checkpoint)
            return (record.key, record.value)
        }
        let id = unsafeBitCast((random.next(), random.next(), random.next(), random.next()), to: KeyID.self)
        // A broker's client copies records and does not encode them, so only the two offsets in front are written anew.
        let rest = encodedState
        let value = Bytes(atMost: rest.count) { writer in
            writer.put(stateFormat)
            writer.put(bigEndian: offset)
            writer.put(bigEndian: offset)
            writer.put(rest.span.bytes.extracting(droppingFirst: 17))
        }
        return (.key(KeyVersion(id: id, lastOffset: offset)), value)
    }
}
