//! Temporary files for the records of a table that has more keys than memory should hold.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use super::origin::{Origin, Record};

/// Each part is an open file, and some systems allow a process only 256.
pub(super) const PARTS: usize = 64;
const BUFFER_BYTES: usize = 64 << 10;

/// Records in numbered parts, each in the order of its writing.
pub(super) struct Spill(Vec<BufWriter<File>>);

/// One part, being read back. Its file is deleted when this is dropped.
pub(super) struct Part {
    file: BufReader<File>,
    text: String,
}

impl Spill {
    pub fn new(scratch: &Path) -> io::Result<Self> {
        let create =
            |_| Ok(BufWriter::with_capacity(BUFFER_BYTES, tempfile::tempfile_in(scratch)?));
        (0..PARTS).map(create).collect::<io::Result<_>>().map(Self)
    }

    pub fn write(
        &mut self,
        part: usize,
        Record { key, value, count, origin }: Record,
    ) -> io::Result<()> {
        let head = [
            key.len() as u64,
            value.len() as u64,
            count,
            origin.file.into(),
            origin.line,
            origin.item,
        ];
        let pieces = [bytemuck::bytes_of(&head), key.as_bytes(), value.as_bytes()];
        pieces.into_iter().try_for_each(|piece| self.0[part].write_all(piece))
    }

    pub fn into_parts(self) -> impl Iterator<Item = io::Result<Part>> {
        self.0.into_iter().map(|writer| {
            let mut file = writer.into_inner()?;
            file.rewind()?;
            Ok(Part { file: BufReader::with_capacity(BUFFER_BYTES, file), text: String::new() })
        })
    }
}

impl Part {
    pub fn next(&mut self) -> io::Result<Option<Record<'_>>> {
        if self.file.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut head = [0u64; 6];
        self.file.read_exact(bytemuck::bytes_of_mut(&mut head))?;
        let [key_bytes, value_bytes, count, file, line, item] = head;
        self.text.clear();
        let read =
            self.file.by_ref().take(key_bytes + value_bytes).read_to_string(&mut self.text)?;
        if read as u64 != key_bytes + value_bytes {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let (key, value) = self.text.split_at(key_bytes as usize);
        Ok(Some(Record { key, value, count, origin: Origin { file: file as u32, line, item } }))
    }
}
