import MillEncoding

/// What the user says about a table's columns, where the usual spellings do not serve.
package struct ColumnChoices: Sendable {
    /// The headings of each field. An empty list leaves the field out.
    package var named: [Field: [String]]
    var ignored: [String]

    package init(named: [Field: [String]] = [:], ignored: [String] = []) {
        self.named = named
        self.ignored = ignored
    }

    func ignores(_ heading: String) -> Bool { ignored.contains { $0.lowercased() == heading.lowercased() } }

    func fields(of heading: String) -> [Field] {
        guard !ignores(heading) else { return [] }
        let chosen = named.filter { $1.contains { $0.lowercased() == heading.lowercased() } }.keys
        guard chosen.isEmpty else { return Array(chosen) }
        guard let usual = Field(heading: heading), named[usual] == nil else { return [] }
        return (usual.canRevoke || usual.isTime) && !Heading(heading).isOfKeyTable ? [] : [usual]
    }

    /// Whether the user has ruled out every other column for this field.
    func settles(_ field: Field) -> Bool { named[field].map { $0.isEmpty || !field.canRevoke } ?? false }
}

/// Which of a table's columns hold which fields.
struct Columns {
    /// More than Postgres (1,600) or MySQL (4,096) lets a table have.
    static let countMax = 5000
    /// No database has longer names, and it keeps a row of data from being studied as a header.
    static let headingBytesMax = 256

    let headings: [String]
    let choices: ColumnChoices
    private var indexes: [Field: [Int]] = [:]

    init(_ headings: [String], choices: ColumnChoices) {
        self.headings = headings
        self.choices = choices
        guard headings.count <= Self.countMax else { return }
        let candidates = headings.indices.filter { headings[$0].utf8.count <= Self.headingBytesMax }
        for index in candidates {
            for field in choices.fields(of: headings[index]) { indexes[field, default: []].append(index) }
        }
        if indexes[.publicKey] == nil, choices.named[.publicKey] == nil {
            let forms = candidates.filter { Field.namesKeyForm(headings[$0]) && !choices.ignores(headings[$0]) }
            if !forms.isEmpty { indexes[.publicKey] = forms }
        }
        for (field, matches) in indexes where !field.canRevoke {
            let exact = matches.filter { Field.letters(of: headings[$0]) == Field.letters(of: field.rawValue) }
            if exact.count == 1 { indexes[field] = exact }
            // Tables often have two, such as `attested_at` and `created_at`.
            if field.isTime, let best = matches.min(by: { field.rank(of: headings[$0]) < field.rank(of: headings[$1]) })
            {
                indexes[field] = [best]
            }
        }
    }

    var fieldCount: Int { indexes.count }

    /// How many cells a row needs.
    var width: Int { indexes.filter { !$0.key.isTime }.values.joined().max().map { $0 + 1 } ?? 0 }

    /// The indexes of the columns that no field is read from.
    var unread: [Int] { Set(headings.indices).subtracting(indexes.values.joined()).sorted() }

    subscript(field: Field) -> [Int] { indexes[field] ?? [] }

    func requireUnambiguous() throws(RowFault) {
        for field in Field.allCases where !field.canRevoke && self[field].count > 1 {
            let matches = self[field].prefix(2).map { quoted(headings[$0]) }.joined(separator: " and ")
            throw RowFault(
                "\(matches) could both be the \(field.rawValue); choose with --column \(field.rawValue)=NAME")
        }
    }

    /// A misspelt `--column` must not leave every key without its subject.
    func requireChosenHeadings() throws(KeyFile.Unreadable) {
        let present = Set(headings.map { $0.lowercased() })
        let chosen = Field.allCases.flatMap { choices.named[$0] ?? [] } + choices.ignored
        for heading in chosen where !present.contains(heading.lowercased()) {
            let nearest = nearestName(to: heading, among: headings).map { "; the nearest is \(quoted($0))" }
            throw KeyFile.Unreadable(problem: "it has no column \(quoted(heading))\(nearest ?? "")")
        }
    }
}
