let verdicts = try await client.verdicts(from: saved.map { .bookmark($0) } ?? .now)
for try await verdict in verdicts {
    try await record(verdict, resumingAt: verdicts.bookmark)
}
