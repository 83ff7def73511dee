internal import CMillMicrohttpd
import Glibc

/// Reads and drops what clients still send after an early answer. Closing a socket with unread input resets it, and
/// the client then may never see the answer (RFC 9112, section 9.6).
final class LingeringSockets {
    /// Any more are closed at once.
    private static let countMax = 128
    private static let timeMax = Duration.seconds(5)
    private static let readBytesMax = 1 << 20

    private var open: [(socket: Int32, deadline: ContinuousClock.Instant)] = []
    private lazy var scratch = [UInt8](repeating: 0, count: Self.readBytesMax)

    deinit { for (socket, _) in open { close(socket) } }

    var sockets: [Int32] { open.map(\.socket) }

    /// Keeps a copy of the descriptor, so the caller closes its own.
    func add(_ socket: Int32) {
        guard open.count < Self.countMax, case let copy = fcntl(socket, F_DUPFD_CLOEXEC, 0), copy >= 0 else { return }
        shutdown(copy, Int32(SHUT_WR))
        open.append((copy, .now + Self.timeMax))
    }

    func read(at now: ContinuousClock.Instant) {
        var stillOpen = open.prefix(0)
        for entry in open {
            let count = recv(entry.socket, &scratch, Self.readBytesMax, Int32(MSG_DONTWAIT))
            if now < entry.deadline, count > 0 || count < 0 && errno == EAGAIN {
                stillOpen.append(entry)
            } else {
                close(entry.socket)
            }
        }
        open = Array(stillOpen)
    }
}
