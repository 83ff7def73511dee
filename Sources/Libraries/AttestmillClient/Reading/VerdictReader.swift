import MillKafka
import MillThreads

/// Reads the verdicts topic for a stream, a batch each time that it is asked, so that a slow reader holds it back.
final class VerdictReader: EventLoop {
    typealias Request = Promise<[Consumer.Event]>

    private static let batchMax = 1024

    let startupResult: AttestmillBookmark
    let isBusy = false
    private let consumer: Consumer
    private var request: Request?
    /// Kept if its request was cancelled.
    private var batch: [Consumer.Event] = []

    init(_ options: StreamOptions, notifying wakeup: WakeupEvent) throws(AttestmillError) {
        consumer = try options.configuration.client(Consumer.init)
        consumer.wake(wakeup.descriptor)
        startupResult = try StartLookup(options, notifying: wakeup).startupResult
        let topic = startupResult.topic
        do {
            for (partition, place) in startupResult.places.enumerated() {
                try consumer.start(topic, Int32(partition), at: .offset(place.nextRecord))
            }
        } catch {
            throw AttestmillError(failingTo: "read \(topic)", error)
        }
    }

    func work(on requests: [Request]) -> Duration {
        request = requests.last ?? request
        if let request, !request.isSettled {
            if batch.isEmpty { batch = consumer.poll(limit: Self.batchMax) }
            if !batch.isEmpty, request.settle(.success(batch)) { batch = [] }
        }
        return .seconds(1)
    }

    func stop() { request?.settle(.failure(AttestmillError.shutDown)) }
}
