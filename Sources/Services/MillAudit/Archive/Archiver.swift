import MillEncoding
import MillMessages
import MillSystem
import Synchronization

/// Adds to an archive. It can be killed at any moment: the next run goes on from the last segment in the index.
package final class Archiver: Sendable {
    /// What one run has added.
    package struct Appended: Sendable {
        package var records: [HistoryTopic: Int64] = [:]
        package var bytes = 0
        /// Descriptions of the offset ranges that retention deleted before they were archived.
        package var losses: [String] = []
    }

    /// The size at which a segment is closed. It is quick to copy again after an interruption, and a billion jobs make
    /// 30,000 files.
    package static let segmentBytes = 16 << 20
    /// Closes a segment of records that compress very well, whose leaf hashes wait in memory: 8 MiB of them.
    private static let segmentLeavesMax = 1 << 18

    private let directory: String
    private let segmentBytes: Int
    private let lock: DirectoryLock
    private let index: Mutex<ArchiveIndex>
    private let tree: TreeWriter?

    /// Starts an archive if the directory has none. With a `signer` it hashes the segments that its tree lacks.
    package init(
        at directory: String, namespace: Namespace, partitions: Int32, signer: NoteSigner? = nil,
        threads: Int = availableCores, segmentBytes: Int = segmentBytes
    ) throws {
        self.directory = directory
        self.segmentBytes = segmentBytes
        lock = try DirectoryLock(toWrite: directory)
        guard signer != nil || !TreeWriter.isSigned(directory) else {
            throw Failure(
                .configuration,
                "the archive \(printable(directory)) is signed, so it grows only with --sign and its key")
        }
        if !fileExists(ArchiveIndex.path(in: directory)) {
            // Starting anew would write over the segments.
            guard try !listDirectory(directory).contains(where: { $0.hasPrefix("partition-") }) else {
                throw Damage(ArchiveIndex.path(in: directory), .missing)
            }
            let parts = Array(repeating: ArchiveIndex.Part(), count: Int(partitions))
            try ArchiveIndex(namespace: namespace, previous: nil, parts: parts).write(in: directory)
        }
        index = Mutex(try ArchiveIndex(in: directory))
        tree = try signer.map { try TreeWriter(extending: Archive(at: directory), signer: $0, threads: threads) }
    }

    /// Signs all that the archive holds, after which nothing may be added. Nil if there is no signer.
    package func writeCheckpoint() throws -> TreeHead? { try tree?.sign() }

    package var digest: Digest { index.withLock { $0.digest } }

    package func copy(_ history: any History, threads: Int = availableCores) throws -> Appended {
        let archive = try Archive(at: directory)
        try history.requireNamespace(archive.namespace, partitions: archive.partitions, of: archive.origin)
        if let segment = archive.unindexedSegment {
            throw Damage(ArchiveIndex.path(in: directory), .outdated(by: segment))
        }
        let partitions = Array(0..<history.partitions)
        let work = partitions.reduce(0) { sum, partition in
            HistoryTopic.allCases.reduce(sum) {
                $0 &+ max(0, history.span(of: $1, in: partition).upperBound - archive.index[$1, partition].end)
            }
        }
        let additions = try PartitionPool(threads: threads, work: work, unit: "records").map(partitions) {
            partition, pool in
            try self.copy(partition, of: history, to: archive, pool: pool)
        }
        return additions.reduce(into: Appended()) {
            $0.records.merge($1.records, uniquingKeysWith: +)
            $0.bytes += $1.bytes
            $0.losses += $1.losses
        }
    }

    /// A partition's jobs must be appended before the verdicts that answer them.
    package func appender(to historyTopic: HistoryTopic, in partition: Int32) -> Appender {
        Appender(self, historyTopic: historyTopic, partition: partition)
    }

    private func copy(_ partition: Int32, of history: any History, to archive: Archive, pool: PartitionPool) throws
        -> Appended
    {
        for historyTopic in HistoryTopic.allCases {
            let chain = archive.index[historyTopic, partition]
            // Nothing is added to a chain that is known to be broken.
            _ = try archive.cursor(on: historyTopic, in: partition, from: chain.end)
            try history.confirm(historyTopic, in: partition, reaches: chain.end, by: chain.last, for: archive.origin)
        }
        var addition = Appended()
        func append(_ historyTopic: HistoryTopic) throws {
            let appender = appender(to: historyTopic, in: partition)
            let cursor = try history.cursor(on: historyTopic, in: partition, from: appender.position)
            var records: Int64 = 0
            while let entry = try cursor.next() {
                try pool.advance(by: entry.offsets.upperBound - appender.position)
                try appender.append(entry)
                switch entry {
                case .record: records += 1
                case .lost(let offsets):
                    addition.losses.append(
                        "\(offsets.spelled) of partition \(partition) of the \(historyTopic.rawValue)")
                }
            }
            try appender.finish(at: cursor.position)
            addition.records[historyTopic] = records
            addition.bytes += appender.bytesWritten
        }
        // Verdicts last, so that an interrupted run leaves none without its job, or without the gap before it.
        try append(.jobs)
        let known = archive.gaps(in: partition, after: KnownGaps())
        let gaps = try history.gaps(in: partition, after: known)
        if gaps != known { try update { $0.parts[Int(partition)].gaps = gaps } }
        try append(.verdicts)
        return addition
    }

    private func update(_ change: (inout ArchiveIndex) -> Void) throws(FileError) {
        try index.withLock { index throws(FileError) in
            change(&index)
            try index.write(in: directory)
        }
    }

    /// Appends to one chain of segments. Only one thread may use it.
    package final class Appender {
        private(set) var position: Int64
        private(set) var bytesWritten = 0
        private let archiver: Archiver
        private var location: Segment.Location
        private var chain: ArchiveIndex.Chain
        private var file: ChecksummedFile.Writer?
        private var last: LogRecord?
        /// Nil if the archive is not signed. Records are hashed on their way in, which saves reading them back.
        private var hasher: LeafHasher?
        private var leafHashes: [Digest] = []

        fileprivate init(_ archiver: Archiver, historyTopic: HistoryTopic, partition: Int32) {
            self.archiver = archiver
            chain = archiver.index.withLock { $0[historyTopic, partition] }
            location = Segment.Location(historyTopic: historyTopic, partition: partition, number: chain.segments + 1)
            position = chain.end
            hasher = archiver.tree == nil ? nil : LeafHasher(historyTopic)
        }

        package func append(_ entry: Entry) throws {
            precondition(entry.offsets.lowerBound >= position, "offset \(entry.offsets.lowerBound) was archived twice")
            let file = try file ?? open()
            try file.append(entry.encode)
            position = entry.offsets.upperBound
            if case .record(let record) = entry {
                last = record
                if let hash = hasher?.hash(record) { leafHashes.append(hash) }
            }
            if file.size >= archiver.segmentBytes || leafHashes.count == segmentLeavesMax { try finish(at: position) }
        }

        package func finish(at end: Int64) throws {
            guard end > chain.end else { return }
            if let file = file.take() {
                chain.head = try file.finish()
                try file.commit(to: "\(archiver.directory)/\(location.path)")
                try archiver.tree?.add(location, digest: chain.head, leafHashes: exchange(&leafHashes, with: []))
                chain.segments = location.number
                chain.last = last.map(RecordFingerprint.init) ?? chain.last
                location.number += 1
                bytesWritten += file.size
            }
            chain.end = end
            position = end
            try archiver.update { $0[location.historyTopic, location.partition] = chain }
        }

        private func open() throws -> ChecksummedFile.Writer {
            let directory = "\(archiver.directory)/\(location.directory)"
            try makeDirectories(directory)
            let header = Segment.Header(location: location, start: chain.end, previous: chain.head)
            let file = try ChecksummedFile.Writer(
                .segment, header: header.bytes, draft: "\(directory)/\(location.historyTopic.rawValue).draft")
            self.file = file
            return file
        }
    }
}
