import MillEncoding
import MillMessages
import MillRules

/// Sorts a partition's state topic in bounded memory, for a command that wants each key once. It is a restore that
/// builds no store, which would take most of the time. Its methods throw a `StopReason` or a `StoreFault`.
package struct StateScan {
    /// Without the count of keys, which `NewestKeys.restore` adds.
    package private(set) var metadata = StoreMetadata()
    private var versions: VersionSorter

    /// `store` only lends its scratch files.
    package init(spillingTo store: any Store, tuning: Tuning) {
        versions = VersionSorter(spillingTo: store, runBytes: tuning.sortBytes)
    }

    /// The records must go on to the topic's live end, for the reason given at `StateReader.finish`.
    package mutating func read(_ records: RecordBatch) throws {
        do {
            for index in records.indices {
                let record = records[index]
                // Tombstones never decide which version is the newest.
                guard let value = record.value else { continue }
                let key = try StateKey(slice: record.key ?? [])
                if case .key(let version) = key {
                    try versions.add(version, value: value)
                } else {
                    metadata.apply(try StateRecord(key: key, value: Bytes(value)))
                }
            }
        } catch let unreadable as Unreadable {
            throw StopReason.unreadableState(unreadable)
        }
    }

    package consuming func finish() throws(StoreFault) -> NewestKeys {
        let metadata = metadata
        return NewestKeys(versions: try versions.finish(), metadata: metadata)
    }
}

/// The highest version of each key that a `StateScan` has read, in the order of their IDs.
package struct NewestKeys {
    fileprivate let versions: SortedVersions
    fileprivate let metadata: StoreMetadata

    /// Fills an empty store with the chosen keys. The metadata counts them all, so a `Replayer` can resume from it.
    package func restore(into store: any Store, tuning: Tuning, only isChosen: (KeyID) -> Bool) throws -> StoreMetadata
    {
        var metadata = metadata
        let checkpointOffset = metadata.checkpoint?.offset ?? 0
        var chosen = PackedKeyRecords()
        try forEachEntry { entry in
            if let firstCountedOffset = try KeyState.KeyHeader(of: entry.value).firstCountedOffset {
                metadata.keys.total += 1
                if firstCountedOffset >= checkpointOffset { metadata.keys.ahead.append(firstCountedOffset) }
            }
            guard isChosen(entry.version.id) else { return }
            chosen.append(entry.version, value: entry.value)
            if chosen.count == tuning.replayWriteKeysMax {
                try store.write(exchange(&chosen, with: PackedKeyRecords()))
            }
        }
        if chosen.count > 0 { try store.write(chosen) }
        return metadata
    }

    package func forEachKey(except isLeftOut: (KeyID) -> Bool, _ visit: (KeyID, KeyState) throws -> Void) throws {
        var key = KeyState.unknown
        try forEachEntry { entry in
            guard !isLeftOut(entry.version.id) else { return }
            var reader = ByteReader(entry.value)
            try key.read(from: &reader)
            guard reader.isAtEnd, key.lastOffset == entry.version.lastOffset else { throw Unreadable.damaged }
            try visit(entry.version.id, key)
        }
    }

    @inline(always)
    private func forEachEntry(_ visit: (PackedKeyRecords.Entry) throws -> Void) throws {
        var versions = versions
        do {
            while versions.nextKey != nil {
                let entry = try versions.take()
                if versions.nextKey != entry.version.id { try visit(entry) }
            }
        } catch let unreadable as Unreadable {
            throw StopReason.unreadableState(unreadable)
        }
    }
}
