import MillEncoding
import MillEngine
import MillMessages
import MillRules
import MillStorage
import MillSystem
import XCTest

/// Stores that hold many more keys than one write changes.
final class JournalTests: StoreTestCase {
    private var ids: [KeyID] = []
    private var model: [KeyID: KeyState] = [:]
    private var offset: Int64 = 0

    func testItAgreesWithADictionaryThroughWritesOfEverySizeAndReopenings() throws {
        // Some differ only in their last byte, and some lie at the edges of their shards.
        ids = (0..<6000).map { _ in newID() }
        for first: UInt8 in [0, 1, 127, 128, 254, 255] {
            for rest: UInt8 in [0, 255] {
                ids += [0, 1, 255].map { KeyID([first] + repeatElement(rest, count: 30) + [$0])! }
            }
        }
        var waiting: [Int] = []
        for _ in 0..<12 {
            var store: DiskStore! = openAsWorker()
            for _ in 0..<random.below(16) {
                let count = random.oneIn(12) ? 3000 : random.below(random.oneIn(2) ? 10 : 700)
                let chosen = (0..<count).map { _ in ids[ids.count - 1 - random.below(random.oneIn(3) ? 60 : ids.count)]
                }
                var changes: [KeyID: KeyState?] = [:]
                offset += 1
                for id in chosen {
                    let status =
                        random.oneIn(20) ? KeyState.Status.erased : random.oneIn(20) ? .unattested : .revoked
                    changes.updateValue(random.oneIn(8) ? nil : state(status, at: offset), forKey: id)
                }
                var write = write(changes, position: offset)
                write.isRestoring = random.oneIn(10)

                store.begin(write)
                try assertAgrees(store, on: Array(chosen.prefix(20)))
                try finishWrite(of: store)
                for (id, state) in changes { model[id] = state }
                try assertAgrees(store, on: random.oneIn(2) ? ids : Array(chosen.prefix(20)))
                XCTAssertEqual(try store.metadata()?.statePosition, offset)
            }
            try assertAgrees(store, on: ids)
            store = nil
            try DiskStore.check(directory: directory)
            waiting.append(try entries(in: "journal").count)
            try assertAgrees(openAsWorker(), on: ids)
        }
        XCTAssertGreaterThan(waiting.count { $0 > 100 }, 5)
    }

    func testNoKeyWaitsInTheJournalForMoreThan32Writes() throws {
        try fill(count: 2000)
        let first = Array(ids.prefix(200))
        try change(first, in: openAsWorker())
        XCTAssertGreaterThan(try entries(in: "journal").count, 100)
        for _ in 0..<32 { try change([], in: openAsWorker()) }
        XCTAssertEqual(try entries(in: "journal").count, 0)
        try assertAgrees(openAsWorker(), on: ids)
    }

    /// The index holds only the lowest byte of a run's number.
    func testKeysAreFoundOnBothSidesOfThe256thRun() throws {
        try fill(count: 2000)
        var store: DiskStore! = openAsWorker()
        for _ in 0..<230 { try change([], in: store) }
        let changed = Array(ids.prefix(600))
        for start in stride(from: 0, to: changed.count, by: 20) {
            try change(Array(changed[start...].prefix(40)), in: store)
            try assertAgrees(store, on: changed)
        }
        store = nil
        let runs = Set(try entries(in: "journal").map { Int($0.key[6]) << 8 | Int($0.key[7]) })
        XCTAssert(runs.isSuperset(of: [255, 256]), "\(runs.sorted())")
        try assertAgrees(openAsWorker(), on: ids)
    }

    func testAWriteOfManyKeysEmptiesTheJournal() throws {
        try fill(count: 2000)
        try change(Array(ids.prefix(100)), in: openAsWorker())
        try change(Array(ids.dropFirst(50).prefix(1000)), in: openAsWorker())
        XCTAssertEqual(try entries(in: "journal").count, 0)
        try assertAgrees(openAsWorker(), on: ids)
    }

    func testALongRestoreEmptiesTheJournalAndThenPassesItBy() throws {
        try fill(count: 90_000)
        try change(Array(ids.prefix(100)), in: openAsWorker())
        for slice in [ids.dropFirst(50).prefix(10_000), ids.suffix(20)] {
            try change(Array(slice), isRestoring: true, in: openAsWorker())
            XCTAssertEqual(try entries(in: "journal").count, 0)
        }
        try assertAgrees(openAsWorker(), on: ids)
    }

    func testErasingAKeyLeavesNoOlderValueInEitherTable() throws {
        try fill(count: 500)
        let id = try XCTUnwrap(ids.max())
        for _ in 0..<3 { try change([id], in: openAsWorker()) }
        func versions() throws -> Int {
            try (entries(in: "keys") + entries(in: "journal")).count { $0.key.suffix(32) == id.bytes[...] }
        }
        XCTAssertEqual(try versions(), 4)
        try change([id], to: .erased, in: openAsWorker())
        XCTAssertEqual(try versions(), 1)
        try assertAgrees(openAsWorker(), on: ids)
    }

    func testEveryDamagedByteOfAnEntryIsFoundAndNeverBringsAnOlderValueBack() throws {
        try fill(count: 500)
        let id = try XCTUnwrap(ids.max())
        for _ in 0..<2 { try change([id], in: openAsWorker()) }
        let entry = try XCTUnwrap(entries(in: "journal").last)
        let place = try XCTUnwrap(readData().firstRange(of: entry.key + entry.value))
        let store = openAsWorker()
        try assertAgrees(store, on: [id])
        for (position, byte) in zip(place, entry.key + entry.value) {
            try overwrite(at: position, with: [byte ^ 1 << random.below(8)])
            assertDamaged { try store.value(of: id) }
            try overwrite(at: position, with: [byte])
        }
        try assertAgrees(store, on: [id])
    }

    func testAnOlderEntryCannotPassForTheNewest() throws {
        try fill(count: 500)
        let id = try XCTUnwrap(ids.max())
        for _ in 0..<2 { try change([id], in: openAsWorker()) }
        let runs = try entries(in: "journal")
        try put(runs[0].value, under: runs[1].key, in: "journal")
        assertDamaged("checksum") { try openAsWorker().value(of: id) }
    }

    func testAStrangeEntryIsFoundWhenTheStoreIsOpened() throws {
        try fill(count: 500)
        try change([XCTUnwrap(ids.max())], in: openAsWorker())
        let entry = try XCTUnwrap(entries(in: "journal").last)
        let negativeRun = [0xFF] + entry.key.dropFirst()
        let otherID = entry.key.dropLast() + [entry.key[39] ^ 1]
        for key in [[1, 2, 3], negativeRun, Bytes(otherID)] {
            try put(entry.value, under: key, in: "journal")
            assertDamaged { try openAsWorker().metadata() }
            assertDamaged { try DiskStore.check(directory: directory) }
            try put(nil, under: key, in: "journal")
        }
        try assertAgrees(openAsWorker(), on: ids)
    }

    func testALostEntryOrTallyIsFoundWhenTheStoreIsOpened() throws {
        try fill(count: 500)
        try change([XCTUnwrap(ids.max())], in: openAsWorker())
        let tally = try XCTUnwrap(entries(in: "facts").first { $0.key == Bytes("journal".utf8) })
        for (entry, table) in [(try XCTUnwrap(entries(in: "journal").last), "journal"), (tally, "facts")] {
            try put(nil, under: entry.key, in: table)
            assertDamaged("records that were written") { try openAsWorker().metadata() }
            try put(entry.value, under: entry.key, in: table)
        }
        try assertAgrees(openAsWorker(), on: ids)
    }

    /// The stale page has as many entries of the shard as the true one, and each passes its checksum.
    func testACompactionNeverTakesAnEntryThatWasCompactedBeforeForTheNewest() throws {
        try fill(count: 500)
        let (store, id) = (openAsWorker(), try XCTUnwrap(ids.max()))
        func pageOfEntry() throws -> Range<Int> {
            let value = StateRecord.key(id, try XCTUnwrap(model[id])).value
            let start = try page(holding: id.bytes + value, in: readData())
            return start..<start + Self.pageBytes
        }
        try change([id], in: store)
        let stale = try readData()[pageOfEntry()]
        for _ in 0..<32 { try change([], in: store) }
        try change([id], in: store)
        // The page's own number stays.
        try overwrite(at: pageOfEntry().lowerBound + 8, with: stale.dropFirst(8))
        assertDamaged("journal") { try store.value(of: id) }
        assertDamaged("journal") { for _ in 0..<32 { try change([], in: store) } }
    }

    /// Wherever the file has an entry's key: in a leaf, or in a branch, where it misleads a search but not a scan.
    func testADamagedKeyNeverMakesACompactionLeaveAnOlderValue() throws {
        try fill(count: 4000)
        let changed = Array(ids.prefix(300))
        for _ in 0..<2 { try change(changed, in: openAsWorker()) }
        let (sound, keys) = (try readData(), Set(try entries(in: "journal").map(\.key)))
        let places = Dictionary(grouping: (0..<sound.count - 40).filter { sound[$0] == 0 && sound[$0 + 8] != 0 }) {
            Bytes(sound[$0..<$0 + 40])
        }
        let repeated = places.filter { keys.contains($0.key) && $0.value.count > 1 }.values.joined().sorted()
        var faultCount = 0
        for _ in 0..<60 {
            try File(overwriting: dataPath).append(sound)
            let store = openAsWorker()
            XCTAssertNotNil(try store.metadata())
            let place = repeated[random.below(repeated.count)] + [2, 7, 8, 8][random.below(4)]
            try overwrite(at: place, with: [sound[place] ^ 1 << random.below(8)])
            do {
                for _ in 0..<32 { try change([], in: store) }
                try assertAgrees(store, on: changed)
            } catch StoreFault.damaged {
                faultCount += 1
            }
        }
        XCTAssertGreaterThan(faultCount, 10)
    }

    func testAWriteThatFailsHalfwayChangesNothing() throws {
        try fill(count: 500)
        let (store, id) = (openAsWorker(), try XCTUnwrap(ids.max()))
        try change([id], in: store)
        var failing = write([id: state(at: 99)])
        failing.keys.append(KeyVersion(id: newID(), lastOffset: 99), value: [0])
        store.begin(failing)
        XCTAssertThrowsError(try finishWrite(of: store))
        try assertAgrees(store, on: ids)
    }

    private func fill(count: Int) throws {
        ids = (0..<count).map { _ in newID() }
        try change(ids, in: openAsWorker())
    }

    private func change(
        _ ids: [KeyID], to status: KeyState.Status = .revoked, isRestoring: Bool = false, in store: DiskStore
    ) throws {
        offset += 1
        for id in ids { model[id] = state(status, at: offset) }
        var write = write(Dictionary(uniqueKeysWithValues: ids.map { ($0, model[$0]) }), position: offset)
        write.isRestoring = isRestoring
        store.begin(write)
        try finishWrite(of: store)
    }

    private func assertAgrees(_ store: DiskStore, on ids: [KeyID], line: UInt = #line) throws {
        let wrong = try ids.first { try state(of: $0, in: store) != model[$0] }
        XCTAssertNil(wrong, "after write \(offset)", line: line)
    }
}
