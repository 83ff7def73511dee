import MillEncoding
import MillSystem

/// The man page of the program, a group of commands, or one command. It says what `--help` says.
package struct ManPage {
    private static let date = Option.value(
        "date", valueName: "YYYY-MM-DD", help: "The date in each page's footer; by default there is none"
    ).withoutVariable

    private let help: Help
    private var program: Program { help.program }

    /// The program's page comes first.
    package static func all(of program: Program) -> [ManPage] {
        let topics = program.commands.flatMap { [Array($0.words.prefix(1)), $0.words] }
        return topics.reduce(into: [[]]) { if !$0.contains($1) { $0.append($1) } }.map { topic in
            ManPage(help: Help(program: program, topic: topic, command: program.commands.first { $0.words == topic }))
        }
    }

    /// `program` is called when the command runs, since the program has this command among its own.
    static func command(named name: String, program: @escaping @Sendable () -> Program) -> Command {
        Command(
            name: "man-pages", summary: "Write a man page for each command",
            example: "\(name) man-pages ~/.local/share/man/man1", options: [date],
            operands: [.required("DIR", help: "Where to write them; it is created if it is missing")]
        ) { arguments in
            let directory = arguments.operands[0]
            try makeDirectories(directory)
            for page in all(of: program()) {
                let source = page.source(dated: arguments.optionalText(date) ?? "")
                try File(overwriting: "\(directory)/\(page.name).1").append(Bytes(source.utf8))
            }
            return .ok
        }
    }

    /// Such as `attestmill-policy-apply`.
    package var name: String { name(of: help.topic) }

    package func source(dated date: String) -> String {
        let title = Roff.escaped(name.uppercased())
        let release = Roff.escaped("\(program.name) \(program.version)")
        // Formatters read the date, and want its hyphens plain.
        let day = date.split(separator: "-").map(Roff.escaped).joined(separator: "-")
        let sections: [[String]] = [
            // No hyphenation or justification, which would break up options and paths.
            [#".TH "\#(title)" 1 "\#(day)" "\#(release)""#, ".nh", ".ad l"],
            Roff.section("NAME", [Roff.escaped("\(name) - \(summary)")]),
            Roff.section("SYNOPSIS", [synopsis]),
            Roff.section("DESCRIPTION", Roff.prose(help.command?.details ?? "")),
            Roff.section(
                "ARGUMENTS", (help.command?.operands ?? []).flatMap { Roff.item(Roff.italic($0.name), $0.help) }),
            Roff.section("OPTIONS", options),
            Roff.section("COMMANDS", members),
            Roff.section("ENVIRONMENT", variables),
            Roff.section("EXIT STATUS", help.topic.isEmpty ? exitStatuses : []),
            Roff.section("EXAMPLES", Roff.verbatim(help.examples.joined(separator: "\n"))),
            Roff.section("SEE ALSO", seeAlso),
        ]
        return sections.joined().joined(separator: "\n") + "\n"
    }

    private func name(of topic: [String]) -> String { ([program.name] + topic).joined(separator: "-") }

    private func reference(to topic: [String]) -> String { Roff.bold(name(of: topic)) + "(1)" }

    private var summary: String {
        if let command = help.command { return command.summary }
        return help.topic.isEmpty ? program.summary : "The \(help.topic.joined(separator: " ")) commands"
    }

    private var synopsis: String {
        let start = ([program.name] + help.topic).joined(separator: " ")
        return Roff.bold(start) + Roff.escaped(help.usage.dropFirst(start.count))
    }

    private var options: [String] {
        let version = help.topic.isEmpty ? [Option.flag("version", help: "Show the version")] : []
        return ((help.command?.options ?? []) + [.help] + version).flatMap { option in
            let value = option.kind == .flag ? "" : " " + Roff.italic(option.valueName)
            return Roff.item(
                option.spellings.map(Roff.bold).joined(separator: ", ") + value, help.explanation(of: option))
        }
    }

    private var members: [String] {
        program.members(of: help.topic).flatMap { Roff.item(reference(to: $0.words), $0.summary) }
    }

    private var variables: [String] {
        let items = (help.command?.options ?? []).filter(\.hasVariable).flatMap { option in
            let values =
                option.kind == .list ? ", with one value a line" : option.kind == .flag ? ": true or false" : ""
            return Roff.item(Roff.bold(program.variablePrefix + option.variableSuffix), option.spelling + values)
        }
        return items.isEmpty ? [] : Roff.prose("An option beats its variable, and an empty variable is unset.") + items
    }

    private var exitStatuses: [String] {
        ExitStatus.meanings.flatMap { Roff.item(Roff.bold("\($0.code)"), $0.meaning) }
    }

    private var seeAlso: [String] {
        guard help.topic.isEmpty else {
            return [help.topic.indices.map { reference(to: Array(help.topic.prefix($0))) }.joined(separator: ", ")]
        }
        return Roff.prose("The manual starts at share/doc/\(program.name)/README.md, under the prefix of this program.")
    }
}
