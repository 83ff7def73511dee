import CMillKafka
import MillPortability

/// The library that this process has loaded, which need not be the one that it was built against.
package enum Librdkafka {
    package static let version = String(cString: rd_kafka_version_str())

    package static func isAtLeast(_ major: Int32, _ minor: Int32, _ patch: Int32 = 0) -> Bool {
        rd_kafka_version() >= major << 24 | minor << 16 | patch << 8
    }

    package struct Setting: Sendable {
        package enum Audience: Sendable { case all, producers, consumers }

        /// The same for all aliases of a setting.
        package let canonicalName: String
        package let audience: Audience
    }

    /// Every documented setting, by each of its names.
    package static let settings: [String: Setting] = {
        var found: [String: Setting] = [:]
        for row in settingsTable().utf8.split(separator: UInt8(ascii: "\n")) {
            let cells = row.split(separator: UInt8(ascii: " "), maxSplits: 3).map { String(Substring($0)) }
            guard cells.count == 4, cells[1] == "|", found[cells[0]] == nil else { continue }
            let audiences: [String: Setting.Audience] = ["*": .all, "P": .producers, "C": .consumers]
            guard let audience = audiences[cells[2]] else { continue }
            let quotes = cells[3].split(separator: "`", maxSplits: 2)
            let isAlias = quotes.count > 1 && quotes[0].hasSuffix("Alias for ")
            found[cells[0]] = Setting(canonicalName: isAlias ? String(quotes[1]) : cells[0], audience: audience)
        }
        return found
    }()

    /// Why the library would not take this setting, if it would not. The text may quote the value.
    package static func validationError(to name: String, value: String) -> String? {
        let configuration = rd_kafka_conf_new()
        defer { rd_kafka_conf_destroy(configuration) }
        let (result, text) = withErrorBuffer { rd_kafka_conf_set(configuration, name, value, $0, $1) }
        return result == RD_KAFKA_CONF_OK ? nil : text
    }

    /// The library describes its settings in one way only: as a Markdown table, written to a stream.
    private static func settingsTable() -> String {
        let text = UnsafeMutablePointer<UnsafeMutablePointer<CChar>?>.allocate(capacity: 1)
        let size = UnsafeMutablePointer<Int>.allocate(capacity: 1)
        defer {
            text.deallocate()
            size.deallocate()
        }
        guard let stream = open_memstream(text, size) else { return "" }
        rd_kafka_conf_properties_show(stream)
        fclose(stream)
        defer { free(text.pointee) }
        return text.pointee.map { String(cString: $0) } ?? ""
    }
}
