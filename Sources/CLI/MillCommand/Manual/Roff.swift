/// Text as the input of a man page formatter.
enum Roff {
    /// Characters that roff would obey, or typeset as something that a shell does not take.
    private static let escapes: [Unicode.Scalar: String] = [
        "\\": #"\e"#, "-": #"\-"#, "'": #"\(aq"#, "\"": #"\(dq"#, "`": #"\(ga"#, "^": #"\(ha"#, "~": #"\(ti"#,
    ]

    /// ASCII on one line, which is safe at the start of a line and inside a macro's quoted argument.
    static func escaped(_ text: some StringProtocol) -> String {
        let pieces = text.unicodeScalars.map { scalar in
            if let escape = escapes[scalar] { return escape }
            if scalar.properties.generalCategory == .control { return " " }
            if scalar.isASCII { return String(scalar) }
            let digits = String(scalar.value, radix: 16, uppercase: true)
            return #"\[u"# + String(repeating: "0", count: max(0, 4 - digits.count)) + digits + "]"
        }
        // A line that starts with a dot is a request.
        return (pieces.first == "." ? #"\&"# : "") + pieces.joined()
    }

    static func bold(_ text: String) -> String { #"\fB"# + escaped(text) + #"\fR"# }

    static func italic(_ text: String) -> String { #"\fI"# + escaped(text) + #"\fR"# }

    /// Lines that the formatter fills. They are short only for whoever reads the source.
    static func prose(_ text: String) -> [String] { Help.wrap(text, to: 60).map(escaped) }

    /// `term` is roff already.
    static func item(_ term: String, _ meaning: String) -> [String] { [".TP", term] + prose(meaning) }

    /// Lines that keep their breaks and spaces.
    static func verbatim(_ text: String) -> [String] { [".nf"] + text.split(separator: "\n").map(escaped) + [".fi"] }

    /// Nothing, if the body is empty.
    static func section(_ title: String, _ body: [String]) -> [String] { body.isEmpty ? [] : [".SH \(title)"] + body }
}
