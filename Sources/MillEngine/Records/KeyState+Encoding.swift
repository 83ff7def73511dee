import MillCore
import MillCrypto
import MillMessages
import MillWire

extension KeyState {
    /// What a restore or a store needs to know of a value, without decoding the rest.
    package struct Heading {
        package let changedAt: Int64
        package let countedFrom: Int64?
        fileprivate let changedBy: Digest
        fileprivate let life: UInt8

        package var isErased: Bool { life == KeyState.erasedLife }

        package init(of value: ByteSlice) throws(Unreadable) {
            var reader = ByteReader(value)
            self = try reader.versioned { reader throws(Truncated) in try Heading(from: &reader) }
        }

        fileprivate init?(from reader: inout ByteReader) throws(Truncated) {
            guard let changedAt = try reader.number() else { return nil }
            (self.changedAt, countedFrom) = (changedAt, try reader.number())
            (changedBy, life) = (try reader.digest(), try reader.byte())
        }
    }

    package func encode(onto bytes: inout Bytes) {
        let textBytes = registration.map { $0.appID.string.utf8.count + ($0.subject?.string.utf8.count ?? 0) } ?? 0
        bytes.append(atMost: Self.fixedBytesMax + textBytes + challenges.count * Self.challengeBytes) {
            encode(with: &$0)
        }
    }

    /// With every optional field, all but the texts and challenges take 192.
    private static let fixedBytesMax = 224
    private static let challengeBytes = 41
    private static let erasedLife: UInt8 = 4

    private func encode(with pen: inout Pen) {
        pen.put(stateFormat)
        pen.put(number: changedAt)
        pen.put(number: countedFrom)
        pen.put(storageOf: changedBy)
        switch life {
        case .awaited: pen.put(0)
        case .registered(let registration):
            pen.put(1)
            registration.encode(with: &pen)
        case .revoked(let registration):
            pen.put(registration == nil ? 3 : 2)
            registration?.encode(with: &pen)
        case .erased: pen.put(Self.erasedLife)
        }
        pen.put(UInt8(challenges.count))
        for challenge in challenges {
            pen.put(storageOf: challenge.hash)
            pen.put(bigEndian: challenge.expiresAt.milliseconds)
            pen.put(challenge.isUsed ? 1 : 0)
        }
    }

    package init(from reader: inout ByteReader) throws(Unreadable) {
        self = try reader.versioned { reader throws(Truncated) in
            guard let heading = try Heading(from: &reader) else { return nil }
            let life: Life? =
                switch heading.life {
                case 0: .awaited
                case 1: try Registration(from: &reader).map(Life.registered)
                case 2: try Registration(from: &reader).map(Life.revoked)
                case 3: .revoked(nil)
                case Self.erasedLife: .erased
                default: nil
                }
            guard let life else { return nil }
            let challenges = try (0..<reader.byte()).map { _ throws(Truncated) in
                RegisteredChallenge(
                    hash: try reader.digest(), expiresAt: try reader.instant(), isUsed: try reader.byte() != 0)
            }
            return KeyState(
                life: life, challenges: challenges, changedAt: heading.changedAt, changedBy: heading.changedBy,
                countedFrom: heading.countedFrom)
        }
    }
}

extension Registration {
    private struct Marks: OptionSet {
        let rawValue: UInt8

        static let development = Marks(rawValue: 1)
        static let imported = Marks(rawValue: 2)
        static let testRoot = Marks(rawValue: 4)
        static let badReceipt = Marks(rawValue: 8)
        static let hasLastUse = Marks(rawValue: 16)
        static let hasReceipt = Marks(rawValue: 32)
        static let hasRiskMetric = Marks(rawValue: 64)
    }

    private var marks: Marks {
        var marks: Marks =
            switch origin {
            case .apple: []
            case .testRoot: .testRoot
            case .imported: .imported
            case .importedTestKey: Marks.imported.union(.testRoot)
            }
        if environment == .development { marks.insert(.development) }
        if hasBadReceipt { marks.insert(.badReceipt) }
        if lastUsedAt != nil { marks.insert(.hasLastUse) }
        if receiptCreatedAt != nil { marks.insert(.hasReceipt) }
        if riskMetric != nil { marks.insert(.hasRiskMetric) }
        return marks
    }

    fileprivate func encode(with pen: inout Pen) {
        pen.put(marks.rawValue)
        if case .testRoot(let fingerprint) = origin { pen.put(storageOf: fingerprint) }
        pen.put(storageOf: publicKey.x)
        pen.put(storageOf: publicKey.y)
        pen.put(text: appID.string)
        pen.put(text: subject?.string ?? "")
        pen.put(bigEndian: counters.highest)
        pen.put(bigEndian: counters.usedBelow)
        pen.put(bigEndian: registeredAt.milliseconds)
        if let lastUsedAt { pen.put(bigEndian: lastUsedAt.milliseconds) }
        if let receiptCreatedAt { pen.put(bigEndian: receiptCreatedAt.milliseconds) }
        if let riskMetric { pen.put(bigEndian: riskMetric) }
    }

    fileprivate init?(from reader: inout ByteReader) throws(Truncated) {
        let marks = Marks(rawValue: try reader.byte())
        let origin: Origin =
            switch (marks.contains(.imported), marks.contains(.testRoot)) {
            case (false, false): .apple
            case (false, true): .testRoot(fingerprint: try reader.digest())
            case (true, false): .imported
            case (true, true): .importedTestKey
            }
        let publicKey = P256PublicKey(storedX: try reader.digest(), y: try reader.digest())
        let (appID, subject) = (try reader.text(), try reader.text())
        guard !appID.isEmpty else { return nil }
        self.init(
            publicKey: publicKey, appID: Text(appID),
            environment: marks.contains(.development) ? .development : .production,
            subject: subject.isEmpty ? nil : Text(subject), origin: origin,
            counters: Counters(highest: try reader.integer(UInt32.self), usedBelow: try reader.integer(UInt64.self)),
            registeredAt: try reader.instant())
        hasBadReceipt = marks.contains(.badReceipt)
        if marks.contains(.hasLastUse) { lastUsedAt = try reader.instant() }
        if marks.contains(.hasReceipt) { receiptCreatedAt = try reader.instant() }
        if marks.contains(.hasRiskMetric) { riskMetric = try reader.integer(UInt32.self) }
    }
}
