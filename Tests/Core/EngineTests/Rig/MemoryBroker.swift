import MillEncoding
import MillEngine
import MillFixtures
import MillMessages
import MillRules

/// One partition of one topic.
struct MemoryTopic {
    private(set) var records: [LogRecord] = []
    private(set) var available: Range<Int64> = 0..<0

    func records(from offset: Int64) -> ArraySlice<LogRecord> { records.drop { $0.offset < offset } }

    mutating func append(_ record: LogRecord) {
        records.append(record)
        extend(to: record.offset + 1)
    }

    /// Takes offsets that no record has.
    mutating func extend(to end: Int64) { available = available.lowerBound..<max(end, available.upperBound) }

    mutating func delete(below offset: Int64) {
        records.removeAll { $0.offset < offset }
        available = max(offset, available.lowerBound)..<available.upperBound
    }

    /// Freer than Kafka's, which works from the oldest record on: any record may go once a later one has its key,
    /// and a tombstone may go at once if no earlier one has.
    mutating func compact(while shouldRemove: () -> Bool = { true }) {
        var newest: [Bytes?: Int64] = [:]
        for record in records { newest[record.key] = record.offset }
        var kept: Set<Bytes?> = []
        records = records.filter { record in
            let mayGo = newest[record.key] != record.offset || (record.value == nil && !kept.contains(record.key))
            if mayGo, shouldRemove() { return false }
            kept.insert(record.key)
            return true
        }
    }
}

/// A verdict as a worker has written it.
struct SentVerdict {
    let partition: Int32
    /// The job's.
    let offset: Int64
    let json: Bytes

    var reason: Reason? { WrittenVerdict(json)?["reason"].flatMap(Reason.init) }
}

/// A namespace's topics. It keeps whatever has landed.
final class MemoryBroker {
    enum Write {
        case verdict(SentVerdict)
        case receipt(Decision.ReceiptChange)
        case state(StateKey, Bytes?, partition: Int32)
    }

    struct Partition {
        var jobs = MemoryTopic()
        var state = MemoryTopic()
        /// Those that workers have written.
        var verdicts: [SentVerdict] = []
        /// The same as a standby reads them, with any that a test has planted.
        var verdictsTopic = MemoryTopic()
        /// Every record that the state topic has had, compacted or not.
        var stateWritten: [StateRecord] = []
        var highestCheckpoint: Int64 = 0
    }

    private(set) var receipts: [Decision.ReceiptChange] = []
    private var partitions: [Partition]

    init(partitions count: Int) { partitions = Array(repeating: Partition(), count: count) }

    var numbers: Range<Int32> { 0..<Int32(partitions.count) }

    subscript(number: Int32) -> Partition {
        _read { yield partitions[Int(number)] }
        _modify { yield &partitions[Int(number)] }
    }

    /// Returns the record's offset, where the engine has a use for it.
    @discardableResult
    func land(_ write: Write) -> Int64 {
        switch write {
        case .verdict(let verdict):
            self[verdict.partition].verdicts.append(verdict)
            plant(verdict: verdict.json, in: verdict.partition)
        case .receipt(let change): receipts.append(change)
        case .state(let key, let value, let number):
            let offset = self[number].state.available.upperBound
            self[number].state.append(
                LogRecord(partition: number, offset: offset, timestamp: .earliest, key: key.bytes, value: value))
            guard let record = value.flatMap({ try? StateRecord(key: key, value: $0) }) else { return offset }
            self[number].stateWritten.append(record)
            if case .checkpoint(let checkpoint) = record {
                self[number].highestCheckpoint = max(self[number].highestCheckpoint, checkpoint.offset)
            }
            return offset
        }
        return -1
    }

    func land(_ record: StateRecord, in partition: Int32 = 0) {
        land(.state(record.key, record.value, partition: partition))
    }

    func plant(verdict json: Bytes, in partition: Int32 = 0) {
        let offset = self[partition].verdictsTopic.available.upperBound
        self[partition].verdictsTopic.append(
            LogRecord(partition: partition, offset: offset, timestamp: .earliest, value: json))
    }

    func recreateStateTopic() {
        for number in numbers { (self[number].state, self[number].highestCheckpoint) = (MemoryTopic(), 0) }
    }

    /// What is left of the state topic when compaction has done all that it can.
    func liveState(of partition: Int32 = 0) throws -> [StateRecord] {
        var topic = self[partition].state
        topic.compact()
        return try topic.records.map { try StateRecord(key: StateKey($0.key), value: $0.value ?? []) }
    }
}
