import CMillCurves
import MillCrypto
import MillEncoding
import MillFixtures
import XCTest

/// Runs the point formulas on limbs at the bounds that field.h states. An overflow would show as a wrong residue.
/// The formulas are polynomials, so the inputs need not be on the curve, nor Z² be the square of Z.
final class LimbBoundTests: XCTestCase {
    private var random = SeededRandom(seed: 3)

    /// Every choice of largest and smallest for the six inputs, then mixtures limb by limb.
    func testDoublingAndAdditionAtTheBounds() {
        check { limbs, round, input in limbs.extreme { round < 64 ? round >> input & 1 == 0 : !random.oneIn(4) } }
    }

    /// A multiplier that works in doubles must round these, and may go either way.
    func testProductsThatEndInHalfALimb() { check { limbs, _, _ in limbs.nearTies(&random) } }

    /// Every choice of largest and smallest for the four inputs, then mixtures, then ties. The steps are rational
    /// functions, so only a run of zero is beyond them, which they must report.
    func testAffineStepsAtTheBounds() {
        for kernel in Kernel.all {
            let limbs = Limbs(kernel.functions.p256, .p256)
            for round in 0..<(isOptimized ? 400 : 40) {
                let inputs = (0..<4).map { input in
                    round % 4 == 3 && round >= 16
                        ? limbs.nearTies(&random)
                        : limbs.extreme { round < 16 ? round >> input & 1 == 0 : !random.oneIn(4) }
                }
                var results = mill_step_results()
                let isSound = kernel.functions.devices.probe(inputs.flatMap { $0 }, &results)
                let expected = textbookSteps(inputs.map(limbs.value), limbs.field)
                XCTAssertEqual(isSound, !expected.values.contains(nil), "\(kernel.name): \(inputs)")
                for (step, point) in expected where point != nil {
                    let result = results[keyPath: step]
                    XCTAssertEqual(
                        CurvePoint(x: WideNumber(result.x), y: WideNumber(result.y)), point, "\(kernel.name): \(inputs)"
                    )
                }
            }
        }
    }

    /// Zero has three forms within the bounds: 0, p and 2p. Each difference of two of them is a run of zero, and none
    /// is if any limb is one off.
    func testEveryFormOfZeroIsFound() {
        for kernel in Kernel.all {
            let limbs = Limbs(kernel.functions.p256, .p256)
            let zeros = (0...2).map(limbs.multipleOfPrime)
            let (y, otherY) = (limbs.nearTies(&random), limbs.nearTies(&random))
            var results = mill_step_results()
            for x in zeros {
                for otherX in zeros {
                    XCTAssertFalse(kernel.functions.devices.probe(x + y + otherX + otherY, &results))
                    for index in otherX.indices {
                        var near = otherX
                        near[index] ^= 1
                        XCTAssert(kernel.functions.devices.probe(x + y + near + otherY, &results))
                    }
                }
            }
        }
    }

    /// What each of the probe's results should be. Nil where a run is zero.
    private func textbookSteps(_ inputs: [WideNumber], _ f: Modulo)
        -> [KeyPath<mill_step_results, mill_point>: CurvePoint?]
    {
        func sum(_ a: CurvePoint, _ b: CurvePoint, rise: WideNumber, run: WideNumber) -> CurvePoint? {
            guard run != 0 else { return nil }
            let slope = f.product(rise, f.inverse(run))
            let x = f.subtract(f.product(slope, slope), f.add(a.x, b.x))
            return CurvePoint(x: x, y: f.subtract(f.product(slope, f.subtract(a.x, x)), a.y))
        }
        let a = CurvePoint(x: inputs[0], y: inputs[1])
        func plusA(_ b: CurvePoint) -> CurvePoint? { sum(a, b, rise: f.subtract(b.y, a.y), run: f.subtract(b.x, a.x)) }
        let plusT = plusA(CurvePoint(x: inputs[2], y: inputs[3]))
        let minusT = plusA(CurvePoint(x: inputs[2], y: f.negated(inputs[3])))
        let doubled = sum(a, a, rise: f.product(3, f.subtract(f.product(a.x, a.x), 1)), run: f.product(2, a.y))
        let twice = textbookResults([a.x, f.product(a.y, f.inverse(2)), inputs[2], inputs[3], 0, 0], f)
        return [
            \.sum: plusT, \.difference: minusT, \.comb_sum: plusT, \.comb_difference: minusT,
            \.doubled: doubled, \.doubled_plus: plusT.flatMap(plusA), \.doubled_minus: minusT.flatMap(plusA),
            \.jacobian_xy: CurvePoint(x: twice[0], y: f.product(2, twice[1])),
            \.jacobian_z: CurvePoint(x: twice[2], y: twice[3]),
        ]
    }

    private func check(_ limbsOf: (Limbs, _ round: Int, _ input: Int) -> [Int64]) {
        for kernel in Kernel.all {
            for curve in Curve.allCases {
                let limbs = Limbs(kernel.functions(for: curve), curve)
                for round in 0..<(isOptimized ? 600 : 100) {
                    let inputs = (0..<6).map { limbsOf(limbs, round, $0) }
                    var results = [mill_number](repeating: mill_number(), count: 8)
                    XCTAssert(limbs.functions.probe(inputs.flatMap { $0 }, &results), "a result is out of bounds")
                    let expected = textbookResults(inputs.map(limbs.value), limbs.field)
                    XCTAssert(results.map(WideNumber.init) == expected, "\(kernel.name), \(curve): \(inputs)")
                }
            }
        }
    }

    /// X, Y, Z and Z² of a Jacobian doubling, then of a mixed addition.
    private func textbookResults(_ inputs: [WideNumber], _ f: Modulo) -> [WideNumber] {
        let (x, y, z, zz, otherX, otherY) = (inputs[0], inputs[1], inputs[2], inputs[3], inputs[4], inputs[5])
        let m = f.product(3, f.subtract(f.product(x, x), f.product(zz, zz)))
        let s = f.product(4, x, y, y)
        let doubledX = f.subtract(f.product(m, m), f.product(2, s))
        let doubledY = f.subtract(f.product(m, f.subtract(s, doubledX)), f.product(8, y, y, y, y))
        let h = f.subtract(f.product(otherX, zz), x)
        let r = f.subtract(f.product(otherY, z, zz), y)
        let sumX = f.subtract(f.product(r, r), f.add(f.product(h, h, h), f.product(2, x, h, h)))
        let sumY = f.subtract(f.product(r, f.subtract(f.product(x, h, h), sumX)), f.product(y, h, h, h))
        let (doubledZ, sumZ) = (f.product(2, y, z), f.product(z, h))
        return [doubledX, doubledY, doubledZ, f.product(doubledZ, doubledZ), sumX, sumY, sumZ, f.product(sumZ, sumZ)]
    }
}

private struct Limbs {
    let functions: mill_curve_kernel
    let field: Modulo
    private let prime: WideNumber
    private let radix: Int64
    private let largestTop: Int64
    private let inverseOfR: WideNumber

    init(_ functions: mill_curve_kernel, _ curve: Curve) {
        self.functions = functions
        field = curve.coordinates
        prime = curve.prime
        radix = 1 << functions.limb_bits
        let topOfPrime: Int64 = 1 << (8 * Int32(curve.byteCount) % functions.limb_bits)
        largestTop = topOfPrime * 21 / 10
        inverseOfR = field.inverse(field.power(field.signed(radix), field.signed(Int64(functions.limb_count))))
    }

    /// Each limb is all ones or zero, and the top one at an end of its range.
    func extreme(isLargest: () -> Bool) -> [Int64] {
        (1..<functions.limb_count).map { _ in isLargest() ? radix - 1 : 0 } + [isLargest() ? largestTop : 0]
    }

    func multipleOfPrime(_ factor: Int) -> [Int64] {
        var limbs = [Int64](repeating: 0, count: Int(functions.limb_count))
        for bit in 0..<8 * prime.bytes.count where prime.has(bit: bit) {
            limbs[bit / Int(functions.limb_bits)] += Int64(factor) << (bit % Int(functions.limb_bits))
        }
        for index in limbs.indices.dropLast() {
            limbs[index + 1] += limbs[index] / radix
            limbs[index] %= radix
        }
        return limbs
    }

    /// Half the radix times any odd limb is a tie, and its neighbours times 1 just miss one.
    func nearTies(_ random: inout SeededRandom) -> [Int64] {
        let choices = [radix / 2, radix / 2, radix / 2 - 1, radix / 2 + 1, 1, 3, radix - 1, radix - 3]
        return (1..<functions.limb_count).map { _ in choices[random.below(choices.count)] } + [Int64(random.below(4))]
    }

    func value(_ limbs: [Int64]) -> WideNumber {
        let sum = limbs.reversed().reduce(WideNumber.zero) {
            field.add(field.product($0, field.signed(radix)), field.signed($1))
        }
        return field.product(sum, inverseOfR)
    }
}
