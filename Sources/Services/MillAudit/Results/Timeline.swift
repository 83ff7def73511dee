import MillEncoding
import MillMessages

/// The latest steps of a timeline, for a report. The terminal gets them all as they come.
struct Timeline {
    /// It copies what it shows, since an event keeps its job in memory.
    struct Row {
        let id: ExactString?
        let outcome: String
        let auditStatus: AuditStatus
        let cells: [String]
    }

    /// A page that a browser still opens at once.
    static let rowsMax = 1000

    private(set) var count: Int64 = 0
    private(set) var last: KeyEvent?
    private var kept: [Row] = []

    var rows: ArraySlice<Row> { kept.suffix(Self.rowsMax) }

    mutating func add(_ event: KeyEvent) {
        let id = event.id.map { ExactString($0.string) }
        count += 1
        last = event
        kept.append(Row(id: id, outcome: event.outcome, auditStatus: event.auditStatus, cells: event.cells))
        if kept.count == 2 * Self.rowsMax { kept = Array(rows) }
    }

    mutating func add(_ other: Timeline) {
        count += other.count
        last = other.last ?? last
        kept = Array(rows + other.rows)
    }
}
