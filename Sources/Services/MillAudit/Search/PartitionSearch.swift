import MillEncoding
import MillMessages
import MillSystem

/// Picks out the matching verdicts among one partition's records, each once.
struct PartitionSearch {
    /// Workers stamp their verdicts, and their clocks differ. So a search ends only after `lateRecordsMax` records in a
    /// row that are this far past its period.
    private static let clockSkewMax = Duration.seconds(3600)
    private static let lateRecordsMax = 10_000

    private let filter: VerdictFilter
    private let lateFrom: Instant?
    private var members = VerdictMembers()
    private var seen = SeenOffsets()
    private var lateRecords = 0

    init(for filter: VerdictFilter) {
        self.filter = filter
        lateFrom = filter.until.map { $0 + Self.clockSkewMax }
    }

    var isPastPeriod: Bool { lateRecords >= Self.lateRecordsMax }

    mutating func add(_ record: LogRecord, to lines: inout LineBuffer) throws {
        if let lateFrom { lateRecords = record.timestamp >= lateFrom ? lateRecords + 1 : 0 }
        guard filter.takes(timestamp: record.timestamp) else { return }
        guard let json = record.value, let job = members.read(json) else {
            return Logger.standard.warning(
                "passing over a record that is no verdict", ["partition": record.partition, "offset": record.offset])
        }
        guard filter.takes(&members), seen.insert(job) else { return }
        // A job's `context` is echoed with its line breaks, which in JSON can only be white space.
        let line = json.map { $0 == UInt8(ascii: "\n") || $0 == UInt8(ascii: "\r") ? UInt8(ascii: " ") : $0 }
        try lines.add(atMost: line.count) { $0.put(line.span.bytes) }
    }
}
