import Glibc
import MillEncoding
import MillSystem

/// A program made of commands. It adds `--help`, `--version`, `man-pages` and `completions` to them.
package struct Program: Sendable {
    /// What a command line asks for.
    package enum Request {
        case show(String)
        case run(Command, Arguments)
    }

    let name: String
    let version: String
    let summary: String
    let commands: [Command]

    package init(name: String, version: String, summary: String = "", commands: [Command]) {
        self.name = name
        self.version = version
        self.summary = summary
        let manPages = ManPage.command(named: name) {
            Program(name: name, version: version, summary: summary, commands: commands)
        }
        self.commands = commands + [manPages, Completions.command(program: name, commands: commands + [manPages])]
    }

    var variablePrefix: String { name.uppercased() + "_" }

    package func main() -> Never {
        // A closed socket or pipe is then an error to handle, and no longer the end of the process.
        signal(SIGPIPE, SIG_IGN)
        reserveClosedStandardStreams()
        raiseOpenFileLimit()
        let words = Array(CommandLine.arguments.dropFirst())
        do {
            switch try interpret(words, environment: environmentVariables) {
            case .show(let text):
                try File.standardOutput.append(Bytes(text.utf8))
                end(ExitStatus.ok.code)
            case .run(let command, let arguments):
                end(try command.run(arguments).code)
            }
        } catch let error as FileError where error.cause == .system(EPIPE) && error.path == File.standardOutput.path {
            end(128 + SIGPIPE)  // As any filter does when its reader has seen enough.
        } catch {
            let failure = Failure(wrapping: error)
            var lines = "\(name): \(failure)".split(separator: "\n").map { printable(String($0)) }
            if failure.category == .usage {
                lines.append("See '\(([name] + topic(of: words)).joined(separator: " ")) --help'.")
            }
            try? StandardError.write(lines.joined(separator: "\n") + "\n")
            end(ExitStatus(failure.category).code)
        }
    }

    /// Not `exit`, whose handlers would free OpenSSL's state while a library's thread may still be using it.
    private func end(_ status: Int32) -> Never {
        fflush(nil)
        _exit(status)
    }

    /// `words` are the command line without the program's own name.
    package func interpret(_ words: [String], environment: [String: String]) throws(Failure) -> Request {
        if words.first == "help" { return try interpret(words.dropFirst() + ["--help"], environment: environment) }
        if words.first == "--version" || words == ["version"] { return .show("\(name) \(version)\n") }

        let topic = topic(of: words)
        let rest = words.dropFirst(topic.count)
        let command = commands.first { $0.words == topic }
        let next = rest.first.flatMap { $0.hasPrefix("-") ? nil : $0 }
        if let next, command?.operands.isEmpty ?? true, !members(of: topic).isEmpty {
            throw unknownCommand(next, in: topic)
        }
        if rest.prefix(while: { $0 != "--" }).contains(where: Option.help.spellings.contains) {
            return .show(Help(program: self, topic: topic, command: command).text)
        }
        guard let command else {
            let names = listing(Self.nextWords(after: topic, among: commands))
            let misplaced = rest.isEmpty ? "" : ", before any option"
            throw Failure(.usage, "name a command\(topic.map { " after \($0)" }.joined())\(misplaced): \(names)")
        }
        return .run(command, try Parser(command, of: self).parse(rest, environment: environment))
    }

    /// The commands whose names go on from `topic`.
    func members(of topic: [String]) -> [Command] {
        commands.filter { $0.words.starts(with: topic) && $0.words != topic }
    }

    static func nextWords(after topic: [String], among commands: [Command]) -> [String] {
        commands.reduce(into: []) { found, command in
            guard command.words.starts(with: topic), let word = command.words.dropFirst(topic.count).first else {
                return
            }
            if !found.contains(word) { found.append(word) }
        }
    }

    /// The leading words that name a command or a group.
    private func topic(of words: [String]) -> [String] {
        let depths = commands.map { command in Array(zip(command.words, words)).prefix { $0 == $1 }.count }
        return Array(words.prefix(depths.max() ?? 0))
    }

    private func unknownCommand(_ word: String, in topic: [String]) -> Failure {
        let names = Self.nextWords(after: topic, among: commands)
        let group = topic.map { $0 + " " }.joined()
        let nearest =
            commands.first { $0.words.last == word }?.name ?? nearestName(to: word, among: names).map { group + $0 }
        let hint = nearest.map { "did you mean \($0)?" } ?? "try \(listing(names))"
        return Failure(.usage, "there is no command \(quoted(group + word)); \(hint)")
    }
}
