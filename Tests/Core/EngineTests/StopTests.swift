import MillEncoding
import MillEngine
import MillFixtures
import MillMessages
import MillRules
import XCTest

/// The faults after which going on would be a guess.
final class StopTests: PoolTestCase {
    func testAChangedPartitionCountStopsARunningAndAStartingWorker() throws {
        let worker = try servingWorker()
        try worker.engine.topicHas(partitions: 2)
        send(phone.assertion())
        try assertStopped(worker, by: .partitionCountChanged(policy: 1, topic: 2), saying: "keys export")

        let next = Worker(broker)
        try next.engine.topicHas(partitions: 2)
        next.assign(0)
        try assertStopped(next, by: .partitionCountChanged(policy: 1, topic: 2))
        XCTAssertEqual(broker[0].verdicts.count, 3)
    }

    func testAFirstPolicyForAnotherCountIsTheLastJobDecided() throws {
        send(FakePolicy(authority: nil).job(partitions: 3), phone.importJob())
        try assertStopped(settledWorker(), by: .partitionCountChanged(policy: 3, topic: 1))
        XCTAssertEqual(broker[0].verdicts.map(\.offset), [0])
    }

    func testDeletedJobsStopThePartitionUntilTheyAreSkipped() throws {
        _ = try servingWorker()
        send(phone.assertion(), phone.assertion(), phone.job(.inspect))
        broker[0].jobs.delete(below: 5)
        let worker = try settledWorker()
        try assertStopped(worker, by: .jobsDeleted(3..<5), saying: "retention", "skip --from 3")

        broker.land(.gap(Gap(offsets: 3..<5, cause: .deletedByRetention, recordedAt: .earliest)))
        try worker.settle()
        XCTAssertEqual(worker.status()?.phase, .serving)
        XCTAssertEqual(broker[0].verdicts.map(\.offset), [0, 1, 2, 5])
        XCTAssertEqual(try settledWorker().status()?.checkpointOffset, 6)
    }

    func testDeletingOnlyCheckpointedJobsStopsNothing() throws {
        _ = try servingWorker()
        broker[0].jobs.delete(below: 3)
        send(phone.assertion(spoiled: .replayed))
        XCTAssertEqual(try settledWorker().events, [.serving(0, from: 3)])
        assertAllAnswered()
    }

    func testAJobsTopicThatEndsBeforeTheCheckpointStopsThePartition() throws {
        _ = try servingWorker()
        broker[0].jobs.extend(to: 5)
        _ = try settledWorker()
        for end in 0...3 {
            broker[0].jobs = MemoryTopic()
            for entry in history.entries.prefix(end) { broker[0].jobs.append(entry.job) }
            try assertStopped(
                settledWorker(), by: .jobsTopicShorter(end: Int64(end), checkpoint: 5), saying: "recreated")
        }
    }

    func testARecreatedJobsTopicIsToldEvenOnceItIsLonger() throws {
        _ = try servingWorker()
        (broker[0].jobs, history) = (MemoryTopic(), History())
        for _ in 0..<5 { send(phone.assertion()) }
        try assertStopped(settledWorker(), by: .jobsTopicReplaced(at: 2), saying: "recreated")
        XCTAssertEqual(broker[0].verdicts.count, 3)
    }

    func testAStateTopicThatHasLostAKeyStopsThePartition() throws {
        _ = try servingWorker()
        retire(.key(KeyVersion(id: phone.keyID, lastOffset: 2)))
        try assertStopped(settledWorker(), by: .keysMissing(found: 0, counted: 1), saying: "cleanup.policy")
    }

    func testAPartitionGoesOnWithTheKeysThatAreLeftOnceTheLossIsRecorded() throws {
        var other = FakePhone(seed: 9)
        _ = try servingWorker()
        send(other.importJob(), other.assertion())
        let whole = try settledWorker()
        retire(.key(KeyVersion(id: phone.keyID, lastOffset: 2)))
        let stopped = try settledWorker()
        try assertStopped(stopped, by: .keysMissing(found: 1, counted: 2), saying: "keys recount")
        XCTAssertEqual(stopped.events.count, 1, "its tries must not rebuild the store")

        let checkpoint = try XCTUnwrap(whole.stores[0].metadata()?.checkpoint)
        let loss = KeyLoss(checkpointOffset: checkpoint.offset, keyCount: 1, recordedAt: .earliest)
        XCTAssertEqual(KeyLoss(loss.gap), loss)
        broker.land(.gap(loss.gap))
        broker.land(.checkpoint(loss.correcting(checkpoint)))
        send(other.assertion(spoiled: .replayed), phone.assertion())
        // A store that still has the lost key must not answer for it either.
        let heir = try settledWorker(on: whole.stores)
        try stopped.settle()
        XCTAssertEqual([heir, stopped].map { $0.status()?.keyCount }, [1, 1])
        XCTAssertEqual(broker[0].verdicts.dropFirst(5).map(\.reason), [.counterReplayed, .unknownKey])
    }

    func testAKeyFromBeyondTheCheckpointDoesNotHideALostOne() throws {
        _ = try servingWorker()
        retire(.key(KeyVersion(id: phone.keyID, lastOffset: 2)))
        broker.land(.key(.zero, KeyState(status: .erased, lastOffset: 3, lastJobDigest: .zero, firstCountedOffset: 3)))
        try assertStopped(settledWorker(), by: .keysMissing(found: 0, counted: 1))
    }

    func testAStateTopicThatHasLostThePolicyStopsThePartition() throws {
        _ = try servingWorker()
        retire(.policy(revision: 1))
        try assertStopped(settledWorker(), by: .policyMissing(revision: 1))
    }

    func testAZombiesCheckpointUnderASkippedPolicyStopsNothing() throws {
        _ = try servingWorker()
        send(FakePolicy(revision: 2, authority: nil).job())
        let zombie = try settledWorker()
        var checkpoint = try XCTUnwrap(zombie.stores[0].metadata()?.checkpoint)
        XCTAssertEqual([checkpoint.offset, checkpoint.policyRevision], [4, 2])

        // The owner was told to skip that policy's job, and went on under the first.
        broker[0].jobs.extend(to: 6)
        (checkpoint.offset, checkpoint.policyRevision, checkpoint.lastJob) = (6, 1, nil)
        broker.land(.checkpoint(checkpoint))
        for stores in [nil, zombie.stores] {
            let heir = try settledWorker(on: stores)
            XCTAssertEqual(heir.status()?.phase, .serving)
            XCTAssertEqual(try heir.stores[0].metadata()?.policyAtCheckpoint?.revision, 1)
        }
    }

    func testAMirrorIsServedOnlyWhenItsOffsetsAreVouchedFor() throws {
        _ = try servingWorker()
        send(phone.assertion(spoiled: .replayed))
        settings.clusterID = "mirror"
        try assertStopped(settledWorker(), by: .otherCluster("here"), saying: "--same-offsets")

        settings.trustsOtherClusters = true
        _ = try settledWorker()
        assertAllAnswered()
        settings.trustsOtherClusters = false
        XCTAssertEqual(try settledWorker().status()?.phase, .serving)
    }

    func testAMirrorThatIsVouchedForNeedsNoJobFromBeforeTheCheckpoint() throws {
        _ = try servingWorker()
        broker[0].jobs.extend(to: 4)
        broker[0].jobs.delete(below: 3)
        (settings.clusterID, settings.trustsOtherClusters) = ("mirror", true)
        for _ in 0..<2 { XCTAssertEqual(try settledWorker().status()?.checkpointOffset, 4) }
    }

    func testAMirrorThatIsVouchedForIsStillStoppedByAnotherJobAtTheCheckpoint() throws {
        _ = try servingWorker()
        replaceLastJob(with: phone.assertion().json)
        send(phone.assertion(spoiled: .replayed))
        (settings.clusterID, settings.trustsOtherClusters) = ("mirror", true)
        try assertStopped(settledWorker(), by: .jobsTopicReplaced(at: 2), saying: "other offsets")
        XCTAssertEqual(broker[0].verdicts.count, 3)
    }

    func testPaddingAtTheCheckpointIsAllowedOnlyOnAMirror() throws {
        _ = try servingWorker()
        replaceLastJob(with: [0])
        settings.trustsOtherClusters = true
        try assertStopped(settledWorker(), by: .jobsTopicReplaced(at: 2))

        settings.clusterID = "mirror"
        broker[0].jobs.extend(to: 4)
        // The second worker resumes from the mirror's own first checkpoint.
        for _ in 0..<2 {
            let status = try settledWorker().status()
            XCTAssertEqual(status?.phase, .serving)
            XCTAssertEqual(status?.checkpointOffset, 4)
        }
    }

    private func replaceLastJob(with value: Bytes) {
        broker[0].jobs = MemoryTopic()
        broker[0].jobs.append(LogRecord(partition: 0, offset: 2, timestamp: .earliest, value: value))
    }

    func testAStateTopicThatIsRecreatedUnderAWorkerIsRebuiltFromTheJobs() throws {
        let worker = try servingWorker()
        broker.recreateStateTopic()
        var other = FakePhone(seed: 1)
        send(other.job(.revoke))
        for _ in 0..<2 { try worker.settle() }
        send(phone.assertion(spoiled: .replayed))
        XCTAssertEqual(try settledWorker().status()?.keyCount, 2)
        assertAllAnswered()
    }

    func testNoStoreReadsOnFromItsOldPositionInAStateTopicThatWentBackAndGrewAgain() throws {
        let owner = try servingWorker()
        let earlierState = broker[0].state
        func decide(_ job: FakeJob) throws {
            send(job)
            for _ in 0..<2 { try owner.settle() }
        }
        for _ in 0..<5 { try decide(phone.assertion()) }
        let absent = try settledWorker()

        broker[0].state = earlierState
        try decide(phone.assertion())
        var other = FakePhone(seed: 1)
        for _ in 0..<20 { try decide(other.job(.revoke)) }
        send(phone.assertion(spoiled: .replayed))
        let worker = try settledWorker(on: absent.stores)
        guard case .settingAside? = worker.events.first else { return XCTFail("\(worker.events)") }
        assertAllAnswered()
    }

    func testTheStoreIsKeptWhenNeitherTheStateTopicNorTheJobsHaveItsKeys() throws {
        let worker = try servingWorker()
        broker[0].jobs.delete(below: 3)
        broker.recreateStateTopic()
        send(phone.assertion())
        try assertStopped(worker, by: .jobsDeleted(0..<3), saying: "store upload")
        XCTAssertEqual(broker[0].highestCheckpoint, 0)
        XCTAssertEqual(worker.memoryStores[0].diskSetAside?.metadata?.checkpoint?.offset, 3)
    }

    func testLaterRulesStopThePartitionAtTheirPolicyUntilItIsSkipped() throws {
        let worker = try servingWorker()
        send(phone.assertion(), futurePolicy.job(), phone.assertion())
        try assertStopped(worker, by: .laterRules(99, at: 4), saying: "Upgrade", "skip --from 4")
        XCTAssertEqual(broker[0].highestCheckpoint, 4)

        broker.land(.gap(Gap(offsets: 4..<5, cause: .unknownRules, recordedAt: .earliest)))
        try worker.settle()
        assertAllAnswered()
        XCTAssertEqual(worker.events.last, .serving(0, from: 6))
    }

    func testLaterRulesThatAreInForceAskForAnUpgrade() throws {
        broker.land(.policy(PolicyRecord(revision: 2, partitions: 1, text: futurePolicy.json)))
        broker.land(
            .checkpoint(Checkpoint(offset: 1, keyCount: 0, policyRevision: 2, stateTopicEpoch: 1, clusterID: "here")))
        try assertStopped(settledWorker(), by: .laterRules(99, at: nil), saying: "Upgrade")
    }

    func testAStateRecordThatCannotBeReadStopsThePartition() throws {
        for (value, cause) in [(Bytes([2]), Unreadable.laterFormat(2)), ([1, 2, 3], .damaged)] {
            broker.recreateStateTopic()
            broker.land(.state(.checkpoint(offset: 1), value, partition: 0))
            try assertStopped(settledWorker(), by: .unreadableState(cause))
        }
    }

    func testARefusedVerdictIsWrittenAgainAfterAPause() throws {
        let worker = try servingWorker()
        send(phone.assertion())
        try worker.run(holding: [.verdicts])
        worker.io.refuse(from: try XCTUnwrap(worker.io.queues.firstIndex { $0.topic == .verdicts }), landing: false)
        try worker.run()
        XCTAssertEqual(worker.status()?.phase, .stopped(.writeRefused("by the test")))
        try worker.settle()
        assertAllAnswered()
    }

    func testAReaderLosesAVerdictThatLandsAfterItsSuccessor() throws {
        _ = try servingWorker()
        let checker = InvariantChecker(history: history, broker: broker)
        try checker.checkWhatAReaderSees()
        broker[0].verdicts.swapAt(1, 2)
        XCTAssertThrowsError(try checker.checkWhatAReaderSees())
    }

    func testLostWritesAreMadeAgainAtOnceAndSoonCheckpointed() throws {
        let worker = try servingWorker()
        send(phone.assertion(), phone.assertion())
        try worker.run(holding: [.verdicts])
        worker.replaceProducer()
        try worker.run()
        assertAllAnswered()
        try worker.advance(by: settings.tuning.retryPause / 4)
        try worker.run()
        XCTAssertEqual(worker.status()?.checkpointOffset, 5)
    }

    func testAStoppedPartitionLeavesTheOthersRunning() throws {
        broker = MemoryBroker(partitions: 2)
        broker.land(.state(.checkpoint(offset: 1), [0], partition: 0))
        for entry in History(partition: 1, of: 2, [FakePolicy().job(partitions: 2)]).entries {
            broker[1].jobs.append(entry.job)
        }
        let worker = try settledWorker()
        try assertStopped(worker, by: .unreadableState(.damaged))
        XCTAssertEqual(worker.status(of: 1)?.checkpointOffset, 1)
    }

    private var futurePolicy: FakePolicy {
        var policy = FakePolicy(revision: 2, authority: nil)
        policy.more = [("rules", "99")]
        return policy
    }

    private func retire(_ key: StateKey) {
        broker.land(.state(key, nil, partition: 0))
        broker[0].state.compact()
    }
}
