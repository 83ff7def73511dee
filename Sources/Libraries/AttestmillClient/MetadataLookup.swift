import MillKafka
import Synchronization

/// What a new client or stream asks of the cluster, all within one timeout. It blocks.
struct MetadataLookup {
    /// A cluster of very many topics takes seconds to list them.
    private static let listingTimeout = Duration.seconds(10)

    /// librdkafka would report a token provider's error only as a broker that does not answer.
    private final class TokenError: Sendable {
        let last = Mutex<(any Error)?>(nil)
    }

    private let admin: Admin
    private let tokenError = TokenError()
    private let timeout: Duration
    private let deadline: Deadline
    private var partitionCounts: [String: Int32] = [:]

    init(_ configuration: AttestmillConfiguration) throws(AttestmillError) {
        var configuration = configuration
        if let provider = configuration.blockingTokenProvider {
            configuration.blockingTokenProvider = { [tokenError] in
                do {
                    let token = try provider()
                    tokenError.last.withLock { $0 = nil }
                    return token
                } catch {
                    tokenError.last.withLock { $0 = error }
                    throw error
                }
            }
        }
        admin = try configuration.client(Admin.init)
        timeout = configuration.connectTimeout
        deadline = Deadline(after: timeout)
        _ = try ask("connect", admin.clusterID)
        let metadata = try ask("list the topics", firstTimeout: Self.listingTimeout, admin.metadata)
        partitionCounts = metadata.topics.mapValues(\.partitionCount)
    }

    func partitionCount(of topic: String, remedy: String = "Check the namespace, or run 'attestmill init'")
        throws(AttestmillError) -> Int32
    {
        guard let count = partitionCounts[topic] else {
            throw AttestmillError(.configuration, "There is no topic \(topic) that this user may see. \(remedy).")
        }
        return count
    }

    /// The offsets that each of these partitions holds now.
    func offsets(of topic: String, partitions: Range<Int32>) throws(AttestmillError) -> [Range<Int64>] {
        let offsets = try ask("find the offsets of \(topic)") { timeout throws(KafkaError) in
            try admin.watermarks(of: topic, partitions: partitions, timeout: timeout)
        }
        return partitions.compactMap { offsets[$0] }
    }

    private func ask<Answer>(
        _ action: String, firstTimeout: Duration = .seconds(2), _ question: (Duration) throws(KafkaError) -> Answer
    ) throws(AttestmillError) -> Answer {
        do {
            return try retrying(until: deadline, firstTimeout: firstTimeout, question)
        } catch  where error.kind == .unreachable {
            let thrown = tokenError.last.withLock { $0 }
            throw AttestmillError(unreachable: admin, within: timeout, cause: thrown ?? error)
        } catch {
            throw AttestmillError(failingTo: action, error)
        }
    }
}
