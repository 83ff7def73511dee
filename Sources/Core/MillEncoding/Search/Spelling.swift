/// A way in which apps write bytes into a request.
package enum Spelling: CaseIterable, Sendable {
    case raw
    /// Without padding, so that it is found whether or not that follows.
    case base64, base64URL
    case lowerHex, upperHex
    /// With every `/` written `\/`, as JSON encoders on Apple's platforms do.
    case escapedRaw, escapedBase64

    package static func anyFinds(_ bytes: Span<UInt8>, in text: Span<UInt8>) -> Bool {
        allCases.contains { $0.finds(bytes, in: text) }
    }

    /// Whether `text` has these bytes anywhere, spelt this way.
    package func finds(_ bytes: Span<UInt8>, in text: Span<UInt8>) -> Bool {
        guard bytes.count <= text.count else { return false }
        return withSpelt(bytes) { text.contains($0) }
    }

    private func withSpelt(_ bytes: Span<UInt8>, _ test: (Span<UInt8>) -> Bool) -> Bool {
        switch self {
        case .raw: test(bytes)
        case .base64:
            Self.lend(atMost: Base64.encodedCount(of: bytes.count), to: test) { writer in
                writer.put(base64: bytes.bytes)
                writer.count = (4 * bytes.count + 2) / 3
            }
        case .base64URL:
            Self.base64.withSpelt(bytes) { digits in
                Self.lend(atMost: digits.count, to: test) { writer in
                    for index in digits.indices { writer.put(Base64.urlSafe(digits[index])) }
                }
            }
        case .lowerHex, .upperHex:
            Self.lend(atMost: 2 * bytes.count, to: test) { $0.put(hex: bytes, inUpperCase: self == .upperHex) }
        case .escapedRaw, .escapedBase64:
            (self == .escapedRaw ? Self.raw : .base64).withSpelt(bytes) { plain in
                Self.lend(atMost: 2 * plain.count, to: test) { writer in
                    for index in plain.indices {
                        writer.put(UInt8(ascii: "\\"), if: plain[index] == UInt8(ascii: "/"))
                        writer.put(plain[index])
                    }
                }
            }
        }
    }

    /// Passes what `write` puts to `test`. Up to 1 KiB stays on the stack.
    @inline(always)
    private static func lend(atMost count: Int, to test: (Span<UInt8>) -> Bool, _ write: (inout ByteWriter) -> Void)
        -> Bool
    {
        withUnsafeTemporaryAllocation(of: UInt8.self, capacity: max(1, count)) { room in
            var writer = ByteWriter(UnsafeMutableRawBufferPointer(room))
            write(&writer)
            return test(UnsafeBufferPointer(room).span.extracting(first: writer.count))
        }
    }
}
