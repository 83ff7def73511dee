import MillEncoding
import MillEngine
import MillFixtures
import MillMessages
import XCTest

/// An owner that has checkpointed up to offset 3, and a standby beside it.
final class StandbyTests: PoolTestCase {
    private let takeoverTime = Duration.milliseconds(200)
    private var owner: Worker!

    override func setUpWithError() throws { owner = try servingWorker() }

    private func newStandby(_ tune: (inout Tuning) -> Void = { _ in }) throws -> Worker {
        var settings = settings
        settings.takeoverTime = takeoverTime
        tune(&settings.tuning)
        let standby = Worker(broker, settings: settings)
        standby.assign(0)
        try standby.run()
        return standby
    }

    /// In steps that are too short to count as stalls.
    private func wait(_ standby: Worker, milliseconds: Int) throws {
        try standby.run()
        for _ in 0..<milliseconds / 10 { try standby.pass(.milliseconds(10)) }
    }

    private func takenOver() throws -> Worker {
        let standby = try newStandby()
        send(phone.assertion())
        try wait(standby, milliseconds: 200)
        XCTAssertEqual(standby.status()?.standby, .answering)
        return standby
    }

    func testItWritesNothingBesideAHealthyOwnerAndItsStoreFollows() throws {
        let standby = try newStandby()
        for _ in 0..<3 {
            send(phone.assertion(), phone.assertion())
            try wait(standby, milliseconds: 190)
            try owner.settle()
            try wait(standby, milliseconds: 400)
        }
        XCTAssertEqual(standby.io.written.count, 0)
        XCTAssertEqual(standby.status()?.standby, .silent)
        XCTAssertEqual(standby.status()?.checkpointOffset, 9)
        XCTAssertEqual(try standby.stores[0].state(of: phone.keyID), history.state(of: phone.keyID))
    }

    func testItAnswersAtTheTakeoverTimeAndNotBefore() throws {
        let standby = try newStandby()
        send(phone.assertion(), phone.assertion(counter: 2))
        try wait(standby, milliseconds: 190)
        XCTAssertEqual(broker[0].verdicts.count, 3)
        try wait(standby, milliseconds: 10)
        XCTAssertEqual(broker[0].verdicts.dropFirst(3).map(\.reason), [nil, .counterReplayed])
        XCTAssertTrue(standby.events.contains(.tookOver(0, from: 3)))
        send(phone.assertion())
        try standby.run()
        assertAllAnswered()
    }

    func testItsOwnStallIsNotHeldAgainstTheOwner() throws {
        let standby = try newStandby()
        send(phone.assertion())
        try standby.run()
        try standby.pass(.seconds(60))
        XCTAssertEqual(standby.io.written.count, 0)
    }

    func testNothingIsLateUntilItHasReadTheVerdictsToTheirEnd() throws {
        let standby = try newStandby()
        send(phone.assertion(), phone.assertion())
        try standby.run()
        try owner.run()
        _ = standby.io.fetch(.verdicts, 0, atMost: 1)
        _ = try standby.deliver(.verdicts, of: 0)
        for _ in 0..<100 { try standby.advance(by: .milliseconds(10)) }
        XCTAssertEqual(standby.io.written.count, 0)
    }

    func testVerdictsFromBeforeItsStartAreNotLate() throws {
        for _ in 0..<6 { send(phone.assertion()) }
        try owner.run()
        let standby = try newStandby()
        try wait(standby, milliseconds: 1000)
        XCTAssertEqual(standby.io.written.count, 0)
        XCTAssertEqual(standby.status()?.acknowledgedOffset, 9)
    }

    func testAVerdictForAJobThatDoesNotExistSilencesNothing() throws {
        let standby = try newStandby()
        for offset in [4, 1 << 40] {
            broker.plant(verdict: Bytes(#"{"outcome":"accepted","partition":0,"offset":\#(offset)}"#.utf8))
        }
        try wait(standby, milliseconds: 300)
        for _ in 0..<2 {
            send(phone.assertion())
            try wait(standby, milliseconds: 200)
        }
        assertAllAnswered()
    }

    func testAVerdictThatWasLeftOutIsWritten() throws {
        let standby = try newStandby()
        send(phone.assertion(), phone.assertion(), phone.assertion())
        for offset: Int64 in [3, 5] { broker.plant(verdict: try XCTUnwrap(history.entry(at: offset)?.verdict)) }
        try wait(standby, milliseconds: 200)
        XCTAssertEqual(broker[0].verdicts.dropFirst(3).map(\.offset), [4])
    }

    func testADifferenceIsReportedAndNoSecondVerdictIsWritten() throws {
        let standby = try newStandby()
        send(phone.assertion(counter: 1), phone.assertion(counter: 1))
        for (offset, old, new): (Int64, String, String) in [
            (3, #""detail":""#, #""detail":"Now: "#), (4, "rejected", "accepted"),
        ] {
            let verdict = String(decoding: try XCTUnwrap(history.entry(at: offset)?.verdict), as: UTF8.self)
            XCTAssertTrue(verdict.contains(old))
            broker.plant(verdict: Bytes(verdict.replacing(old, with: new).utf8))
        }
        try wait(standby, milliseconds: 400)
        XCTAssertEqual(standby.events.dropFirst(), [.diverged(0, offset: 4, members: ["outcome"])])
        XCTAssertEqual(standby.io.written.count, 0)
    }

    func testItFallsSilentOnASecondCopyOfItsNewestVerdict() throws {
        let standby = try takenOver()
        try wait(standby, milliseconds: 1000)
        XCTAssertEqual(standby.status()?.standby, .answering)
        try owner.run()
        try standby.run()
        XCTAssertEqual(standby.status()?.standby, .silent)
    }

    func testARestoringOwnersOldCopiesDoNotSilenceIt() throws {
        let standby = try takenOver()
        try owner.run(holding: [.verdicts])
        send(phone.assertion())
        try wait(standby, milliseconds: 110)
        while owner.io.land(from: 0) {}
        try standby.run()
        XCTAssertEqual(broker[0].verdicts.dropFirst(3).map(\.offset), [3, 4, 3])
        XCTAssertEqual(standby.status()?.standby, .answering)
    }

    func testItsCheckpointHasWhatChangedWhileItWasSilentAndTheReceiptsThatTheOwnerLost() throws {
        let standby = try newStandby()
        var other = FakePhone(seed: 9)
        send(other.importJob(), phone.job(.erase))
        try owner.run(holding: [.receipts])
        try wait(standby, milliseconds: 400)
        XCTAssertEqual(standby.io.written.count, 0)

        send(other.job(.inspect))
        try standby.settle()
        XCTAssertEqual(broker[0].highestCheckpoint, 6)
        let checker = InvariantChecker(history: history, broker: broker)
        try checker.checkAnswers(below: .max)
        try checker.checkTidiness()
        try checker.check(settledWorker().stores[0], reaches: 6)
    }

    func testATakeoverRepeatsTheRepliesThatTheOwnerMayNotHaveSent() throws {
        let standby = try newStandby()
        for pause in [300, 100, 0] {
            history.append(phone.assertion().json)
            var job = history.entries[history.entries.count - 1].job
            job.headers = ReplyAddress(topic: "attestmill.replies").headers
            broker[0].jobs.append(job)
            try owner.run()
            try wait(standby, milliseconds: pause)
        }
        send(phone.assertion())
        try wait(standby, milliseconds: 200)
        XCTAssertEqual(standby.io.repliesAgain, [4, 5])
    }

    func testAtItsCapItGoesOnFromTheOwnersNextCheckpoint() throws {
        let standby = try standbyAtItsCap()
        try owner.settle()
        try standby.run()
        XCTAssertTrue(standby.engine.wantsJobs)
        XCTAssertEqual(standby.status()?.acknowledgedOffset, 7)
        XCTAssertEqual(standby.io.written.count, 0)
    }

    func testAtItsCapItMakesRoomItselfIfTheOwnerDies() throws {
        let standby = try standbyAtItsCap()
        send(phone.assertion())
        try wait(standby, milliseconds: 400)
        try standby.settle()
        assertAllAnswered()
    }

    private func standbyAtItsCap() throws -> Worker {
        let standby = try newStandby { $0.dirtyKeysMax = 1 }
        var phones = (10..<14).map { FakePhone(seed: $0) }
        for index in phones.indices {
            send(phones[index].importJob())
            try owner.run()
            try wait(standby, milliseconds: 100)
        }
        XCTAssertFalse(standby.engine.wantsJobs)
        XCTAssertEqual(standby.status()?.acknowledgedOffset, 5)
        XCTAssertEqual(standby.io.written.count, 0)
        return standby
    }

    func testAnOwnerTombstonesWhatAStandbyHasLeftBehind() throws {
        let standby = try takenOver()
        try standby.settle()
        send(phone.job(.erase))
        try owner.settle()
        try InvariantChecker(history: history, broker: broker).checkTidiness()
    }

    func testAnOwnerThatWakesGoesOnFromTheStandbysCheckpoint() throws {
        let standby = try takenOver()
        try standby.settle()
        try owner.advance(by: .seconds(3))
        _ = owner.io.fetch(.state, 0, atMost: 100)
        while try owner.deliver(.state, of: 0) {}
        try owner.advance()
        try owner.run()
        XCTAssertEqual(owner.events.suffix(2), [.restoringAgain(0), .serving(0, from: 4)])
        XCTAssertEqual(broker[0].verdicts.count, 4)
    }

    func testASuccessorThatHasFilledAnEmptyStoreGoesOnFromTheNewestCheckpoint() throws {
        let successor = Worker(broker, settings: settings)
        successor.assign(0)
        try successor.run { successor.status()?.phase == .serving }
        send(phone.assertion())
        try owner.settle()
        try successor.advance()
        _ = successor.io.fetch(.state, 0, atMost: 100)
        while try successor.deliver(.state, of: 0) {}
        try successor.advance()
        try successor.run()
        XCTAssertEqual(successor.events, [.serving(0, from: 3), .restoringAgain(0), .serving(0, from: 4)])
        XCTAssertEqual(broker[0].verdicts.count, 4)
    }

    func testAnIdleOwnerTombstonesAZombiesLateWrite() throws {
        let old = try XCTUnwrap(history.state(of: phone.keyID))
        send(phone.job(.erase))
        try owner.settle()
        broker.land(.key(phone.keyID, old))
        try owner.pass(settings.tuning.followInterval)
        try InvariantChecker(history: history, broker: broker).checkTidiness()
    }

    func testAPartitionThatIsAskedForACheckpointServesOn() throws {
        send(phone.assertion())
        try owner.run()
        owner.engine.checkpoint(0)
        try owner.run()
        XCTAssertEqual(owner.events.last, .checkpointed(0))
        XCTAssertEqual(broker[0].highestCheckpoint, 4)
        send(phone.assertion())
        try owner.run()
        assertAllAnswered()
    }
}
