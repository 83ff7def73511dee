import MillCommand
import MillEncoding
import MillEngine
import MillMessages
import MillRules
import MillStorage
import MillSystem

/// Turns a file's rows into jobs, and names each bad row. With a policy, the jobs are also decided by a `Replayer`
/// that starts empty, which finds an unknown app, a bad receipt, and two rows that disagree about one key.
final class ImportCheck {
    private struct Fault {
        let row: KeyFile.Row
        let problem: String
    }

    /// How many bad rows are reported, since one mistake usually affects every row. With `--rejects`, all are.
    private static let faultsShownMax = 20

    /// What was read from where, for a person to confirm. Set by `run`.
    private(set) var summary: [String] = []
    /// The counts of the rows that are to be imported.
    private(set) var counts = ImportCounts()

    private let lines: LineReader
    private let name: String
    private let replayer: Replayer?
    private let rules: Rules
    private let rejects: Rejects?
    private let progress: ProgressLine
    private let runName = newRunName("import")
    /// The jobs that have not been decided yet, with their rows. Faults wait too, to come out in the order of lines.
    private var batch: [(row: KeyFile.Row, job: LogRecord)] = []
    private var batchCounter = BatchCounter()
    private var faults: [Fault] = []
    private var nextOffset: Int64 = 0
    private var rowCount = 0
    private var badCount = 0
    private var unreadTimeCount = 0

    init(of lines: LineReader, under policy: Policy?, rejects: Rejects?, scratch: String?, progress: ProgressLine)
        throws
    {
        self.lines = lines
        self.rejects = rejects
        self.progress = progress
        rules = policy?.rules ?? .latest
        name = printable(lines.file.path)
        replayer = try policy.map { policy in
            let replayer = try Replayer(
                over: DiskStore.temporary(under: scratch), in: .standard, topicPartitions: 1, decider: Decider(.auto))
            replayer.inForce = PolicyInForce(policy, partitions: 1)
            return replayer
        }
    }

    var rejectedCount: Int { rowCount - counts.keys }

    /// Throws status 65, after the last row, if any was bad and there is no file for it, or if none is left.
    func run(hints: KeyRow.Hints, keep: (Bytes) throws -> Void) throws {
        defer { progress.clear() }
        do {
            let file = try KeyFile(lines, hints: hints)
            try read(file, keep: keep)
            if let rejects {
                counts = try rejects.finish(header: file.header) { try report("a bad row has the same key", at: $0) }
            }
            summary = counts.summary(readFrom: file.columns) + timesLeftOut(of: file.columns)
        } catch let unreadable as KeyFile.Unreadable {
            try decideBatch()
            throw Failure(.data, "cannot import \(name): \(unreadable.problem)")
        }
        guard rowCount > 0 else { throw Failure(.data, "cannot import \(name): it has a header, but no rows") }
        guard badCount == 0 || rejects != nil && counts.keys > 0 else {
            let isCut = rejects == nil && badCount > Self.faultsShownMax
            let shown = isCut ? ", of which the first \(Self.faultsShownMax) are named" : ""
            throw Failure(.data, "\(name) has \(counted(badCount, "bad row")) in \(rowCount)\(shown); nothing was sent")
        }
        if let rejects, badCount > 0 {
            summary.append("Rejected: \(counted(rejectedCount, "row")), written to \(printable(rejects.path))")
        }
    }

    private func timesLeftOut(of columns: Columns) -> [String] {
        var lines: [String] = []
        if unreadTimeCount > 0 {
            lines.append(
                "Left out: a time that cannot be read, in \(counted(unreadTimeCount, "row")). Such a key counts as "
                    + "registered at its import")
        }
        if rules < .two, !columns[.lastUsedAt].isEmpty {
            lines.append("Left out: last_used_at, which needs a policy with \"rules\": 2")
        }
        return lines
    }

    private func read(_ file: KeyFile, keep: (Bytes) throws -> Void) throws {
        let size = try lines.file.size
        while let row = try file.next() {
            try take(row, keep: keep)
            try rejects?.add(row)
            guard batchCounter.isFull || faults.count >= Decider.batchJobsMax else { continue }
            try decideBatch()
            progress.update("checking \(size > 0 ? progressBar(lines.bytesRead, of: size) + ", " : "")\(rowCount) rows")
        }
        try decideBatch()
    }

    private func take(_ row: KeyFile.Row, keep: (Bytes) throws -> Void) throws {
        rowCount += 1
        switch row.content {
        case .failure(let fault): faults.append(Fault(row: row, problem: fault.problem))
        case .success(let content):
            let id = "\(runName)-line-\(row.line)"
            var jobs = [content.key.importJob(id: id, under: rules)]
            guard jobs[0].count <= Limits.jobBytesMax else {
                let problem = "its receipt does not fit in a job of \(Limits.jobBytesMax) bytes"
                return faults.append(Fault(row: row, problem: problem))
            }
            if content.isRevoked {
                jobs.append(JSONObjectWriter(.revoke, id: "\(id)-revoke", keyID: content.key.publicKey.keyID).finish())
            }
            counts.add(content.properties)
            if let fault = content.unreadTime {
                if unreadTimeCount < Self.faultsShownMax { try report("warning: \(fault.problem)", at: row.line) }
                unreadTimeCount += 1
            }
            for job in jobs {
                let record = LogRecord(partition: 0, offset: nextOffset, timestamp: .earliest, value: job)
                batch.append((row, record))
                batchCounter.add(record)
                nextOffset += 1
                if badCount == 0 || rejects != nil { try keep(job) }
            }
        }
    }

    private func decideBatch() throws {
        var rows = batch.map(\.row)[...]
        try replayer?.decide(batch.map(\.job)) { _, decision in
            let row = rows.removeFirst()
            if let rejection = decision.verdict.rejection {
                faults.append(Fault(row: row, problem: Self.problem(rejection)))
            }
        }
        for fault in faults.sorted(by: { $0.row.line < $1.row.line }) {
            if rejects != nil || badCount < Self.faultsShownMax { try report(fault.problem, at: fault.row.line) }
            rejects?.reject(line: fault.row.line, about: fault.row.keyIDs)
            badCount += 1
        }
        batch = []
        batchCounter = BatchCounter()
        faults = []
    }

    private func report(_ problem: String, at line: Int) throws {
        progress.clear()
        try File.standardError.append(Bytes("\(name):\(line): \(problem)\n".utf8))
    }

    private static func problem(_ rejection: Rejection) -> String {
        switch rejection.reason {
        case .subjectMismatch, .subjectRequired: "an earlier row has this key with another subject"
        case .keyRevoked: "an earlier row has this key as revoked"
        case .badReceipt: "\(rejection.detail) To leave receipts out, add --column receipt="
        default: rejection.detail
        }
    }
}
