import MillEncoding
import MillMessages
import MillRules

/// The topics that a partition reads. Only a standby reads the verdicts.
package enum Stream: CaseIterable, Sendable { case jobs, state, verdicts }

/// The broker, as the engine needs it. No call blocks or fails: each result is reported back to the `Engine`.
package protocol PartitionIO: AnyObject {
    /// With no offset, from the oldest record. Starting a partition that is being read moves it.
    func start(_ stream: Stream, _ partition: Int32, at offset: Int64?)
    /// From the last few records.
    func startNearEnd(_ stream: Stream, _ partition: Int32)
    /// Nothing that was fetched before this call may be reported after it.
    func stop(_ stream: Stream, _ partition: Int32)

    /// How many writes have been neither acknowledged nor given up.
    var unacknowledged: Int { get }

    /// Writes to one partition of one topic land in order and with no gap: once one has failed, no later one lands
    /// until the engine has been told, through `restartAfterLostWrites` or `refuseAll`. Readers drop repeats by the
    /// highest offset that they have seen, so a verdict that came after its successor would be lost to them.
    func write(_ verdict: Verdict, answering job: RecordBatch.Record, _ deliveryTag: DeliveryTag)
    func write(_ verdict: HeldVerdict, _ deliveryTag: DeliveryTag)
    func write(_ receipt: Decision.ReceiptChange, _ deliveryTag: DeliveryTag)
    /// With no value, a tombstone.
    func write(_ key: StateKey, _ value: ByteSlice?, to partition: Int32, _ deliveryTag: DeliveryTag)
    /// Sends only its copy for a reply topic, if the job asks for one. Like any reply, that is not acknowledged.
    func replyAgain(_ verdict: HeldVerdict)
}

/// Identifies what an acknowledgement is for. It is one machine word, so that the Kafka client can carry it.
package struct DeliveryTag: RawRepresentable, Hashable, Sendable {
    package let rawValue: UInt64

    package init(rawValue: UInt64) { self.rawValue = rawValue }

    init(ownershipEpoch: UInt32, batch: UInt32?) { rawValue = UInt64(ownershipEpoch) << 32 | UInt64(batch ?? .max) }

    /// Numbers each attempt to serve a partition, so that late acknowledgements for an earlier one are ignored.
    var ownershipEpoch: UInt32 { UInt32(rawValue >> 32) }

    /// The batch of verdicts and receipts that it belongs to. Nil for a state record.
    var batch: UInt32? { UInt32(truncatingIfNeeded: rawValue) == .max ? nil : UInt32(truncatingIfNeeded: rawValue) }
}
