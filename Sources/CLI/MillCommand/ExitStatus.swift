import MillSystem

/// Zero, one, and the values of sysexits.h.
package struct ExitStatus: Equatable, Sendable {
    package static let ok = ExitStatus(code: 0)
    /// The command worked, and found what it looks for: a rejection, a differing verdict.
    package static let finding = ExitStatus(.finding)

    /// For the man page. A test keeps docs/commands.md the same.
    static let meanings: [(code: Int32, meaning: String)] = [
        (0, "done"),
        (1, "done, with a finding"),
        (64, "a wrong command line"),
        (65, "bad input data, or a damaged archive or snapshot"),
        (66, "a file is missing"),
        (69, "no broker answered, or no verdict came within --timeout"),
        (70, "a bug"),
        (74, "a file or disk failed, a standard stream is closed, or a limit of the process is too low"),
        (78, "a bad policy, a refused setting, failed authentication, or topics that are missing or do not fit"),
        (141, "the reader of standard output has gone, as after head"),
    ]

    package let code: Int32
}

extension ExitStatus {
    package init(_ category: Failure.Category) {
        code =
            switch category {
            case .finding: 1
            case .usage: 64
            case .data: 65
            case .noInput: 66
            case .unavailable: 69
            case .software: 70
            case .io: 74
            case .configuration: 78
            }
    }
}
