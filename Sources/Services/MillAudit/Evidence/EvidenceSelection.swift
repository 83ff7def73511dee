import MillEncoding
import MillMessages
import MillSystem

/// Says which records of a partition belong in one key's evidence. It must be given all jobs first, in order.
struct EvidenceSelection {
    /// The offsets of those that were taken.
    private(set) var keyJobs: [Int64] = []
    private let keyID: KeyID
    private let last: Int64
    private let gaps: KnownGaps
    private let jobFilter: TextFilter
    private let verdictFilter: TextFilter
    private var scope = Scope()
    private var policyJobs = Set<Int64>()
    /// Whether each of `keyJobs` has a verdict.
    private var isAnswered: [Int64: Bool] = [:]
    private var laterJobs = Set<Int64>()

    init(_ keyID: KeyID, through last: Int64?, gaps: KnownGaps) {
        self.keyID = keyID
        self.last = last ?? .max
        self.gaps = gaps
        jobFilter = TextFilter(keys: [keyID], texts: [TextFilter.policy])
        verdictFilter = TextFilter(keys: [keyID])
        scope.key = keyID
    }

    /// A policy is taken before it is known whether a job of the key follows it.
    mutating func takes(job: LogRecord) -> Bool {
        guard jobFilter.mayMatch(job.value) else { return false }
        let envelope = ParsedJob(parsing: job.value).envelope
        guard job.offset <= last else {
            if envelope.keyID == keyID { laterJobs.insert(job.offset) }
            return false
        }
        if envelope.keyID == keyID {
            keyJobs.append(job.offset)
            isAnswered[job.offset] = false
            return true
        }
        // A policy that an operator skipped was never in force.
        guard envelope.isPolicy, gaps.list.gap(at: job.offset) == nil else { return false }
        return policyJobs.insert(job.offset).inserted
    }

    /// Every copy is taken, and so is a forgery that names the key: the evidence must not look better than the archive.
    mutating func takes(verdict record: LogRecord) -> Bool {
        if let job = RecordedVerdict(record)?.job {
            if isAnswered[job] != nil {
                isAnswered[job] = true
                return true
            }
            if policyJobs.contains(job), job < keyJobs.last ?? 0 { return true }
            if laterJobs.contains(job) { return false }
        }
        guard let value = record.value, verdictFilter.mayMatch(value), JSONValue(verdict: value) != nil else {
            return false
        }
        return scope.takes(verdict: value)
    }

    func answersPolicy(_ verdict: Evidence.Record) -> Bool {
        RecordedVerdict(verdict.record).map { policyJobs.contains($0.job) } ?? false
    }

    var warnings: [String] {
        let unanswered = isAnswered.count { !$0.value }
        return (unanswered == 0 ? [] : ["the archive has no verdict for \(counted(unanswered, "job")) of the key"])
            + gaps.list.filter { $0.offsets.lowerBound < keyJobs.last ?? 0 }.map {
                "an operator skipped \($0.offsets.spelled), which the evidence does not show"
            }
    }
}
