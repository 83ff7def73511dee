import MillCommand
import MillFixtures
import MillNamespace
import MillSystem

private let json = Option.flag("json", help: "Print the result as one JSON object")
private let openSSLSpan = Duration.milliseconds(500)

let benchCommand = Command(
    name: "bench", summary: "Measure a worker's rate, beside OpenSSL's",
    details: """
        Sends signed jobs through a broker to a real worker, and checks every verdict. The broker is an embedded \
        one, unless -b or -F names yours: there it creates the topics of a new namespace, attestmill-bench-…, and \
        deletes them afterwards. The rate for each CPU-second counts the worker alone; the rate for each second \
        also depends on the broker and on this process, which want cores of their own.
        """,
    example: """
        attestmill bench
        attestmill bench --kind attestations --crypto openssl --json
        attestmill bench -b kafka.example.com:9092 --jobs 1000000
        """,
    options: BenchPlan.options + [json] + Option.kafka.filter { $0 != .namespace }
) { arguments in
    let plan = try BenchPlan(arguments)
    return try interruptibly {
        let demoCluster = try DemoCluster.forBench(arguments)
        _ = try Cluster(demoCluster.connection)  // An absent broker should show before the signing, not after it.
        let result = try measure(plan, on: demoCluster)
        let output = Output()
        try arguments.has(json) ? output.line(result.json) : output.line(result.text)
        try output.flush()
        return .ok
    }
}

private func measure(_ plan: BenchPlan, on demoCluster: DemoCluster) throws -> BenchResult {
    let workload = try Workload(plan)
    return try LocalDeployment.run(
        on: demoCluster, partitions: plan.partitions, policy: FakePolicy(rules: .latest, authority: workload.authority),
        scratch: TemporaryDirectory(prefix: "attestmill-bench"), workerOptions: plan.workerOptions
    ) { deployment in
        try deployment.exchange(workload.registrations, expecting: .applied, as: "Registering")
        let rateBefore = measureOpenSSLRate(for: openSSLSpan)
        let spentBefore = try deployment.worker.cpuTime()
        let elapsed = try ContinuousClock().measure {
            try deployment.exchange(workload.jobs, expecting: plan.kind.expected, as: "Verifying")
        }
        let cpuTime = try deployment.worker.stop() - spentBefore
        // A machine's speed drifts. Taking OpenSSL's better reading avoids overstating the worker's lead.
        let rate = max(rateBefore, measureOpenSSLRate(for: openSSLSpan))
        return BenchResult(
            plan: plan, isBrokerEmbedded: demoCluster.embedded != nil, elapsed: elapsed, cpuTime: cpuTime,
            openSSLRate: rate)
    }
}

extension LocalDeployment {
    fileprivate func exchange(_ routedJobs: [RoutedJob], expecting expected: Expectation, as activity: String) throws {
        let progress = ProgressLine()
        let answersBetweenUpdates = 256
        var answered = 0
        try exchange(routedJobs) { answer in
            try expected.require(of: answer)
            answered += 1
            guard answered % answersBetweenUpdates == 0 else { return }
            progress.update("\(activity): \(grouped(answered)) of \(grouped(routedJobs.count))")
        }
    }
}
