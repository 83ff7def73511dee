/// What one short step of a task has come to.
enum StepResult<Outcome> {
    /// It needs the broker, the store or more time.
    case waited
    case madeProgress
    case finished(Outcome)
}

extension StepResult: Equatable where Outcome: Equatable {}
