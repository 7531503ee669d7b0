//! Password hashing, breach records and the OPRF.
