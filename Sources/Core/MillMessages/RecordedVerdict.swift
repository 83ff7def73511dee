import MillEncoding

/// A record of the verdicts topic that names a job of its own partition.
package struct RecordedVerdict {
    /// The offset of the job that it says it answers.
    package let job: Int64
    /// Its own offset.
    package let position: Int64
    package let json: Bytes

    package init(job: Int64, position: Int64, json: Bytes) {
        self.job = job
        self.position = position
        self.json = json
    }
}

extension RecordedVerdict {
    /// Reads only which job the verdict names. It counts as a match only after a full comparison.
    package init?(_ record: LogRecord) {
        guard let value = record.value, value.count <= JSONValue.verdictBytesMax,
            let place = Self.placeAsWorkersWriteIt(in: value.span) ?? Self.place(in: value),
            place.partition == record.partition, place.offset >= 0
        else { return nil }
        self.init(job: place.offset, position: record.offset, json: value)
    }

    private typealias Position = (partition: Int64, offset: Int64)

    private static let beforePartition = Bytes(#","partition":"#.utf8)
    private static let beforeOffset = Bytes(#","offset":"#.utf8)

    private static func place(in value: Bytes) -> Position? {
        guard let json = JSONValue(verdict: value), let partition = json["partition"]?.integer else { return nil }
        return json["offset"]?.integer.map { (partition, $0) }
    }

    /// A fast path for the layout that workers write, which saves parsing every verdict twice. A string cannot hold a
    /// bare quote, and a nested object ends the search.
    private static func placeAsWorkersWriteIt(in text: Span<UInt8>) -> Position? {
        func number(after prefix: Bytes, at position: inout Int, in text: Span<UInt8>) -> Int64? {
            var end = position + prefix.count
            var number = Int64(0)
            guard end < text.count else { return nil }
            for index in prefix.indices where text[position + index] != prefix[index] { return nil }
            let digitsMax = 18
            let start = end
            let limit = min(text.count - 1, end + digitsMax)
            while end < limit, let digit = text[end].digit {
                number = number * 10 + Int64(digit)
                end += 1
            }
            guard end > start, text[end] == UInt8(ascii: ",") else { return nil }
            position = end
            return number
        }
        var position = 1
        while position < text.count, text[position] != UInt8(ascii: "{") {
            if text[position] == UInt8(ascii: ","),
                let partition = number(after: beforePartition, at: &position, in: text)
            {
                return number(after: beforeOffset, at: &position, in: text).map { (partition, $0) }
            }
            position += 1
        }
        return nil
    }
}
