import MillEncoding
import MillMessages

/// Which jobs an audit reports on. Other jobs are replayed too where these depend on them.
package struct Scope: Sendable {
    /// Nil means every partition or, if `key` is set, the key's partition.
    package var partitions: [Int32]?
    /// By the job's time. `since` is included and `until` is not.
    package var since: Instant?
    package var until: Instant?
    package var key: KeyID?
    package var id: ExactString?
    /// The jobs that name it, and those of the same keys that name none, as a `revoke` does.
    package var subject: ExactString?
    /// The keys of the jobs that have `id` and name `subject`, once those have been searched for.
    var foundKeys = Set<KeyID>()

    package init() {}

    var takesEveryJob: Bool { since == nil && until == nil && !choosesKeys }
    /// Whether only some keys need to be replayed.
    var choosesKeys: Bool { key != nil || id != nil || subject != nil }
    /// Those of `id` and `subject` that are set.
    var texts: [ExactString] { [id, subject].compactMap { $0 } }

    func partitions(among count: Int32) -> [Int32] {
        partitions ?? key.map { [Routing.partition(of: $0, among: count)] } ?? Array(0..<count)
    }

    func takes(_ job: LogRecord, time: Instant) -> Bool {
        guard choosesKeys else { return takes(time) }
        let job = ParsedJob(parsing: job.value)
        let isOfSubjectsKey = id == nil && job.subject == nil && job.envelope.keyID.map(foundKeys.contains) == true
        return takes(time) && (names(job) || isOfSubjectsKey)
    }

    /// Whether the job itself has the key, the `id` and the `subject` that were chosen.
    func names(_ job: ParsedJob) -> Bool {
        (key == nil || key == job.envelope.keyID) && (id == nil || id == job.envelope.id)
            && (subject == nil || subject == job.subject)
    }

    /// Whether it must be replayed. A key's verdicts depend on nothing but its own jobs and the policies.
    func depends(on job: ParsedJob) -> Bool {
        job.envelope.type == .policy || names(job) || job.envelope.keyID.map(foundKeys.contains) == true
    }

    /// Passes every job that the scope depends on, and every verdict that claims to be in it. Nil if that is all.
    var filters: (jobs: TextFilter, verdicts: TextFilter)? {
        guard choosesKeys else { return nil }
        let keys = key.map { [$0] } ?? foundKeys
        return (TextFilter(keys: keys, texts: texts + [TextFilter.policy]), TextFilter(keys: keys, texts: texts))
    }

    /// Whether a recorded verdict is in scope by its own fields, so that a forgery cannot hide behind a job that is out
    /// of scope. A record that is no verdict counts as in scope, and so does a time that cannot be read.
    func takes(verdict: Bytes) -> Bool {
        guard !takesEveryJob, let json = JSONValue(verdict: verdict) else { return true }
        let members = json.members
        func claims(_ name: String, _ test: (ByteSlice) -> Bool) -> Bool {
            members.contains { $0.name.isString(name) && $0.value.utf8.map(test) == true }
        }
        return (key == nil || claims("key_id") { Base64.decode($0) == key?.bytes })
            && (id == nil || claims("id") { $0 == id?.utf8 })
            && (subject == nil || claims("subject") { $0 == subject?.utf8 })
            && json["time"]?.utf8.flatMap(Instant.init(rfc3339:)).map(takes) ?? true
    }

    private func takes(_ time: Instant) -> Bool { since ?? time <= time && until.map { time < $0 } ?? true }
}
