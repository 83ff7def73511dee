import CMillCurves
import CMillOpenSSL
import Foundation
import MillCrypto
import MillEncoding
import MillFixtures

/// Arithmetic modulo a prime, by OpenSSL's big numbers: the reference that the kernels are held against.
final class Modulo {
    private let context = BN_CTX_new()
    private let (modulus, left, right, result) = (BN_new()!, BN_new()!, BN_new()!, BN_new()!)

    init(_ prime: WideNumber) { prime.copy(to: modulus) }

    deinit {
        [modulus, left, right, result].forEach(BN_free)
        BN_CTX_free(context)
    }

    func add(_ a: WideNumber, _ b: WideNumber) -> WideNumber { apply(BN_mod_add, a, b) }
    func subtract(_ a: WideNumber, _ b: WideNumber) -> WideNumber { apply(BN_mod_sub, a, b) }
    func power(_ a: WideNumber, _ b: WideNumber) -> WideNumber { apply(BN_mod_exp, a, b) }
    func product(_ factors: WideNumber...) -> WideNumber { factors.reduce(1) { apply(BN_mod_mul, $0, $1) } }
    func negated(_ a: WideNumber) -> WideNumber { subtract(0, a) }
    func inverse(_ a: WideNumber) -> WideNumber { power(a, negated(2)) }

    func signed(_ value: Int64) -> WideNumber {
        let size = WideNumber(integerLiteral: value.magnitude)
        return value < 0 ? negated(size) : size
    }

    func squareRoot(_ a: WideNumber) -> WideNumber? {
        defer { ERR_clear_error() }
        return BN_mod_sqrt(result, a.copy(to: left), modulus, context).map(WideNumber.init(bigNumber:))
    }

    /// `a` plus the modulus: the same residue, out of range.
    func unreduced(_ a: WideNumber) -> WideNumber {
        BN_add(result, a.copy(to: left), modulus)
        return WideNumber(bigNumber: result)
    }

    private typealias Operation = (OpaquePointer?, OpaquePointer?, OpaquePointer?, OpaquePointer?, OpaquePointer?) ->
        Int32

    private func apply(_ operation: Operation, _ a: WideNumber, _ b: WideNumber) -> WideNumber {
        precondition(operation(result, a.copy(to: left), b.copy(to: right), modulus, context) == 1)
        return WideNumber(bigNumber: result)
    }
}

extension WideNumber: ExpressibleByIntegerLiteral {
    package init(integerLiteral value: UInt64) {
        var bytes = Bytes()
        bytes.append(bigEndian: value)
        self.init(bigEndian: bytes[...])
    }

    init(repeating byte: UInt8, count: Int) { self.init(bigEndian: ByteSlice(repeating: byte, count: count)) }

    /// Bit 0 is the lowest.
    func has(bit: Int) -> Bool { flipping(bit: bit) < self }

    func flipping(bit: Int) -> WideNumber {
        var bytes = bytes
        bytes[bytes.count - 1 - bit / 8] ^= 1 << (bit % 8)
        return WideNumber(bigEndian: bytes[...])
    }
}

extension Curve {
    var scalars: Modulo { Modulo(order) }
    var coordinates: Modulo { Modulo(prime) }

    func multiple(_ scalar: WideNumber, of point: CurvePoint? = nil) -> CurvePoint {
        sum(u1: 0, u2: scalar, key: point ?? generator)!
    }

    /// The scalar that a kernel reads as these signs, one for each power of two: bit 1 for plus, and 0 for minus.
    func scalar(signs: WideNumber) -> WideNumber {
        scalars.subtract(scalars.product(2, signs), WideNumber(repeating: 0xFF, count: byteCount))
    }

    /// The point with the least x from `start` on.
    func firstPoint(from start: WideNumber) -> CurvePoint {
        let (field, g) = (coordinates, generator)
        func cubic(_ x: WideNumber) -> WideNumber { field.subtract(field.product(x, x, x), field.product(3, x)) }
        let b = field.subtract(field.product(g.y, g.y), cubic(g.x))
        guard let y = field.squareRoot(field.add(cubic(start), b)) else { return firstPoint(from: field.add(start, 1)) }
        return CurvePoint(x: start, y: y)
    }

    /// The answer of OpenSSL's own ECDSA code: a fresh key has no table.
    func openSSLAccepts(_ signed: SignedDigest, by key: CurvePoint) -> Bool {
        signed.signatureCheck(by: IssuerKey(key, on: self)).check()
    }
}

extension SignedDigest {
    /// A forgery whose verification on P-256 has the same two scalars.
    var withAnotherR: SignedDigest {
        let scalars = Curve.p256.scalars
        return SignedDigest(digest: scalars.product(digest, 2), r: scalars.product(r, 2), s: scalars.product(s, 2))
    }
}

/// The portable path's answers for devices' keys, which share an inversion.
func portableAnswers(_ cases: [Case]) -> [Bool] {
    let verifier = SignatureVerifier(.openssl)
    for (signed, key) in cases { verifier.add(signed.signatureCheck(by: P256PublicKey(stored: key))) }
    return verifier.run().map(\.isValid)
}

extension SeededRandom {
    mutating func scalar(on curve: Curve) -> WideNumber { WideNumber(bigEndian: bytes(curve.byteCount)[...]) }
    mutating func point(on curve: Curve) -> CurvePoint { curve.multiple(scalar(on: curve)) }

    mutating func testVector(on curve: Curve, key: CurvePoint) -> SignedDigest {
        curve.testVector(u1: scalar(on: curve), u2: scalar(on: curve), key: key)
    }
}

extension Kernel {
    static let emulated = Kernel(mill_kernel_emulated)!
    static let all = native + [emulated]

    /// With each key's true precomputed points, unless others are given.
    func verify(_ cases: [Case], by steps: Steps, precomputed given: [PrecomputedPoints]? = nil) -> [Answer] {
        let precomputed = given ?? precomputedPoints(for: cases.map(\.key))
        var answers: [Answer] = []
        KernelWorkspace(for: self).verify(
            cases.map(\.signed.stored), by: cases.map(\.key.stored), precomputed: precomputed.map(\.stored),
            steps: steps, into: &answers)
        return answers
    }
}

typealias Case = (signed: SignedDigest, key: CurvePoint)
typealias Steps = KernelWorkspace.Steps

extension Steps {
    static let all: [Steps] = [.jacobian, .affine]

    var name: String { self == .affine ? "affine" : "Jacobian" }
}

extension PrecomputedPoints {
    init(_ points: [CurvePoint]) { self.init(points.flatMap { $0.x.digest.bytes + $0.y.digest.bytes }[...])! }

    /// By OpenSSL.
    init(of key: CurvePoint) { self.init(Comb.teeth.dropFirst().map { Curve.p256.multiple($0, of: key) }) }
}

/// What a kernel does with u2, in terms of multiples of the key.
enum Comb {
    static let columnCount = 52
    static let teeth = (0..<5).map { WideNumber.zero.flipping(bit: columnCount * $0) }

    /// The scalar that a comb reads as these 260 signs. They must be below the order.
    static func scalar(signs: WideNumber) -> WideNumber {
        let scalars = Curve.p256.scalars
        return scalars.add(scalars.subtract(scalars.product(2, signs), scalars.power(2, 260)), 1)
    }

    /// The signs that a comb reads in `u2`, as 1 or −1: for each column from the top down, one for each tooth.
    static func columns(of u2: WideNumber) -> [[Int64]] {
        let scalars = Curve.p256.scalars
        let signs = scalars.product(scalars.subtract(u2, scalar(signs: 0)), scalars.inverse(2))
        return (0..<columnCount).reversed().map { column in
            teeth.indices.map { columnCount * $0 + column }.map { signs.has(bit: $0) ? 1 : -1 }
        }
    }
}
