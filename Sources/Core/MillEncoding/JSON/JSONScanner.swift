/// Why some bytes are not JSON.
package struct JSONError: Error, Equatable, CustomStringConvertible {
    /// Counted in bytes from 0.
    package let offset: Int
    /// Such as "expected ':' after a name".
    package let problem: String

    package var description: String { "\(problem) at byte \(offset)" }
}

/// Receives each part of a document, in order. `depth` is the number of containers around the part.
protocol JSONVisitor {
    mutating func name(_ token: JSONToken, depth: Int, in bytes: Span<UInt8>)
    mutating func scalar(_ token: JSONToken, depth: Int)
    mutating func open(_ kind: JSONValue.Kind, at start: Int, depth: Int)
    mutating func close(at end: Int, depth: Int)
}

/// Checks a whole document against RFC 8259 in one pass. The common steps are inlined. The others are not, since
/// Swift stops inlining even the smallest calls into a function that has grown large.
struct JSONScanner {
    /// Valid during `scan`. It is read through its span, which checks bounds.
    private let bytes: UnsafeBufferPointer<UInt8>
    private let depthMax: Int
    private var position: Int
    private var nesting = JSONNesting()

    /// Passes the whole document that begins at `start` to the visitor.
    @inline(always)
    static func scan(_ bytes: Span<UInt8>, from start: Int = 0, depthMax: Int, with visitor: inout some JSONVisitor)
        throws(JSONError)
    {
        let buffer = bytes.withUnsafeBufferPointer { $0 }
        var scanner = JSONScanner(bytes: buffer, depthMax: depthMax, position: start)
        try scanner.document(for: &visitor)
        scanner.skipSpace()
        guard scanner.position == bytes.count else { throw scanner.error("expected nothing after the value") }
    }

    /// Zero at the end, which no rule accepts.
    @inline(always)
    private var current: UInt8 { bytes.span.byteOrZero(at: position) }

    /// A loop, not recursion, so that no nesting can exhaust the stack.
    @inline(always)
    private mutating func document(for visitor: inout some JSONVisitor) throws(JSONError) {
        while true {
            if try !value(for: &visitor) {
                while nesting.depth > 0, try closesContainer(for: &visitor) {}
                if nesting.depth == 0 { return }
            }
            if nesting.isInObject { try name(for: &visitor) }
        }
    }

    /// Returns whether it has opened a container whose first value comes next.
    @inline(always)
    private mutating func value(for visitor: inout some JSONVisitor) throws(JSONError) -> Bool {
        skipSpace()
        let start = position
        let kind: JSONValue.Kind
        var hasEscapes = false
        switch current {
        case UInt8(ascii: "\""):
            hasEscapes = try string()
            kind = .string
        case UInt8(ascii: "{"), UInt8(ascii: "["): return try open(for: &visitor)
        case UInt8(ascii: "t"): kind = try word("true", of: .bool)
        case UInt8(ascii: "f"): kind = try word("false", of: .bool)
        case UInt8(ascii: "n"): kind = try word("null", of: .null)
        default: kind = try number()
        }
        visitor.scalar(JSONToken(kind: kind, hasEscapes: hasEscapes, start: start, end: position), depth: nesting.depth)
        return false
    }

    @inline(always)
    private mutating func name(for visitor: inout some JSONVisitor) throws(JSONError) {
        skipSpace()
        guard current == UInt8(ascii: "\"") else { throw error("expected a name in double quotes") }
        let start = position
        let hasEscapes = try string()
        let token = JSONToken(kind: .string, hasEscapes: hasEscapes, start: start, end: position)
        visitor.name(token, depth: nesting.depth, in: bytes.span)
        skipSpace()
        guard skip(":") else { throw error("expected ':' after a name") }
    }

    /// Returns false for an empty container, which is closed at once.
    @inline(always)
    private mutating func open(for visitor: inout some JSONVisitor) throws(JSONError) -> Bool {
        guard nesting.depth < depthMax else { throw tooDeep }
        let isObject = current == UInt8(ascii: "{")
        visitor.open(isObject ? .object : .array, at: position, depth: nesting.depth)
        nesting.open(isObject: isObject)
        position &+= 1
        skipSpace()
        return !close(for: &visitor)
    }

    /// After a value: false for a comma.
    @inline(always)
    private mutating func closesContainer(for visitor: inout some JSONVisitor) throws(JSONError) -> Bool {
        skipSpace()
        if skip(",") { return false }
        guard close(for: &visitor) else {
            throw error(nesting.isInObject ? "expected ',' or '}'" : "expected ',' or ']'")
        }
        return true
    }

    @inline(always)
    private var closer: Unicode.Scalar { nesting.isInObject ? "}" : "]" }

    @inline(always)
    private mutating func close(for visitor: inout some JSONVisitor) -> Bool {
        guard skip(closer) else { return false }
        nesting.close()
        visitor.close(at: position, depth: nesting.depth)
        return true
    }

    /// Returns whether it holds an escape.
    @inline(always)
    private mutating func string() throws(JSONError) -> Bool {
        position &+= 1
        if skip("\"") { return false }
        position = Self.endOfPlainText(in: bytes, from: position)
        if skip("\"") { return false }
        let rest = try JSONString.check(bytes.span, from: position)
        position = rest.end
        return rest.hasEscapes
    }

    @inline(never)
    private static func endOfPlainText(in bytes: UnsafeBufferPointer<UInt8>, from start: Int) -> Int {
        JSONString.endOfPlainText(in: UnsafeRawBufferPointer(bytes).bytes, from: start)
    }

    @inline(always)
    private mutating func number() throws(JSONError) -> JSONValue.Kind {
        if current.digit == nil, !skip("-") { throw error("expected a value") }
        if !skip("0") { try digits() }
        if skip(".") { try digits() }
        if skip("e") || skip("E") {
            _ = skip("+") || skip("-")
            try digits()
        }
        return .number
    }

    @inline(always)
    private mutating func digits() throws(JSONError) {
        guard current.digit != nil else { throw error("expected a digit") }
        repeat { position &+= 1 } while current.digit != nil
    }

    @inline(always)
    private mutating func word(_ word: StaticString, of kind: JSONValue.Kind) throws(JSONError) -> JSONValue.Kind {
        for offset in 0..<word.utf8CodeUnitCount
        where bytes.span.byteOrZero(at: position &+ offset) != word.utf8Start[offset] {
            throw error("expected a value")
        }
        position &+= word.utf8CodeUnitCount
        return kind
    }

    @inline(always)
    private mutating func skip(_ mark: Unicode.Scalar) -> Bool {
        guard UInt32(current) == mark.value else { return false }
        position &+= 1
        return true
    }

    @inline(always)
    private mutating func skipSpace() {
        let spaces: UInt64 = 1 << 0x20 | 1 << 0x0D | 1 << 0x0A | 1 << 0x09
        while current <= 0x20, spaces &>> UInt64(current) & 1 == 1 { position &+= 1 }
    }

    @inline(never)
    private func error(_ problem: StaticString) -> JSONError { JSONError("\(problem)", at: position, in: bytes.span) }

    @inline(never)
    private var tooDeep: JSONError {
        JSONError("more than \(depthMax) levels of nesting", at: position, in: bytes.span)
    }
}

extension JSONError {
    @inline(never)
    init(_ problem: String, at offset: Int, in bytes: Span<UInt8>) {
        self.init(offset: offset, problem: offset < bytes.count ? problem : "\(problem), but the text ends")
    }
}

extension Span<UInt8> {
    @inline(always)
    func byteOrZero(at index: Int) -> UInt8 { UInt(bitPattern: index) < UInt(bitPattern: count) ? self[index] : 0 }
}
