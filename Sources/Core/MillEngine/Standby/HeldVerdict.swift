import MillEncoding
import MillMessages

/// A verdict that a standby has decided, with all that it takes to write it and its reply later.
package struct HeldVerdict {
    /// What an entry takes beside its bytes: its buffers' headers, and its place in a list.
    static let overheadBytes = 400

    /// The job's record in a batch of its own, with the verdict's JSON in place of its value.
    package let record: RecordBatch.Record
    let byteCount: Int
    /// On the standby's clock. Nil until that has next been told the time, so that no verdict is late too soon.
    var heldSince: Duration?
    /// How many copies of it the verdicts topic has shown.
    var copiesSeen = 0

    init(_ verdict: Verdict, answering job: RecordBatch.Record) {
        var batch = RecordBatch()
        let (key, json) = (job.key, verdict.json)
        batch.append(
            partition: job.partition, offset: job.offset, timestamp: job.timestamp, key: key?.span.bytes,
            value: json.span.bytes)
        for index in 0..<job.headerCount { batch.addHeader(job.header(at: index)) }
        record = batch[0]
        byteCount = batch.byteCount + Self.overheadBytes
    }

    package var json: ByteSlice { record.value! }

    /// The job's.
    var offset: Int64 { record.offset }

    func age(at now: Duration) -> Duration { now - (heldSince ?? now) }

    /// The names of the members in which another worker's copy differs, `detail` aside. Nil if none does.
    func differences(from other: RecordedVerdict) -> [String]? {
        guard !json.span.hasSameBytes(as: other.json.span) else { return nil }
        guard let ours = JSONValue(verdict: Bytes(json)), let theirs = JSONValue(verdict: other.json) else { return [] }
        let names = Comparison.everyMember.differences(ours, theirs)
        return names.isEmpty ? nil : names
    }
}
