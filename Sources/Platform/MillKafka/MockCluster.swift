import CMillKafka
import MillPortability

/// librdkafka's stand-in for a broker, on a loopback port of this process. It has groups, but no admin calls and no
/// compaction, and it keeps only the newest 5 MiB of each partition.
package final class MockCluster: @unchecked Sendable {
    private static let brokerID: Int32 = 1

    /// As `host:port`.
    package let address: String
    private let host: ClientHandle
    private let cluster: OpaquePointer

    package init() throws(KafkaError) {
        host = try ClientHandle(ClientSettings([]), role: .admin(.readCommitted))
        guard let cluster = rd_kafka_mock_cluster_new(host.pointer, 1) else {
            throw KafkaError(RD_KAFKA_RESP_ERR__FAIL, "the embedded broker cannot listen on loopback")
        }
        self.cluster = cluster
        address = String(cString: rd_kafka_mock_cluster_bootstraps(cluster))
        // Three seconds otherwise, and newer mocks hang if that outlasts the member's session.
        typealias SetDelay = @convention(c) (OpaquePointer, Int32) -> Void
        // Only later versions have this function.
        loadedFunction("rd_kafka_mock_group_initial_rebalance_delay_ms", as: SetDelay.self)?(cluster, 100)
    }

    deinit { rd_kafka_mock_cluster_destroy(cluster) }

    package func createTopic(_ name: String, partitions: Int32) throws(KafkaError) {
        try check(rd_kafka_mock_topic_create(cluster, name, partitions, 1))
    }

    /// Drops every connection and refuses new ones. The records stay.
    package func goDown() { rd_kafka_mock_broker_set_down(cluster, Self.brokerID) }

    package func comeUp() { rd_kafka_mock_broker_set_up(cluster, Self.brokerID) }

    /// The next request to produce gets this one of Kafka's error codes.
    package func refuseNextBatch(code: Int32) {
        let produce: Int16 = 0
        rd_kafka_mock_push_request_errors_array(cluster, produce, 1, [rd_kafka_resp_err_t(code)])
    }

    package func delayAnswers(by delay: Duration) {
        rd_kafka_mock_broker_set_rtt(cluster, Self.brokerID, delay.timeout)
    }
}
