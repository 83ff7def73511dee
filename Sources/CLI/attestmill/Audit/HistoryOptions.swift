import MillAudit
import MillCommand
import MillEncoding
import MillMessages
import MillSystem

extension Option {
    static let fromArchive = Option.value(
        "from-archive", valueName: "DIR", help: "Read this archive in place of a broker")
}

/// The options with which `audit` and `verdicts` choose a history, and a part of it.
extension Arguments {
    func optionalArchive() throws -> Archive? {
        let archive = try optionalText(.fromArchive).map(Archive.init)
        if let segment = archive?.unindexedSegment {
            Logger.standard.warning(
                "the archive has later segments than its index, which are left out", ["such_as": segment])
        }
        return archive
    }

    /// Throws if `--namespace` names another.
    func requireNamespace(of archive: Archive) throws(Failure) {
        guard has(.namespace), case let name = try text(.namespace), name != archive.namespace.name else { return }
        throw Failure(.configuration, "\(archive.origin) is of namespace \(archive.namespace), not \(quoted(name))")
    }

    func period(from since: Option, upTo until: Option) throws(Failure) -> (since: Instant?, until: Instant?) {
        let time = "a time such as 2026-03-01T09:30:00Z, a date such as 2026-03-01, or an age such as 7d"
        let start = try optionalValue(since, expected: time) { Instant(typed: $0, now: .now) }
        let end = try optionalValue(until, expected: time) { Instant(typed: $0, now: .now) }
        if let start, let end, start >= end {
            throw Failure(.usage, "--since \(start) is not before --until \(end), which is not included")
        }
        return (start, end)
    }

    func optionalKeyID(_ option: Option) throws(Failure) -> KeyID? {
        try optionalValue(option, expected: "a key ID: 32 bytes in base64 or hex") { text in
            Hex.decode(text).flatMap { KeyID($0) } ?? Base64.decode(text).flatMap { KeyID($0) }
        }
    }
}
