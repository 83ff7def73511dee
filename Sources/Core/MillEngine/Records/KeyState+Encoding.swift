import MillCrypto
import MillEncoding
import MillMessages
import MillRules

/// A key's status as it is stored, which also says whether a registration follows.
private enum StoredStatus: UInt8 {
    case unattested = 0
    case registered = 1
    case revokedRegistered = 2
    case revokedUnknown = 3
    case erased = 4

    var hasRegistration: Bool { self == .registered || self == .revokedRegistered }

    var keyStatus: KeyState.Status {
        switch self {
        case .unattested: .unattested
        case .registered: .registered
        case .revokedRegistered, .revokedUnknown: .revoked
        case .erased: .erased
        }
    }
}

extension KeyState {
    /// What a restore or a store needs to know of a value, without decoding the rest.
    package struct KeyHeader {
        package let lastOffset: Int64
        package let firstCountedOffset: Int64?
        fileprivate let lastJobDigest: Digest
        fileprivate let status: StoredStatus
        fileprivate let isExtended: Bool

        package var isErased: Bool { status == .erased }

        package init(of value: ByteSlice) throws(Unreadable) {
            var reader = ByteReader(value)
            try self.init(from: &reader)
        }

        @inline(always)
        fileprivate init(from reader: inout ByteReader) throws(Unreadable) {
            let isExtended = try reader.format(upTo: extendedKeyFormat) == extendedKeyFormat
            guard let header = try? KeyHeader(from: &reader, isExtended: isExtended) else { throw .damaged }
            self = header
        }

        private init?(from reader: inout ByteReader, isExtended: Bool) throws(Truncated) {
            self.isExtended = isExtended
            guard let lastOffset = try reader.number() else { return nil }
            self.lastOffset = lastOffset
            firstCountedOffset = try reader.number()
            lastJobDigest = try reader.digest()
            guard let status = StoredStatus(rawValue: try reader.byte()) else { return nil }
            self.status = status
        }
    }

    package func encode(onto bytes: inout Bytes) { bytes.append(atMost: encodedBytesMax, encode(with:)) }

    @inline(always)
    var encodedBytesMax: Int {
        let textBytes = registration.map { $0.appID.utf8.count + ($0.subject?.utf8.count ?? 0) } ?? 0
        return Self.fixedBytesMax + textBytes + challenges.count * Self.challengeBytes
    }

    /// What all but the texts and challenges take, with every optional field.
    private static let fixedBytesMax = 213
    private static let challengeBytes = 41

    private var storedStatus: StoredStatus {
        switch status {
        case .unattested: .unattested
        case .registered: .registered
        case .revoked: registration == nil ? .revokedUnknown : .revokedRegistered
        case .erased: .erased
        }
    }

    func encode(with writer: inout ByteWriter) {
        precondition(storedStatus.hasRegistration == (registration != nil), "a status that does not fit its key")
        let extras = extras
        writer.put(extras.isEmpty ? stateFormat : extendedKeyFormat)
        writer.put(number: lastOffset)
        writer.put(number: firstCountedOffset)
        writer.put(storageOf: lastJobDigest)
        writer.put(storedStatus.rawValue)
        registration?.encode(with: &writer)
        writer.put(UInt8(challenges.count))
        for challenge in challenges {
            writer.put(storageOf: challenge.hash)
            writer.put(bigEndian: challenge.expiresAt.milliseconds)
            writer.put(challenge.isUsed ? 1 : 0)
        }
        if !extras.isEmpty { encode(extras, with: &writer) }
    }

    /// Its texts are slices of the reader's bytes.
    package init(from reader: inout ByteReader) throws(Unreadable) {
        self = .unknown
        try read(from: &reader)
    }

    /// Replaces the state in place, which saves the copies that an initializer makes.
    mutating func read(from reader: inout ByteReader) throws(Unreadable) {
        let header = try KeyHeader(from: &reader)
        status = header.status.keyStatus
        lastOffset = header.lastOffset
        lastJobDigest = header.lastJobDigest
        firstCountedOffset = header.firstCountedOffset
        revokedAt = nil
        challenges = []
        do throws(Truncated) {
            if header.status.hasRegistration {
                registration = try Registration(from: &reader)
            } else {
                registration = nil
            }
            let count = Int(try reader.byte())
            if count > 0 { challenges.reserveCapacity(count) }
            for _ in 0..<count { challenges.append(try RegisteredChallenge(from: &reader)) }
            if header.isExtended { try readExtras(from: &reader) }
        } catch {
            throw .damaged
        }
    }
}

/// The fields of rules 2, which follow the challenges.
extension KeyState {
    private struct Extras: OptionSet {
        let rawValue: UInt8

        static var uses: Extras { Extras(rawValue: 1) }
        static var earlierMetricTime: Extras { Extras(rawValue: 2) }
        static var revocationTime: Extras { Extras(rawValue: 4) }
    }

    @inline(always)
    private var extras: Extras {
        var extras = Extras()
        if registration?.usesInHourOfLastUse ?? 0 > 0 { extras.insert(.uses) }
        if registration?.earlierMetricAt != nil { extras.insert(.earlierMetricTime) }
        if revokedAt != nil { extras.insert(.revocationTime) }
        return extras
    }

    @inline(always)
    private func encode(_ extras: Extras, with writer: inout ByteWriter) {
        writer.put(extras.rawValue)
        if let uses = registration?.usesInHourOfLastUse, uses > 0 { writer.put(bigEndian: uses) }
        if let time = registration?.earlierMetricAt { writer.put(bigEndian: time.milliseconds) }
        if let revokedAt { writer.put(bigEndian: revokedAt.milliseconds) }
    }

    @inline(always)
    private mutating func readExtras(from reader: inout ByteReader) throws(Truncated) {
        let listed = Extras(rawValue: try reader.byte())
        if listed.contains(.uses) { registration?.usesInHourOfLastUse = try reader.integer(UInt32.self) }
        if listed.contains(.earlierMetricTime) { registration?.earlierMetricAt = try reader.instant() }
        if listed.contains(.revocationTime) { revokedAt = try reader.instant() }
        // A state has one encoding, so anything else is damage: an unknown field, or one that this key cannot have.
        guard !listed.isEmpty, listed == extras else { throw Truncated() }
    }
}

extension RegisteredChallenge {
    fileprivate init(from reader: inout ByteReader) throws(Truncated) {
        self.init(hash: try reader.digest(), expiresAt: try reader.instant(), isUsed: try reader.byte() != 0)
    }
}

extension Registration {
    private struct Flags: OptionSet {
        let rawValue: UInt8

        static let development = Flags(rawValue: 1)
        static let imported = Flags(rawValue: 2)
        static let testRoot = Flags(rawValue: 4)
        static let badReceipt = Flags(rawValue: 8)
        static let hasLastUse = Flags(rawValue: 16)
        static let hasReceipt = Flags(rawValue: 32)
        static let hasRiskMetric = Flags(rawValue: 64)
    }

    @inline(always)
    private var flags: Flags {
        var flags: Flags =
            switch origin {
            case .apple: []
            case .testRoot: .testRoot
            case .imported: .imported
            case .importedTestKey: Flags.imported.union(.testRoot)
            }
        if environment == .development { flags.insert(.development) }
        if hasBadReceipt { flags.insert(.badReceipt) }
        if lastUsedAt != nil { flags.insert(.hasLastUse) }
        if receiptCreatedAt != nil { flags.insert(.hasReceipt) }
        if riskMetric != nil { flags.insert(.hasRiskMetric) }
        return flags
    }

    @inline(always)
    fileprivate func encode(with writer: inout ByteWriter) {
        writer.put(flags.rawValue)
        if case .testRoot(let fingerprint) = origin { writer.put(storageOf: fingerprint) }
        writer.put(storageOf: publicKey.x)
        writer.put(storageOf: publicKey.y)
        writer.put(text: appID)
        writer.put(text: subject)
        writer.put(bigEndian: replayWindow.highest)
        writer.put(bigEndian: replayWindow.usedBelow)
        writer.put(bigEndian: registeredAt.milliseconds)
        if let lastUsedAt { writer.put(bigEndian: lastUsedAt.milliseconds) }
        if let receiptCreatedAt { writer.put(bigEndian: receiptCreatedAt.milliseconds) }
        if let riskMetric { writer.put(bigEndian: riskMetric) }
    }

    @inline(always)
    fileprivate init(from reader: inout ByteReader) throws(Truncated) {
        let flags = Flags(rawValue: try reader.byte())
        let origin: Origin =
            switch (flags.contains(.imported), flags.contains(.testRoot)) {
            case (false, false): .apple
            case (false, true): .testRoot(fingerprint: try reader.digest())
            case (true, false): .imported
            case (true, true): .importedTestKey
            }
        let publicKey = P256PublicKey(storedX: try reader.digest(), y: try reader.digest())
        let appID = try reader.text()
        let subject = try reader.text()
        guard !appID.utf8.isEmpty else { throw Truncated() }  // Its App ID is missing.
        self.init(
            publicKey: publicKey, appID: appID,
            environment: flags.contains(.development) ? .development : .production,
            subject: subject.utf8.isEmpty ? nil : subject, origin: origin,
            replayWindow: ReplayWindow(
                highest: try reader.integer(UInt32.self), usedBelow: try reader.integer(UInt64.self)),
            registeredAt: try reader.instant())
        hasBadReceipt = flags.contains(.badReceipt)
        if flags.contains(.hasLastUse) { lastUsedAt = try reader.instant() }
        if flags.contains(.hasReceipt) { receiptCreatedAt = try reader.instant() }
        if flags.contains(.hasRiskMetric) { riskMetric = try reader.integer(UInt32.self) }
    }
}
