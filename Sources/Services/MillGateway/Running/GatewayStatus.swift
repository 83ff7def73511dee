import MillKafka
import MillNamespace
import MillSystem
import Synchronization

/// What the gateway's threads tell the probes.
final class GatewayStatus: Sendable {
    /// From the loop that serves one of Apple's services.
    struct ServiceStatus {
        var time = Moment.now
        var hasJoined = false
        var partitions = 0
        var restoring: [Int32] = []
    }

    struct Counts {
        var receiptsDue = 0
        var receiptsOverdue = 0
        var receiptRefusals: [ReceiptRefusal: Int] = [:]
        var outcomes = ["ok": 0, "rejected": 0, "invalid": 0, "unavailable": 0]
    }

    /// Far longer than any turn of a loop, even one that counts the receipts of a large store on a slow disk.
    private static let stuckAfter = Duration.seconds(300)
    /// A refusal that lasts is repeated each second.
    private static let refusalMemory = Duration.seconds(5)

    let counts = Mutex(Counts())
    let isBrokerInReach = Atomic(false)
    private let reports = Mutex<[AppleService: ServiceStatus]>([:])
    private let refusedReads = Mutex<[AppleService: (cause: KafkaError, time: Moment)]>([:])
    private let account: AppleAccount
    private let replies: ReplySender
    private let version: String

    init(account: AppleAccount, replies: ReplySender, version: String) {
        self.account = account
        self.replies = replies
        self.version = version
    }

    func publish(_ report: ServiceStatus, for service: AppleService) { reports.withLock { $0[service] = report } }

    /// Only errors that waiting will not fix count against readiness: one broker of several may be down.
    func noteFailedRead(_ error: KafkaError, for service: AppleService) {
        guard error.kind == .notAuthorized || error.kind == .unknownTopicOrPartition else { return }
        refusedReads.withLock { $0[service] = (error, .now) }
    }

    var reasonsNotLive: [String] {
        let reports = reports.withLock { $0 }
        return AppleService.allCases.filter { reports[$0].map { .now - $0.time > Self.stuckAfter } ?? false }
            .map { "the \($0.rawValue) thread is stuck" }
    }

    var reasonsNotReady: [String] {
        guard isBrokerInReach.load(ordering: .relaxed) else { return ["no broker is in reach"] }
        let reports = reports.withLock { $0 }
        let loops = AppleService.allCases.flatMap { service -> [String] in
            guard let report = reports[service], report.hasJoined else {
                return ["the \(service.rawValue) thread has not joined its group"]
            }
            if let refusal = refusedReads.withLock({ $0[service] }), .now - refusal.time < Self.refusalMemory {
                return ["cannot read \(refusal.cause)"]
            }
            return report.restoring.map { "\(service.rawValue) partition \($0) is restoring" }
        }
        return loops + (account.isRefused ? ["Apple refuses the credentials"] : [])
    }

    func report(to page: inout MetricsText) {
        let counts = counts.withLock { $0 }
        let reports = reports.withLock { $0 }
        page.write(version: version, isBrokerReachable: isBrokerInReach.load(ordering: .relaxed))
        account.report(to: &page)
        page.write(replies, help: "Copies of results for reply topics.")
        page.gauge("attestmill_receipts_due", help: "Receipts that wait to be refreshed.", counts.receiptsDue)
        page.gauge(
            "attestmill_receipts_overdue", help: "Receipts that have been due for an hour.", counts.receiptsOverdue)
        for refusal in ReceiptRefusal.allCases {
            page.counter(
                "attestmill_receipts_refused_total", help: "Refreshes that Apple refused for the receipt's sake.",
                ["reason": refusal.rawValue], counts.receiptRefusals[refusal] ?? 0)
        }
        for (outcome, count) in counts.outcomes.sorted(by: <) {
            page.counter(
                "attestmill_devicecheck_results_total", help: "DeviceCheck results.", ["outcome": outcome], count)
        }
        for service in AppleService.allCases {
            page.gauge(
                "attestmill_apple_partitions", help: "Partitions that this gateway holds.",
                ["service": service.rawValue], reports[service]?.partitions ?? 0)
        }
    }
}
