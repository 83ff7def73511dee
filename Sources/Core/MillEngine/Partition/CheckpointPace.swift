/// Says when a partition's next checkpoint is due, by time and by work.
///
/// A checkpoint writes each changed key once, however many jobs changed it. So a worker that is behind does least work
/// if it waits, and what it risks is only that the next owner decides those jobs again.
struct CheckpointPace {
    /// One partition's waits for `isDue`. They are worked out once, since dividing a `Duration` is slow.
    struct Waits {
        let usual, withBacklog: ClosedRange<Duration>
        /// Shorter. If another partition's refused write caused the loss, it will recur after that partition's pause,
        /// and with no checkpoint in between this one would repeat ever more jobs.
        let afterLostWrites: ClosedRange<Duration>

        init(of partition: Int32, under settings: Engine.Settings) {
            // Each partition's is a little different, so that their checkpoints drift apart.
            let interval = settings.checkpointInterval * (48 + Int(partition) * 7 % 17) / 64
            let wait = settings.takeoverTime == nil ? interval : interval / settings.tuning.standbyCheckpointsInInterval
            let shortWait = min(interval, settings.tuning.retryPause / 4)
            usual = wait...wait
            withBacklog = wait...wait * settings.tuning.backlogIntervalsMax
            afterLostWrites = shortWait...shortWait
        }
    }

    /// When the first job that no checkpoint covers was noticed.
    private var behindSince: Duration?
    /// The jobs that no checkpoint covers.
    private var jobs = 0

    mutating func noteJob() { jobs += 1 }

    mutating func noteCheckpoint() {
        behindSince = nil
        jobs = 0
    }

    /// Ask only while some job is not covered by a checkpoint. `wait` is the usual wait, and the longest that a backlog allows.
    mutating func isDue(at now: Duration, wait: ClosedRange<Duration>, tuning: Tuning) -> Bool {
        let since = behindSince ?? now
        behindSince = since
        let isWorthWaiting = jobs < tuning.backlogCheckpointJobsMin
        return now - since >= (isWorthWaiting ? wait.upperBound : wait.lowerBound) || jobs >= tuning.checkpointJobsMax
    }
}
