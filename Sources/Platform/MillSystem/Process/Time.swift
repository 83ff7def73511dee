import Glibc
import MillEncoding

extension Instant {
    /// The wall clock, which can jump. Measure spans with `ContinuousClock`.
    package static var now: Instant {
        var time = timespec()
        clock_gettime(CLOCK_REALTIME, &time)
        return Instant(milliseconds: Int64(time.tv_sec) * 1000 + Int64(time.tv_nsec) / 1_000_000)
    }
}

extension Duration {
    package var inSeconds: Double { self / .seconds(1) }

    /// For a person: "2.5 s", "12 min".
    package var spelled: String {
        let seconds = components.seconds
        return switch seconds {
        case ..<10: "\((inSeconds * 10).rounded() / 10) s"
        case ..<120: "\(seconds) s"
        case ..<7200: "\(seconds / 60) min"
        default: "\(seconds / 3600) h \(seconds / 60 % 60) min"
        }
    }
}
