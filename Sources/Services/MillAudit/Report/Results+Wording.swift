import MillEncoding
import MillRules
import MillSystem

/// What the summary, the report and the JSON say of the results.
extension Results {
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
