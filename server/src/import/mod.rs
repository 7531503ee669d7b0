//! Users' files to records.
