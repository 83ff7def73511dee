import MillHTTP

extension HTTPRequest {
    /// Enough for a proxy's error page.
    private static let responseBytesMax = 1 << 20

    /// Makes this one call, and waits for it.
    func perform() throws(HTTPFailure) -> HTTPResponse {
        let client = HTTPClient<Void>(
            HTTPClientSettings(userAgent: "attestmill", responseBytesMax: Self.responseBytesMax, connectionsKept: 1))
        client.start(self, tag: ())
        while true {
            if let completion = client.poll(timeout).first { return try completion.result.get() }
        }
    }
}
