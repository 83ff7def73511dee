import MillCrypto
import MillEncoding
import MillEngine
import MillFixtures
import MillRules
import XCTest

final class RecordTests: XCTestCase {
    private var random = SeededRandom(seed: 1)

    func testEveryRecordComesBackAsItWasWritten() throws {
        for _ in 0..<2000 {
            let record = random.stateRecord()
            XCTAssertEqual(try StateRecord(key: StateKey(record.key.bytes), value: record.value), record)
        }
    }

    func testEveryTruncationAndAnyTrailingByteIsRefused() {
        for _ in 0..<200 {
            let record = random.stateRecord()
            for key in Self.wrongLengths(of: record.key.bytes) {
                XCTAssertEqual(refusal { try StateKey(key) }, .damaged)
            }
            for value in Self.wrongLengths(of: record.value) {
                XCTAssertEqual(refusal { try StateRecord(key: record.key, value: value) }, .damaged)
            }
        }
        XCTAssertEqual(refusal { try StateKey(nil) }, .damaged)
    }

    func testADamagedValueIsRefusedOrReadAsSomethingThatCanBeWrittenAgain() throws {
        for _ in 0..<20_000 {
            let record = random.stateRecord()
            var value = record.value
            value[random.below(value.count)] = random.pick([0, 0x7F, 0x80, 0xFF, random.bytes(1)[0]])
            guard let read = try? StateRecord(key: record.key, value: value) else { continue }
            XCTAssertEqual(try StateRecord(key: read.key, value: read.value), read)
        }
    }

    func testAValueUnderAnotherVersionsKeyIsRefused() {
        var state = random.keyState()
        state.lastOffset = 7
        let value = StateRecord.key(.zero, state).value
        let otherKey = StateKey.key(KeyVersion(id: .zero, lastOffset: 8))
        XCTAssertEqual(refusal { try StateRecord(key: otherKey, value: value) }, .damaged)
    }

    func testALaterFormatIsToldFromDamage() {
        for _ in 0..<50 {
            let record = random.stateRecord()
            let rest = record.value.dropFirst()
            XCTAssertEqual(refusal { try StateRecord(key: record.key, value: [3] + rest) }, .laterFormat(3))
            XCTAssertEqual(refusal { try StateRecord(key: record.key, value: [0] + rest) }, .damaged)
        }
    }

    func testAKeyTakesFormat2OnlyForTheFieldsOfRules2() {
        for _ in 0..<500 {
            let state = random.keyState()
            var plain = state
            plain.revokedAt = nil
            plain.registration?.usesInHourOfLastUse = 0
            plain.registration?.earlierMetricAt = nil
            let (value, plainValue) = (StateRecord.key(.zero, state).value, StateRecord.key(.zero, plain).value)
            XCTAssertEqual([plainValue[0], value[0]], [1, state == plain ? 1 : 2])
            XCTAssertTrue(value.dropFirst().starts(with: plainValue.dropFirst()))
        }
    }

    func testFormat2WithNoFieldOrOneThatTheKeyCannotHaveIsDamage() {
        let erased = StateRecord.key(
            .zero, KeyState(status: .erased, lastOffset: 1, lastJobDigest: .zero, firstCountedOffset: 1))
        let endings: [Bytes] = [[0], [1], [1, 0, 0, 0, 1], [2], [8], [0x80]]
        for ending in endings {
            let value = [2] + erased.value.dropFirst() + ending
            XCTAssertEqual(refusal { try StateRecord(key: erased.key, value: Bytes(value)) }, .damaged)
        }
    }

    func testAHeadingAgreesWithTheWholeState() throws {
        for _ in 0..<500 {
            let state = random.keyState()
            let heading = try KeyState.KeyHeader(of: StateRecord.key(.zero, state).value[...])
            XCTAssertEqual(
                [heading.lastOffset, heading.firstCountedOffset], [state.lastOffset, state.firstCountedOffset])
        }
    }

    func testAStoredKeyKeepsItsPrecomputedPointsAndRefusesPartOfThem() throws {
        let points = try XCTUnwrap(PrecomputedPoints(random.bytes(PrecomputedPoints.byteCount)[...]))
        let key = StoredKey(state: random.keyState(), precomputed: points)
        XCTAssertEqual(try StoredKey(key.value).state, key.state)
        XCTAssertEqual(try StoredKey(key.value).precomputed, points)
        for kept in 0..<PrecomputedPoints.byteCount {
            let value = Bytes(key.value.dropLast(PrecomputedPoints.byteCount - kept))
            if kept == 0 || kept == 64 {
                XCTAssertNil(try StoredKey(value).precomputed, "the one point of earlier stores is ignored")
            } else {
                XCTAssertThrowsError(try StoredKey(value))
            }
        }
    }

    func testProgressComesBackWholeOrNotAtAll() throws {
        for _ in 0..<100 {
            let metadata = random.metadata()
            XCTAssertEqual(try MillEngine.StoreMetadata(metadata.bytes), metadata)
            for bytes in Self.wrongLengths(of: metadata.bytes) {
                XCTAssertNotNil(refusal { try MillEngine.StoreMetadata(bytes) })
            }
        }
    }

    private static func wrongLengths(of bytes: Bytes) -> [Bytes] {
        bytes.indices.map { Bytes(bytes[..<$0]) } + [bytes + [0]]
    }

    private func refusal<Value>(_ read: () throws -> Value) -> Unreadable? {
        guard case .failure(let error) = Result(catching: read) else { return nil }
        return error as? Unreadable
    }
}
