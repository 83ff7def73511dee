import MillKafka
import MillSystem

/// The metrics that the worker, the gateway and the front have in common.
extension MetricsText {
    /// Only a worker has a `crypto`.
    package mutating func write(version: String, crypto: String? = nil, isBrokerReachable: Bool) {
        let labels: Labels =
            if let crypto {
                ["version": version, "crypto": crypto, "librdkafka": Librdkafka.version]
            } else {
                ["version": version, "librdkafka": Librdkafka.version]
            }
        gauge("attestmill_build_info", help: "What is running.", labels, 1)
        gauge("attestmill_broker_reachable", help: "Whether a broker has answered lately.", isBrokerReachable ? 1 : 0)
    }

    package mutating func write(_ replies: ReplySender, help: String) {
        let counts = replies.counts
        for result in ReplySender.DeliveryResult.allCases {
            counter("attestmill_replies_total", help: help, ["result": result.rawValue], counts[result] ?? 0)
        }
    }
}
