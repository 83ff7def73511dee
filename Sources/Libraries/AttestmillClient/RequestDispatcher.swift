import MillEncoding
import MillKafka
import MillMessages
import MillThreads

/// Runs a client's `JobExchange`, and settles the promise of each call.
final class RequestDispatcher: EventLoop {
    enum Completion {
        case acknowledgement(Promise<Void>)
        case verdict(Promise<AttestmillVerdict>)
    }

    struct Call {
        let job: AttestmillJob
        let timeout: Duration
        let goal: Completion
        let start = ContinuousClock.now
    }

    let startupResult: Void = ()
    private let exchange: JobExchange

    init(_ configuration: AttestmillConfiguration, notifying wakeup: WakeupEvent) throws(AttestmillError) {
        let topic = try configuration.checkedNamespace().topic(.jobs)
        let consumer = try configuration.client(Consumer.init)
        let lookup = try MetadataLookup(configuration)
        let partitions = try lookup.partitionCount(of: topic)
        let replies = try ReplyReader(consumer, configuration, lookup)
        consumer.wake(wakeup.descriptor)
        do {
            exchange = try JobExchange(topic: topic, partitions: partitions, replies: replies) {
                let producer = try configuration.client(Producer.init)
                producer.wake(wakeup.descriptor)
                return producer
            }
        } catch {
            throw error as? AttestmillError
                ?? AttestmillError(.configuration, "Cannot write to \(topic): \(error).", cause: error)
        }
    }

    var isBusy: Bool { exchange.openCallCount > 0 }

    func stop() { exchange.failAll(with: .shutDown) }

    func work(on newCalls: [Call]) -> Duration {
        for call in newCalls {
            let headers = call.job.headers.map { KafkaHeader(name: $0, value: Bytes($1.utf8)) }
            let completion = call.goal
            exchange.submit(
                .init(json: call.job.json, keyID: call.job.keyID, headers: headers), awaiting: completion.goal,
                timeout: call.timeout, since: call.start, isCancelled: { completion.isSettled },
                finish: completion.settle)
        }
        return exchange.work()
    }
}

extension RequestDispatcher.Completion {
    fileprivate var goal: JobExchange.Goal { if case .verdict = self { .verdict } else { .acknowledgement } }

    fileprivate var isSettled: Bool {
        switch self {
        case .acknowledgement(let promise): promise.isSettled
        case .verdict(let promise): promise.isSettled
        }
    }

    fileprivate func settle(with answer: Result<JobExchange.Answer, AttestmillError>) {
        switch (self, answer) {
        case (.acknowledgement(let promise), .failure(let error)): promise.settle(.failure(error))
        case (.acknowledgement(let promise), .success): promise.settle(.success(()))
        case (.verdict(let promise), .failure(let error)): promise.settle(.failure(error))
        case (.verdict(let promise), .success(.verdict(let verdict))): promise.settle(.success(.init(verdict)))
        case (.verdict, .success(.acknowledged)): preconditionFailure("an acknowledgement ended a call for a verdict")
        }
    }
}
