import MillEncoding

/// The part of a written time after its date, such as `07:08:09.5+02` or `7:08 PM`.
struct TimeOfDay {
    /// From midnight in UTC of the written date, so it can be negative or over a day.
    let sinceMidnight: Duration

    /// `text` is in lower case. With no offset the time is in UTC, and with no hour and minute it is midnight.
    init(in text: String) {
        let bytes = ByteSlice(text.utf8)
        let colon = bytes.firstIndex(of: UInt8(ascii: ":")) ?? bytes.startIndex
        var rest = bytes.dropFirst(colon - bytes[..<colon].suffix(2).reversed().prefix { $0.digit != nil }.count)
        guard colon > bytes.startIndex, var hour = rest.takeNumber(), rest.take(":"), let minute = rest.takeNumber()
        else {
            sinceMidnight = .zero
            return
        }
        let second = rest.take(":") ? rest.takeNumber() ?? 0 : 0
        let milliseconds = rest.take(".") || rest.take(",") ? rest.takeMilliseconds() : 0
        // Apple's and Java's formatters put a narrow space here.
        rest = rest.drop { $0 == UInt8(ascii: " ") || $0 >= 0x80 }
        if rest.take("pm") { hour = hour % 12 + 12 } else if rest.take("am") { hour %= 12 }
        let minutes = hour * 60 + minute - Self.minutesEast(in: rest)
        sinceMidnight = .seconds(minutes * 60 + second) + .milliseconds(milliseconds)
    }

    /// `+02`, `-0730` or `gmt+05:30`.
    private static func minutesEast(in text: ByteSlice) -> Int {
        var rest = text.drop { $0.digit == nil && !"+-".utf8.contains($0) }
        guard let sign = rest.take("+") ? 1 : rest.take("-") ? -1 : nil, let hours = rest.takeNumber() else { return 0 }
        _ = rest.take(":")
        return sign * (hours * 60 + (rest.takeNumber() ?? 0))
    }
}

extension ByteSlice {
    fileprivate mutating func take(_ mark: String) -> Bool {
        guard starts(with: mark.utf8) else { return false }
        self = dropFirst(mark.utf8.count)
        return true
    }

    /// Of one or two digits.
    fileprivate mutating func takeNumber() -> Int? {
        let digits = prefix(2).prefix { $0.digit != nil }.compactMap(\.digit)
        self = dropFirst(digits.count)
        return digits.isEmpty ? nil : digits.reduce(0) { $0 * 10 + $1 }
    }

    /// From the digits of a fraction, however many.
    fileprivate mutating func takeMilliseconds() -> Int {
        let digits = prefix { $0.digit != nil }.compactMap(\.digit)
        self = dropFirst(digits.count)
        return (digits + [0, 0, 0]).prefix(3).reduce(0) { $0 * 10 + $1 }
    }
}
