import MillEngine
import MillFixtures
import MillMessages
import MillRules
import XCTest

/// What the simulator cannot see, because it costs time or memory and changes no verdict.
final class HandoverTests: PoolTestCase {
    func testAReleaseCheckpointsFirstSoThatNoVerdictIsRepeated() throws {
        let worker = try servingWorker()
        send(phone.assertion())
        try worker.run()
        worker.engine.release(0)
        try worker.run(holding: [.state])
        XCTAssertEqual(worker.owned, [0])
        try worker.run()
        XCTAssertEqual(worker.owned, [])
        XCTAssertEqual(try settledWorker().events, [.serving(0, from: 4)])
        XCTAssertEqual(broker[0].verdicts.count, 4)
    }

    func testAnIdlePartitionWritesNothing() throws {
        let worker = try servingWorker()
        let written = broker[0].state.available
        try worker.settle()
        worker.engine.release(0)
        try worker.settle()
        _ = try settledWorker()
        XCTAssertEqual(broker[0].state.available, written)
    }

    func testDecidingGoesOnWhileACheckpointWaits() throws {
        let worker = try servingWorker()
        for _ in 0..<2 {
            send(phone.assertion(), phone.assertion(spoiled: .replayed))
            try worker.settle(holding: [.state])
            assertAllAnswered()
        }
        XCTAssertEqual(worker.status()?.checkpointOffset, 3)
        XCTAssertEqual(worker.status()?.acknowledgedOffset, 7)
    }

    func testAWarmStoreReadsOnlyFromItsCheckpointOn() throws {
        let worker = try servingWorker()
        let position = try XCTUnwrap(worker.memoryStores[0].disk.metadata?.statePosition)
        XCTAssertEqual(
            try broker[0].state.records(from: position).map { try StateKey($0.key) }, [.checkpoint(offset: 3)])

        let next = Worker(broker, stores: worker.stores)
        next.assign(0)
        try next.advance()
        _ = next.io.fetch(.state, 0, atMost: 100)
        XCTAssertTrue(try next.deliver(.state, of: 0))
        XCTAssertEqual(next.status()?.phase, .restoring(recordsRead: 1))
        XCTAssertTrue(try next.deliver(.state, of: 0))
        XCTAssertEqual(next.status()?.phase, .storing(keys: 1))
    }

    func testAnOutageStopsTheIntakeOfJobsAndLosesNone() throws {
        settings.tuning.unacknowledgedMax = 10
        let worker = try servingWorker()
        for _ in 0..<100 { send(phone.job(.inspect)) }
        try worker.settle(holding: [.verdicts, .state])
        XCTAssertLessThan(worker.io.unacknowledged, 20)
        try worker.settle()
        assertAllAnswered()
    }

    func testManyChangedKeysBringACheckpointForward() throws {
        settings.tuning.dirtyKeysMax = 5
        let worker = try servingWorker()
        for seed in 1...UInt64(5) {
            var other = FakePhone(seed: seed)
            send(other.job(.revoke))
            try worker.run()
            XCTAssertEqual(worker.status()?.checkpointOffset, seed < 5 ? 3 : 8)
        }
    }

    func testWhenMemoryIsShortOnlyTheFullestPartitionThatCanCheckpoints() throws {
        broker = MemoryBroker(partitions: 3)
        settings.tuning.dirtyKeysMax = 9
        var histories = broker.numbers.map { History(partition: $0, of: 3) }
        func send(_ job: FakeJob, to partition: Int) {
            histories[partition].append(job.json)
            broker[Int32(partition)].jobs.append(histories[partition].entries.last!.job)
        }
        for partition in 0..<3 { send(FakePolicy(authority: nil).job(partitions: 3), to: partition) }
        let worker = try settledWorker()
        var seed: UInt64 = 0
        func changeKeys(_ counts: Int...) {
            var wanted = counts
            while wanted != [0, 0, 0] {
                seed += 1
                var phone = FakePhone(seed: seed)
                let partition = Int(Routing.partition(of: phone.keyID, among: 3))
                guard wanted[partition] > 0 else { continue }
                wanted[partition] -= 1
                send(phone.job(.revoke), to: partition)
            }
        }
        var checkpointing: [Bool] { worker.io.queues.filter { $0.topic == .state }.map { !$0.writes.isEmpty } }

        changeKeys(2, 4, 3)
        try worker.run(holding: [.state])
        XCTAssertEqual(checkpointing, [false, true, false])
        changeKeys(0, 4, 0)
        try worker.run(holding: [.state])
        XCTAssertEqual(checkpointing, [false, true, true])
    }

    func testAStalledCheckpointStopsTheIntakeOfJobs() throws {
        settings.tuning.dirtyKeysMax = 20
        let worker = try servingWorker()
        for seed in 1...UInt64(100) {
            var other = FakePhone(seed: seed)
            send(other.job(.revoke))
        }
        try worker.run(holding: [.state])
        XCTAssertLessThanOrEqual(try XCTUnwrap(worker.status()?.keyCount), 1 + 2 * 20 + 8)
        try worker.settle()
        assertAllAnswered()
    }

    func testALargeRestoreHoldsUpNoSmallerOne() throws {
        broker = MemoryBroker(partitions: 4)
        var random = SeededRandom(seed: 1)
        for (partition, count) in zip(broker.numbers, [300, 200, 100, 2]) {
            for _ in 0..<count { broker.land(.key(random.digest(), random.keyState()), in: partition) }
        }
        settings.tuning.mergeSliceKeys = 5
        let worker = Worker(broker, settings: settings)
        for partition in broker.numbers { worker.assign(partition) }
        try worker.run { !worker.events.isEmpty }
        XCTAssertEqual(worker.events, [.serving(3, from: 0)])
        try worker.run()
        XCTAssertEqual(worker.events, [3, 2, 1, 0].map { .serving($0, from: 0) })
        XCTAssertEqual(worker.memoryStores.map(\.disk.keys.count), [300, 200, 100, 2])
    }

    func testAStoreSaysWhileItsRestoreIsUnfinished() throws {
        var random = SeededRandom(seed: 1)
        for _ in 0..<20 { broker.land(.key(random.digest(), random.keyState())) }
        settings.tuning.mergeSliceKeys = 5
        let worker = Worker(broker, settings: settings)
        let store = worker.memoryStores[0]
        worker.assign(0)
        try worker.run { store.metadata() != nil }
        XCTAssertEqual(try MillEngine.StoreMetadata(XCTUnwrap(store.metadata()).bytes).isPartlyRestored, true)
        try worker.run()
        XCTAssertEqual(store.metadata()?.isPartlyRestored, false)
    }

    func testAKeyWithOnlyChallengesLeavesTheStoreAndTheTopicOnceItIsForgotten() throws {
        let worker = try servingWorker()
        var unattested = FakePhone(seed: 1)
        send(unattested.challengeJob(unattested.newChallenge(), expiresAt: FakePhone.defaultTime))
        try worker.settle()
        for (end, count) in [(KeyState.unattestedOffsetsMax + 2, 2), (KeyState.unattestedOffsetsMax + 3, 1)] {
            broker[0].jobs.extend(to: end)
            try worker.settle()
            XCTAssertEqual(worker.memoryStores[0].disk.keys.count, count)
            XCTAssertEqual(try broker.liveState().count { if case .key = $0 { true } else { false } }, count)
        }
    }

    func testADamagedStoreIsRebuiltAndAFailingDiskEndsTheWorker() throws {
        let worker = try servingWorker()
        worker.memoryStores[0].disk.fault = .damaged("a bad page")
        send(phone.assertion(spoiled: .replayed))
        try worker.settle()
        XCTAssertTrue(worker.events.contains(.rebuilding(0, because: "a bad page")))
        assertAllAnswered()

        worker.memoryStores[0].disk.fault = .failing("no space")
        send(phone.assertion())
        XCTAssertThrowsError(try worker.settle()) { XCTAssertEqual($0 as? StoreFault, .failing("no space")) }
        XCTAssertEqual(broker[0].verdicts.count, 4)
    }

    func testAStoreThatIsDamagedAfterEveryRebuildIsAFailingDisk() throws {
        let worker = try servingWorker()
        func damage() throws {
            worker.memoryStores[0].disk.fault = .damaged("a bad page")
            send(phone.assertion())
            try worker.settle()
        }
        for _ in 0..<settings.tuning.rebuildsMax { try damage() }
        // Those are forgiven once it has served for long enough.
        try worker.advance(by: settings.tuning.rebuildCountResetAfter)
        for _ in 0..<settings.tuning.rebuildsMax { try damage() }
        XCTAssertThrowsError(try damage()) { XCTAssertTrue("\($0)".contains("damaged again"), "\($0)") }
    }

    func testAStoreFromBeforeTheStateTopicWasRecreatedIsRebuilt() throws {
        let old = try servingWorker()
        broker.recreateStateTopic()
        send(phone.assertion())
        _ = try settledWorker()
        send(phone.assertion(spoiled: .replayed))
        let worker = try settledWorker(on: old.stores)
        guard case .settingAside(0, let cause)? = worker.events.first else { return XCTFail("\(worker.events)") }
        XCTAssertTrue(cause.contains("recreated"), cause)
        XCTAssertEqual(worker.memoryStores[0].diskSetAside?.metadata?.checkpoint?.offset, 3)
        assertAllAnswered()
    }

    func testRollingASegmentWritesOneTombstoneAndKeepsTheStoreWarm() throws {
        let worker = try servingWorker()
        let (live, end) = (try broker.liveState(), broker[0].state.available.upperBound)
        worker.engine.rollStateSegment(of: 0)
        try worker.settle()
        XCTAssertEqual(broker[0].state.records(from: end).map(\.value), [nil])
        XCTAssertEqual(try broker.liveState(), live)

        send(phone.assertion())
        try worker.settle()
        XCTAssertGreaterThan(try XCTUnwrap(worker.memoryStores[0].disk.metadata?.statePosition), end)
    }
}
