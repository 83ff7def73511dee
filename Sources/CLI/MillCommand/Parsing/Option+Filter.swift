/// The options that choose which keys or verdicts a command takes. None has an environment variable, since one that
/// was set for another command would change the answer unnoticed.
extension Option {
    package static func filter(_ name: String, valueName: String, help: String) -> Option {
        value(name, valueName: valueName, help: help).withoutVariable
    }
}
