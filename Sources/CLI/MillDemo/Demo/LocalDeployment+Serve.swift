import MillFixtures
import MillMessages
import MillNamespace
import MillSystem

extension LocalDeployment {
    /// Says how to reach this deployment, and then shows each verdict, until it is told to stop.
    func serve(trusting directory: AuthorityDirectory, through front: DemoFront) throws {
        let output = Output()
        try output.line(welcome(directory, front))
        do {
            while true {
                try output.flush()
                try front.process.requireRunning()
                for answer in try answers(waiting: .milliseconds(100)) {
                    try output.line(withOutcomesInColour(answer.summary))
                }
            }
        } catch {
            guard StopSignal.isRaised else { throw error }
        }
    }

    private func welcome(_ directory: AuthorityDirectory, _ front: DemoFront) -> String {
        let namespace = demoCluster.connection.namespace
        let proof = shellWord("\(scratch.path)/proof")
        var variables = [
            "ATTESTMILL_BOOTSTRAP_SERVER=\(demoCluster.connection.address)",
            "ATTESTMILL_CA=\(shellWord(directory.absolutePath))",
            "ATTESTMILL_URL=\(front.origin)",
        ]
        // A program that was started by its path, as from a checkout, may not be on the PATH.
        if CommandLine.arguments[0].contains("/"), case let path = Subprocess.ownPath,
            let slash = path.lastIndex(of: "/")
        {
            variables.append("PATH=\(shellWord(String(path[..<slash]))):\"$PATH\"")
        }
        return """
            A broker, a worker and the HTTP front are running. In another terminal:

            \(variables.map { "  export \($0)" }.joined(separator: "\n"))
              attestmill fake attestation | attestmill send --wait
              attestmill fake assertion | attestmill send --wait
              attestmill fake assertion --spoil replayed | attestmill send --wait
              attestmill audit

            Over HTTP, a phone registers and signs a request, which passes once. Then a backend sends a job:

              attestmill fake register --phone ann
              attestmill fake sign --phone ann POST /pay --data five > \(proof)
              curl -i -H @\(proof) -d five $ATTESTMILL_URL/attest/check/pay
              curl -i -H @\(proof) -d five $ATTESTMILL_URL/attest/check/pay
              attestmill fake assertion --phone ann | \
            curl -H "Authorization: Bearer $(cat \(shellWord(front.tokenPath)))" -d @- $ATTESTMILL_URL/v1/jobs

            Jobs go to   \(namespace.topic(.jobs)) (\(partitions) partitions)
            Verdicts in  \(namespace.topic(.verdicts)), and in \(namespace.replyPrefix) for a job that asks
            App ID       \(FakePhone.defaultAppID)
            Policy       \(policyPath)
            Front's log  \(front.process.log ?? "")
            Worker's log \(worker.log ?? "")

            The broker is librdkafka's mock, which keeps the newest 5 MiB of a partition, in memory.
            Verdicts are shown here as they come. Ctrl-C stops it all.

            """
    }
}

extension WrittenVerdict {
    fileprivate var summary: String {
        let words = ["\(partition):\(offset)", self["id"], self["type"], outcome.rawValue, explanation]
        return printable(words.compactMap(\.self).filter { !$0.isEmpty }.joined(separator: "  "))
    }
}
