internal import CMillMicrohttpd
import MillEncoding

package struct ServerResponse: Sendable {
    package typealias Header = (name: String, value: String)

    package let status: Int
    package let contentType: String
    package let headers: [Header]
    package let body: Bytes

    package init(_ status: Int, text: String, headers: [Header] = []) {
        (self.status, self.headers) = (status, headers)
        (contentType, body) = ("text/plain; charset=utf-8", Bytes(text.utf8))
    }

    package init(_ status: Int, json: Bytes, headers: [Header] = []) {
        (self.status, self.headers) = (status, headers)
        (contentType, body) = ("application/json", json)
    }

    /// If libmicrohttpd refuses a header, as it does one with a line break, the connection is closed unanswered.
    func queue(on connection: OpaquePointer, closing: Bool) -> MHD_Result {
        guard let response = mill_copy_response(body, body.count) else { return mill_close_connection() }
        defer { MHD_destroy_response(response) }
        guard mill_add_header(response, "Content-Type", contentType),
            mill_add_header(response, "Cache-Control", "no-store"),
            headers.allSatisfy({ mill_add_header(response, $0.name, $0.value) }),
            !closing || mill_add_header(response, "Connection", "close")
        else { return mill_close_connection() }
        return MHD_queue_response(connection, UInt32(status), response)
    }
}
