import MillCommand
import MillEngine
import MillLMDB
import MillNamespace
import MillStorage
import MillSystem
import MillWorker

let workerCommands: [Command] = [workerCommand, storeCheckCommand]

extension Option {
    fileprivate static let store = Option.value(
        "store", valueName: "DIR", help: "This worker's own directory; it can be deleted at any time",
        isRequired: true)
    fileprivate static let threads = Option.value(
        "threads", valueName: "N", help: "Threads that decide jobs; one for each core by default, up to 8")
    fileprivate static let checkpointMilliseconds = Option.value(
        "checkpoint-ms", valueName: "MS",
        help: "How long a job waits for its checkpoint; up to 4 times that in a backlog",
        default: "5000")
    fileprivate static let standby = Option.flag(
        "standby", help: "Follow the other workers silently, and answer the jobs whose verdicts are late")
    fileprivate static let takeoverMilliseconds = Option.value(
        "takeover-ms", valueName: "MS", help: "How long a standby waits for another worker's verdict", default: "200")
    fileprivate static let drainMilliseconds = Option.value(
        "drain-ms", valueName: "MS", help: "The longest that it serves a partition which it has given up",
        default: "10000")
    fileprivate static let sameOffsets = Option.flag(
        "same-offsets", help: "Trust checkpoints from another cluster, because the copy of the jobs kept their offsets")
}

private let workerCommand = Command(
    name: "worker", summary: "Join the pool and decide jobs",
    details: """
        The policy comes from the jobs topic and the keys from the state topic, so a worker needs nothing but a broker \
        and a scratch directory. On SIGTERM it checkpoints, leaves the group, serves on until the next owners have \
        caught up, and exits with 0. A second signal ends that wait.
        """,
    example: "attestmill worker -b localhost:9092 --store /var/lib/attestmill --http 0.0.0.0:9464",
    options: [
        .store, .threads, .checkpointMilliseconds, .standby, .takeoverMilliseconds, .drainMilliseconds, .sameOffsets,
        .crypto, .http,
    ] + Option.kafka
) { arguments in
    let takeoverTime = Duration.milliseconds(try arguments.integer(.takeoverMilliseconds, in: 1...3_600_000))
    let options = Worker.Options(
        // Each thread has its own connections and queues, so a large machine is better used by several workers.
        threads: try arguments.optionalInteger(.threads, in: 1...256) ?? min(availableCores, 8),
        checkpointInterval: .milliseconds(try arguments.integer(.checkpointMilliseconds, in: 1...3_600_000)),
        takeoverTime: arguments.has(.standby) ? takeoverTime : nil,
        drainTime: .milliseconds(try arguments.integer(.drainMilliseconds, in: 0...3_600_000)),
        trustsOtherClusters: arguments.has(.sameOffsets), crypto: try arguments.choice(.crypto))
    try prepareService(mappingAtLeast: Environment.mapSizeDefault)
    let worker = try Worker(
        Connection(arguments), storeDirectory: arguments.text(.store), options: options,
        version: arguments.programVersion)
    try worker.run(probeAddress: arguments.optionalText(.http))
    return .ok
}

private let storeCheckCommand = Command(
    name: "store check", summary: "Read one partition's store for damage",
    details: "Checks every page and record, and their digest. A worker does the same with each store that it opens.",
    example: "attestmill store check /var/lib/attestmill/partition-3",
    operands: [.required("DIR", help: "A partition's directory, under a worker's --store")]
) { arguments in
    let directory = arguments.operands[0]
    guard DiskStore.exists(in: directory) else {
        throw Failure(.noInput, "there is no store in \(printable(directory))")
    }
    do throws(StoreFault) {
        try DiskStore.check(directory: directory)
        return .ok
    } catch {
        switch error {
        case .damaged(let cause), .diverged(let cause): throw Failure(.finding, "the store is damaged: \(cause)")
        case .failing(let cause): throw Failure(.io, cause)
        }
    }
}
