import MillKafka
import MillThreads

/// Reads the verdicts topic for a stream, a batch each time that it is asked, so that a slow reader holds it back.
final class VerdictReader: EventLoop {
    typealias Request = Promise<[Consumer.Event]>
    typealias Options = (configuration: AttestmillClient.Configuration, start: AttestmillClient.VerdictStream.Start)

    private static let batchMax = 1024

    let startupResult: AttestmillClient.Bookmark
    private let consumer: Consumer
    private var request: Request?
    /// Kept if its request was cancelled.
    private var batch: [Consumer.Event] = []

    init(_ options: Options, notifying wakeup: WakeupEvent) throws(AttestmillError) {
        let topic = try options.configuration.checkedNamespace().topic(.verdicts)
        consumer = try options.configuration.client(Consumer.init)
        consumer.wake(wakeup.descriptor)
        let lookup = try MetadataLookup(options.configuration)
        let held = try lookup.offsets(of: topic, partitions: 0..<lookup.partitionCount(of: topic))
        switch options.start {
        case .beginning: startupResult = .init(topic: topic, nextRecords: held.map(\.lowerBound))
        case .now: startupResult = .init(topic: topic, nextRecords: held.map(\.upperBound))
        case .bookmark(let bookmark): startupResult = bookmark
        }
        guard startupResult.topic == topic, startupResult.places.count == held.count else {
            throw AttestmillError(
                .configuration, "The bookmark is not one of \(topic) and its \(held.count) partitions.")
        }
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
}
