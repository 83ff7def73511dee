extension Instant {
    /// Takes any offset and any number of fraction digits, and cuts them to milliseconds. A leap second is the last
    /// millisecond of its minute.
    ///
    /// If `isLenient`, it also takes what databases and `strftime` write: a space for `T`, and `+hhmm` or `+hh`.
    init?(rfc3339 text: Span<UInt8>, isLenient: Bool = false) {
        guard text.count > TimeFields.fixedBytes, TimeFields.hasMarks(text, isLenient: isLenient),
            let century = text.twoDigits(at: 0), let year = text.twoDigits(at: 2), let month = text.twoDigits(at: 5),
            let day = text.twoDigits(at: 8), let hour = text.twoDigits(at: 11), let minute = text.twoDigits(at: 14),
            let second = text.twoDigits(at: 17), second <= 60, let (fraction, end) = TimeFields.fraction(in: text),
            let minutesEast = TimeFields.offset(in: text, at: end, isLenient: isLenient),
            let start = Instant(
                year: century * 100 + year, month: month, day: day, hour: hour, minute: minute, second: 0)
        else { return nil }
        let exact = start.milliseconds + Int64(min(second * 1000 + fraction, 59_999) - minutesEast * 60_000)
        self.init(milliseconds: exact)
        guard milliseconds == exact else { return nil }
    }

    package init?(rfc3339 text: ByteSlice) { self.init(rfc3339: text.span) }

    package init?(rfc3339 text: ByteSlice, isLenient: Bool) { self.init(rfc3339: text.span, isLenient: isLenient) }

    package init?(rfc3339 text: String) { self.init(rfc3339: ByteSlice(text.utf8)) }

    /// In UTC, with milliseconds.
    package var rfc3339: String {
        String(decoding: Bytes(atMost: ByteWriter.rfc3339Bytes) { $0.put(rfc3339: self) }, as: UTF8.self)
    }
}

extension Instant: CustomStringConvertible {
    package var description: String { rfc3339 }
}

extension ByteWriter {
    static let rfc3339Bytes = 24

    package mutating func put(rfc3339 instant: Instant) {
        // Unsigned numbers divide in fewer steps.
        let sinceYearZero = UInt(instant.milliseconds - Instant.earliest.milliseconds)
        let (days, time) = sinceYearZero.quotientAndRemainder(dividingBy: 86_400_000)
        let date = CivilDate(daysSince1970: Int(days) + Int(Instant.earliest.milliseconds / 86_400_000))
        // A writer of its own has a known size, so the compiler drops its checks.
        var text = ByteWriter(skip(Self.rfc3339Bytes))
        text.put(field: UInt(date.year) / 100)
        text.put(field: UInt(date.year) % 100, then: "-")
        text.put(field: UInt(date.month), then: "-")
        text.put(field: UInt(date.day), then: "T")
        text.put(field: time / 3_600_000, then: ":")
        text.put(field: time / 60_000 % 60, then: ":")
        text.put(field: time / 1000 % 60, then: ".")
        text.put(field: time % 1000 / 10)
        text.put(UInt8(ascii: "0") + UInt8(time % 10))
        text.put(ascii: "Z")
    }

    /// Two digits.
    @inline(always)
    private mutating func put(field number: UInt, then mark: Unicode.Scalar? = nil) {
        let number = UInt8(truncatingIfNeeded: number)
        put(UInt8(ascii: "0") &+ number / 10)
        put(UInt8(ascii: "0") &+ number % 10)
        if let mark { put(ascii: mark) }
    }
}

private enum TimeFields {
    /// The length of "2026-10-12T06:20:14", in which each field has its place.
    static var fixedBytes: Int { 19 }

    @inline(always)
    static func hasMarks(_ text: Span<UInt8>, isLenient: Bool) -> Bool {
        text.has("-", at: 4) && text.has("-", at: 7) && text.has(":", at: 13) && text.has(":", at: 16)
            && (text.has("T", at: 10) || text.has("t", at: 10) || isLenient && text.has(" ", at: 10))
    }

    /// Zero when there is none.
    static func fraction(in text: Span<UInt8>) -> (milliseconds: Int, end: Int)? {
        guard text.has(".", at: fixedBytes) else { return (0, fixedBytes) }
        let start = fixedBytes + 1
        var end = start
        while text.byteOrZero(at: end).digit != nil { end += 1 }
        guard end > start else { return nil }
        @inline(always) func digit(_ place: Int) -> Int { start + place < end ? text[start + place].digit ?? 0 : 0 }
        return (digit(0) * 100 + digit(1) * 10 + digit(2), end)
    }

    /// In minutes east of UTC. It must end the text.
    static func offset(in text: Span<UInt8>, at start: Int, isLenient: Bool) -> Int? {
        if text.count == start + 1, text.has("Z", at: start) || text.has("z", at: start) { return 0 }
        let minutes: Int? =
            switch text.count - start {
            case 6 where text.has(":", at: start + 3): text.twoDigits(at: start + 4)
            case 5 where isLenient: text.twoDigits(at: start + 3)
            case 3 where isLenient: 0
            default: nil
            }
        guard let sign = text.has("+", at: start) ? 1 : text.has("-", at: start) ? -1 : nil,
            let hours = text.twoDigits(at: start + 1), hours < 24, let minutes, minutes < 60
        else { return nil }
        return sign * (hours * 60 + minutes)
    }
}

extension Span<UInt8> {
    @inline(always)
    fileprivate func has(_ mark: Unicode.Scalar, at index: Int) -> Bool { UInt32(byteOrZero(at: index)) == mark.value }

    @inline(always)
    fileprivate func twoDigits(at index: Int) -> Int? {
        guard let tens = byteOrZero(at: index).digit, let ones = byteOrZero(at: index + 1).digit else { return nil }
        return tens * 10 + ones
    }
}
