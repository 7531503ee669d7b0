//! Many keys for the price of a few.
