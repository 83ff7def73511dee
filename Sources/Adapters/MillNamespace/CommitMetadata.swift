import MillEncoding

/// What a worker or a standby says of itself in its group's commits. Workers of release 0.1.0 say nothing.
package struct CommitMetadata: Equatable, Sendable {
    /// Differs for each process, so that one which has given a partition up can tell its successor's commit from its own.
    package var process: String
    /// Whether it has got to the jobs, so that its offset is more than that of the checkpoint which it restored.
    package var isUnderWay: Bool
    /// Only a standby has these two. Its takeovers count from when it was given the partition.
    package var isAnswering: Bool?
    package var takeovers: Int64?

    package init(process: String, isUnderWay: Bool, isAnswering: Bool? = nil, takeovers: Int64? = nil) {
        self.process = process
        self.isUnderWay = isUnderWay
        self.isAnswering = isAnswering
        self.takeovers = takeovers
    }

    /// Nil for any other text, such as that of a tool which resets offsets.
    package init?(_ text: String) {
        guard let json = try? JSONValue(parsing: Bytes(text.utf8)), let process = json["process"]?.string else {
            return nil
        }
        self.init(
            process: process, isUnderWay: json["under_way"]?.bool == true, isAnswering: json["answering"]?.bool,
            takeovers: json["takeovers"]?.integer)
    }

    package var text: String {
        var json = JSONObjectWriter()
        json.add("process", process)
        json.add("under_way", isUnderWay)
        json.add("answering", isAnswering)
        json.add("takeovers", takeovers)
        return String(decoding: json.finish(), as: UTF8.self)
    }
}
