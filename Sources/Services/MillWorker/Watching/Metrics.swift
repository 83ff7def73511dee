import MillEngine
import MillMessages
import MillNamespace
import MillSystem

extension WorkerStatus {
    /// docs/monitoring.md lists these, and the alert rules and the dashboard use them by name.
    func write(to page: inout MetricsText) {
        let state = snapshot
        page.write(version: build.version, crypto: build.crypto, isBrokerReachable: state.isReachable == true)
        page.gauge(
            "attestmill_lag_unknown_seconds",
            help: "How long the leaders of its partitions have not said where they end.",
            state.endsUnknownSince.age.components.seconds)
        page.write(state.threadReports.values.reduce(into: VerdictCounts()) { $0.merge($1.verdictCounts) })
        let partitions = state.partitions.sorted { $0.key < $1.key }
        if build.isStandby {
            page.write(standingByFor: partitions)
            page.counter(
                "attestmill_verdicts_diverged_total", help: "Other workers' verdicts that differ from this standby's.",
                [:], state.divergedVerdicts)
        } else {
            page.write(owned: partitions)
        }
        page.write(replies, help: "Copies of verdicts for reply topics.")
    }
}

extension MetricsText {
    fileprivate mutating func write(_ verdictCounts: VerdictCounts) {
        func sums(by labels: (VerdictCounts.Kind) -> [String]?) -> [(key: [String], value: Int)] {
            Dictionary(
                verdictCounts.counts.compactMap { entry in labels(entry.kind).map { ($0, entry.count) } },
                uniquingKeysWith: +
            )
            .sorted { $0.key.lexicographicallyPrecedes($1.key) }
        }
        for (labels, count) in sums(by: {
            [$0.type?.rawValue ?? "unknown", $0.outcome.rawValue, $0.reason?.rawValue ?? ""]
        }) {
            counter(
                "attestmill_verdicts_total", help: "Verdicts written, repeats after a handover included.",
                ["type": labels[0], "outcome": labels[1], "reason": labels[2]], count)
        }
        for (labels, count) in sums(by: { kind in
            kind.appID.map { [$0, kind.outcome.rawValue, kind.reason?.rawValue ?? ""] }
        }) {
            counter(
                "attestmill_app_verdicts_total", help: "Verdicts that name an app of the policy.",
                ["app_id": labels[0], "outcome": labels[1], "reason": labels[2]], count)
        }
        for flag in Flag.allCases {
            for (labels, count) in sums(by: { kind in kind.flags.contains(flag) ? kind.appID.map { [$0] } : nil }) {
                counter(
                    "attestmill_app_flags_total", help: "Accepted proofs with a flag, such as a limit in report_only.",
                    ["app_id": labels[0], "flag": flag.rawValue], count)
            }
        }
        histogram(
            "attestmill_verdict_latency_seconds", help: "From a job's Kafka timestamp until it is decided.",
            verdictCounts.latency)
    }

    /// Under names of their own, so that no sum over the owners counts a partition twice.
    fileprivate mutating func write(standingByFor partitions: [(key: Int32, value: WorkerStatus.OwnedPartition)]) {
        for (number, owned) in partitions {
            for state in ["restoring", "catching_up", "silent", "answering", "stopped"] {
                gauge(
                    "attestmill_standby_state", help: "1 for the state that a standby's partition is in.",
                    ["partition": String(number), "state": state], owned.stateName == state ? 1 : 0)
            }
        }
        for (number, owned) in partitions {
            guard let lag = owned.lag else { continue }
            gauge(
                "attestmill_standby_lag", help: "Offsets whose verdict the standby has neither compared nor written.",
                ["partition": String(number)], lag)
        }
        for (number, owned) in partitions {
            counter(
                "attestmill_standby_takeovers_total", help: "How often the standby has begun to answer.",
                ["partition": String(number)], Int(owned.takeovers))
        }
    }

    fileprivate mutating func write(owned partitions: [(key: Int32, value: WorkerStatus.OwnedPartition)]) {
        for (number, owned) in partitions {
            for state in ["restoring", "serving", "stopped"] {
                gauge(
                    "attestmill_partition_state", help: "1 for the state that an owned partition is in.",
                    ["partition": String(number), "state": state], owned.stateName == state ? 1 : 0)
            }
        }
        func each(_ name: String, _ help: String, _ value: (WorkerStatus.OwnedPartition) -> Int64?) {
            for (number, owned) in partitions {
                if let value = value(owned) { gauge(name, help: help, ["partition": String(number)], value) }
            }
        }
        each("attestmill_partition_lag", "Offsets whose verdict is not yet in Kafka.") { $0.lag }
        each("attestmill_partition_draining", "1 while it is served only until its next owner has caught up.") {
            $0.drainDeadline == nil ? 0 : 1
        }
        each("attestmill_open_transaction_seconds", "How long a backend's open transaction has held jobs back.") {
            $0.openTransactionTime.components.seconds
        }
        each("attestmill_restore_records_read", "State records that a restore under way has read.") {
            if case .restoring(let records) = $0.status?.phase { Int64(records) } else { nil }
        }
        each("attestmill_keys_stored", "Keys that are registered, revoked or erased; it grows during a restore.") {
            if case .storing(let keys) = $0.status?.phase { keys } else { $0.status?.keyCount }
        }
        each("attestmill_last_checkpoint_timestamp_seconds", "When this worker last finished a checkpoint.") {
            $0.checkpointedAt.map { $0.milliseconds / 1000 }
        }
        each("attestmill_offsets_since_checkpoint", "Offsets that the next owner would decide again after a crash.") {
            owned in
            owned.status?.acknowledgedOffset.map { max(0, $0 - (owned.status?.checkpointOffset ?? 0)) }
        }
        each("attestmill_policy_revision", "The revision in force.") { $0.status?.policyRevision }
    }
}

extension WorkerStatus.OwnedPartition {
    fileprivate var stateName: String {
        switch (status?.phase, status?.standby) {
        case (.serving, nil): "serving"
        case (.serving, .catchingUp): "catching_up"
        case (.serving, .silent): "silent"
        case (.serving, .answering): "answering"
        case (.stopped, _): "stopped"
        case (.restoring, _), (.storing, _), (nil, _): "restoring"
        }
    }
}
