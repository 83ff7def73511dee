import MillEncoding

/// The prefix of one pool's topics and groups.
package struct Namespace: Hashable, Sendable, CustomStringConvertible {
    package enum Topic: String, CaseIterable, Sendable {
        case jobs, verdicts, state, receipts
        case deviceCheck = "devicecheck"
        case deviceCheckResults = "devicecheck-results"
        /// A backend may also bring reply topics of its own, whose names begin with this one's.
        case replies

        /// Those that verdicts and counters depend on. They have the same number of partitions.
        package static var coPartitioned: [Self] { [.jobs, .verdicts, .state] }

        /// The largest record that attestmill may write to it, with room for the record's key, headers and batch.
        package var recordBytesMax: Int {
            switch self {
            // A policy or a receipt may fill a whole job, and is stored in the state or the receipts topic too.
            case .jobs, .state, .receipts: Limits.jobBytesMax + 32 * 1024
            // A device token has at most 32 KiB, and a third more in base64.
            case .deviceCheck: 64 * 1024
            // All that these copy from a job has a limit, and together that comes to under 13 KiB.
            case .verdicts, .deviceCheckResults, .replies: 16 * 1024
            }
        }
    }

    package static let standard = Namespace(checked: "attestmill")
    /// Kafka allows a topic 249 bytes, and our longest suffix takes 20.
    package static let nameBytesMax = 229

    package let name: String

    /// Nil unless Kafka would take the topics' names: ASCII letters, digits, '.', '_' and '-'.
    package init?(_ name: String) {
        guard Self.isTopicName(name.utf8Span.span), name.utf8.count <= Self.nameBytesMax else { return nil }
        self.name = name
    }

    private init(checked name: String) { self.name = name }

    package var description: String { name }
    package var workerGroup: String { "\(name).workers" }
    package var standbyGroup: String { "\(name).standbys" }
    package var replyPrefix: String { topic(.replies) }

    package func topic(_ topic: Topic) -> String { "\(name).\(topic.rawValue)" }

    static func isTopicName(_ name: Span<UInt8>) -> Bool {
        (1...249).contains(name.count)
            && name.indices.allSatisfy {
                switch Unicode.Scalar(name[$0]) {
                case "a"..."z", "A"..."Z", "0"..."9", ".", "_", "-": true
                default: false
                }
            }
    }
}
