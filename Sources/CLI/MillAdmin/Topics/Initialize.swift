import MillCommand
import MillKafka
import MillMessages
import MillNamespace
import MillSystem

enum Initialize {
    /// Divides evenly among 1, 2, 3, 4, 6, 8, 12, 16, 24 or 48 workers.
    private static let partitionsDefault: Int32 = 48
    /// Each is a store on some worker, and a few files on some broker for each topic.
    private static let partitionsMax: Int32 = 10_000
    /// The timeout for creating the reply topic when it alone is missing. Some brokers never answer an admin call.
    private static let repliesTimeout = Duration.seconds(2)

    private static let partitions = Option.value(
        "partitions", valueName: "N", help: "Fixed for the namespace's life; \(partitionsDefault) for a new one")
    private static let retention = Option.value(
        "retention", valueName: "DURATION", help: "How long to keep jobs and verdicts, such as 90d; else for ever")
    private static let replicationFactor = Option.value(
        "replication-factor", valueName: "N", help: "Copies of each partition; else 3, or fewer on a smaller cluster")

    static let command = Command(
        name: "init", summary: "Create a namespace's topics and give it a policy",
        details: "Creates only the topics that are missing, and changes none that exists. It is safe to repeat.",
        example: "attestmill init -b kafka:9092 --policy policy.json --partitions 12 --retention 90d",
        options: [.requiredPolicy, partitions, retention, replicationFactor, .sign] + Option.kafka, run: run)

    private static func run(_ arguments: Arguments) throws -> ExitStatus {
        let wanted = try arguments.optionalInteger(partitions, in: 1...partitionsMax)
        let retention = try arguments.optionalDuration(retention)
        let replicas = try arguments.optionalInteger(replicationFactor, in: 1...Int32(Int16.max))
        if retention == .zero {
            throw Failure(.usage, "--retention 0 would delete jobs at once; leave it out to keep them")
        }
        let connection = try Connection(arguments)
        let draft = try PolicyDraft(path: arguments.text(.requiredPolicy), keyPath: arguments.optionalText(.sign))
        var cluster = try Cluster(connection)

        let missing = cluster.missingTopics
        let count = try partitionCount(in: cluster, wanted: wanted)
        if let retention { advise(on: retention, isApplied: missing.contains(.jobs)) }
        let creator = TopicCreator(
            cluster: cluster, replicas: replicas, singleAttempt: missing == [.replies] ? repliesTimeout : nil)
        for topic in missing {
            let plan = TopicPlan(topic, in: cluster.namespace, partitions: count, retention: retention)
            do {
                if try creator.create(plan) {
                    Logger.standard.info("created a topic", ["topic": plan.name, "partitions": plan.partitions])
                }
            } catch {
                guard topic == .replies else { throw error }
                Logger.standard.warning("going on without a reply topic", ["topic": plan.name, "cause": error])
            }
        }
        try awaitTopics(in: &cluster)
        let scan = try PolicyScan(quickIn: cluster)
        if let inForce = scan.partitionContext.inForce?.policy.revision, inForce > draft.revision {
            try scan.checkPartitionCount()
            Logger.standard.warning(
                "a later policy is in force, so this one is not written",
                ["revision": draft.revision, "in_force": inForce])
        } else {
            try draft.publish(draft.job(for: cluster, after: scan), to: cluster)
        }
        return .ok
    }

    /// Other brokers hear of a new topic a moment after the controller. The reply topic may stay hidden from this user.
    private static func awaitTopics(in cluster: inout Cluster) throws(Failure) {
        let deadline = Deadline(after: cluster.connection.timeout)
        while cluster.missingTopics.contains(where: { $0 != .replies }) && !deadline.hasPassed {
            Thread.sleep(for: .milliseconds(100))
            try cluster.refresh()
        }
    }

    /// The partition count of the existing topics, or else `wanted` or the default. Throws if `wanted` conflicts.
    private static func partitionCount(in cluster: Cluster, wanted: Int32?) throws(Failure) -> Int32 {
        let present = Namespace.Topic.coPartitioned.filter(cluster.has)
        guard let first = present.first else { return wanted ?? partitionsDefault }
        let count = try cluster.partitionCount(of: present)
        guard wanted == nil || wanted == count else {
            throw Failure(
                .configuration,
                "\(cluster.namespace.topic(first)) has \(counted(count, "partition")), and a namespace keeps its count "
                    + "for life. Leave out --partitions, or choose another --namespace")
        }
        return count
    }

    private static func advise(on retention: Duration, isApplied: Bool) {
        if !isApplied {
            Logger.standard.warning("the jobs topic exists, so --retention does not change it")
        } else if retention < .seconds(86_400) {
            Logger.standard.warning("retention is under a day; jobs are lost if the workers are down for longer")
        }
    }
}
