import MillEncoding
import MillMessages
import MillRules

/// Sends one ownership epoch's writes to the broker, and tracks how far they have been acknowledged.
final class AckTracker {
    /// The verdicts and receipts of one batch. They go to several topics, so they are acknowledged in any order.
    private struct PendingBatch {
        var unacknowledged = 0
        /// The offset after its jobs. Nil while it is still growing.
        var end: Int64?
    }

    let ownershipEpoch: UInt32
    let partition: Int32
    let io: any PartitionIO
    private var batches = [PendingBatch()]
    private var firstBatch = 0

    /// Every job below this offset has its verdict and its receipt in Kafka.
    private(set) var acknowledgedOffset: Int64 = 0
    private var unacknowledgedState = 0
    /// Every state record below this offset has been read or written here. It never moves past another owner's write,
    /// so that the next restore reads that.
    var statePosition: Int64 = 0
    /// Whether a state record has landed below `statePosition`, which shows that the topic was recreated or cut.
    private(set) var hasStateGoneBack = false

    init(ownershipEpoch: UInt32, partition: Int32, io: any PartitionIO) {
        self.ownershipEpoch = ownershipEpoch
        self.partition = partition
        self.io = io
    }

    func answer(_ job: RecordBatch.Record, with decision: Decision) {
        io.write(decision.verdict, answering: job, addToBatch())
        if let receipt = decision.receipt { write(receipt) }
    }

    func write(_ verdict: HeldVerdict) { io.write(verdict, addToBatch()) }

    func write(_ receipt: Decision.ReceiptChange) { io.write(receipt, addToBatch()) }

    /// Counts one more write in the current batch, and returns its tag.
    private func addToBatch() -> DeliveryTag {
        batches[batches.count - 1].unacknowledged += 1
        return DeliveryTag(ownershipEpoch: ownershipEpoch, batch: Self.number(ofBatch: firstBatch + batches.count - 1))
    }

    /// Ends the current batch: every job below `offset` has had its verdict passed to `io`, or needs none.
    func closeBatch(at offset: Int64) {
        let last = batches.count - 1
        if batches[last].unacknowledged == 0, last > 0 {
            batches[last - 1].end = offset
        } else {
            batches[last].end = offset
            batches.append(PendingBatch())
        }
        dropFinishedBatches()
    }

    func write(_ record: StateRecord) { write(record.key, record.value[...]) }

    func writeTombstone(_ key: StateKey) { write(key, nil) }

    var isStateAcknowledged: Bool { unacknowledgedState == 0 }

    var isAcknowledged: Bool { isStateAcknowledged && batches.allSatisfy { $0.unacknowledged == 0 } }

    func acknowledge(_ deliveryTag: DeliveryTag, at offset: Int64) {
        if let batch = deliveryTag.batch {
            batches[Int(Self.number(ofBatch: Int(batch) - firstBatch))].unacknowledged -= 1
            dropFinishedBatches()
        } else {
            unacknowledgedState -= 1
            if (0..<statePosition).contains(offset) { hasStateGoneBack = true }
            if offset == statePosition { statePosition += 1 }
        }
    }

    func write(_ key: StateKey, _ value: ByteSlice?) {
        unacknowledgedState += 1
        io.write(key, value, to: partition, DeliveryTag(ownershipEpoch: ownershipEpoch, batch: nil))
    }

    private func dropFinishedBatches() {
        while let end = batches[0].end, batches[0].unacknowledged == 0 {
            acknowledgedOffset = end
            batches.removeFirst()
            firstBatch += 1
        }
    }

    /// Batch numbers wrap around, long after the batch that last had the same number was dropped.
    private static func number(ofBatch batch: Int) -> UInt32 { UInt32(batch & 0x7FFF_FFFF) }
}
