import MillCommand
import MillSystem

extension Option {
    static let stateOnly = Option.flag(
        "state-only", help: "Leave out the jobs after the last checkpoints, and so the counters that they used")
    static let sameOffsets = Option.flag(
        "same-offsets", help: "Trust checkpoints from another cluster, as the worker's option does")
}

extension Replay.Extent {
    init(_ arguments: Arguments) {
        self = arguments.has(.stateOnly) ? .stateOnly : .endOfJobs(trustsOtherClusters: arguments.has(.sameOffsets))
    }
}

extension Replay.BlockedError {
    /// With that remedy, if it would help.
    func suggestingStateOnly(to verb: String) -> Failure {
        let remedy = isStateComplete ? " To \(verb) the keys as of their checkpoints, add --state-only" : ""
        return Failure(category, description + remedy)
    }
}
