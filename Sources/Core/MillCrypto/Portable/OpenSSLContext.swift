import CMillOpenSSL
import MillPortability

/// One thread's OpenSSL objects for one curve. Making them anew for each signature would triple its cost.
final class OpenSSLContext {
    private let curve: Curve
    private let group: OpaquePointer
    private let context = mustSucceed(BN_CTX_new())
    private let key = mustSucceed(EC_KEY_new())
    private let pair = mustSucceed(ECDSA_SIG_new())
    private let point: OpaquePointer
    private let otherPoint: OpaquePointer
    private let first = BigNumber()
    private let second = BigNumber()
    private let third = BigNumber()
    private let fourth = BigNumber()

    private init(_ curve: Curve) {
        self.curve = curve
        group = CurveGroup.standard(curve).handle
        point = mustSucceed(EC_POINT_new(group))
        otherPoint = mustSucceed(EC_POINT_new(group))
        mustSucceed(EC_KEY_set_group(key, group))
        mustSucceed(ECDSA_SIG_set0(pair, BN_new(), BN_new()))
    }

    deinit {
        EC_POINT_free(otherPoint)
        EC_POINT_free(point)
        ECDSA_SIG_free(pair)
        EC_KEY_free(key)
        BN_CTX_free(context)
    }

    func isOnCurve(_ coordinates: CurvePoint) -> Bool { load(coordinates) }

    func verify(_ signature: Signature, of digest: WideNumber, by coordinates: CurvePoint) -> Bool {
        guard load(coordinates) else { return false }
        mustSucceed(EC_KEY_set_public_key(key, point))
        signature.r.copy(to: ECDSA_SIG_get0_r(pair))
        signature.s.copy(to: ECDSA_SIG_get0_s(pair))
        let status = withUnsafeBytes(of: digest) {
            ECDSA_do_verify($0.baseAddress! + $0.count - curve.byteCount, Int32(curve.byteCount), pair, key)
        }
        return succeeded(status)
    }

    func verify(_ signature: Signature, of digest: WideNumber, by issuer: IssuerKey) -> Bool {
        guard let table = issuer.portableTable.use(building: { testedTable(for: issuer.point) }) else {
            return verify(signature, of: digest, by: issuer.point)
        }
        return verify(signature, of: digest, by: table)
    }

    /// Builds the key's table. Nil unless it passes a self-test with signatures under that key.
    private func testedTable(for key: CurvePoint) -> CurveGroup? {
        precondition(load(key), "an issuer's key is on its curve")
        let table = CurveGroup(curve, tabulating: point)
        let selfTestVectors = SelfTestVectors(on: curve, keys: [key])
        return selfTestVectors.isPassed { $0.map { verify(Signature($0), of: $0.digest, by: table) } } ? table : nil
    }

    private func verify(_ signature: Signature, of digest: WideNumber, by table: CurveGroup) -> Bool {
        invert(second.holding(signature.s), into: first)
        multiplyGenerator(of: .tabulated(curve), by: product(of: digest, first, into: second), into: point)
        multiplyGenerator(of: table, by: product(of: signature.r, first, into: second), into: otherPoint)
        mustSucceed(EC_POINT_add(group, point, point, otherPoint, context))
        return x(of: point, is: signature.r)
    }

    /// Whether `verify` with `inverseOfS` passes a self-test. It reads projective coordinates, which a build of OpenSSL
    /// for another CPU, or a later one, could hold differently.
    static let canShareInversions: Bool = {
        let openSSL = current(for: .p256)
        let keys = (0..<2).map(Curve.p256.testVectorKey)
        return SelfTestVectors(on: .p256, keys: keys).isPassed { signed in
            var inverses: [WideNumber] = []
            openSSL.invert(signed.map(\.s), into: &inverses)
            return zip(signed, inverses).enumerated().map { number, pair in
                openSSL.verify(Signature(pair.0), inverseOfS: pair.1, of: pair.0.digest, by: keys[number % keys.count])
            }
        }
    }()

    /// Verifies without the two inversions that OpenSSL's own verification makes. `inverseOfS` is from `invert`.
    func verify(_ signature: Signature, inverseOfS: WideNumber, of digest: WideNumber, by key: CurvePoint) -> Bool {
        guard load(key) else { return false }
        inverseOfS.copy(to: first.handle)
        let (u1, u2) = (product(of: digest, first, into: second), product(of: signature.r, first, into: third))
        mustSucceed(EC_POINT_mul(group, otherPoint, u1, point, u2, context))
        return x(of: otherPoint, is: signature.r)
    }

    /// Batch inversion (Montgomery's trick): `invert` of each number, with one inversion for all. Each number must be
    /// from 1 to below the order.
    func invert(_ numbers: [WideNumber], into inverses: inout [WideNumber]) {
        // Until its turn comes, each place holds the product of the numbers before it.
        inverses.removeAll(keepingCapacity: true)
        mustSucceed(BN_set_word(first.handle, 1))
        for number in numbers {
            inverses.append(first.value)
            mustSucceed(BN_copy(first.handle, product(of: number, first, into: second)))
        }
        invert(first.handle, into: third)
        for index in numbers.indices.reversed() {
            // `third` is R over the running `product`, up to and with this number.
            inverses[index] = WideNumber(bigNumber: product(of: inverses[index], third, into: second))
            mustSucceed(BN_copy(third.handle, product(of: numbers[index], third, into: second)))
        }
    }

    private var order: OpaquePointer { EC_GROUP_get0_order(group) }

    /// Computes R/`number` modulo the order: the inverse in Montgomery form, whose R `product` divides out.
    private func invert(_ number: OpaquePointer, into result: borrowing BigNumber) {
        mustSucceed(BN_mod_inverse(result.handle, number, order, context))
        mustSucceed(BN_to_montgomery(result.handle, result.handle, EC_GROUP_get_mont_data(group), context))
    }

    /// The Montgomery product `number`·`factor`/R modulo the order, which needs no division. `factor` must be below the
    /// order.
    private func product(of number: WideNumber, _ factor: borrowing BigNumber, into result: borrowing BigNumber)
        -> OpaquePointer
    {
        let product = result.holding(number)
        if number >= curve.order { mustSucceed(BN_nnmod(product, product, order, context)) }
        mustSucceed(BN_mod_mul_montgomery(product, product, factor.handle, EC_GROUP_get_mont_data(group), context))
        return product
    }

    /// ECDSA's last step, for the sum (digest/s)·G + (r/s)·Q: whether its x is r modulo the order. That x is X/Z², so
    /// each number that r can stand for is multiplied by Z² instead.
    private func x(of sum: OpaquePointer, is r: WideNumber) -> Bool {
        let x = first.handle
        let zSquared = second.handle
        let prime = EC_GROUP_get0_field(group)
        mustSucceed(EC_POINT_get_Jprojective_coordinates_GFp(group, sum, x, nil, zSquared, context))
        mustSucceed(BN_mod_sqr(zSquared, zSquared, prime, context))
        // The point at infinity, which could equal every candidate.
        guard BN_is_zero(zSquared) == 0 else { return false }
        let candidate = third.holding(r)
        while BN_cmp(candidate, prime) < 0 {
            mustSucceed(BN_mod_mul(fourth.handle, candidate, zSquared, prime, context))
            if BN_cmp(fourth.handle, x) == 0 { return true }
            mustSucceed(BN_add(candidate, candidate, order))
        }
        return false
    }

    private func multiplyGenerator(of table: CurveGroup, by scalar: OpaquePointer, into product: OpaquePointer) {
        // OpenSSL's generic code takes a lone scalar for a secret, and ignores the table in favour of a constant-time
        // ladder. Adding zero times a point avoids that. Its P-256 code needs no such hint.
        let hint = curve == .p384 ? EC_GROUP_get0_generator(group) : nil
        let zero = hint == nil ? nil : third.holding(.zero)
        mustSucceed(EC_POINT_mul(table.handle, product, scalar, hint, zero, context))
    }

    /// Sets `point`, if the coordinates are on the curve. OpenSSL would reduce ones that are too large.
    private func load(_ coordinates: CurvePoint) -> Bool {
        guard max(coordinates.x, coordinates.y) < curve.prime else { return false }
        let (x, y) = (first.holding(coordinates.x), second.holding(coordinates.y))
        return succeeded(EC_POINT_set_affine_coordinates(group, point, x, y, context))
    }

    /// A failure leaves entries in the thread's error queue, where TLS code on the same thread would find them.
    private func succeeded(_ status: Int32) -> Bool {
        if status != 1 { ERR_clear_error() }
        return status == 1
    }
}

extension OpenSSLContext {
    /// u1·G + u2·Q, for a Q on the curve. Nil for the point at infinity.
    func sum(_ u1: WideNumber, _ u2: WideNumber, _ coordinates: CurvePoint) -> CurvePoint? {
        precondition(load(coordinates), "a key of our own making is on its curve")
        mustSucceed(EC_POINT_mul(group, otherPoint, first.holding(u1), point, second.holding(u2), context))
        guard EC_POINT_is_at_infinity(group, otherPoint) == 0 else { return nil }
        mustSucceed(EC_POINT_get_affine_coordinates(group, otherPoint, first.handle, second.handle, context))
        return CurvePoint(x: first.value, y: second.value)
    }

    /// a·b/c modulo the order, for a c that is not zero.
    func scalar(_ a: WideNumber, times b: WideNumber, over c: WideNumber) -> WideNumber {
        let result = mustSucceed(BN_mod_inverse(first.handle, second.holding(c), order, context))
        for factor in [a, b] { mustSucceed(BN_mod_mul(result, result, second.holding(factor), order, context)) }
        return first.value
    }

    var generator: CurvePoint {
        let generator = EC_GROUP_get0_generator(group)
        mustSucceed(EC_POINT_get_affine_coordinates(group, generator, first.handle, second.handle, context))
        return CurvePoint(x: first.value, y: second.value)
    }
}

extension OpenSSLContext {
    /// The calling thread's own, freed when the thread ends.
    static func current(for curve: Curve) -> OpenSSLContext {
        let slot = curve == .p256 ? p256Slot : p384Slot
        if let stored = pthread_getspecific(slot) {
            return Unmanaged<OpenSSLContext>.fromOpaque(stored).takeUnretainedValue()
        }
        let made = OpenSSLContext(curve)
        pthread_setspecific(slot, Unmanaged.passRetained(made).toOpaque())
        return made
    }

    private static let p256Slot = makeSlot()
    private static let p384Slot = makeSlot()

    private static func makeSlot() -> pthread_key_t {
        guard let slot = try? makeThreadLocalSlot() else { preconditionFailure("no thread-local slot is left") }
        return slot
    }
}
