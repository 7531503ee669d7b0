//! Plain HTTP lookups on the caller's own machine.
