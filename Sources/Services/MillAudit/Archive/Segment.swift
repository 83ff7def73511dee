import MillEncoding

/// Reads one file of an archive: a run of one partition's jobs or verdicts.
final class Segment {
    struct Location: Hashable {
        var historyTopic: HistoryTopic
        var partition: Int32
        /// From 1.
        var number: Int64

        var directory: String { "partition-\(zeroPadded(partition, to: 4))" }
        /// Within the archive.
        var path: String { "\(directory)/\(historyTopic.rawValue)-\(zeroPadded(number, to: 8)).segment" }

        func encode(onto bytes: inout Bytes) {
            bytes.append(UInt8(ascii: historyTopic == .jobs ? "J" : "V"))
            bytes.append(bigEndian: partition)
            bytes.append(bigEndian: number)
        }
    }

    struct Header {
        let location: Location
        /// The end offset of the previous segment.
        let start: Int64
        let previous: Digest

        var bytes: Bytes {
            var bytes = Bytes()
            location.encode(onto: &bytes)
            bytes.append(bigEndian: start)
            bytes.append(digest: previous)
            return bytes
        }
    }

    let file: ChecksummedFile.Reader
    let header: Header
    private var position: Int64

    init(_ file: ChecksummedFile.Reader) throws {
        guard let header = try? Header(file.header), header.bytes == file.header, header.start >= 0 else {
            throw try file.fault(.malformed)
        }
        self.file = file
        self.header = header
        position = header.start
    }

    func next(before end: Int64) throws -> Entry? {
        let entry = try file.next { try Entry(from: &$0, partition: header.location.partition) }
        guard let offsets = entry?.offsets else { return nil }
        guard position <= offsets.lowerBound, offsets.upperBound <= end else { throw try file.fault(.malformed) }
        position = offsets.upperBound
        return entry
    }
}

extension Segment.Location {
    init(from reader: inout ByteReader) throws(Truncated) {
        self.init(
            historyTopic: try reader.byte() == UInt8(ascii: "J") ? .jobs : .verdicts,
            partition: try reader.integer(Int32.self), number: try reader.integer(Int64.self))
    }
}

extension Segment.Header {
    fileprivate init(_ bytes: Bytes) throws(Truncated) {
        var reader = ByteReader(bytes)
        location = try Segment.Location(from: &reader)
        start = try reader.integer(Int64.self)
        previous = try reader.digest()
    }
}
