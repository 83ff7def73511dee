import CMillOpenSSL
import MillEncoding

/// HMAC-SHA-256 (RFC 2104) under one key. The key's two blocks are hashed once, which OpenSSL's own call does each time.
package struct HMAC {
    private static let blockBytes = 64

    private var inner = SHA256()
    private var outer = SHA256()

    package init(key: Bytes) {
        let short = key.count > Self.blockBytes ? SHA256.hash(key[...]).bytes : key
        let block = short + Bytes(repeating: 0, count: Self.blockBytes - short.count)
        inner.update(block.map { $0 ^ 0x36 }[...])
        outer.update(block.map { $0 ^ 0x5C }[...])
    }

    package func tag(of message: ByteSlice) -> Digest {
        var (inner, outer) = (inner, outer)
        inner.update(message)
        outer.update(inner.finalize())
        return outer.finalize()
    }
}

/// For secrets: its time depends on the lengths, and not on where the bytes differ.
package func areEqualInConstantTime(_ first: ByteSlice, _ second: ByteSlice) -> Bool {
    guard first.count == second.count else { return false }
    return first.withUnsafeBytes { first in
        second.withUnsafeBytes { CRYPTO_memcmp(first.baseAddress, $0.baseAddress, first.count) == 0 }
    }
}
