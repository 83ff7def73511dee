import MillEngine
import MillNamespace
import MillStorage
import MillSystem

extension Logger {
    func log(_ event: PartitionEvent, stores: StoreDirectory, connection: Connection) {
        switch event {
        case .serving(let partition, let offset): info("serving a partition", ["partition": partition, "from": offset])
        case .rebuilding(let partition, let cause):
            warning("rebuilding a store from the state topic", ["partition": partition, "cause": cause])
        case .settingAside(let partition, let cause):
            let old = DiskStore.setAsideDirectory(of: stores.directory(of: partition))
            warning(
                "rebuilding a store from the state topic", ["partition": partition, "cause": cause, "kept_in": old])
        case .restoringAgain(let partition):
            info("restoring again, to go on from what others have written", ["partition": partition])
        case .stopped(let partition, let stop):
            let cause = stop.message(for: partition, commandOptions: connection.commandOptions)
            error("stopped a partition", ["partition": partition, "cause": cause])
        case .tookOver(let partition, let offset):
            warning("a verdict is late; taking over", ["partition": partition, "from": offset])
        case .fellSilent(let partition): info("another worker keeps up; falling silent", ["partition": partition])
        case .diverged(let partition, let offset, let members):
            error(
                "another worker's verdict has diverged from this standby's; audit the partition",
                ["partition": partition, "offset": offset, "members": members.joined(separator: ",")])
        case .checkpointed, .released: return
        }
    }
}
