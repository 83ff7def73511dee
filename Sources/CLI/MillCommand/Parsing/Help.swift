import MillSystem

/// The text of `--help` for the program, a group of commands, or one command.
struct Help {
    private static let columns = 100

    let program: Program
    let topic: [String]
    /// Nil if the topic only groups other commands.
    let command: Command?

    var text: String {
        let members = program.members(of: topic)
        let options = command.map { $0.options + [.help] } ?? []
        let exampleLines = examples.flatMap { $0.split(separator: "\n") }.map { "  " + $0 }
        let sections: [[String]] = [
            Self.wrap(command?.summary ?? (topic.isEmpty ? program.summary : ""), to: Self.columns),
            ["Usage: " + usage],
            Self.wrap(command?.details ?? "", to: Self.columns),
            Self.section("Arguments", command?.operands.map { ($0.name, $0.help) } ?? []),
            Self.section("Options", options.map { (synopsis(of: $0), explanation(of: $0)) }),
            Self.section("Commands", members.map { ($0.name, $0.summary) }),
            [exampleLines.count == 1 ? "Example:" : "Examples:"] + exampleLines,
            Self.wrap(footer, to: Self.columns),
        ]
        return sections.filter { !$0.isEmpty }.map { $0.joined(separator: "\n") + "\n" }.joined(separator: "\n")
    }

    var examples: [String] {
        command.map { [$0.example] } ?? program.members(of: topic).prefix(topic.isEmpty ? 1 : .max).map(\.example)
    }

    var usage: String {
        let start = [program.name] + topic
        guard let command else { return (start + ["COMMAND [options]"]).joined(separator: " ") }
        let required = command.options.filter(\.isRequired).map { "\($0.spelling) \($0.valueName)" }
        let others = required.count < command.options.count ? ["[options]"] : []
        let operands = command.operands.map { operand in
            switch operand.kind {
            case .required: operand.name
            case .optional: "[\(operand.name)]"
            case .repeated: "[\(operand.name)...]"
            }
        }
        return [start, required, others, operands].joined().joined(separator: " ")
    }

    private var footer: String {
        guard let command else {
            return "Each command has its own --help." + (topic.isEmpty ? " --version shows the version." : "")
        }
        guard let option = command.options.first(where: { $0.name.count > 1 && $0.hasVariable }) else { return "" }
        let variable = program.variablePrefix + option.variableSuffix
        let others = command.options.filter { !$0.hasVariable }.map(\.spelling).joined(separator: ", ")
        let which = others.isEmpty ? "Each option" : "Each option but \(others)"
        return "\(which) can also be set in the environment, such as \(option.spelling) with \(variable)."
    }

    private func synopsis(of option: Option) -> String {
        let indent = option.spellings[0].hasPrefix("--") ? "    " : ""
        return indent + option.spellings.joined(separator: ", ") + (option.kind == .flag ? "" : " " + option.valueName)
    }

    func explanation(of option: Option) -> String {
        option.help + (option.kind == .list ? " (repeatable)" : "")
            + (option.defaultValue.map { " (default: \($0))" } ?? "")
    }

    private static func section(_ title: String, _ rows: [(term: String, meaning: String)]) -> [String] {
        guard let width = rows.map(\.term.count).max() else { return [] }
        let lines = rows.flatMap { row in
            wrap(row.meaning, to: columns - width - 4).enumerated().map { number, line in
                "  " + padded(number == 0 ? row.term : "", to: width + 2) + line
            }
        }
        return [title + ":"] + lines
    }

    static func wrap(_ text: String, to width: Int) -> [String] {
        text.split(whereSeparator: \.isWhitespace).reduce(into: []) { lines, word in
            if let last = lines.last, last.count + 1 + word.count <= width {
                lines[lines.count - 1] += " " + word
            } else {
                lines.append(String(word))
            }
        }
    }
}

/// "a, b or c".
func listing(_ names: [String]) -> String {
    names.count > 1 ? names.dropLast().joined(separator: ", ") + " or " + names.suffix(1).joined() : names.joined()
}
