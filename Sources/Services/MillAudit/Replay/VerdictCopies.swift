import MillEncoding
import MillMessages

/// The copies of one job's verdict. It keeps the first and one that differs, which is enough to detect any mismatch.
struct VerdictCopies {
    private(set) var first: RecordedVerdict
    /// One that is not the same as the first.
    private(set) var mismatch: RecordedVerdict?
    private(set) var positions: ClosedRange<Int64>

    init(_ first: RecordedVerdict) {
        self.first = first
        positions = first.position...first.position
    }

    var job: Int64 { first.job }
    var distinct: [RecordedVerdict] { [first] + (mismatch.map { [$0] } ?? []) }

    mutating func add(_ copy: RecordedVerdict, by comparison: Comparison) {
        positions = min(positions.lowerBound, copy.position)...max(positions.upperBound, copy.position)
        if mismatch == nil, !comparison.matches(first.json, copy.json) { mismatch = copy }
    }

    /// Nil if every copy is the same as `json`.
    func copy(unlike json: Bytes, by comparison: Comparison) -> RecordedVerdict? {
        comparison.matches(first.json, json) ? mismatch : first
    }
}
