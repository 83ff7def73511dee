/// A moment in Unix milliseconds, held within the years 0 to 9999 so that no sum overflows and each can be written.
package struct Instant: Hashable, Comparable, Sendable {
    package static let earliest = Instant(milliseconds: .min)
    package static let latest = Instant(milliseconds: .max)

    private static var earliestMilliseconds: Int64 { -62_167_219_200_000 }

    package let milliseconds: Int64

    package init(milliseconds: Int64) {
        self.milliseconds = min(max(milliseconds, Self.earliestMilliseconds), 253_402_300_799_999)
    }

    /// In UTC. Nil for a date or time that does not exist.
    package init?(year: Int, month: Int, day: Int, hour: Int, minute: Int, second: Int) {
        let date = CivilDate(year: year, month: month, day: day)
        guard date.exists, (0..<24).contains(hour), (0..<60).contains(minute), (0..<60).contains(second) else {
            return nil
        }
        self.init(milliseconds: Int64(((date.daysSince1970 * 24 + hour) * 60 + minute) * 60 + second) * 1000)
    }

    /// Equal for two moments of the same hour in UTC.
    package var hourNumber: Int64 { (milliseconds - Self.earliestMilliseconds) / 3_600_000 }

    package static func < (left: Instant, right: Instant) -> Bool { left.milliseconds < right.milliseconds }

    package static func - (later: Instant, earlier: Instant) -> Duration {
        .milliseconds(later.milliseconds - earlier.milliseconds)
    }

    package static func + (instant: Instant, span: Duration) -> Instant {
        Instant(milliseconds: Int64(clamping: Int128(instant.milliseconds) + span.attoseconds / 1_000_000_000_000_000))
    }

    package static func - (instant: Instant, span: Duration) -> Instant { instant + (.zero - span) }

    /// From seconds since 1970, as the public libraries take a time. What is no time at all, such as NaN, becomes one
    /// at which nothing is valid.
    package init(unixTime: Double) {
        self = Int64(exactly: (unixTime * 1000).rounded()).map(Instant.init(milliseconds:)) ?? .earliest
    }

    /// In seconds since 1970.
    package var unixTime: Double { Double(milliseconds) / 1000 }
}

/// A day of the Gregorian calendar.
struct CivilDate {
    var year: Int
    var month: Int
    var day: Int

    var exists: Bool {
        guard (0...9999).contains(year), (1...12).contains(month), (1...31).contains(day) else { return false }
        return day <= 28 || CivilDate(daysSince1970: daysSince1970).day == day
    }

    // Both directions count in years that start on 1 March, which puts the leap day last, and from 400 years before
    // year 0, which keeps every quotient positive. Five such months take 153 days.
    private static let daysBefore1970 = 719_468 + 146_097

    private static func days(inYears years: Int) -> Int {
        let years = UInt32(years)  // Unsigned numbers divide in fewer steps.
        return Int(years) * 365 + Int(years / 4) - Int(years / 100) + Int(years / 400)
    }

    var daysSince1970: Int {
        let years = year + 400 - (month <= 2 ? 1 : 0)
        return Self.days(inYears: years) + (153 * ((month + 9) % 12) + 2) / 5 + day - 1 - Self.daysBefore1970
    }
}

extension CivilDate {
    init(daysSince1970: Int) {
        let days = UInt32(daysSince1970 + Self.daysBefore1970)
        // A century has a quarter of 146,097 days, and a year a quarter of 1,461. `| 3` turns four times the day of the
        // century into that plus 3, as the first step has it (Neri and Schneider, "Euclidean affine functions").
        let (centuries, ofCentury) = (4 * days + 3).quotientAndRemainder(dividingBy: 146_097)
        let (yearsOfCentury, ofYear) = (ofCentury | 3).quotientAndRemainder(dividingBy: 1461)
        let years = Int(100 * centuries + yearsOfCentury)
        let dayOfYear = ofYear / 4
        let months = (5 * dayOfYear + 2) / 153
        month = Int((months + 2) % 12 + 1)
        day = Int(dayOfYear - (153 * months + 2) / 5 + 1)
        year = years - 400 + (month <= 2 ? 1 : 0)
    }
}
