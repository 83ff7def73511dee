import MillCrypto
import MillEncoding
import MillSystem

/// The container of segments, trees and snapshots' keys: a magic word, a format, a header, compressed blocks of whole
/// items, and the SHA-256 of all that. docs/formats.md has the layout.
enum ChecksummedFile {
    enum Kind: String {
        case segment = "MILLSEGM"
        case keys = "MILLKEYS"
        case tree = "MILLTREE"
    }

    static let format: UInt8 = 1
    /// Small enough to stay in cache between unpacking and use.
    static let blockBytes = 256 << 10
    /// The largest block: a nearly full one plus the largest item, with room for zstd's worst case.
    static let blockBytesMax = 1 << 20

    /// Nothing is at its path until `commit`.
    final class Writer {
        private(set) var size = 0
        private let file: File
        private let compressor = Compressor()
        private var hasher = SHA256()
        private var block = Bytes()

        init(_ kind: Kind, header: Bytes, draft: String) throws(FileError) {
            file = try File(overwriting: draft)
            var start = Bytes(kind.rawValue.utf8) + [format]
            start.append(field: header[...])
            try write(start)
        }

        func append(_ encode: (inout Bytes) -> Void) throws(FileError) {
            encode(&block)
            if block.count >= blockBytes { try closeBlock() }
        }

        /// Appends the checksum, syncs the file, and returns the checksum.
        func finish() throws(FileError) -> Digest {
            try closeBlock()
            let digest = hasher.finalize()
            try write(digest.bytes)
            try file.sync()
            return digest
        }

        func commit(to path: String) throws(FileError) { try moveFile(file.path, to: path) }

        private func closeBlock() throws(FileError) {
            guard !block.isEmpty else { return }
            var framed = Bytes()
            framed.append(field: compressor.compress(block)[...])
            try write(framed)
            block.removeAll(keepingCapacity: true)
        }

        private func write(_ bytes: Bytes) throws(FileError) {
            try file.append(bytes)
            hasher.update(bytes[...])
            size += bytes.count
        }
    }

    final class Reader {
        let path: String
        private(set) var header = Bytes()
        /// The checksum at the end of the file. It is unchecked until `verify` has returned.
        private(set) var digest = Digest.zero
        private let read: (_ offset: Int, _ count: Int) throws -> Bytes
        private let decompressor = Decompressor()
        private let end: Int
        private var position = 0
        private var block = ByteReader(Bytes())

        convenience init(_ kind: Kind, at path: String) throws {
            guard fileExists(path) else { throw Damage(path, .missing) }
            let file = try File(reading: path)
            try self.init(kind, path: path, size: file.size, read: file.read(at:count:))
        }

        convenience init(_ kind: Kind, bytes: Bytes) throws {
            try self.init(kind, path: "the file", size: bytes.count) { Bytes(bytes.dropFirst($0).prefix($1)) }
        }

        private init(_ kind: Kind, path: String, size: Int, read: @escaping (Int, Int) throws -> Bytes) throws {
            self.path = path
            self.read = read
            end = size - Digest.byteCount
            let magic = Bytes(kind.rawValue.utf8)
            guard try magic.starts(with: read(0, magic.count)) else { throw Damage(path, .foreign) }
            guard let written = try take(magic.count + 1).last, let digest = Digest(try read(end, Digest.byteCount))
            else { throw Damage(path, .altered) }
            self.digest = digest
            guard written == format else {
                throw try fault(written > format ? .laterFormat(Int64(written)) : .malformed)
            }
            header = try field()
        }

        /// Reads the whole file, and throws unless it has the digest that it ends with.
        func verify() throws {
            var hasher = SHA256()
            for start in stride(from: 0, to: end, by: blockBytes) {
                hasher.update(try read(start, min(blockBytes, end - start))[...])
            }
            guard hasher.finalize() == digest else { throw Damage(path, .altered) }
        }

        /// Makes the error for this file. If the checksum is wrong it throws `.altered` instead, as the root cause.
        func fault(_ kind: Damage.Kind) throws -> Damage {
            try verify()
            return Damage(path, kind)
        }

        /// Nil after the last. `decode` gives nil for an item that is wrong.
        func next<Item>(_ decode: (inout ByteReader) throws -> Item?) throws -> Item? {
            while block.isAtEnd {
                guard position < end else { return nil }
                guard let plain = decompressor.decompress(try field(), limit: blockBytesMax) else {
                    throw try fault(.malformed)
                }
                block = ByteReader(plain)
            }
            guard let item = try? decode(&block) else { throw try fault(.malformed) }
            return item
        }

        private func field() throws -> Bytes {
            var length = ByteReader(try take(4))
            return try take(Int(try length.integer(UInt32.self)))
        }

        private func take(_ count: Int) throws -> Bytes {
            guard count <= min(end - position, blockBytesMax), case let bytes = try read(position, count),
                bytes.count == count
            else { throw try fault(.malformed) }
            position += count
            return bytes
        }
    }
}
