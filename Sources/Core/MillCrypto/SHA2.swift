import CMillOpenSSL
import MillEncoding

/// Incremental SHA-256, on OpenSSL's low-level `SHA256_Init` API. The one-shot and EVP calls look the algorithm up each
/// time, which costs more than hashing a proof does.
package struct SHA256 {
    private var state = SHA256_CTX()

    @inline(always)
    package init() { SHA256_Init(&state) }

    package mutating func update(_ bytes: ByteSlice) { bytes.withUnsafeBytes { update($0) } }

    package mutating func update(_ bytes: Span<UInt8>) { bytes.withUnsafeBytes { update($0) } }

    package mutating func update(_ digest: Digest) { withUnsafeBytes(of: digest) { update($0) } }

    private mutating func update(_ bytes: UnsafeRawBufferPointer) {
        SHA256_Update(&state, bytes.baseAddress, bytes.count)
    }

    /// The digest of everything so far.
    package func finalize() -> Digest {
        var copy = self
        return copy.finish()
    }

    package static func hash(_ bytes: ByteSlice) -> Digest { hash { $0.update(bytes) } }

    package static func hash(_ digest: Digest) -> Digest { hash { $0.update(digest) } }

    /// Of the two, joined.
    package static func hash(_ first: Span<UInt8>, _ second: Span<UInt8>) -> Digest {
        hash { hasher in
            hasher.update(first)
            hasher.update(second)
        }
    }

    /// Keeps the state in one place. Copying it just after OpenSSL has written it stalls the CPU.
    @inline(always)
    private static func hash(_ feed: (inout SHA256) -> Void) -> Digest {
        var hasher = SHA256()
        feed(&hasher)
        return hasher.finish()
    }

    @inline(always)
    private mutating func finish() -> Digest {
        var digest = Digest.zero
        withUnsafeMutableBytes(of: &digest) { _ = SHA256_Final($0.baseAddress, &state) }
        return digest
    }
}

package enum SHA384 {
    package static func hash(_ bytes: ByteSlice) -> Bytes { wideHash(of: bytes, SHA384_Init, SHA384_DIGEST_LENGTH) }
}

package enum SHA512 {
    package static func hash(_ bytes: ByteSlice) -> Bytes { wideHash(of: bytes, SHA512_Init, SHA512_DIGEST_LENGTH) }
}

/// SHA-384 or SHA-512. They differ only in the initial state, which also sets the digest's length.
private func wideHash(of bytes: ByteSlice, _ start: (UnsafeMutablePointer<SHA512_CTX>?) -> Int32, _ length: Int32)
    -> Bytes
{
    var state = SHA512_CTX()
    var digest = Bytes(repeating: 0, count: Int(length))
    _ = start(&state)
    bytes.withUnsafeBytes { _ = SHA512_Update(&state, $0.baseAddress, $0.count) }
    SHA512_Final(&digest, &state)
    return digest
}
