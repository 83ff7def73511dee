import MillCommand
import MillEncoding
import MillFixtures
import MillKafka
import MillMessages
import MillNamespace
import MillSystem

/// A whole deployment for the length of one command: topics, a policy, and a real worker in a process of its own.
final class LocalDeployment {
    /// The embedded broker drops what is beyond the newest 5 MiB of a partition, in batches of up to 1 MB.
    private static let unansweredBytesMax = 3 << 20
    /// The assumed size of a verdict. The same limit applies to verdicts, which can be larger than their jobs.
    private static let verdictBytes = 768
    /// Sending pauses this often, so that verdicts are read meanwhile.
    private static let burstMax = 4096
    /// Joining a group takes seconds. A worker that says nothing for a minute is stuck.
    private static let verdictTimeout = Duration.seconds(60)
    private static let pollInterval = Duration.milliseconds(50)

    let demoCluster: DemoCluster
    let partitions: Int32
    let scratch: TemporaryDirectory
    let policyPath: String
    /// Whichever process must be running for jobs to be answered.
    private(set) var worker: ChildProcess
    private var standby: ChildProcess?
    private let jobs: TopicWriter
    private let verdicts: VerdictConsumer

    /// Runs `body` once every partition has applied the policy, and takes it all down again.
    static func run<Result>(
        on demoCluster: DemoCluster, partitions: Int32, policy: FakePolicy, scratch: TemporaryDirectory,
        workerOptions: [String] = [], hasStandby: Bool = false,
        _ body: (LocalDeployment) throws -> Result
    ) throws -> Result {
        let progress = ProgressLine()
        progress.update("Starting a worker…")
        defer { demoCluster.deleteTopics() }
        let deployment = try LocalDeployment(demoCluster, partitions, policy, scratch, workerOptions)
        defer {
            deployment.worker.kill()
            deployment.standby?.kill()
        }
        if hasStandby { try deployment.startStandby() }
        try deployment.exchange([], alsoAwaiting: Int(partitions), Expectation.applied.require)
        progress.clear()
        return try body(deployment)
    }

    private init(
        _ demoCluster: DemoCluster, _ partitions: Int32, _ policy: FakePolicy, _ scratch: TemporaryDirectory,
        _ options: [String]
    ) throws {
        self.demoCluster = demoCluster
        self.partitions = partitions
        self.scratch = scratch
        policyPath = "\(scratch.path)/policy.json"
        try writeAtomically(policy.json, to: policyPath)
        try demoCluster.createEmbeddedTopics(partitions: partitions)
        let setUp = ["init", "--policy", policyPath, "--partitions", String(partitions)]
        try ChildProcess(setUp, on: demoCluster, log: "\(scratch.path)/init.log", scratch: scratch).finish()
        let work = ["worker", "--store", "\(scratch.path)/store"] + options
        worker = try ChildProcess(work, on: demoCluster, log: "\(scratch.path)/worker.log", scratch: scratch)
        jobs = try TopicWriter(demoCluster.connection, topic: .jobs)
        verdicts = try VerdictConsumer(demoCluster.connection, partitions: partitions)
    }

    private func startStandby() throws {
        let words = ["worker", "--standby", "--store", "\(scratch.path)/standby"]
        standby = try ChildProcess(words, on: demoCluster, log: "\(scratch.path)/standby.log", scratch: scratch)
    }

    /// Returns once the standby has told its group that it follows every partition.
    func awaitStandby() throws {
        let (admin, namespace) = (try demoCluster.connection.admin(), demoCluster.connection.namespace)
        let deadline = Deadline(after: Self.verdictTimeout)
        func followedCount() -> Int? {
            try? admin.commits(
                group: namespace.standbyGroup, topic: namespace.topic(.jobs), partitions: 0..<partitions,
                timeout: .seconds(1)
            ).count
        }
        while let standby, followedCount() != Int(partitions) {
            try standby.requireRunning()
            guard !deadline.hasPassed else { throw Failure(.unavailable, "the standby is not ready\(standby.logTail)") }
            Thread.sleep(for: Self.pollInterval)
        }
    }

    /// With SIGKILL, which leaves the standby to answer.
    func killWorker() {
        worker.kill()
        worker = standby.take() ?? worker
    }

    /// Sends the jobs in order, as fast as the worker takes them, and returns when each has had its verdict.
    func exchange(
        _ routedJobs: [RoutedJob], alsoAwaiting earlier: Int = 0, _ receive: (WrittenVerdict) throws -> Void
    ) throws {
        let window = Self.unansweredBytesMax / routedJobs.reduce(Self.verdictBytes) { max($0, $1.value.count) }
        var unanswered = Array(repeating: 0, count: Int(partitions))
        var unsent = routedJobs[...]
        var outstanding = routedJobs.count + earlier
        var deadline = Deadline(after: Self.verdictTimeout)
        while outstanding > 0 {
            var burst = 0
            while burst < Self.burstMax, let next = unsent.first, unanswered[Int(next.partition)] < window {
                try jobs.write(partition: next.partition, key: next.key, value: next.value)
                unanswered[Int(next.partition)] += 1
                unsent.removeFirst()
                burst += 1
            }
            try jobs.collect()
            let answers = try answers(waiting: burst == 0 ? Self.pollInterval : .zero)
            for answer in answers {
                unanswered[Int(answer.partition)] -= 1
                try receive(answer)
            }
            outstanding -= answers.count
            if !answers.isEmpty { deadline = Deadline(after: Self.verdictTimeout) }
            guard !deadline.hasPassed else {
                throw Failure(.unavailable, "the worker has stopped answering, \(outstanding) short\(worker.logTail)")
            }
        }
        try jobs.finish()
    }

    /// The verdicts that have come since the last call. Throws if the worker has ended.
    func answers(waiting timeout: Duration) throws -> [WrittenVerdict] {
        try worker.requireRunning()
        return try verdicts.next(waiting: timeout)
    }
}
