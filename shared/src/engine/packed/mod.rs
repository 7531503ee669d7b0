use super::registry::Code;

pub(super) const ENGINES: &[Code] = &[];
