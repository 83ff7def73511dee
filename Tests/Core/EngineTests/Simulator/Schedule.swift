import MillEncoding
import MillEngine
import MillFixtures
import MillMessages

/// One simulated run of a namespace: three unfenced owners and standbys and a stream of faults, all drawn from one seed.
final class Schedule {
    enum Fault: CaseIterable {
        /// Any worker may be given any partition, whoever else still believes that it has it.
        case assign, release, abandon
        /// It checkpoints and serves on, while another is given the partition.
        case drain
        case kill, pause, changePace
        case loseDisk, snapshotDisk, revertDisk, damageDisk, damageClosedDisk
        case landStrayWrites, refuseWrites, replaceProducer, refuseAllWrites
        case compact, rollSegment, expireJobs, expireVerdicts, recreateStateTopic, plantVerdict

        /// How often it happens beside the others, in a schedule that has it at all.
        func weight(onFiles hasFiles: Bool) -> Int {
            switch self {
            case .damageDisk, .damageClosedDisk: hasFiles ? 8 : 1
            case .assign, .changePace, .compact: 24
            case .kill, .landStrayWrites: 10
            case .release, .abandon, .drain, .pause, .snapshotDisk, .rollSegment: 5
            case .loseDisk, .revertDisk, .refuseWrites, .expireJobs, .plantVerdict: 3
            case .replaceProducer, .refuseAllWrites, .expireVerdicts, .recreateStateTopic: 1
            }
        }
    }

    /// One schedule in this many runs on the real store, which takes several times as long.
    private static let schedulesForOneOnFiles: UInt64 = 10
    /// One schedule in this many is also replayed. It shares no factor with the above, so some replays use files.
    private static let schedulesForOneReplayed: UInt64 = 3

    private let seed: UInt64
    private let hasFiles: Bool
    private var random: SeededRandom
    private let broker: MemoryBroker
    private let checkers: [InvariantChecker]
    private let machines: [Machine]
    private let isTraced: Bool
    /// By partition, how many of its jobs have been sent.
    private var sent: [Int]
    /// Writes whose producers are gone. Each list lands in order, at any later time.
    private var strays: [[MemoryBroker.Write]] = []
    private var snapshots: [Int32: DiskImage] = [:]
    private var hasRecreatedStateTopic = false

    init(seed: UInt64, workload: Workload, isTraced: Bool = false) throws {
        var random = SeededRandom(seed: seed)
        let broker = MemoryBroker(partitions: workload.histories.count)
        checkers = workload.histories.map { InvariantChecker(history: $0, broker: broker) }
        let hasFiles = seed.isMultiple(of: Self.schedulesForOneOnFiles)
        let roles: [Machine.Role] = random.pick([
            [.owner], [.owner, .owner, .standby], [.owner, .standby], [.standby],
        ])
        machines = try ["A", "B", "C"].map {
            try Machine($0, broker: broker, roles: roles, hasFiles: hasFiles, seed: random.next())
        }
        self.seed = seed
        self.hasFiles = hasFiles
        sent = checkers.map { _ in 0 }
        (self.random, self.broker, self.isTraced) = (random, broker, isTraced)
    }

    func run() throws {
        // A fault that hides another's effect is left out of some schedules altogether.
        let faults = Fault.allCases.flatMap { fault in
            let factor = fault == .assign ? 1 : random.pick([0, 1, 1, 1, 3])
            return repeatElement(fault, count: fault.weight(onFiles: hasFiles) * factor)
        }
        let (turns, turnsPerFault) = (random.pick([150, 300, 600]), random.pick([2, 4, 8]))
        for _ in 0..<turns {
            for checker in checkers where random.below(turns) < checker.history.entries.count {
                sendJob(of: checker.history)
            }
            let machine = random.pick(machines)
            if random.oneIn(turnsPerFault) { try inject(random.pick(faults), on: machine) }
            try machine.takeTurn()
            try observe(machine)
        }
        try finish()
    }

    /// The faults stop, and one worker, in whatever state they left it, has to finish the work.
    private func finish() throws {
        let survivor = random.pick(machines)
        trace("the faults stop, and \(survivor.name) is left")
        for machine in machines where machine !== survivor { strays += machine.kill() }
        for write in exchange(&strays, with: []).joined() { broker.land(write) }
        for checker in checkers { try checker.checkAnswersBehindState() }
        try checkReplays()
        try settle(survivor)
        if survivor.worker.settings.takeoverTime == nil, random.oneIn(2) {
            try checkSilence(of: random.pick(machines.filter { $0 !== survivor }), beside: survivor)
        }
        for checker in checkers {
            for entry in checker.history.entries[sent[Int(checker.history.partition)]...] {
                broker[checker.history.partition].jobs.append(entry.job)
            }
        }
        try settle(survivor)
        // A standby that has restored again finds its own verdicts in time, and leaves the checkpoint to an owner.
        if survivor.worker.engine.statuses.contains(where: { $0.standby == .silent }) {
            for checker in checkers { try checker.checkNoneIsMissing(below: .max, withReceipts: false) }
            _ = survivor.kill(startingAs: .owner)
        }
        try settle(survivor, untilCheckpointed: true)
        for checker in checkers {
            try checker.checkAnswers(below: .max)
            try checker.checkWhatAReaderSees()
            try checker.checkStateRecords()
            try checker.checkTidiness()
        }

        // A warm or stale disk, and then an empty one, must each come back with everything.
        let heir = random.pick(machines)
        for machine in [
            heir, try Machine("D", broker: broker, roles: [.owner], hasFiles: hasFiles, seed: random.next()),
        ] {
            _ = machine.kill(startingAs: .owner)
            try settle(machine)
            for checker in checkers {
                let partition = checker.history.partition
                try inspect(machine.worker.stores[Int(partition)]) {
                    try checker.check($0, reaches: checker.history.end)
                }
                try checker.checkTidiness()
                broker[partition].state.compact()
            }
        }
    }

    /// All but the last job go to a healthy owner, one at a time. A standby that follows it must write nothing.
    private func checkSilence(of standby: Machine, beside owner: Machine) throws {
        _ = standby.kill(startingAs: .roomyStandby)
        try settle(standby)
        let writeCount = standby.worker.io.written.count
        for checker in checkers {
            let partition = checker.history.partition
            for entry in checker.history.entries[sent[Int(partition)]...].dropLast() {
                broker[partition].jobs.append(entry.job)
                sent[Int(partition)] += 1
                if random.oneIn(2) { try standby.worker.run() }
                try settle(owner)
                try standby.worker.run()
                try settle(standby)
            }
        }
        for write in standby.worker.io.written[writeCount...] where !isTombstoneOfForgottenKey(write) {
            throw Violation("\(standby.name) has written beside a healthy owner: \(write)")
        }
    }

    /// A store that was away when the key expired may have missed its tombstone, and writes that once more.
    private func isTombstoneOfForgottenKey(_ write: MemoryBroker.Write) -> Bool {
        guard case .state(.key(let version), nil, let partition) = write else { return false }
        let history = checkers[Int(partition)].history
        return history.state(of: version.id, below: version.lastOffset + 1)?.isForgotten(at: history.end) == true
    }

    /// Runs before the last worker does, which would leave no unfinished checkpoint and no job to replay.
    private func checkReplays() throws {
        guard seed.isMultiple(of: Self.schedulesForOneReplayed) else { return }
        for checker in checkers {
            let replays = ReplayChecker(checker, hasFiles: hasFiles, seed: seed)
            try replays.checkFromNothing()
            try replays.checkFromStateTopic()
        }
    }

    /// A standby writes no checkpoint unless a verdict has been late.
    private func settle(_ machine: Machine, untilCheckpointed: Bool = false) throws {
        let needsCheckpoint = untilCheckpointed || machine.worker.settings.takeoverTime == nil
        for _ in 0..<Self.settlingsMax {
            for partition in broker.numbers { machine.worker.assign(partition) }
            try machine.worker.settle()
            try observe(machine)
            let isDone = broker.numbers.allSatisfy { partition in
                let status = machine.worker.status(of: partition)
                let reached = needsCheckpoint ? status?.checkpointOffset : status?.acknowledgedOffset
                return status?.phase == .serving && reached ?? 0 == broker[partition].jobs.available.upperBound
            }
            if isDone { return }
            try machine.worker.pass(machine.worker.settings.tuning.followWaitMax)
        }
        throw Violation("\(machine.name) is stuck: \(machine.worker.engine.statuses)")
    }

    /// Each one gets past one stop, and a workload has fewer than this.
    private static let settlingsMax = 10

    // MARK: What happens

    private func sendJob(of history: History) {
        let (partition, next) = (history.partition, sent[Int(history.partition)])
        guard next < history.entries.count - Workload.phonesInPartition else { return }
        let offset = history.entries[next].job.offset
        guard broker[partition].jobs.available.upperBound == offset || random.oneIn(2) else {
            return broker[partition].jobs.extend(to: offset)
        }
        broker[partition].jobs.append(history.entries[next].job)
        sent[Int(partition)] += 1
    }

    private func inject(_ fault: Fault, on machine: Machine) throws {
        let partition = Int32(random.below(checkers.count))
        let (worker, store) = (machine.worker, machine.worker.stores[Int(partition)])
        trace("\(machine.name), partition \(partition): \(fault)")
        switch fault {
        case .assign: worker.assign(partition)
        case .release: worker.engine.release(partition)
        case .abandon: worker.engine.abandon(partition)
        case .drain:
            worker.engine.checkpoint(partition)
            random.pick(machines).worker.assign(partition)
        case .pause: machine.pause()
        case .changePace: machine.changePace()
        case .kill: try kill(machine)
        case .loseDisk, .revertDisk:
            try kill(machine)
            try store.replaceDisk(with: fault == .revertDisk ? snapshots[partition] : nil)
        case .snapshotDisk: snapshots[partition] = try store.image()
        case .damageDisk: try store.damage(using: &random)
        case .damageClosedDisk:
            try kill(machine)
            try store.damage(using: &random)
        case .landStrayWrites: landStrayWrites()
        case .refuseWrites: machine.refuseSomeWrite()
        case .replaceProducer: worker.replaceProducer()
        case .refuseAllWrites:
            strays += worker.io.replaceProducer()
            worker.engine.refuseAll(because: "by the test")
        case .compact: broker[partition].state.compact { !random.oneIn(4) }
        case .rollSegment: worker.engine.rollStateSegment(of: partition)
        case .expireJobs: broker[partition].jobs.delete(below: broker[partition].highestCheckpoint)
        case .expireVerdicts:
            broker[partition].verdictsTopic.delete(below: broker[partition].verdictsTopic.available.upperBound)
        case .recreateStateTopic: recreateStateTopic()
        case .plantVerdict:
            let offset = checkers[Int(partition)].history.end + Int64(random.below(3))
            let verdict = #"{"outcome":"accepted","partition":\#(partition),"offset":\#(offset)}"#
            broker.plant(verdict: Bytes(verdict.utf8), in: partition)
        }
    }

    /// What it has told the group by then must be true.
    private func kill(_ machine: Machine) throws {
        for status in machine.worker.engine.statuses {
            let checker = checkers[Int(status.partition)]
            try checker.checkNoneIsMissing(below: status.acknowledgedOffset ?? 0, withReceipts: status.standby == nil)
            try checker.checkAnswersBehindState()
        }
        strays += machine.kill()
    }

    private func landStrayWrites() {
        strays.removeAll(where: \.isEmpty)
        guard let place = strays.indices.randomElement(using: &random) else { return }
        for _ in 0...random.below(strays[place].count) { broker.land(strays[place].removeFirst()) }
    }

    /// The remedy for a spoiled state topic, done as the message says. The workers keep their disks.
    private func recreateStateTopic() {
        guard broker.numbers.allSatisfy({ broker[$0].jobs.available.lowerBound == 0 }) else { return }
        for machine in machines { _ = machine.kill() }
        (strays, hasRecreatedStateTopic) = ([], true)
        broker.recreateStateTopic()
    }

    // MARK: What is watched

    private func observe(_ machine: Machine) throws {
        strays += exchange(&machine.worker.strays, with: [])
        for event in exchange(&machine.worker.events, with: []) {
            trace("\(machine.name): \(event)")
            try attend(to: event, of: machine)
        }
        // After several, as in `settle`, it is too late to see what the broker had at each.
        let starts = exchange(&machine.worker.io.starts, with: []).filter { $0.stream != .verdicts }
        for (stream, partition) in starts {
            let place = Int(partition)
            if stream == .state {
                // One that has an offset is being served, and only follows the topic.
                guard machine.worker.status(of: partition)?.acknowledgedOffset == nil else { continue }
                machine.floors[place] = broker[partition].highestCheckpoint
            } else if starts.count == 1 {
                try inspect(machine.worker.stores[place]) { store in
                    try checkers[place].check(store, reaches: machine.floors[place])
                    try checkers[place].checkNothingIsOverlooked(by: store)
                    try checkers[place].checkHoldsOnlyWhatWasWritten(store)
                }
            }
        }
    }

    /// The invariant checker may meet damage that the worker has not met yet.
    private func inspect(_ store: any SimulatedStore, _ check: (any SimulatedStore) throws -> Void) throws {
        do { try check(store) } catch StoreFault.damaged(let cause) where store.hasBeenDamaged(cause) {}
    }

    private func attend(to event: PartitionEvent, of machine: Machine) throws {
        switch event {
        case .serving, .released, .checkpointed, .restoringAgain, .tookOver, .fellSilent: return
        case .stopped(_, .writeRefused): return
        case .diverged(let partition, let offset, _):
            throw checkers[Int(partition)].violation("a standby differs on job \(offset)")
        // A zombie can fall behind retention. Its next try finds the newer checkpoint.
        case .stopped(let partition, .jobsDeleted(let jobs)) where jobs.lowerBound < broker[partition].highestCheckpoint:
            return
        case .stopped(let partition, .laterRules(_, at: let offset?)):
            broker.land(
                .gap(Gap(offsets: offset..<offset + 1, cause: .unknownRules, recordedAt: .earliest)), in: partition)
        case .stopped(let partition, let stop): throw checkers[Int(partition)].violation("a needless stop: \(stop)")
        case .rebuilding(let partition, let cause), .settingAside(let partition, let cause):
            guard !machine.worker.stores[Int(partition)].hasBeenDamaged(cause), !hasRecreatedStateTopic,
                stateTopicEpochs(of: partition).count < 2
            else { return }
            throw checkers[Int(partition)].violation("a sound store was rebuilt: \(cause)")
        }
    }

    /// Two owners may each write a first checkpoint, and then the loser's store looks like another topic's.
    private func stateTopicEpochs(of partition: Int32) -> Set<Int64> {
        Set(
            broker[partition].stateWritten.compactMap {
                if case .checkpoint(let one) = $0 { one.stateTopicEpoch } else { nil }
            }
        )
    }

    private func trace(_ line: @autoclosure () -> String) {
        guard isTraced else { return }
        let topics = broker.numbers.map {
            "jobs \(broker[$0].jobs.available), state \(broker[$0].state.available), checkpoint \(broker[$0].highestCheckpoint)"
        }
        print("\(line())  \(topics)")
    }
}
