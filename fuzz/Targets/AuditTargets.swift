import MillAudit
import MillCrypto
import MillEncoding
import MillEngine
import MillFixtures
import MillMessages

// A fuzzer cannot get past a digest or write zstd. So each input is read as it is, and again as the content of a file
// that is given a valid digest here.
extension FuzzTarget {
    static let archive = FuzzTarget(name: "archive") {
        var (header, block) = (Bytes("J".utf8), Bytes())
        header.append(bigEndian: Int32(0))  // The partition, the segment's number, its start and the digest before.
        for number: Int64 in [1, 0] { header.append(bigEndian: number) }
        header.append(digest: .zero)
        let records = [nil, SeedInputs.assertions[0].json].enumerated().map { index, value in
            LogRecord(partition: 0, offset: 7 + Int64(index), timestamp: SeedInputs.time, key: [1], value: value)
        }
        for entry in [Entry.lost(0..<5)] + records.map(Entry.record) { entry.encode(onto: &block) }
        let chain = #"{"segments":1,"head":\#(someDigest),"end":9,"last":\#(fingerprint)}"#
        let gap = #"{"from":0,"next":5,"cause":1,"recorded_at":"\#(SeedInputs.time)"}"#
        let part = #"{"jobs":\#(chain),"verdicts":\#(chain),"gaps":[\#(gap)],"state_end":3}"#
        return seeds(magic: "MILLSEGM", header: header, block: block, indexPart: part)
    } check: { input in
        try read(input, as: .segment, magic: "MILLSEGM", orAs: .archiveIndex)
    }

    static let snapshot = FuzzTarget(name: "snapshot") {
        var (header, block) = (Bytes(), Bytes())
        header.append(bigEndian: Int32(1))
        header += FakePolicy(authority: nil).json
        for id in [Digest.zero, SeedInputs.phone.keyID] {
            block.append(digest: id)
            SeedInputs.registered.encode(onto: &block)
        }
        let part =
            #"{"next_job":9,"next_verdict":9,"jobs":4,"jobs_digest":\#(someDigest),"last_job":\#(fingerprint),"#
            + #""unmatched":1,"lost_at":2,"keys_digest":\#(someDigest)}"#
        return seeds(magic: "MILLKEYS", header: header, block: block, indexPart: part)
    } check: { input in
        try read(input, as: .snapshotKeys, magic: "MILLKEYS", orAs: .snapshotIndex)
    }

    static let tree = FuzzTarget(name: "tree") {
        var block = Bytes()
        for (topic, leaves, roots) in [("J", 3, 2), ("V", 261, 8)] as [(String, Int64, Int)] {
            block += topic.utf8
            block.append(bigEndian: Int32(0))  // The partition, the segment's number and its digest.
            block.append(bigEndian: Int64(1))
            block.append(digest: .zero)
            block.append(bigEndian: leaves)
            for _ in 0..<roots { block.append(digest: SeedInputs.phone.keyID) }
        }
        return [field([]) + block, sealed(field([]) + block, magic: "MILLTREE")]
    } check: { input in
        try read(input, as: .tree, magic: "MILLTREE", orAs: .archiveIndex)
    }

    private static let someDigest = "\"\(SeedInputs.phone.keyID.hex)\""
    private static let fingerprint = #"{"offset":8,"digest":\#(someDigest)}"#

    private static func seeds(magic: String, header: Bytes, block: Bytes, indexPart: String) -> [Bytes] {
        let content = field(header) + block
        let index = Bytes(
            #"{"format":1,"namespace":"mill","previous":\#(someDigest),"partitions":[\#(indexPart)]}"#.utf8)
        return [content, sealed(content, magic: magic), index, sealed(index: index)]
    }

    private static func read(_ input: Bytes, as form: StoredForm, magic: String, orAs index: StoredForm) throws -> Bool
    {
        func isWhole(_ file: Bytes, as form: StoredForm) throws -> Bool {
            do {
                try form.read(file)
                return true
            } catch {
                try require(error is Damage, "a fault is reported as damage")
                return false
            }
        }
        var isTaken = try [input, sealed(index: input)].contains { try isWhole($0, as: index) }
        for var file in [input, sealed(input, magic: magic)] where try isWhole(file, as: form) {
            file[input.reduce(0) { $0 + Int($1) } % file.count] ^= 1
            try require(try !isWhole(file, as: form), "a changed bit is noticed")
            isTaken = true
        }
        return isTaken
    }

    /// `content` is a header after its length, and then one block.
    private static func sealed(_ content: Bytes, magic: String) -> Bytes {
        var reader = ByteReader(content)
        let header = (try? reader.take(Int(reader.integer(UInt32.self)))) ?? []
        let file = Bytes(magic.utf8) + [1] + field(Bytes(header)) + field(uncompressedFrame(of: reader.rest))
        return file + SHA256.hash(file[...]).bytes
    }

    private static func sealed(index: Bytes) -> Bytes {
        index.dropLast() + #","digest":"\#(SHA256.hash(index[...]).hex)"}"#.utf8
    }

    /// A zstd frame that states its size, and has one raw block (RFC 8878, section 3.1.1).
    private static func uncompressedFrame(of plain: ByteSlice) -> Bytes {
        var frame: Bytes = [0x28, 0xB5, 0x2F, 0xFD, 0xA0]
        frame.append(bigEndian: UInt32(plain.count).byteSwapped)
        frame.append(bigEndian: UInt32(plain.count << 3 | 1).byteSwapped)
        return frame.dropLast() + plain
    }

    private static func field(_ bytes: Bytes) -> Bytes {
        var field = Bytes()
        field.append(bigEndian: UInt32(bytes.count))
        return field + bytes
    }
}
