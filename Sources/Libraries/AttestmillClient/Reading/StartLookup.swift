import MillThreads

typealias StreamOptions = (configuration: AttestmillConfiguration, start: AttestmillVerdictStream.Start)

/// Finds the offsets at which a stream begins, and has no work after that.
struct StartLookup: EventLoop {
    let startupResult: AttestmillBookmark
    let isBusy = false

    init(_ options: StreamOptions, notifying _: WakeupEvent) throws(AttestmillError) {
        let topic = try options.configuration.checkedNamespace().topic(.verdicts)
        let lookup = try MetadataLookup(options.configuration)
        let held = try lookup.offsets(of: topic, partitions: 0..<lookup.partitionCount(of: topic))
        switch options.start {
        case .beginning: startupResult = .init(topic: topic, nextRecords: held.map(\.lowerBound))
        case .now: startupResult = .init(topic: topic, nextRecords: held.map(\.upperBound))
        case .bookmark(let bookmark): startupResult = bookmark
        }
        // librdkafka would take a negative offset for the beginning or the end.
        guard startupResult.topic == topic, startupResult.places.count == held.count,
            startupResult.places.allSatisfy({ $0.nextRecord >= 0 })
        else {
            throw AttestmillError(
                .configuration, "The bookmark is not one of \(topic) and its \(held.count) partitions.")
        }
    }

    func work(on _: [Void]) -> Duration { .seconds(1) }

    func stop() {}
}
