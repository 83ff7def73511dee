/// The requests of one partition that have been read and are not yet answered. They finish in any order, and the
/// group's offset may only pass those that have.
package struct OpenOffsets {
    private var open: Set<Int64> = []
    private var next: Int64?

    package init() {}

    var count: Int { open.count }

    /// Where the partition's next owner must start; nil until something has been read.
    package var resumePoint: Int64? { open.min() ?? next }

    package mutating func begin(_ offset: Int64) {
        open.insert(offset)
        next = offset + 1
    }

    package mutating func finish(_ offset: Int64) { open.remove(offset) }

    /// The markers of transactions take offsets too, and would otherwise show as lag for ever.
    package mutating func reachedEnd(at offset: Int64) { next = offset }
}
