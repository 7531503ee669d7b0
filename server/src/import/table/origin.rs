//! Where in the input a record is, for messages.

/// Where a record came from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Origin {
    /// An index into the list of file names.
    pub file: u32,
    pub line: u64,
    /// Its number in a JSON document, which may be all on one line. It is 0 in other formats.
    pub item: u64,
}

impl Origin {
    pub fn describe(self, files: &[String]) -> String {
        let (file, line) = (&files[self.file as usize], self.line);
        match self.item {
            0 => format!("{file}, line {line}"),
            item => format!("{file}, line {line} (item {item})"),
        }
    }
}

/// A key with its value, and where they came from.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub key: &'a str,
    pub value: &'a str,
    /// How many rows it stands for.
    pub count: u64,
    pub origin: Origin,
}
