/// Holds each chain's segments to a rising order in a tree. Otherwise a tree could gain records before those of an
/// earlier checkpoint, and still extend it.
struct SegmentOrder {
    private var last: [HistoryTopic: [Int32: Int64]] = [:]

    /// False unless the segment is later than all of its chain so far.
    mutating func admit(_ location: Segment.Location) -> Bool {
        guard location.number > last[location.historyTopic]?[location.partition] ?? 0 else { return false }
        last[location.historyTopic, default: [:]][location.partition] = location.number
        return true
    }
}
