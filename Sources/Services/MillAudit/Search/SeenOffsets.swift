/// The jobs of one partition whose verdicts have been printed, in bounded memory.
///
/// The highest offset alone would do for what workers write. But then one stray record with a high offset would hide
/// every later verdict.
package struct SeenOffsets {
    /// 256 KiB, and more than the jobs that a worker decides again after a usual crash.
    package static let rangesMax = 16_384

    private var offsets = RangeSet<Int64>()

    package init() {}

    /// Whether it is new. It must be below `Int64.max`.
    package mutating func insert(_ offset: Int64) -> Bool {
        guard !offsets.contains(offset) else { return false }
        offsets.insert(contentsOf: offset..<offset + 1)
        if offsets.ranges.count > Self.rangesMax {
            // First copies come in order, so anything this far back can only be a repeat.
            offsets.insert(contentsOf: 0..<offsets.ranges[Self.rangesMax / 2].upperBound)
        }
        return true
    }
}
