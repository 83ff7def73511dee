import MillCommand
import MillEncoding
import MillFixtures
import MillMessages
import MillNamespace
import MillSystem

private let serve = Option.flag("serve", help: "Keep a broker, a worker and the HTTP front running, for your backend")
private let listen = Option.value(
    "listen", valueName: "HOST:PORT", help: "With --serve, the front's address; by default a free port of loopback"
).withoutVariable
/// Not `--ca`, whose variable may still name the directory of a demo that has ended.
private let trust = Option.value(
    "trust", valueName: "DIR", help: "The test CA that 'fake policy' made there; by default a new one")
/// More than one, so that a backend with the wrong partitioner finds out here.
private let partitions: Int32 = 4

let demoCommand = Command(
    name: "demo", summary: "Run a broker, a worker and some simulated phones",
    details: """
        Starts librdkafka's mock cluster on a loopback port and a real worker, sends the proofs of honest and \
        dishonest phones, kills the worker so that a standby takes over, and audits the result. It needs no Kafka and \
        no network, and leaves nothing behind. The exit status is 1 if a verdict is not the expected one.
        """,
    example: "attestmill demo\nattestmill demo --serve", options: [serve, listen, .trustContentDigest, trust]
) { arguments in
    try interruptibly {
        let scratch = try TemporaryDirectory(prefix: "attestmill-demo")
        let directory =
            try arguments.optionalText(trust).map(AuthorityDirectory.init(opening:))
            ?? AuthorityDirectory(creating: scratch.path + "/ca")
        let policy = FakePolicy(rules: .latest, authority: directory.authority)
        try LocalDeployment.run(
            on: .forDemo(), partitions: partitions, policy: policy, scratch: scratch, hasStandby: !arguments.has(serve)
        ) { deployment in
            if arguments.has(serve) {
                let front = try DemoFront(
                    beside: deployment, address: arguments.optionalText(listen),
                    trustsContentDigest: arguments.has(.trustContentDigest))
                try deployment.serve(trusting: directory, through: front)
            } else {
                try deployment.perform(under: directory.authority)
            }
        }
        return .ok
    }
}

extension LocalDeployment {
    fileprivate func perform(under authority: TestAuthority) throws {
        let steps = DemoStep.all(under: authority)
        var answers: [ExactString: WrittenVerdict] = [:]
        try exchange(steps.map { RoutedJob($0.job, among: partitions) }) { answers[ExactString($0["id"] ?? "")] = $0 }

        var table = Table(["WHO", "DOES WHAT", "OUTCOME", "REASON"])
        for step in steps {
            guard case .text(let id) = step.job["id"], let answer = answers[ExactString(id)] else {
                throw Failure(.finding, "no verdict has the ID of the job in which someone \(step.action)")
            }
            try step.expected.require(of: answer)
            table.add([step.sender, step.action, answer.outcome.rawValue, answer["reason"] ?? ""])
        }
        let output = Output()
        try output.line("A worker has read \(steps.count) jobs from an embedded Kafka broker, and answered:\n")
        try output.line(withOutcomesInColour(table.description))
        try output.flush()
        try output.line("\n" + failOver(under: authority))
        try output.line(
            "\nAn audit now replays the jobs, and the policy in each partition, and compares the verdicts:\n")
        try output.flush()
        try ChildProcess(["audit"], on: demoCluster, log: nil, scratch: scratch).finish()
        try output.line("\nTo try a backend of your own: \(shellWord(CommandLine.arguments[0])) demo --serve")
        try output.flush()
    }
}
