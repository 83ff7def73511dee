/// Writes into a buffer that an array has reserved, which avoids a capacity and uniqueness check for each byte.
/// It is valid only as long as that buffer. Writing more than was reserved is a bug, and traps.
@usableFromInline
package struct ByteWriter: ~Copyable {
    @usableFromInline let room: UnsafeMutableRawBufferPointer
    @usableFromInline var count = 0

    @inlinable @inline(always)
    package init(_ room: UnsafeMutableRawBufferPointer) { self.room = room }

    @inlinable @inline(always)
    package mutating func put(_ byte: UInt8) { put(storageOf: byte) }

    /// Takes no branch on the condition, and needs room for the byte either way.
    @inline(always)
    mutating func put(_ byte: UInt8, if condition: Bool) {
        precondition(count < room.count, "more was written than there was room for")
        room[count] = byte
        count &+= condition ? 1 : 0
    }

    @inlinable @inline(always)
    package mutating func put(ascii mark: Unicode.Scalar) { put(UInt8(truncatingIfNeeded: mark.value)) }

    @inlinable @inline(always)
    package mutating func put<Number: FixedWidthInteger & BitwiseCopyable>(bigEndian number: Number) {
        put(storageOf: number.bigEndian)
    }

    /// Its bytes, as they lie in memory.
    @inlinable @inline(always)
    package mutating func put<Value: BitwiseCopyable>(storageOf value: Value) {
        advance(by: MemoryLayout<Value>.size).storeBytes(of: value, as: Value.self)
    }

    @inlinable @inline(always)
    package mutating func put(_ bytes: RawSpan) {
        let place = advance(by: bytes.byteCount)
        bytes.withUnsafeBytes { if let start = $0.baseAddress { place.copyMemory(from: start, byteCount: $0.count) } }
    }

    @inlinable @inline(always) @_disfavoredOverload
    package mutating func put(ascii text: StaticString) {
        advance(by: text.utf8CodeUnitCount).copyMemory(from: text.utf8Start, byteCount: text.utf8CodeUnitCount)
    }

    /// Its UTF-8.
    @inlinable @inline(always)
    package mutating func put(utf8 text: consuming String) { text.withUTF8 { put(UnsafeRawBufferPointer($0).bytes) } }

    /// The last `width` digits of the number, with leading zeros.
    @inline(always)
    mutating func put(decimal number: UInt64, width: Int) {
        let place = advance(by: width)
        var rest = number
        for index in (0..<width).reversed() {
            let digit = UInt8(ascii: "0") &+ UInt8(truncatingIfNeeded: rest % 10)
            place.storeBytes(of: digit, toByteOffset: index, as: UInt8.self)
            rest /= 10
        }
    }

    /// The length of `Int64.min` in decimal.
    static let decimalBytesMax = 20

    @usableFromInline
    package mutating func put(decimal number: Int64) {
        if (0...9).contains(number) { return put(UInt8(ascii: "0") + UInt8(number)) }
        if number < 0 { put(ascii: "-") }
        var width = 1
        var rest = number.magnitude
        while rest >= 10 {
            width &+= 1
            rest /= 10
        }
        put(decimal: number.magnitude, width: width)
    }

    /// Reserves the next `size` bytes, which the caller must fill.
    @inlinable @inline(always)
    mutating func skip(_ size: Int) -> UnsafeMutableRawBufferPointer {
        UnsafeMutableRawBufferPointer(start: advance(by: size), count: size)
    }

    @inlinable @inline(always)
    mutating func advance(by size: Int) -> UnsafeMutableRawPointer {
        precondition(size <= room.count &- count, "more was written than there was room for")
        defer { count &+= size }
        return room.baseAddress.unsafelyUnwrapped + count
    }
}

extension [UInt8] {
    @inlinable @inline(always)
    package mutating func append(atMost count: Int, _ write: (inout ByteWriter) -> Void) {
        // An empty buffer would have no base address.
        append(addingCapacity: Swift.max(1, count)) { output in
            output.withUnsafeMutableBufferPointer { room, written in
                var writer = ByteWriter(UnsafeMutableRawBufferPointer(room))
                write(&writer)
                written = writer.count
            }
        }
    }

    /// Writes over the start of `range`, and returns how many bytes that took.
    @inlinable @inline(always)
    package mutating func overwrite(_ range: Range<Int>, _ write: (inout ByteWriter) -> Void) -> Int {
        precondition(range.lowerBound >= 0 && range.upperBound <= count)
        return withUnsafeMutableBytes { bytes in
            var writer = ByteWriter(UnsafeMutableRawBufferPointer(rebasing: bytes[range]))
            write(&writer)
            return writer.count
        }
    }

    @inlinable @inline(always)
    package init(atMost count: Int, _ write: (inout ByteWriter) -> Void) {
        // `init(unsafeUninitializedCapacity:)` is not specialized, and looks its storage class up each time.
        self.init()
        append(atMost: count, write)
    }
}
