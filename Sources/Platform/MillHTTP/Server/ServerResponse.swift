internal import CMillMicrohttpd
import MillEncoding

package struct ServerResponse: Sendable {
    package typealias Header = (name: String, value: String)

    static let textType = "text/plain; charset=utf-8"
    private static let noStore: Header = ("Cache-Control", "no-store")

    package let status: Int
    let headers: [Header]
    let body: Bytes

    init(_ status: Int, body: Bytes, headers: [Header]) {
        self.status = status
        self.headers = headers
        self.body = body
    }

    package init(_ status: Int, text: String, headers: [Header] = []) {
        self.init(status, body: Bytes(text.utf8), headers: [("Content-Type", Self.textType), Self.noStore] + headers)
    }

    package init(_ status: Int, json: Bytes, headers: [Header] = []) {
        self.init(status, body: json, headers: [("Content-Type", "application/json"), Self.noStore] + headers)
    }

    /// If libmicrohttpd refuses a header, as it does one with a line break, the connection is closed unanswered.
    func queue(on connection: OpaquePointer, closing: Bool) -> MHD_Result {
        guard let response = mill_copy_response(body, body.count) else { return mill_close_connection() }
        defer { MHD_destroy_response(response) }
        guard headers.allSatisfy({ mill_add_header(response, $0.name, $0.value) }),
            !closing || mill_add_header(response, "Connection", "close")
        else { return mill_close_connection() }
        return MHD_queue_response(connection, UInt32(status), response)
    }
}
