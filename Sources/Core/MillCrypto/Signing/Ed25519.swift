import CMillOpenSSL
import MillEncoding

/// Verifies Ed25519 signatures (RFC 8032), through OpenSSL.
package struct Ed25519PublicKey: Equatable, Sendable {
    package static let byteCount = 32

    package let bytes: Bytes

    /// Nil for another length. Bytes that are no point verify nothing.
    package init?(_ bytes: Bytes) {
        guard bytes.count == Self.byteCount else { return nil }
        self.bytes = bytes
    }

    package func verifies(_ signature: Bytes, of message: Bytes) -> Bool {
        let key = EVP_PKEY_new_raw_public_key(NID_ED25519, nil, bytes, bytes.count)
        let context = EVP_MD_CTX_new()
        defer {
            EVP_MD_CTX_free(context)
            EVP_PKEY_free(key)
            ERR_clear_error()
        }
        return key != nil && context != nil && EVP_DigestVerifyInit(context, nil, nil, nil, key) == 1
            && EVP_DigestVerify(context, signature, signature.count, message, message.count) == 1
    }
}

/// Signs with Ed25519. The key does not change after `init`, and OpenSSL lets threads share such a key.
package final class Ed25519PrivateKey: @unchecked Sendable {
    private static let signatureBytes = 64

    package let publicKey: Ed25519PublicKey
    private let handle: OpaquePointer

    /// Reads PKCS #8. Nil for an encrypted key, and for any other algorithm.
    package convenience init?(pem: String) {
        guard let der = PEM.decode(pem, label: "PRIVATE KEY") else { return nil }
        self.init(
            owning: der.withUnsafeBufferPointer { buffer in
                var cursor = buffer.baseAddress
                return d2i_AutoPrivateKey(nil, &cursor, buffer.count)
            })
    }

    /// From the 32 bytes that RFC 8032 calls the private key.
    package convenience init?(seed: Bytes) {
        self.init(owning: EVP_PKEY_new_raw_private_key(NID_ED25519, nil, seed, seed.count))
    }

    private init?(owning key: OpaquePointer?) {
        defer { ERR_clear_error() }
        var count = Ed25519PublicKey.byteCount
        var bytes = Bytes(repeating: 0, count: count)
        guard let key, EVP_PKEY_is_a(key, "ED25519") == 1, EVP_PKEY_get_raw_public_key(key, &bytes, &count) == 1,
            let publicKey = Ed25519PublicKey(bytes)
        else {
            EVP_PKEY_free(key)
            return nil
        }
        handle = key
        self.publicKey = publicKey
    }

    deinit { EVP_PKEY_free(handle) }

    package func sign(_ message: Bytes) -> Bytes {
        let context = EVP_MD_CTX_new()
        defer { EVP_MD_CTX_free(context) }
        var count = Self.signatureBytes
        var signature = Bytes(repeating: 0, count: count)
        guard context != nil, EVP_DigestSignInit(context, nil, nil, nil, handle) == 1,
            EVP_DigestSign(context, &signature, &count, message, message.count) == 1
        else { fatalError("OpenSSL cannot sign with a key that it has read") }
        return signature
    }
}
