import MillEncoding
import MillMessages

package struct TwoBits: Equatable, Sendable {
    var bit0: Bool
    var bit1: Bool
    /// `YYYY-MM`, if they were ever set.
    var lastUpdate: String?

    package init(bit0: Bool, bit1: Bool, lastUpdate: String? = nil) {
        self.bit0 = bit0
        self.bit1 = bit1
        self.lastUpdate = lastUpdate
    }
}

package struct DeviceCheckRequest: Equatable, Sendable {
    package enum Kind: String, CaseIterable, Sendable { case validate, query, update }

    let kind: Kind
    let deviceToken: Bytes
    let route: Route
    /// An update names one or both.
    let bit0: Bool?
    let bit1: Bool?

    package init(_ kind: Kind, deviceToken: Bytes, route: Route, bit0: Bool? = nil, bit1: Bool? = nil) {
        self.kind = kind
        self.deviceToken = deviceToken
        self.route = route
        self.bit0 = bit0
        self.bit1 = bit1
    }
}

/// What a result repeats of its request.
package struct DeviceCheckEnvelope: Equatable, Sendable {
    package var id: String?
    var kind: DeviceCheckRequest.Kind?
    package var context: Bytes?

    package init(id: String? = nil, kind: DeviceCheckRequest.Kind? = nil, context: Bytes? = nil) {
        self.id = id
        self.kind = kind
        self.context = context
    }
}

/// All that can be read from a record of the requests topic, by the rules for a job.
package struct ParsedDeviceCheckRequest {
    private static let sharedNames = ["id", "type", "device_token", "environment", "team_id", "context"]
    private static let bitNames = ["bit0", "bit1"]

    package private(set) var envelope = DeviceCheckEnvelope()
    package let request: Result<DeviceCheckRequest, Rejection>

    package init(parsing value: Bytes?, for teams: Teams) {
        do throws(Rejection) {
            let (members, tooDeep) = try JSONObjectReader.ofRecord(value)
            envelope.id = try? members["id"]?.text(bytesMax: Limits.idBytesMax)
            envelope.kind = try? members["type"]?.choice(among: DeviceCheckRequest.Kind.allCases)
            envelope.context = try? members["context"].map { Bytes(try $0.context()) }
            if let tooDeep {
                let fits =
                    envelope.context.flatMap { try? JSONValue(parsing: $0, depthMax: Limits.jobDepthMax - 1) } != nil
                if !fits { envelope.context = nil }
                throw tooDeep
            }
            let kind = envelope.kind
            request = Result { () throws(DecodingFailure) in
                try Self.request(from: members, presuming: kind, for: teams)
            }
            .mapError { Rejection(.malformedJob, $0.detail) }
        } catch {
            request = .failure(error)
        }
    }

    private static func request(
        from members: JSONObjectReader, presuming kind: DeviceCheckRequest.Kind?, for teams: Teams
    ) throws(DecodingFailure) -> DeviceCheckRequest {
        try members.allow(only: sharedNames + (kind ?? .update == .update ? bitNames : []), absentIfNull: bitNames)
        _ = try members.required("id").text(bytesMax: Limits.idBytesMax)
        _ = try members["context"]?.context()
        let request = DeviceCheckRequest(
            try members.required("type").choice(among: DeviceCheckRequest.Kind.allCases),
            deviceToken: try members.required("device_token").bytes(max: GatewayLimits.deviceTokenBytesMax),
            route: try route(from: members, for: teams),
            bit0: try members["bit0"]?.bool(), bit1: try members["bit1"]?.bool())
        guard request.kind != .update || request.bit0 != nil || request.bit1 != nil else {
            throw DecodingFailure("An update needs 'bit0', 'bit1' or both.", at: 0)
        }
        return request
    }

    /// Under another team's key, Apple would reject an honest phone's token.
    private static func route(from members: JSONObjectReader, for teams: Teams) throws(DecodingFailure) -> Route {
        let environment = try members["environment"]?.environment() ?? .production
        guard let named = members["team_id"] else { return Route(environment) }
        guard let team = teams.ids.firstIndex(of: try named.text()) else { throw named.fault(mustBeOneOf: teams.ids) }
        return Route(team: team, environment)
    }
}
