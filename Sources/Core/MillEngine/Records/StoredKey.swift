import MillCrypto
import MillEncoding
import MillRules

/// A key's value in a store: the state topic's value, followed by precomputed points that are cached on this machine
/// only.
package struct StoredKey: Sendable {
    static let pointsBytes = PrecomputedPoints.byteCount
    /// Earlier stores kept one point of another kind, which is ignored.
    private static let earlierPointBytes = 64

    package var state: KeyState
    package var precomputed: PrecomputedPoints?

    package init(state: KeyState, precomputed: PrecomputedPoints? = nil) {
        self.state = state
        self.precomputed = precomputed
    }

    package init(_ value: Bytes) throws(StoreFault) {
        let unreadable = StoreFault.damaged("a key's record cannot be read")
        var reader = ByteReader(value)
        do { state = try KeyState(from: &reader) } catch { throw unreadable }
        switch reader.remaining {
        case Self.pointsBytes: precomputed = PrecomputedPoints(reader.rest)
        case 0, Self.earlierPointBytes: precomputed = nil
        default: throw unreadable
        }
    }

    package var value: Bytes {
        var encoded = Bytes()
        state.encode(onto: &encoded)
        return Bytes(atMost: encoded.count + Self.pointsBytes) { Self.write(encoded[...], precomputed, with: &$0) }
    }

    static func write(_ encodedState: ByteSlice, _ precomputed: PrecomputedPoints?, with writer: inout ByteWriter) {
        writer.put(encodedState.span.bytes)
        if let precomputed { writer.put(storageOf: precomputed) }
    }
}
