import MillCrypto
import MillEncoding
import MillMessages
import MillRules

/// Says that every job below `offset` has its verdict in Kafka and its effect in the state topic, and holds what
/// belongs to the whole partition as of that offset exactly.
package struct Checkpoint: Equatable, Sendable {
    package var offset: Int64
    /// The number of keys, not counting unattested ones. A restore that finds fewer has lost some.
    package var keyCount: Int64
    package var policyRevision: Int64?
    /// A random number, chosen for a state topic's first checkpoint and copied to later ones, so that a store can
    /// detect a recreated topic.
    package var stateTopicEpoch: Int64?
    /// The cluster that the offsets are valid on, since most mirrors change them.
    package var clusterID: String
    /// The last job that was answered, used to detect a recreated jobs topic.
    package var lastJob: JobFingerprint?

    package init(offset: Int64, keyCount: Int64, policyRevision: Int64?, stateTopicEpoch: Int64?, clusterID: String) {
        self.offset = offset
        self.keyCount = keyCount
        self.policyRevision = policyRevision
        self.stateTopicEpoch = stateTopicEpoch
        self.clusterID = clusterID
    }

    /// Stays well below `Int64.max`, since an engine adds a small number to it.
    static func randomStateTopicEpoch() -> Int64 { .random(in: 0..<1 << 62) }

    /// A copy with a new epoch. Every store that reads it is rebuilt from the state topic.
    package func withNewStateTopicEpoch() -> Checkpoint {
        var checkpoint = self
        checkpoint.stateTopicEpoch = Self.randomStateTopicEpoch()
        return checkpoint
    }

    func encode(onto bytes: inout Bytes) {
        bytes.append(stateFormat)
        for number in [offset, keyCount, policyRevision, stateTopicEpoch] { bytes.append(number: number) }
        bytes.append(number: lastJob?.offset)
        bytes.append(bigEndian: lastJob?.fingerprint ?? 0)
        bytes.append(text: clusterID)
    }

    init(from reader: inout ByteReader) throws(Unreadable) {
        self = try reader.versioned { reader throws(Truncated) in
            guard let offset = try reader.number(), let keyCount = try reader.number() else { return nil }
            let revision = try reader.number()
            let stateTopicEpoch = try reader.number()
            let lastOffset = try reader.number()
            let fingerprint = try reader.integer(UInt64.self)
            var checkpoint = Checkpoint(
                offset: offset, keyCount: keyCount, policyRevision: revision, stateTopicEpoch: stateTopicEpoch,
                clusterID: try reader.text().string)
            checkpoint.lastJob = lastOffset.map { JobFingerprint(offset: $0, fingerprint: fingerprint) }
            return checkpoint
        }
    }
}

/// A job's offset and hash, enough to recognize it when it is read again.
package struct JobFingerprint: Equatable, Sendable {
    package var offset: Int64
    /// The start of its value's SHA-256.
    package var fingerprint: UInt64

    package init(offset: Int64, fingerprint: UInt64) {
        self.offset = offset
        self.fingerprint = fingerprint
    }

    package init(_ job: LogRecord) {
        self.init(offset: job.offset, digest: SHA256.hash((job.value ?? [])[...]))
    }

    init(offset: Int64, digest: Digest) { self.init(offset: offset, fingerprint: digest.leadingNumber) }
}

/// A policy that has been in force, kept since retention may delete the job that brought it.
package struct PolicyRecord: Equatable, Sendable {
    package var revision: Int64
    package var partitions: Int32
    package var text: Bytes

    package init(_ inForce: PolicyInForce) {
        self.init(revision: inForce.policy.revision, partitions: inForce.partitions, text: inForce.policy.text)
    }

    package init(revision: Int64, partitions: Int32, text: Bytes) {
        self.revision = revision
        self.partitions = partitions
        self.text = text
    }

    /// A policy that was once in force fails to parse only in a release that is older than its `rules`.
    package func inForce() throws(StopReason) -> PolicyInForce {
        guard let policy = try? Policy(parsing: text) else {
            throw (try? PolicyHeader(parsing: text)).map { .laterRules($0.rules, at: nil) }
                ?? .unreadableState(.damaged)
        }
        return PolicyInForce(policy, partitions: partitions)
    }

    func encode(onto bytes: inout Bytes) {
        bytes.append(stateFormat)
        bytes.append(number: revision)
        bytes.append(bigEndian: partitions)
        bytes.append(bigEndian: UInt32(text.count))
        bytes += text
    }

    init(from reader: inout ByteReader) throws(Unreadable) {
        self = try reader.versioned { reader throws(Truncated) in
            guard let revision = try reader.number(), case let partitions = try reader.integer(Int32.self),
                partitions > 0
            else { return nil }
            let text = try reader.take(Int(try reader.integer(UInt32.self)))
            return PolicyRecord(revision: revision, partitions: partitions, text: Bytes(text))
        }
    }
}

/// Jobs that an operator has skipped. They get no verdict from then on, and audits report them.
package struct Gap: Equatable, Sendable {
    package enum Cause: UInt8, Sendable {
        case deletedByRetention = 1
        case unknownRules = 2
    }

    package var offsets: Range<Int64>
    package var cause: Cause
    package var recordedAt: Instant

    package init(offsets: Range<Int64>, cause: Cause, recordedAt: Instant) {
        self.offsets = offsets
        self.cause = cause
        self.recordedAt = recordedAt
    }

    func encode(onto bytes: inout Bytes) {
        bytes.append(stateFormat)
        bytes.append(number: offsets.lowerBound)
        bytes.append(number: offsets.upperBound)
        bytes.append(cause.rawValue)
        bytes.append(bigEndian: recordedAt.milliseconds)
    }

    init(from reader: inout ByteReader) throws(Unreadable) {
        self = try reader.versioned { reader throws(Truncated) in
            guard let from = try reader.number(), let to = try reader.number(), from < to,
                let cause = Cause(rawValue: try reader.byte())
            else { return nil }
            return Gap(offsets: from..<to, cause: cause, recordedAt: try reader.instant())
        }
    }
}

extension [Gap] {
    package func gap(at offset: Int64) -> Gap? { first { $0.offsets.contains(offset) } }
}
