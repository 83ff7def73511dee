import MillThreads

/// A function that runs `work` in a task, and blocks until that has ended. It is for librdkafka's threads, and never
/// for a task's.
func blocking<Value: Sendable>(_ work: @escaping @Sendable () async throws -> Value) -> @Sendable () throws -> Value {
    {
        let results = Mailbox<Result<Value, any Error>>(empty: [], notifying: WakeupEvent(owning: try .open()))
        Task {
            do { results.post(.success(try await work())) } catch { results.post(.failure(error)) }
        }
        while true {
            if let result = results.take().first { return try result.get() }
            results.wakeup.wait(.seconds(60))
        }
    }
}
