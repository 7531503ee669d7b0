//! Every layout against every kind of record.
