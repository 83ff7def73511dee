import MillEncoding
import Synchronization

/// A cache of the last few keys that have been validated, keyed by the exact bytes of their certificates.
///
/// Nearly every job has the same certificates, and comparing them is much faster than parsing and hashing them. Equal
/// bytes would be validated the same way again, so a hit cannot change a result.
final class RecentKeys: Sendable {
    /// Apple has two receipt signers in use when it changes over, and a policy may add a test authority.
    private static let entriesMax = 4
    /// Apple's three receipt certificates take 2.3 KB. Anyone can pad them with others.
    private static let bytesMax = 8 * 1024

    private struct Entry {
        let certificates, signer: ByteSlice
        let key: TrustedKey
    }

    private let entries = Mutex<[Entry]>([])

    /// `signer` is whatever says which of the certificates is meant.
    func key(in certificates: ByteSlice, signer: ByteSlice) -> TrustedKey? {
        for entry in entries.withLock({ $0 })
        where entry.certificates.hasSameBytes(as: certificates) && entry.signer.hasSameBytes(as: signer) {
            return entry.key
        }
        return nil
    }

    func key(in certificates: ByteSlice, signer: ByteSlice = [], orElse validate: () throws(ProofFailure) -> TrustedKey)
        throws(ProofFailure) -> TrustedKey
    {
        if let known = key(in: certificates, signer: signer) { return known }
        let key = try validate()
        add(key, in: certificates, signer: signer)
        return key
    }

    func add(_ key: TrustedKey, in certificates: ByteSlice, signer: ByteSlice) {
        guard certificates.count + signer.count <= Self.bytesMax, self.key(in: certificates, signer: signer) == nil
        else { return }
        let entry = Entry(certificates: Bytes(certificates)[...], signer: Bytes(signer)[...], key: key)
        entries.withLock { $0 = [entry] + $0.prefix(Self.entriesMax - 1) }
    }
}
