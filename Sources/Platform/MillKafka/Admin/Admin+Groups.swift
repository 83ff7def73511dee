import CMillKafka

extension Admin {
    package struct Member: Equatable, Sendable {
        /// What the coordinator has called it. No other member has the same.
        package let memberID: String
        package let clientID: String
        package let instanceID: String?
        package let host: String
        package let partitions: [Int32]
    }

    /// A partition for which the group has committed nothing is left out.
    package func commits(
        group: String, topic: String, partitions: some Sequence<Int32>, timeout: Duration
    ) throws(KafkaError) -> [Int32: Commit] {
        let wanted = PartitionList(topic: topic, partitions: partitions, offset: LogicalOffset.none)
        let request = wanted.withPointer { rd_kafka_ListConsumerGroupOffsets_new(group, $0) }
        defer { rd_kafka_ListConsumerGroupOffsets_destroy(request) }
        return try call(RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS, timeout: timeout, isForCoordinator: true) {
            client, options, replies in
            var requests = [request]
            rd_kafka_ListConsumerGroupOffsets(client, &requests, 1, options, replies)
        } read: { reply throws(KafkaError) in
            let results = elements { rd_kafka_ListConsumerGroupOffsets_result_groups(reply, $0) }
            guard let result = results.first else { return [:] }
            try check(borrowed: rd_kafka_group_result_error(result))
            return try PartitionList.commits(in: rd_kafka_group_result_partitions(result))
        }
    }

    /// The group's members, each with its partitions of `topic`.
    package func members(group: String, topic: String, timeout: Duration) throws(KafkaError) -> [Member] {
        try call(RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS, timeout: timeout, isForCoordinator: true) {
            client, options, replies in
            group.withCString { name in
                var names: [UnsafePointer<CChar>?] = [name]
                rd_kafka_DescribeConsumerGroups(client, &names, 1, options, replies)
            }
        } read: { reply throws(KafkaError) in
            let results = elements { rd_kafka_DescribeConsumerGroups_result_groups(reply, $0) }
            guard let result = results.first else { return [] }
            try check(borrowed: rd_kafka_ConsumerGroupDescription_error(result))
            return (0..<rd_kafka_ConsumerGroupDescription_member_count(result)).map { index in
                let member = rd_kafka_ConsumerGroupDescription_member(result, index)
                let share = rd_kafka_MemberAssignment_partitions(rd_kafka_MemberDescription_assignment(member))
                return Member(
                    memberID: text(rd_kafka_MemberDescription_consumer_id(member)) ?? "",
                    clientID: text(rd_kafka_MemberDescription_client_id(member)) ?? "",
                    instanceID: text(rd_kafka_MemberDescription_group_instance_id(member)),
                    host: text(rd_kafka_MemberDescription_host(member)) ?? "",
                    partitions: PartitionList.partitions(of: topic, in: share))
            }
        }
    }
}

private func check(borrowed error: OpaquePointer?) throws(KafkaError) {
    if let error { try check(rd_kafka_error_code(error), rd_kafka_error_string(error)) }
}
