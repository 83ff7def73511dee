import MillCommand

let groups = [
    [loadBenchmark, latencyBenchmark, relayCommand], kernelBenchmarks, restoreBenchmarks, auditBenchmarks,
    [evidenceBenchmark],
]

Program(
    name: "mill-benchmarks", version: "0.2.0", summary: "The measurements that need attestmill's insides",
    commands: groups.flatMap { $0 }
).main()
