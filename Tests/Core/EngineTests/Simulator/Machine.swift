import MillEngine
import MillFixtures
import MillMessages

/// A host with a disk and one owner or standby at a time, each part of which runs at a pace of its own.
final class Machine {
    /// For each activity, one turn in how many it happens. Zero is a stall.
    private struct Pace {
        var fetchJobs, fetchState, fetchVerdicts, deliver, answer, advance, write: Int
        var landVerdicts, landReceipts, landState: Int

        init(_ draw: () -> Int) {
            (fetchJobs, fetchState, deliver, answer, advance, write) = (draw(), draw(), draw(), draw(), draw(), draw())
            (fetchVerdicts, landVerdicts, landReceipts, landState) = (draw(), draw(), draw(), draw())
        }

        func ofLanding(in topic: Namespace.Topic) -> Int {
            topic == .verdicts ? landVerdicts : topic == .state ? landState : landReceipts
        }
    }

    enum Role {
        case owner, standby
        /// One that never runs out of memory, and so has no reason to write beside a healthy owner.
        case roomyStandby
    }

    let name: String
    private(set) var worker: Worker
    /// By partition, the highest checkpoint that the broker had when the last restore began.
    var floors: [Int64]
    private var pace = Pace { 1 }
    private var writesUntilRefusal = Int.max
    private var random: SeededRandom
    private let broker: MemoryBroker
    /// What each new worker's role is drawn from.
    private let roles: [Role]

    init(_ name: String, broker: MemoryBroker, roles: [Role], hasFiles: Bool, seed: UInt64) throws {
        (self.name, self.broker, self.roles, random) = (name, broker, roles, SeededRandom(seed: seed))
        let stores = try hasFiles ? broker.numbers.map { _ in try FileStore(bystanderCount: 120, seed: seed) } : nil
        worker = Worker(broker, stores: stores, settings: random.settings(for: random.pick(roles)))
        floors = broker.numbers.map { _ in 0 }
    }

    func changePace() {
        pace = random.oneIn(3) ? Pace { 1 } : Pace { random.pick([1, 1, 1, 1, 1, 1, 1, 2, 3, 8, 30, 0]) }
    }

    func pause() { pace = Pace { 0 } }

    func refuseSomeWrite() { writesUntilRefusal = random.below(12) }

    /// Starts a new worker on the same disk. Returns the old one's writes that had left it and may land yet.
    func kill(startingAs role: Role? = nil) -> [[MemoryBroker.Write]] {
        let sent = (worker.strays + worker.io.replaceProducer()).map { Array($0.prefix(random.below($0.count + 1))) }
        for store in worker.stores {
            if random.oneIn(2) { store.finishWrite() }
            store.kill()
        }
        worker = Worker(broker, stores: worker.stores, settings: random.settings(for: role ?? random.pick(roles)))
        return sent
    }

    /// At most one step of the engine's own, so that a kill can fall between any two.
    func takeTurn() throws {
        let io = worker.io
        for partition in broker.numbers {
            if isDue(pace.fetchJobs) { _ = io.fetch(.jobs, partition, atMost: 1 + random.below(6)) }
            if isDue(pace.fetchState) { _ = io.fetch(.state, partition, atMost: 1 + random.below(4)) }
            if isDue(pace.fetchVerdicts) { _ = io.fetch(.verdicts, partition, atMost: 1 + random.below(6)) }
            for stream in [Stream.state, .verdicts] where isDue(pace.deliver) {
                while try worker.deliver(stream, of: partition), !random.oneIn(5) {}
            }
            if isDue(pace.write) { worker.stores[Int(partition)].finishWrite() }
        }
        for queue in io.queues.indices where isDue(pace.ofLanding(in: io.queues[queue].topic)) {
            for _ in 0..<min(io.queues[queue].writes.count, 1 + random.below(6)) { landWrite(from: queue) }
        }
        if isDue(pace.answer) { _ = worker.deliverAnswers() }
        if isDue(pace.deliver) { _ = try worker.deliverJobs(atMost: 1 + random.below(6)) }
        if isDue(pace.advance) { try worker.advance(by: .seconds(1)) }
    }

    private func landWrite(from queue: Int) {
        writesUntilRefusal -= 1
        if writesUntilRefusal == -1 {
            worker.io.refuse(from: queue, landing: random.oneIn(4))
        } else {
            worker.io.land(from: queue, copies: random.oneIn(100) ? 2 : 1, reportingOffset: !random.oneIn(100))
        }
    }

    private func isDue(_ turns: Int) -> Bool { turns > 0 && random.oneIn(turns) }
}

extension SeededRandom {
    /// Sizes so small that a few keys meet every limit.
    fileprivate mutating func settings(for role: Machine.Role) -> Engine.Settings {
        var settings = Engine.Settings(namespace: .standard, clusterID: "simulated")
        settings.checkpointInterval = .seconds(pick([0, 1, 3, 10, 40]))
        settings.crypto = oneIn(8) ? .openssl : .auto
        settings.epochSeed = Int64(next() >> 2)
        settings.takeoverTime = role == .owner ? nil : .seconds(pick([1, 8, 20]))
        settings.tuning.dirtyKeysMax = role == .roomyStandby ? 1000 : pick([1, 3, 1000])
        settings.tuning.standbyBytesMax = role == .roomyStandby ? 1 << 20 : pick([1, 3000, 1 << 20, 1 << 20])
        settings.tuning.followSliceKeys = pick([1, 2, 1000])
        settings.tuning.followInterval = .seconds(pick([3, 30]))
        settings.tuning.followWaitMax = .seconds(pick([2, 10, 30]))
        settings.tuning.checkpointJobsMax = pick([2, 1000, 1000])
        settings.tuning.unacknowledgedMax = pick([2, 10, 1000, 1000])
        settings.tuning.checkpointSliceKeys = pick([1, 2, 1000])
        settings.tuning.mergeSliceKeys = pick([1, 2, 1000])
        settings.tuning.sortBytes = pick([1, 600, 1 << 20])
        settings.tuning.rebuildsMax = .max
        return settings
    }
}
