import CMillKafka

/// Owns an `rd_kafka_topic_partition_list_t` of one topic.
final class PartitionList {
    typealias Pointer = UnsafeMutablePointer<rd_kafka_topic_partition_list_t>

    private let pointer: Pointer

    init(topic: String, commits: [Int32: Commit]) {
        pointer = rd_kafka_topic_partition_list_new(Int32(commits.count))
        for (partition, commit) in commits.sorted(by: { $0.key < $1.key }) {
            let element: UnsafeMutablePointer = rd_kafka_topic_partition_list_add(pointer, topic, partition)
            element.pointee.offset = commit.offset
            guard case let text = commit.metadata, !text.isEmpty else { continue }
            // The list frees it.
            let count = text.utf8.count
            element.pointee.metadata = rd_kafka_mem_malloc(nil, count)
            element.pointee.metadata_size = count
            UnsafeMutableRawBufferPointer(start: element.pointee.metadata, count: count).copyBytes(from: text.utf8)
        }
    }

    convenience init(topic: String, offsets: [Int32: Int64]) {
        self.init(topic: topic, commits: offsets.mapValues { Commit(offset: $0) })
    }

    convenience init(topic: String, partitions: some Sequence<Int32>, offset: Int64) {
        self.init(topic: topic, offsets: Dictionary(partitions.map { ($0, offset) }) { first, _ in first })
    }

    deinit { rd_kafka_topic_partition_list_destroy(pointer) }

    func withPointer<Result, Failure>(_ body: (Pointer) throws(Failure) -> Result) throws(Failure) -> Result {
        defer { withExtendedLifetime(self) {} }
        return try body(pointer)
    }

    /// The numbers of the partitions of `topic` in a list that is someone else's.
    static func partitions(of topic: String, in list: UnsafePointer<rd_kafka_topic_partition_list_t>?) -> [Int32] {
        elements(of: list).filter { String(cString: $0.topic) == topic }.map(\.partition).sorted()
    }

    /// The offsets in a list, without those that stand for "none". Throws the first partition's error.
    static func offsets(in list: UnsafePointer<rd_kafka_topic_partition_list_t>?) throws(KafkaError) -> [Int32: Int64] {
        var offsets: [Int32: Int64] = [:]
        for element in elements(of: list) {
            try check(element.err)
            if element.offset >= 0 { offsets[element.partition] = element.offset }
        }
        return offsets
    }

    /// The same, each with its metadata.
    static func commits(in list: UnsafePointer<rd_kafka_topic_partition_list_t>?) throws(KafkaError) -> [Int32: Commit]
    {
        var commits = try offsets(in: list).mapValues { Commit(offset: $0) }
        for element in elements(of: list) where element.metadata != nil {
            let bytes = UnsafeRawBufferPointer(start: element.metadata, count: element.metadata_size)
            commits[element.partition]?.metadata = String(decoding: bytes, as: UTF8.self)
        }
        return commits
    }

    private static func elements(
        of list: UnsafePointer<rd_kafka_topic_partition_list_t>?
    ) -> UnsafeBufferPointer<rd_kafka_topic_partition_t> {
        UnsafeBufferPointer(start: list?.pointee.elems, count: Int(list?.pointee.cnt ?? 0))
    }
}

/// librdkafka's logical offsets. The header's own are macros that Swift imports as `Int32`.
enum LogicalOffset {
    static let beginning = Int64(RD_KAFKA_OFFSET_BEGINNING)
    static let end = Int64(RD_KAFKA_OFFSET_END)
    static let none = Int64(RD_KAFKA_OFFSET_INVALID)

    static func beforeEnd(by count: Int64) -> Int64 { Int64(RD_KAFKA_OFFSET_TAIL_BASE) - count }
}
