import MillEncoding
import MillMessages

/// A snapshot's index: each partition's audit position, and the digest of the file with its keys.
struct SnapshotIndex: Index {
    struct Part {
        let position: AuditPosition
        let keysDigest: Digest
        let tree: AuditedTree?

        /// The name includes the digest, so that the old snapshot's files survive until the new index is in place.
        func fileName(of partition: Int32) -> String {
            "partition-\(zeroPadded(partition, to: 4))-\(keysDigest.hex.prefix(16)).keys"
        }
    }

    static let fileName = "snapshot.json"
    static let purpose = (noun: "a snapshot", command: "attestmill audit --write-snapshot")

    let namespace: Namespace
    let previous: Digest?
    let parts: [Part]
}

extension SnapshotIndex.Part: IndexPart {
    init?(_ json: JSONValue) {
        guard let nextJob = json["next_job"]?.natural, let nextVerdict = json["next_verdict"]?.natural,
            let jobs = json["jobs"]?.natural, let jobsDigest = json["jobs_digest"]?.digest,
            let unmatched = json["unmatched"]?.natural, let keysDigest = json["keys_digest"]?.digest
        else { return nil }
        let position = AuditPosition(
            nextJob: nextJob, nextVerdict: nextVerdict, jobs: jobs, jobsDigest: jobsDigest, unmatched: unmatched,
            lostAt: json["lost_at"]?.natural, lastJob: json["last_job"].flatMap(RecordFingerprint.init))
        self.init(position: position, keysDigest: keysDigest, tree: json["tree"].flatMap(AuditedTree.init))
    }

    var json: Bytes {
        var json = JSONObjectWriter()
        json.add("next_job", position.nextJob)
        json.add("next_verdict", position.nextVerdict)
        json.add("jobs", position.jobs)
        json.add("jobs_digest", position.jobsDigest.hex)
        json.add("last_job", json: position.lastJob?.json)
        json.add("unmatched", position.unmatched)
        json.add("lost_at", position.lostAt)
        json.add("keys_digest", keysDigest.hex)
        json.add("tree", json: tree?.json)
        return json.finish()
    }
}
