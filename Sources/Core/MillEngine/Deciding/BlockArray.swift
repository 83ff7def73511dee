/// The size of the blocks that a `KeyTable` grows by: 64 KiB with an array's header. All are the same, so the allocator
/// gives one table's freed blocks to the next. Buffers that double would leave freed memory of every size behind.
let tableBlockBytes = (64 << 10) - 64

/// An array that grows by one block at a time, and never moves its elements.
struct BlockArray<Element> {
    private static var elementsInBlock: Int { tableBlockBytes / MemoryLayout<Element>.stride }

    private var blocks: [[Element]] = []
    private(set) var count = 0

    var indices: Range<Int> { 0..<count }

    subscript(index: Int) -> Element {
        @inline(always) get { blocks[index / Self.elementsInBlock][index % Self.elementsInBlock] }
    }

    /// Lends one element in place.
    @inline(always)
    func withSpan<Result>(at index: Int, _ read: (Span<Element>) -> Result) -> Result {
        let (block, place) = (blocks[index / Self.elementsInBlock], index % Self.elementsInBlock)
        return read(block.span.extracting(place...place))
    }

    /// Changes one element in place, where a setter would copy it out and back.
    @inline(always)
    mutating func update(at index: Int, _ change: (inout Element) -> Void) {
        change(&blocks[index / Self.elementsInBlock][index % Self.elementsInBlock])
    }

    @inline(always)
    mutating func append(_ element: Element) {
        if count == blocks.count * Self.elementsInBlock {
            blocks.append([])
            blocks[blocks.count - 1].reserveCapacity(Self.elementsInBlock)
        }
        blocks[blocks.count - 1].append(element)
        count += 1
    }
}
