import MillCrypto
import MillEncoding
import MillMessages

/// Hashes records as leaves of an archive's tree. A leaf is the line `TOPIC PARTITION OFFSET TIMESTAMP DIGEST`.
struct LeafHasher {
    /// The longest topic, three numbers, a digest in base64, and what parts them.
    private static let leafBytesMax = 128

    private let topic: StaticString
    /// Kept for its memory.
    private var leaf = Bytes()

    init(_ historyTopic: HistoryTopic) { topic = historyTopic == .jobs ? "jobs " : "verdicts " }

    mutating func hash(_ record: LogRecord) -> Digest {
        let digest = SHA256.hash(record.value?.prefix(Entry.keptBytesMax) ?? [])
        leaf.removeAll(keepingCapacity: true)
        leaf.append(atMost: Self.leafBytesMax) { [topic] line in
            line.put(ascii: topic)
            line.put(decimal: Int64(record.partition))
            line.put(ascii: " ")
            line.put(decimal: record.offset)
            line.put(ascii: " ")
            line.put(decimal: record.timestamp.milliseconds)
            line.put(ascii: " ")
            line.put(base64: digest)
            line.put(ascii: "\n")
        }
        return MerkleTree.leafHash(leaf.span)
    }
}
