//! The manifest, the wire messages, and both ends of a lookup.
