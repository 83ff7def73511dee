import MillCrypto
import MillEncoding
import MillMessages
import MillSystem

/// One key of someone else's table.
package struct KeyRow: Equatable, Sendable {
    /// What the user says about a table, where it does not say so itself.
    package struct Hints: Sendable {
        package var columns: ColumnChoices
        var appID: String?
        var environment: AppEnvironment?
        var counter: UInt32?
        /// No key was registered, used or revoked later than this.
        package var now: Instant

        package init(
            columns: ColumnChoices = ColumnChoices(), appID: String? = nil, environment: AppEnvironment? = nil,
            counter: UInt32? = nil, now: Instant = .now
        ) {
            self.columns = columns
            self.appID = appID
            self.environment = environment
            self.counter = counter
            self.now = now
        }
    }

    package var key: PortableKey
    package var isRevoked: Bool
    /// Why a time of the row was left out, if one was.
    package private(set) var unreadTime: RowFault?

    init(_ cells: [Bytes?], in columns: Columns, hints: Hints) throws(RowFault) {
        func all(_ field: Field) -> [Cell] {
            columns[field].filter(cells.indices.contains).compactMap { index in
                cells[index].map { Cell(heading: columns.headings[index], text: $0) }
            }
        }
        func cell(_ field: Field) -> Cell? { all(field).first }
        func required<Value>(_ value: Value?, _ field: Field, or remedy: String) throws(RowFault) -> Value {
            guard let value else { throw RowFault("there is no \(field.rawValue); \(remedy)") }
            return value
        }

        let publicKey = try required(cell(.publicKey), .publicKey, or: "a key ID alone verifies nothing").publicKey()
        try cell(.keyID)?.requireKeyID(publicKey.keyID)
        var appID = try cell(.appID)?.appID()
        if appID == nil { appID = try cell(.bundleID)?.appID(team: cell(.teamID), given: hints.appID) }
        key = PortableKey(
            publicKey: publicKey, appID: try required(appID ?? hints.appID, .appID, or: "give one with --app-id"),
            environment: try required(
                cell(.environment)?.environment() ?? hints.environment, .environment, or: "give one with --environment"),
            counter: try required(
                cell(.counter)?.counter() ?? hints.counter, .counter,
                or: "if such keys have never signed, say so with --counter 0"),
            subject: try cell(.subject)?.subject(), receipt: try cell(.receipt)?.receipt())

        // Encoders that leave out empty values also leave out false.
        for index in columns[.active] where cells[index] == nil {
            throw RowFault("\(quoted(columns.headings[index])) is empty; make it true or false")
        }
        isRevoked = false
        for flag in all(.active) where try !flag.bool() { isRevoked = true }
        for status in all(.status) where try !status.isLiveStatus() { isRevoked = true }
        for mark in all(.revoked) where try mark.isRevocation(by: hints.now) { isRevoked = true }

        key.lastUsedAt = try time(in: cell(.lastUsedAt), as: .lastUsedAt, hints: hints)
        // An old registration with no last use would make a key that is in use look idle.
        if unreadTime == nil { key.registeredAt = try time(in: cell(.registeredAt), as: .registeredAt, hints: hints) }
    }

    /// A bad value is the row's fault only in a column that the user has named.
    private mutating func time(in cell: Cell?, as field: Field, hints: Hints) throws(RowFault) -> Instant? {
        do {
            return try cell?.time(by: hints.now)
        } catch {
            guard hints.columns.named[field] == nil else { throw error }
            unreadTime = error
            return nil
        }
    }

    /// The keys that a bad row may be about. Its cells may have moved, so any of them could be the public key.
    static func keyIDs(among cells: [Bytes?], in columns: Columns) -> [KeyID] {
        cells.enumerated().compactMap { index, text in
            guard let cell = text.map({ Cell(heading: "", text: $0) }) else { return nil }
            return columns[.keyID].contains(index) ? cell.decoded { KeyID($0) } : try? cell.publicKey().keyID
        }
    }
}

/// What is wrong with one row. The text follows "line 7: " in a message.
package struct RowFault: Error, Equatable {
    package let problem: String

    init(_ problem: String) { self.problem = problem }
}
