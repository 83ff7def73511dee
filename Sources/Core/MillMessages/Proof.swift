import MillEncoding

extension Job {
    /// An attestation or assertion, as its job gives it: one buffer of decoded bytes, and where each member lies in it.
    /// That keeps it small, and Swift moves a large value with a call to `memcpy` wherever it is passed on.
    package struct Proof: Sendable {
        /// A range in half the room. Decoded bytes are fewer than a job's, so they fit.
        fileprivate struct Place: Sendable {
            let start: UInt32, end: UInt32

            init(_ range: Range<Int>) { (start, end) = (UInt32(range.lowerBound), UInt32(range.upperBound)) }
        }

        private let decoded: Bytes
        private let objectPlace: Place
        private let signedPlaces: SignedBytes<Place>
        private let subjectPlace: Place?
        private let appIDPlace: Place?
        package let environment: AppEnvironment?
        /// The backend has itself seen the challenge in what it hashed.
        package let isChallengeChecked: Bool

        package var object: ByteSlice { bytes(at: objectPlace) }
        package var signed: SignedBytes<ByteSlice> { signedPlaces.map(bytes) }
        package var hasChallenge: Bool {
            switch signedPlaces {
            case .clientData(_, nil), .clientDataHash(_, nil): false
            default: true
            }
        }
        package var subject: ExactString? { subjectPlace.map { ExactString(utf8: bytes(at: $0)) } }
        package var appID: ExactString? { appIDPlace.map { ExactString(utf8: bytes(at: $0)) } }

        /// Appends the job's members to `decoded`, and keeps that.
        init(_ job: inout JobFields, decodingOnto decoded: inout Bytes) throws(DecodingFailure) {
            func place(of text: ExactString) -> Place {
                decoded += text.utf8
                return Place(decoded.count - text.utf8.count..<decoded.count)
            }
            guard let object = try job.bytes(.object, onto: &decoded) else { throw job.missing(.object) }
            objectPlace = Place(object)
            signedPlaces = try SignedBytes(&job, decodingOnto: &decoded).map(Place.init)
            subjectPlace = try job.optional(.subject) { field throws(DecodingFailure) in place(of: try field.subject())
            }
            appIDPlace = try job.optional(.appID) { field throws(DecodingFailure) in place(of: try field.appID()) }
            environment = try job.optional(.environment) { field throws(DecodingFailure) in try field.environment() }
            isChallengeChecked = try job.isChallengeChecked()
            self.decoded = decoded
        }

        private func bytes(at place: Place) -> ByteSlice { decoded[Int(place.start)..<Int(place.end)] }
    }
}

extension JobFields {
    fileprivate mutating func isChallengeChecked() throws(DecodingFailure) -> Bool {
        let isChecked = try optional(.challengeChecked) { field throws(DecodingFailure) in try field.bool() } ?? false
        guard !isChecked || has(.challenge) && has(.clientDataHash) else {
            throw try required(.challengeChecked).fault(
                mustBe: "given with 'challenge' and 'client_data_hash'", but: "lacks one")
        }
        return isChecked
    }

    /// Where the member's bytes lie, if the job has it.
    fileprivate mutating func bytes(_ member: JobField, max: Int = .max, onto decoded: inout Bytes)
        throws(DecodingFailure) -> Range<Int>?
    {
        try optional(member) { field throws(DecodingFailure) in try field.bytes(max: max, onto: &decoded) }
    }
}

extension SignedBytes<Range<Int>> {
    fileprivate init(_ job: inout JobFields, decodingOnto decoded: inout Bytes) throws(DecodingFailure) {
        let challenge = try job.bytes(.challenge, onto: &decoded)
        if job.has(.clientDataHash), job.has(.clientData) {
            throw try job.required(.clientDataHash).fault(
                mustBe: "left out when 'client_data' is given", but: "is there")
        }
        if let hash = try job.bytes(.clientDataHash, max: Limits.clientDataHashBytesMax, onto: &decoded) {
            self = .clientDataHash(hash, challenge: challenge)
        } else if let data = try job.bytes(.clientData, onto: &decoded) {
            self = .clientData(data, challenge: challenge)
        } else if let challenge {
            self = .challenge(challenge)
        } else {
            throw DecodingFailure(
                "A proof needs 'challenge', 'client_data' or 'client_data_hash': what was signed.", at: 0)
        }
    }
}
