import MillEncoding
import MillMessages

/// What a date, or a Unix time in any unit, says in a column such as `revoked_at`.
enum WrittenTime: Hashable {
    /// The first or last value of some type of time, which stands in for null where a column cannot have one.
    case never
    /// With no time if it is past in both orders of day and month.
    case past(Instant?)
    /// Before App Attest, or in the future.
    case implausible
    /// Past in only one order of day and month.
    case ambiguous
    case unreadable

    /// A date may be in any zone, and a clock a little fast.
    private static let slack = Duration.seconds(24 * 3600)
    /// The limits of Go and .NET, MySQL, Windows, SQL Server (twice), Unix (twice), Foundation, and four digits.
    private static let limitDates = [
        (1, 1, 1), (1000, 1, 1), (1601, 1, 1), (1753, 1, 1), (1900, 1, 1), (1970, 1, 1), (2038, 1, 19), (4001, 1, 1),
        (9999, 12, 31),
    ].compactMap { Instant(year: $0, month: $1, day: $2, hour: 0, minute: 0, second: 0) }
    /// Zero, Postgres's infinities, the limits of integers, and the years 1 and 9999 in seconds and milliseconds.
    private static let limitNumbers: Set = [
        0, .infinity, -.infinity, Double(Int32.max), Double(UInt32.max), Double(Int64.max), Double(Int64.min),
        -62_135_596_800, -62_135_596_800_000, 253_402_300_799, 253_402_300_799_000, 253_402_300_799_999,
    ]

    /// `text` is in lower case.
    init(_ text: String, now: Instant) {
        let plausible = Limits.earliestTime...max(now + Self.slack, Limits.earliestTime)
        let date = WrittenDate(text)
        if date.readings.isEmpty, let number = Double(text.replacing(",", with: ".")) {
            self = Self.meaning(ofUnixTime: number, plausible: plausible)
        } else if date.isAllZeros {
            self = .never
        } else {
            let time = TimeOfDay(in: text)
            let meanings = Set(date.readings.map { Self.meaning(of: $0, in: date, at: time, plausible: plausible) })
            let pastCount = meanings.count { if case .past = $0 { true } else { false } }
            let disagreement: WrittenTime = pastCount > 1 ? .past(nil) : pastCount == 1 ? .ambiguous : .implausible
            self = meanings.count > 1 ? disagreement : meanings.first ?? .unreadable
        }
    }

    /// Each unit is a thousand times the next, so at most one gives a plausible time.
    private static func meaning(ofUnixTime number: Double, plausible: ClosedRange<Instant>) -> WrittenTime {
        if limitNumbers.contains(number) { return .never }
        let milliseconds = [number * 1e3, number, number / 1e3, number / 1e6].compactMap {
            Int64(exactly: $0.rounded())
        }
        return milliseconds.map(Instant.init(milliseconds:)).first(where: plausible.contains).map(past) ?? .implausible
    }

    private static func meaning(
        of day: Instant, in date: WrittenDate, at time: TimeOfDay, plausible: ClosedRange<Instant>
    )
        -> WrittenTime
    {
        if plausible.contains(day) { return .past(day + time.sinceMidnight) }
        // Zones and calendars move a limit by up to two days.
        guard let limit = limitDates.first(where: { ($0 - slack * 2...$0 + slack * 2).contains(day) }) else {
            return date.isBeforeCommonEra ? .never : .implausible
        }
        // A real time that was read in too small a unit also lands at the epoch, but not on the quarter hour.
        return limit.milliseconds != 0 || date.isOnQuarterHour ? .never : .implausible
    }
}
