// This module holds all that differs between Linux and macOS beneath the libraries. Importing it gives the C library,
// and `Date` without the rest of Foundation.

#if canImport(Darwin)
    @_exported import Darwin
    @_exported import struct Foundation.Date
#else
    @_exported import Glibc
    // Foundation itself would link ICU, which is larger than the whole program.
    @_exported import struct FoundationEssentials.Date
#endif
