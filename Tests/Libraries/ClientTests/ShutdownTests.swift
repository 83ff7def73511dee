import AttestmillClient
import XCTest

final class ShutdownTests: XCTestCase {
    func testACallThatIsUnderWayGetsItsVerdictAndLaterOnesAreRefused() async throws {
        let pool = try Pool()
        let client = try await pool.client()
        var stream = try await client.verdictStream().makeAsyncIterator()
        async let verdict = client.verify(.sample(0), timeout: Pool.timeout)
        let job = try await pool.jobs(1)[0]
        async let shutdown: Void = client.shutdown()
        let end = try await stream.next()
        XCTAssertNil(end)
        await assertThrows(.shutDown, naming: "shut down") { try await client.send(.sample(1)) }
        await assertThrows(.shutDown, naming: "shut down") { try await client.verdictStream() }
        try pool.reply(to: job)
        let outcome = try await verdict.outcome
        XCTAssertEqual(outcome, .accepted)
        await shutdown
        await client.shutdown()
    }

    func testCancellingAShutdownEndsTheCallsThatItWaitsFor() async throws {
        let pool = try Pool()
        let client = try await pool.client()
        let call = Task { try await client.verify(.sample(0), timeout: .seconds(3600)) }
        _ = try await pool.jobs(1)
        let shutdown = Task { await client.shutdown() }
        shutdown.cancel()
        await shutdown.value
        await assertThrows(.shutDown, naming: "shut down") { try await call.value }
    }

    func testAStreamThatIsStillConnectingEndsWithTheShutdown() async throws {
        let pool = try Pool()
        let client = try await pool.client { $0.connectTimeout = .seconds(10) }
        pool.cluster.goDown()
        let opening = Task { try await client.verdictStream() }
        try await Task.sleep(for: .milliseconds(300))
        await client.shutdown()
        await assertThrows(.shutDown, naming: "shut down") { try await opening.value }
    }

    func testEveryCallThatRacesAShutdownIsSentOrRefused() async throws {
        let pool = try Pool()
        let client = try await pool.client()
        let senders = (0..<8).map { key in
            Task {
                var sent = 0
                do {
                    while true {
                        try await client.send(.sample(key), timeout: Pool.timeout)
                        sent += 1
                    }
                } catch {
                    XCTAssertEqual((error as? AttestmillError)?.code, .shutDown)
                }
                return sent
            }
        }
        let early = try await pool.jobs(50).count
        await client.shutdown()
        var sent = 0
        for sender in senders { sent += await sender.value }
        let late = try await pool.jobs(sent - early).count
        XCTAssertEqual(early + late, sent)
    }

    func testAScopedClientIsShutDownWhetherItsBodyReturnsOrThrows() async throws {
        struct Mistake: Error {}
        let pool = try Pool()
        let configuration = AttestmillConfiguration(bootstrapServers: pool.cluster.address)
        var clients = [try await withAttestmillClient(configuration) { $0 }]
        do {
            try await withAttestmillClient(configuration) { client in
                clients.append(client)
                throw Mistake()
            }
        } catch is Mistake {}
        XCTAssertEqual(clients.count, 2)
        for client in clients {
            await assertThrows(.shutDown, naming: "shut down") { try await client.send(.sample(0)) }
        }
    }
}
