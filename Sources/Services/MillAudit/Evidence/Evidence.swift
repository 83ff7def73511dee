import MillEncoding
import MillMessages
import MillSystem

/// One key's records, each with the proof that it is in a signed tree. Nothing in it is trusted until it is checked.
package struct Evidence: Equatable, Sendable {
    package struct Record: Equatable, Sendable {
        package var historyTopic: HistoryTopic
        /// Without its record key, which no leaf covers.
        package var record: LogRecord
        package var index: Int64
        /// From the leaf up.
        package var path: [Digest] = []

        var place: String { "record \(record.offset) of the \(historyTopic.rawValue)" }

        func isIncluded(under head: TreeHead) -> Bool {
            var hasher = LeafHasher(historyTopic)
            return MerkleTree.root(from: hasher.hash(record), at: index, size: head.size, path: path[...]) == head.root
        }
    }

    private static let format: Int64 = 1
    /// An assertion and its verdict take under 4 KB with their paths, so this holds a key's first 16,000.
    package static let bytesMax = 64 << 20
    /// The file, its records, a record, its path, and a hash.
    private static let depthMax = 5
    /// A file may have this many values, and one more for each `bytesPerValueMin`. A parsed value takes over 100 bytes
    /// of memory, and in real evidence most are hashes, which take 47 of the file.
    private static let spareValuesMax = 1 << 18
    private static let bytesPerValueMin = 32
    package static let tooLarge = Failure(
        .data,
        "the key's evidence would be over \(bytesMax >> 20) MiB. Choose an earlier request with --id, or have the "
            + "archive audited with 'attestmill audit --key --signer'")

    package var namespace: Namespace
    /// The jobs topic's count. It decides only whether a job before the first policy is `misrouted`.
    var partitions: Int32
    package var checkpoint: Bytes
    /// The key's jobs, their verdicts, and the policy jobs before them.
    package var records: [Record]
    /// Without these, a policy that was refused could be shown in place of the one that was applied.
    package var policyVerdicts: [Record]

    package var json: Bytes {
        var json = JSONObjectWriter()
        json.add("format", Self.format)
        json.add("namespace", namespace.name)
        json.add("partitions", partitions)
        json.add("checkpoint", String(decoding: checkpoint, as: UTF8.self))
        json.add("records", array: records.map(\.json))
        json.add("policy_verdicts", array: policyVerdicts.map(\.json))
        return json.finish()
    }
}

extension Evidence {
    /// Throws bad data for what is no evidence file of a known format, and a finding for one that has been spoiled.
    package init(parsing bytes: Bytes) throws(Failure) {
        try Self.refuseTooManyValues(in: bytes)
        let json: JSONValue
        do { json = try JSONValue(parsing: bytes, depthMax: Self.depthMax) } catch {
            throw Failure(.data, "the evidence is not the JSON that 'attestmill evidence make' prints: \(error)")
        }
        guard let members = JSONObjectReader(json) else { throw Failure(.data, "the evidence is not a JSON object") }
        if let format = json["format"]?.integer, format > Self.format {
            throw Failure(.data, "the evidence has format \(format), which a later release wrote. Upgrade attestmill")
        }
        do { try self.init(members) } catch { throw Failure(.finding, "the evidence is malformed: \(error.detail)") }
    }

    /// Counts the marks that can come before a value, which needs no memory. Base64 has none of them.
    private static func refuseTooManyValues(in bytes: Bytes) throws(Failure) {
        let valuesMax = spareValuesMax + bytes.count / bytesPerValueMin
        let (comma, bracket, brace) = (UInt8(ascii: ","), UInt8(ascii: "["), UInt8(ascii: "{"))
        var values = 0
        for byte in bytes where byte == comma || byte == bracket || byte == brace {
            values += 1
            guard values <= valuesMax else {
                throw Failure(.data, "the evidence has over \(valuesMax) values, too many for a file of its size")
            }
        }
    }

    /// No member may be unknown or repeated, since it could tell another reader what this one has not checked.
    private init(_ members: JSONObjectReader) throws(DecodingFailure) {
        try members.allow(only: ["format", "namespace", "partitions", "checkpoint", "records", "policy_verdicts"])
        _ = try members.required("format").integer(in: Self.format...Self.format)
        let name = try members.required("namespace")
        guard let namespace = Namespace(try name.text()) else { throw name.fault(mustBe: "a namespace") }
        self.init(
            namespace: namespace, partitions: try members.required("partitions").integer(in: 1...Int32.max),
            checkpoint: Bytes(try members.required("checkpoint").exactText(bytesMax: SignedNote.bytesMax).utf8),
            records: try members.required("records").list(Record.init),
            policyVerdicts: try members.required("policy_verdicts").list(Record.init))
    }
}

extension Evidence.Record {
    fileprivate init(_ field: JSONField) throws(DecodingFailure) {
        let members = try field.object()
        try members.allow(only: ["topic", "partition", "offset", "timestamp", "value", "index", "path"])
        let times = Instant.earliest.milliseconds...Instant.latest.milliseconds
        historyTopic = try members.required("topic").choice(among: HistoryTopic.allCases)
        record = LogRecord(
            partition: try members.required("partition").integer(in: 0...Int32.max - 1),
            offset: try members.required("offset").integer(in: 0...SegmentTree.sizeMax),
            timestamp: Instant(milliseconds: try members.required("timestamp").integer(in: times)),
            value: try members.required("value").bytes(max: Entry.keptBytesMax))
        index = try members.required("index").integer(in: 0...SegmentTree.sizeMax)
        path = try members.required("path").list { step throws(DecodingFailure) in
            guard let hash = step.value.base64Digest else { throw step.fault(mustBe: "32 bytes in base64") }
            return hash
        }
    }

    fileprivate var json: Bytes {
        var json = JSONObjectWriter()
        json.add("topic", historyTopic.rawValue)
        json.add("partition", record.partition)
        json.add("offset", record.offset)
        json.add("timestamp", record.timestamp.milliseconds)
        json.add("value", base64: record.value)
        json.add("index", index)
        json.add("path", array: path.map { Bytes("\"\(Base64.encode($0.bytes))\"".utf8) })
        return json.finish()
    }
}
