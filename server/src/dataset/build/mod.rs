//! Records to a stored dataset.
