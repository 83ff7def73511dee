/// The names that an object's members may have, for reading each member's name only once.
package struct JSONNames: @unchecked Sendable {
    /// A name of up to 24 bytes, by value.
    private struct Key: Equatable {
        var first: UInt64 = 0, second: UInt64 = 0, middle: UInt64 = 0
        var count = 0

        @inline(always)
        init?(_ name: Span<UInt8>) {
            guard name.count <= 24 else { return nil }
            count = name.count
            if count > 16 { middle = name.bytes.unsafeLoadUnaligned(fromByteOffset: 8, as: UInt64.self) }
            // Its two ends, which overlap or meet unless it has a middle.
            func ends<Word: FixedWidthInteger & BitwiseCopyable>(_: Word.Type) -> (UInt64, UInt64) {
                let last = name.count - MemoryLayout<Word>.size
                return (
                    UInt64(name.bytes.unsafeLoadUnaligned(as: Word.self)),
                    UInt64(name.bytes.unsafeLoadUnaligned(fromByteOffset: last, as: Word.self))
                )
            }
            switch count {
            case 8...: (first, second) = ends(UInt64.self)
            case 4...: (first, second) = ends(UInt32.self)
            case 2...: (first, second) = ends(UInt16.self)
            case 1: (first, second) = ends(UInt8.self)
            default: break
            }
        }
    }

    /// Never freed, and not an array, so that threads do not contend for its reference count.
    private let keys: UnsafeMutableBufferPointer<Key>

    /// For a static constant: up to 32 names of up to 24 bytes, the most common first.
    package init(_ names: [String]) {
        precondition(names.count <= 32)
        keys = .allocate(capacity: names.count)
        for (number, name) in names.enumerated() { keys.initializeElement(at: number, to: Key(name.utf8Span.span)!) }
    }

    @inline(always)
    func number(of name: Span<UInt8>) -> Int? { Key(name).flatMap(keys.firstIndex) }
}
