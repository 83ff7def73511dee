import MillMessages

/// Whose key signs a call, and which host gets it. Each route is queued and paused apart from the others.
package struct Route: Hashable, Sendable {
    /// An index into `Teams.ids`.
    let team: Int
    let environment: AppEnvironment
    /// For receipts whose App ID prefix no team lists. The first team's key is tried, and may not be theirs.
    package let isUnlisted: Bool

    package init(team: Int = 0, _ environment: AppEnvironment, isUnlisted: Bool = false) {
        self.team = team
        self.environment = environment
        self.isUnlisted = isUnlisted
    }
}

/// The developer teams that a gateway serves, and the App ID prefixes of each.
package struct Teams: Sendable {
    /// More than any company has, and few enough that a route fits in a byte of the store.
    package static let countMax = 32

    /// The first team is the default for requests and receipts that name no other.
    let ids: [String]
    private let teamsByPrefix: [String: Int]

    /// Each team's ID is also an App ID prefix of that team. `prefixes` maps further ones to indexes into `ids`.
    package init(ids: [String], prefixes: [String: Int] = [:]) {
        self.ids = ids
        teamsByPrefix = prefixes.merging(zip(ids, ids.indices)) { listed, _ in listed }
    }

    var listedRoutes: [Route] { ids.indices.flatMap { team in AppEnvironment.allCases.map { Route(team: team, $0) } } }
    var unlistedRoutes: [Route] { AppEnvironment.allCases.map { Route($0, isUnlisted: true) } }
    package var routes: [Route] { listedRoutes + unlistedRoutes }

    /// The same text for any two that route receipts alike.
    var identity: String { teamsByPrefix.map { "\($0)=\($1)" }.sorted().joined(separator: ",") }

    func route(ofApp appID: String, in environment: AppEnvironment) -> Route {
        let team = teamsByPrefix[String(appID.prefix { $0 != "." })]
        return Route(team: team ?? 0, environment, isUnlisted: team == nil)
    }
}
