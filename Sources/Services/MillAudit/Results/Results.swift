import MillCrypto
import MillEncoding
import MillRules
import MillSystem

/// All that an audit has found out.
package struct Results: Sendable {
    package struct Part: Sendable {
        package let partition: Int32
        package internal(set) var counts = AuditCounts()
        package internal(set) var notes: [Note] = []
        package internal(set) var mark = AuditPosition()
        /// The offsets of the jobs that were read, except pending ones.
        var offsets: Range<Int64> = 0..<0
        /// The timestamp of the first pending job.
        var pendingSince: Instant?
        var findings: [Finding] = []
        var policies: [PolicyUse] = []
        var changes = Changes()
        var refusedImports = RefusedImports()
        var statistics = Statistics()
        var accepted = AcceptedProofs()
        var timeline = Timeline()
        var cryptoPath = ""
    }

    package enum Conclusion: String, Sendable {
        case passed
        /// Something recorded is wrong or, under another policy, would have been otherwise.
        case failed
        /// Nothing was found wrong, but not all could be checked.
        case incomplete
    }

    /// How many findings are kept for display. The JSON output has them all.
    static let findingsKept = 100

    package let parts: [Part]
    package private(set) var counts = AuditCounts()
    package private(set) var changes = Changes()
    package private(set) var statistics = Statistics()
    package private(set) var accepted = AcceptedProofs()
    private(set) var timeline = Timeline()
    private var refusedImports = RefusedImports()
    let audit: Audit
    let elapsed: Duration
    /// These two are for the command to fill in.
    package var archiveDigest: Digest?
    package var writtenSnapshot: Digest?

    init(of audit: Audit, parts: [Part], elapsed: Duration) {
        self.audit = audit
        self.parts = parts
        self.elapsed = elapsed
        for part in parts {
            counts.add(part.counts)
            accepted.add(part.accepted)
            timeline.add(part.timeline)
            changes.add(part.changes)
            refusedImports.add(part.refusedImports)
            statistics.add(part.statistics)
        }
    }

    package var conclusion: Conclusion {
        guard counts.findings == 0, audit.signature?.fault == nil else { return .failed }
        guard !foundNoJob, !hasUnexplainedLeaves else { return .incomplete }
        // Whatever the scope: a job that was skipped or deleted may have been the revocation of any key.
        let hasSkipped = parts.contains { $0.notes.contains { if case .skipped = $0 { true } else { false } } }
        return counts.unverifiable > 0 || counts.deleted > 0 || hasSkipped ? .incomplete : .passed
    }

    private var foundNoJob: Bool { counts.jobs == 0 && (audit.scope.id != nil || audit.scope.subject != nil) }

    /// Leaves without records could be any forgery. Only an earlier signed audit accounts for them.
    private var hasUnexplainedLeaves: Bool { audit.signature?.unauditedLeaves ?? 0 > 0 }

    /// The first ones, by partition and offset.
    var findings: [Finding] { Array(parts.lazy.flatMap(\.findings).prefix(Self.findingsKept)) }

    /// The time of the oldest pending job. Jobs whose verdicts were truncated from the end of a partition look pending
    /// too, and only their age tells them apart.
    package var pendingSince: Instant? { parts.compactMap(\.pendingSince).min() }

    /// The SHA-256 of the partitions' jobs digests, in order.
    package var jobsDigest: Digest { SHA256.hash(parts.flatMap(\.mark.jobsDigest.bytes)[...]) }

    /// Each distinct note once, with the partitions that it is about.
    var notes: [String] {
        var groups: [(note: Note, partitions: [Int32])] = []
        for part in parts {
            for note in part.notes {
                if let place = groups.firstIndex(where: { $0.note == note }) {
                    groups[place].partitions.append(part.partition)
                } else {
                    groups.append((note, [part.partition]))
                }
            }
        }
        var notes = groups.map { "In \(listed($0.partitions)): \($0.note)" }
        if let note = audit.signature?.note { notes.append(note) }
        if counts.ignored > 0 {
            notes.append("\(counted(counts.ignored, "verdict")) of jobs that are gone could not be compared.")
        }
        if counts.findingsOutside > 0 {
            notes.append(
                "\(counted(counts.findingsOutside, "finding")) came up outside of what was chosen. Audit it all to see."
            )
        }
        if counts.differing > 0, let note = refusedImports.note { notes.append(note) }
        return notes
    }

    /// One sentence, for a person who reads nothing else.
    var headline: String {
        let waiting =
            pendingSince.map { " \(counted(counts.pending, "job")) had no verdict yet, the oldest from \($0)." } ?? ""
        let signatureFault = audit.signature?.fault?.asSentence
        let skew =
            "\(counted(counts.skewFindings, "accepted proof")) had a time too far from when the job was recorded."
        let faults = [
            signatureFault, counts.disagreements > 0 ? disagreement : nil, counts.skewFindings > 0 ? skew : nil,
        ]
        return switch (conclusion, audit.whatIf != nil) {
        case (.passed, _) where counts.matched == 0: "There was no verdict to check.\(waiting)"
        case (.passed, false): "Every recorded verdict is the one that a replay gives.\(waiting)"
        case (.passed, true): "This policy would have changed no outcome and no reason.\(waiting)"
        case (.failed, _): faults.compactMap { $0 }.joined(separator: " ")
        case (.incomplete, _) where foundNoJob: "No job is among those that were chosen."
        case (.incomplete, _): "Nothing that could be checked differs, but part of the history could not be checked."
        }
    }

    private var disagreement: String {
        guard audit.whatIf != nil else {
            return "The record and the replay disagree in \(counted(counts.disagreements, "place"))."
        }
        return "This policy would have changed \(grouped(counts.differing)) of \(counted(counts.jobs, "verdict"))."
            + (counts.disagreements > counts.differing ? " The record also has missing or extra verdicts." : "")
    }

    /// Who vouches for the history.
    var signedBy: String {
        guard let signature = audit.signature else {
            return archiveDigest == nil
                ? "nobody: a broker's records are not signed"
                : "nobody, as far as this audit knows: it was given no signer's key"
        }
        guard signature.fault == nil else {
            return "nobody, as far as this audit knows: the check against \(signature.signer) has failed"
        }
        return signature.signer.description + (audit.history is Archive ? "" : ", up to the archive's end")
    }

    /// What was audited, as names and values.
    var metadata: [(name: String, value: String)] {
        let scope = audit.scope
        let history = audit.history
        let all = parts.count == history.partitions
        let metadata: [(String, String?)] = [
            ("Namespace", history.namespace.name), ("Read from", history.origin),
            (
                "Partitions",
                all
                    ? "all \(parts.count)"
                    : "only number\(parts.count == 1 ? "" : "s") "
                        + parts.map { String($0.partition) }.joined(separator: ", ")
                        + " (the namespace has \(history.partitions))"
            ),
            ("Starting at", audit.start.map { "\($0.origin), after \(counted(jobsBefore(in: $0), "job"))" }),
            ("Since", scope.since?.rfc3339), ("Until", scope.until?.rfc3339),
            ("Key", scope.key.map { Base64.encode($0.bytes) }), ("ID", scope.id?.string),
            ("Subject", scope.subject?.string), ("Signed by", signedBy),
            ("Checkpoint", audit.signature?.verified?.shown), ("Extends", audit.signature?.extended?.shown),
            (
                "What if",
                audit.whatIf.map {
                    "policy revision \($0.revision) had always been in force, under rules \($0.rules.rawValue)"
                }
            ),
            ("Checked with", "\(parts.first?.cryptoPath ?? ""), in \(elapsed.spelled)"),
        ]
        return metadata.compactMap { name, value in value.map { (name, $0) } }
    }

    var digests: [(name: String, member: String, digest: Digest)] {
        [
            ("Jobs", "jobs_digest", jobsDigest), ("Archive", "archive_digest", archiveDigest),
            ("Snapshot read", "from_snapshot_digest", audit.start?.digest),
            ("Snapshot written", "snapshot_digest", writtenSnapshot),
        ].compactMap { name, member, digest in digest.map { (name, member, $0) } }
    }

    var json: Bytes {
        var json = JSONObjectWriter()
        json.add("jobs", counts.jobs)
        for row in counts.rows { json.add(row.name, row.count) }
        json.add("deleted", counts.deleted)
        json.add("ignored", counts.ignored)
        accepted.write(to: &json)
        json.add("signature", json: audit.signature?.json)
        json.add("pending_since", pendingSince)
        json.add("result", conclusion.rawValue)
        json.add("scope", json: scopeJSON)
        for digest in digests { json.add(digest.member, digest.digest.hex) }
        json.add("notes", notes)
        json.add("changes", json: audit.whatIf == nil ? nil : changes.json)
        return json.finish()
    }

    private var scopeJSON: Bytes {
        var json = JSONObjectWriter()
        json.add("namespace", audit.history.namespace.name)
        json.add("partitions", array: parts.map { Bytes(String($0.partition).utf8) })
        json.add("since", audit.scope.since)
        json.add("until", audit.scope.until)
        json.add("key_id", base64: audit.scope.key)
        json.add("id", audit.scope.id?.string)
        json.add("subject", audit.scope.subject?.string)
        json.add("what_if_revision", audit.whatIf?.revision)
        json.add("crypto", parts.first?.cryptoPath)
        return json.finish()
    }

    private func jobsBefore(in snapshot: Snapshot) -> Int64 {
        parts.reduce(0) { $0 &+ snapshot.position(of: $1.partition).jobs }
    }
}
