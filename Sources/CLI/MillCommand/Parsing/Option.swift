/// One row of the table that drives parsing, help, man pages, completions and the names of variables.
package struct Option: Hashable, Sendable {
    enum Kind { case flag, value, list }

    let kind: Kind
    /// Without its dashes. A name of one letter is written with one dash.
    package let name: String
    let short: Character?
    let valueName: String
    let help: String
    let defaultValue: String?
    let isRequired: Bool
    let choices: [String]
    private(set) var hasVariable = true

    package static func flag(_ name: String, short: Character? = nil, help: String) -> Option {
        Option(
            kind: .flag, name: name, short: short, valueName: "", help: help, defaultValue: nil, isRequired: false,
            choices: [])
    }

    /// If it is given twice, the last one counts. Shells complete a `valueName` such as `a|b` to its alternatives.
    package static func value(
        _ name: String, short: Character? = nil, valueName: String, help: String, default defaultValue: String? = nil,
        isRequired: Bool = false
    ) -> Option {
        let alternatives = valueName.split(separator: "|").map(String.init)
        return Option(
            kind: .value, name: name, short: short, valueName: valueName, help: help, defaultValue: defaultValue,
            isRequired: isRequired, choices: alternatives.count > 1 ? alternatives : [])
    }

    /// May be given any number of times. Its environment variable holds one value a line.
    package static func list(
        _ name: String, short: Character? = nil, valueName: String, help: String, default defaultValue: String? = nil
    ) -> Option {
        Option(
            kind: .list, name: name, short: short, valueName: valueName, help: help, defaultValue: defaultValue,
            isRequired: false, choices: [])
    }

    /// The same option with no environment variable. Use it for an option that changes what its command does, and whose
    /// variable may be set for another command.
    package var withoutVariable: Option {
        var option = self
        option.hasVariable = false
        return option
    }

    /// As a message names it: `--policy`.
    package var spelling: String { (name.count == 1 ? "-" : "--") + name }

    var spellings: [String] { (short.map { "-\($0)" == spelling ? [] : ["-\($0)"] } ?? []) + [spelling] }

    /// After the program's prefix: `BOOTSTRAP_SERVER`.
    var variableSuffix: String { String(name.uppercased().map { $0 == "-" ? "_" : $0 }) }
}

extension Option {
    static let help = Option.flag("help", short: "h", help: "Show this help")
}

/// A word on the command line that is no option.
package struct Operand: Sendable {
    enum Kind { case required, optional, repeated }

    let kind: Kind
    let name: String
    let help: String

    package static func required(_ name: String, help: String) -> Operand {
        Operand(kind: .required, name: name, help: help)
    }

    package static func optional(_ name: String, help: String) -> Operand {
        Operand(kind: .optional, name: name, help: help)
    }

    /// Any number, none included.
    package static func repeated(_ name: String, help: String) -> Operand {
        Operand(kind: .repeated, name: name, help: help)
    }
}
