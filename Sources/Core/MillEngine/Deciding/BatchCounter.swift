import MillMessages

/// Counts the jobs that are being gathered for a `Decider`, and says when they are a whole batch.
package struct BatchCounter {
    private var jobs = 0
    private var bytes = 0

    package init() {}

    package var isFull: Bool { jobs >= Decider.batchJobsMax || bytes >= Decider.batchBytesMax }

    package mutating func add(_ job: LogRecord) {
        jobs += 1
        bytes += job.value?.count ?? 0
    }
}
