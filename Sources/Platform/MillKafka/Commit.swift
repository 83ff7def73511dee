/// What a group has committed for one partition.
package struct Commit: Equatable, Sendable {
    package var offset: Int64
    /// Free text, which the broker keeps beside the offset.
    package var metadata: String

    package init(offset: Int64, metadata: String = "") {
        self.offset = offset
        self.metadata = metadata
    }
}
