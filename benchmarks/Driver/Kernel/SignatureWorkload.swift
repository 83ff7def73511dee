import Glibc
import MillCrypto
import MillFixtures

/// Signatures for timing verification apart from everything else. There are too many for a table's entries to stay in
/// the near caches, as in real use.
struct SignatureWorkload {
    enum Kind: String, CaseIterable {
        /// P-256, each signature by another key.
        case newKeys = "new_keys"
        /// The same, each key with its precomputed points.
        case knownKeys = "known_keys"
        /// The same, and every signature false.
        case forged
        /// The same, and every signature valid, but crafted to put a zero into an inversion that the batch shares.
        case zeroDenominators = "zero_denominators"
        /// All by one key, which has earned its table.
        case issuerP256 = "issuer_p256"
        case issuerP384 = "issuer_p384"

        var curve: Curve { self == .issuerP384 ? .p384 : .p256 }

        var batchSizes: [Int] { self == .forged || self == .zeroDenominators ? [512] : [1, 8, 32, 128, 512] }
    }

    private let kind: Kind
    private let signatureChecks: [(signatureCheck: SignatureCheck, precomputed: PrecomputedPoints?)]

    init(_ kind: Kind, on kernel: Kernel?) {
        let curve = kind.curve
        self.kind = kind
        switch kind {
        case .newKeys, .knownKeys, .forged, .zeroDenominators:
            let vectors = (0..<2048).map { number in
                if kind == .zeroDenominators, let kernel {
                    return curve.undecidableTestVector(number: number, for: kernel)
                }
                let key = curve.testVectorKey(number: number)
                return (curve.testVector(number: number, key: kind == .forged ? curve.generator : key), key)
            }
            let precomputed = kind == .newKeys ? nil : kernel?.precomputedPoints(for: vectors.map(\.key))
            signatureChecks = vectors.enumerated().map { number, vector in
                (vector.signed.signatureCheck(by: P256PublicKey(stored: vector.key)), precomputed?[number])
            }
        case .issuerP256, .issuerP384:
            let key = curve.testVectorKey(number: 0)
            let issuer = IssuerKey(key, on: curve)
            signatureChecks = (0..<(curve == .p256 ? 2048 : 512)).map {
                (curve.testVector(number: $0, key: key).signatureCheck(by: issuer), nil)
            }
        }
    }

    /// CPU time for each signature: the median of three rounds, after one that builds the tables.
    func microseconds(by verifier: SignatureVerifier, batchSize: Int) -> Double {
        let rounds = (0..<4).map { _ in
            let start = clock()
            for first in stride(from: 0, to: signatureChecks.count, by: batchSize) {
                for (signatureCheck, precomputed) in signatureChecks[first...].prefix(batchSize) {
                    verifier.add(signatureCheck, precomputed: precomputed)
                }
                precondition(verifier.run().allSatisfy { $0.isValid == (kind != .forged) }, "a wrong answer")
            }
            return Double(clock() - start) * 1e6 / Double(CLOCKS_PER_SEC) / Double(signatureChecks.count)
        }
        return rounds.dropFirst().sorted()[1]
    }
}
