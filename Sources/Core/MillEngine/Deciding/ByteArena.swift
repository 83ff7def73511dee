import MillEncoding

/// Gives out room for bytes from blocks, which are freed only with the whole arena.
struct ByteArena {
    struct Room {
        fileprivate var block = 0
        fileprivate var start = 0
        fileprivate(set) var capacity = 0
        /// How many of its bytes were last written.
        fileprivate(set) var count = 0

        fileprivate var written: Range<Int> { start..<start + count }
    }

    private var blocks: [Bytes] = []

    subscript(room: Room) -> ByteSlice { blocks[room.block][room.written] }

    @inline(always)
    func withSpan<Result>(of room: Room, _ read: (RawSpan) -> Result) -> Result {
        let block = blocks[room.block]
        return read(block.span.bytes.extracting(room.written))
    }

    /// Replaces what the room holds. A room that is too small is left for a new one.
    @inline(always)
    mutating func overwrite(_ room: inout Room, atMost count: Int, _ write: (inout ByteWriter) -> Void) {
        // Doubling bounds what a growing value leaves unused behind it.
        if count > room.capacity { room = newRoom(capacity: max(count, 2 * room.capacity)) }
        room.count = blocks[room.block].overwrite(room.start..<room.start + room.capacity, write)
    }

    private mutating func newRoom(capacity: Int) -> Room {
        if blocks.isEmpty || blocks[blocks.count - 1].count + capacity > tableBlockBytes {
            blocks.append([])
            blocks[blocks.count - 1].reserveCapacity(tableBlockBytes)
        }
        let room = Room(block: blocks.count - 1, start: blocks[blocks.count - 1].count, capacity: capacity)
        blocks[room.block].append(addingCapacity: capacity) { $0.append(repeating: 0, count: capacity) }
        return room
    }
}
