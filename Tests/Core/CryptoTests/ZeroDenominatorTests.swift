import CMillCurves
import MillCrypto
import MillFixtures
import XCTest

/// A zero in an inversion that a batch shares must cost only its own lane an answer. Each case puts one into one kind of
/// step, and goes to every kernel in every lane, among signatures that must be answered as usual.
final class ZeroDenominatorTests: XCTestCase {
    private var random = SeededRandom(seed: 5)
    private let curve = Curve.p256
    private let scalars = Curve.p256.scalars

    /// The running sum A is some multiple of the addend T. The two kinds of step are defeated by different multiples.
    private enum Relation: CaseIterable {
        case equal, opposite, twiceIsEqual, twiceIsOpposite

        /// The factors of A and T in a sum that is zero.
        var factors: (ofSum: Int64, ofAddend: Int64) {
            (self == .equal || self == .opposite ? 1 : 2, self == .equal || self == .twiceIsEqual ? -1 : 1)
        }

        func defeats(_ steps: Steps, inFirstStep: Bool = false) -> Bool {
            steps == .jacobian || inFirstStep ? factors.ofSum == 2 : self != .twiceIsEqual
        }
    }

    /// Only damaged points can do this. Each relation is a sum of the teeth that is zero, with the key first.
    func testInEachRoundOfTheSumsOfTheTeeth() {
        let relations: [[Int64]] = [
            [1, -1, 0, 0, 0], [1, 1, 0, 0, 0], [0, 0, 0, 1, -1], [0, 0, 1, -1, 1], [0, 0, -1, 1, 1], [1, -1, 1, -1, 1],
            [1, 1, 1, 1, 1],
        ]
        for relation in relations {
            let (key, teeth) = (random.point(on: curve), teeth(whoseSumIsZero: relation))
            let built = (random.testVector(on: curve, key: key), key)
            check(built, precomputed: points(teeth, of: key), "\(relation)") { _ in .damaged }
        }
    }

    /// True teeth allow a zero only in the last few columns. These are chosen to put one anywhere, and the signature is
    /// the one that they would let through.
    func testInTheFirstAMiddleAndTheLastStepOfTheComb() {
        for step in [1, 2, 30, Comb.columnCount - 1] {
            for relation in Relation.allCases {
                var (u2, columns, zero) = (WideNumber.zero, [[Int64]](), [Int64]())
                repeat {
                    u2 = random.scalar(on: curve)
                    columns = Comb.columns(of: u2)
                    zero = zip(sum(of: columns.prefix(step)), columns[step]).map {
                        relation.factors.ofSum * $0 + relation.factors.ofAddend * $1
                    }
                } while !isUnlikeAnySumOfTeeth(zero) || areAlike(columns[step - 1], columns[step])
                let (key, teeth) = (random.point(on: curve), teeth(whoseSumIsZero: zero))
                let reached = weigh(sum(of: columns[...]), by: teeth)
                // If the comb ends at infinity, any signature will do.
                let actingKey =
                    reached == 0 ? key : curve.multiple(scalars.product(reached, scalars.inverse(u2)), of: key)
                let signed = curve.testVector(u1: random.scalar(on: curve), u2: u2, key: actingKey)
                check((signed, key), precomputed: points(teeth, of: key), "step \(step), \(relation)") {
                    relation.defeats($0, inFirstStep: step == 1) ? .undecided : .accepted
                }
            }
        }
    }

    /// What a phone can do with any key: u2 is −1, 2 or 3 times the sum of the teeth that its own last column asks for.
    func testInTheLastStepWithTrueTeeth() {
        var found = 0
        for (relation, factor) in [(Relation.opposite, Int64(-1)), (.twiceIsEqual, 2), (.equal, 3)] {
            for bits in 0..<32 {
                let column = (0..<5).map { Int64(bits >> $0 & 1) * 2 - 1 }
                let u2 = scalars.product(scalars.signed(factor), weigh(column, by: Comb.teeth))
                guard Comb.columns(of: u2).last == column else { continue }
                found += 1
                let key = random.point(on: curve)
                let valid = curve.testVector(u1: random.scalar(on: curve), u2: u2, key: key)
                check((valid, key), "\(relation)") { relation.defeats($0) ? .undecided : .accepted }
                check((valid.withAnotherR, key), "\(relation)") { relation.defeats($0) ? .undecided : .refused }
            }
        }
        XCTAssertGreaterThan(found, 0)
    }

    /// The key is chosen so that the running sum is ± the entry that G's table supplies next.
    func testInTheFirstAMiddleAndTheLastWindowOfTheGenerator() {
        for kernel in Kernel.all {
            let size = KernelTable.windowBits(of: nil, on: curve, by: kernel)
            for start in [0, 9 * size, 255 / size * size] {
                for sign in [1, scalars.negated(1)] {
                    let (signs, u2) = (random.scalar(on: curve), random.scalar(on: curve))
                    func worth(_ bits: Range<Int>) -> WideNumber {
                        bits.reduce(0) { sum, bit in
                            let isPlus = signs.has(bit: bit)
                            return (isPlus ? scalars.add : scalars.subtract)(sum, WideNumber.zero.flipping(bit: bit))
                        }
                    }
                    let entry = scalars.product(sign, worth(start..<min(start + size, 256)))
                    let key = curve.multiple(
                        scalars.product(scalars.subtract(entry, worth(0..<start)), scalars.inverse(u2)))
                    // Any r will do for a forgery, and a sum at infinity has no other.
                    let (u1, r) = (worth(0..<256), curve.sum(u1: worth(0..<256), u2: u2, key: key)?.x ?? key.x)
                    let s = scalars.product(r, scalars.inverse(u2))
                    let signed = SignedDigest(digest: scalars.product(u1, s), r: r, s: s)
                    for built in [signed, signed.withAnotherR] {
                        check((built, key), "window at \(start)", by: [kernel]) { _ in .undecided }
                    }
                }
            }
        }
    }

    func testInEveryLaneOfAFullBatchButOne() {
        for kernel in Kernel.native {
            let key = random.point(on: curve)
            var cases = (0..<mill_batch_max).map { curve.undecidableTestVector(number: $0, for: kernel) }
            cases[300] = (random.testVector(on: curve, key: key), key)
            XCTAssertEqual(kernel.verify(cases, by: .affine), cases.map { $0.key == key ? .accepted : .undecided })
        }
    }

    /// How much of each tooth the running sum has after these columns.
    private func sum(of columns: ArraySlice<[Int64]>) -> [Int64] {
        columns.reduce([0, 0, 0, 0, 0]) { sum, column in zip(sum, column).map { 2 * $0 + $1 } }
    }

    private func weigh(_ factors: [Int64], by teeth: [WideNumber]) -> WideNumber {
        zip(factors, teeth).reduce(0) { scalars.add($0, scalars.product(scalars.signed($1.0), $1.1)) }
    }

    /// Teeth with this relation get through the making of their sums: it ties a high tooth to a low one, unevenly.
    private func isUnlikeAnySumOfTeeth(_ factors: [Int64]) -> Bool {
        factors[0] != 0 && factors[2] != 0 && Set(factors.map(abs)).count > 1
    }

    /// With equal or opposite columns, a relation in one step would imply another in an earlier one.
    private func areAlike(_ column: [Int64], _ other: [Int64]) -> Bool { column == other || column == other.map(-) }

    /// As multiples of the key, which is the first.
    private func teeth(whoseSumIsZero factors: [Int64]) -> [WideNumber] {
        var teeth = [1] + (1..<5).map { _ in random.scalar(on: curve) }
        let solved = factors.lastIndex { $0 != 0 }!
        teeth[solved] = 0
        teeth[solved] = scalars.product(weigh(factors, by: teeth), scalars.inverse(scalars.signed(-factors[solved])))
        return teeth
    }

    private func points(_ teeth: [WideNumber], of key: CurvePoint) -> PrecomputedPoints {
        PrecomputedPoints(teeth.dropFirst().map { curve.multiple($0, of: key) })
    }

    /// Nine places apart, the built case visits each lane of a vector of 4 or 8, and never shares one with itself.
    /// A debug build is slow, so there each case gets one place, drawn at random.
    private func check(
        _ built: Case, precomputed: PrecomputedPoints? = nil, _ name: String, by kernels: [Kernel] = Kernel.all,
        line: UInt = #line, answer: (Steps) -> Kernel.Answer
    ) {
        let key = random.point(on: curve)
        let (valid, soundPoints) = (random.testVector(on: curve, key: key), PrecomputedPoints(of: key))
        let builtPoints = precomputed ?? PrecomputedPoints(of: built.key)
        for kernel in kernels {
            let places = isOptimized ? Array(stride(from: 0, to: 64, by: 9)) : [random.below(8)]
            let indices = 0..<(isOptimized ? 64 : 9)
            let cases = indices.map { places.contains($0) ? built : ($0 % 5 == 4 ? valid.withAnotherR : valid, key) }
            let points = indices.map { places.contains($0) ? builtPoints : soundPoints }
            for steps in Steps.all {
                let expected = indices.map { places.contains($0) ? answer(steps) : $0 % 5 == 4 ? .refused : .accepted }
                XCTAssertEqual(
                    kernel.verify(cases, by: steps, precomputed: points).map(\.rawValue), expected.map(\.rawValue),
                    "\(kernel.name), \(steps.name): \(name)", line: line)
            }
        }
    }
}
