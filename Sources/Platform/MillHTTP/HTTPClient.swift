internal import CMillCurl

package struct HTTPClientSettings: Sendable {
    var userAgent: String
    var responseBytesMax: Int
    /// How many idle connections are kept for the next call.
    var connectionsKept: Int
    /// PEM certificates to trust in place of the system's.
    var authoritiesFile: String?

    package init(userAgent: String, responseBytesMax: Int, connectionsKept: Int, authoritiesFile: String? = nil) {
        self.userAgent = userAgent
        self.responseBytesMax = responseBytesMax
        self.connectionsKept = connectionsKept
        self.authoritiesFile = authoritiesFile
    }
}

/// Many calls in flight on one thread, over reused connections. `Tag` says what a call was for.
///
/// It obeys `https_proxy`, `http_proxy`, `all_proxy` and `no_proxy`, except for a loopback address.
package final class HTTPClient<Tag> {
    package typealias Completion = (tag: Tag, result: Result<HTTPResponse, HTTPFailure>)

    private let settings: HTTPClientSettings
    private let multi: UnsafeMutableRawPointer
    private var transfers: [UnsafeMutableRawPointer: (transfer: Transfer, tag: Tag)] = [:]

    package init(_ settings: HTTPClientSettings) {
        guard isLibraryReady, let multi = curl_multi_init() else { fatalError("libcurl did not start") }
        self.settings = settings
        self.multi = multi
        mill_curl_multi_set_number(multi, CURLMOPT_MAXCONNECTS, settings.connectionsKept)
    }

    deinit {
        for handle in transfers.keys { curl_multi_remove_handle(multi, handle) }
        transfers = [:]
        curl_multi_cleanup(multi)
    }

    package var callsInFlight: Int { transfers.count }

    /// Nothing is sent before the next `poll`.
    package func start(_ request: HTTPRequest, tag: Tag) {
        let transfer = Transfer(request, settings: settings)
        guard curl_multi_add_handle(multi, transfer.handle) == CURLM_OK else { fatalError("libcurl is out of memory") }
        transfers[transfer.handle] = (transfer, tag)
    }

    /// Moves the calls on and returns those that ended. Waits for the network, for `descriptor` to become readable,
    /// or for `timeout`, whichever is first, so it can return early with nothing.
    package func poll(_ timeout: Duration, orUntilReadable descriptor: Int32? = nil) -> [Completion] {
        var extra = descriptor.map { [curl_waitfd(fd: $0, events: Int16(CURL_WAIT_POLLIN), revents: 0)] } ?? []
        let milliseconds = Int32(min(max((timeout / .milliseconds(1)).rounded(.up), 0), Double(Int32.max)))
        curl_multi_poll(multi, &extra, UInt32(extra.count), milliseconds, nil)
        var remaining: Int32 = 0
        curl_multi_perform(multi, &remaining)

        var completions: [Completion] = []
        while let message = curl_multi_info_read(multi, &remaining)?.pointee {
            guard message.msg == CURLMSG_DONE, let handle = message.easy_handle,
                let (transfer, tag) = transfers.removeValue(forKey: handle)
            else { continue }
            completions.append((tag, transfer.result(of: message.data.result)))
            curl_multi_remove_handle(multi, transfer.handle)
        }
        return completions
    }
}

/// A lazy global runs once, whichever thread comes first.
private let isLibraryReady = curl_global_init(Int(CURL_GLOBAL_SSL)) == CURLE_OK
