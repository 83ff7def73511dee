import MillEncoding
import MillHTTP
import MillKafka

/// The headers that say how to send a job.
extension RequestHead {
    /// The trace context, for the job's record. One that is repeated, long or not ASCII is dropped, and refuses nothing.
    package var traceHeaders: [KafkaHeader] {
        func header(_ name: String) -> KafkaHeader? {
            guard let value = try? value(of: name), (1...FrontLimits.traceHeaderBytesMax).contains(value.count),
                value.allSatisfy({ (0x20..<0x7F).contains($0) })
            else { return nil }
            return KafkaHeader(name: name, value: Bytes(value))
        }
        guard let parent = header("traceparent") else { return [] }
        return [parent, header("tracestate")].compactMap(\.self)
    }

    /// RFC 7240.
    package var prefersAsync: Bool {
        items(of: "Prefer").contains { item in
            item.prefix { $0 != UInt8(ascii: ";") }.withoutBlanks.equalsIgnoringCase("respond-async")
        }
    }
}
