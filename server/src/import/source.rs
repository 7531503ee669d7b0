//! The files behind a command's arguments: files, folders and standard input.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::Encoding;
use walkdir::WalkDir;
use zeroize::Zeroizing;

use super::decode::{self, Stream};
use super::summary::Summary;
use super::text::Text;

/// Called with the number of bytes after each read, before any decompression.
type OnRead = Arc<dyn Fn(u64) + Send + Sync>;

/// Everything that one import reads, in order.
pub(crate) struct Inputs {
    arguments: Vec<Source>,
    pub(super) sources: Vec<Source>,
    /// The total size of the sources, which is unknown if one is a pipe.
    pub bytes: Option<u64>,
    pub(super) stated: Stated,
    /// The folder for temporary files.
    pub(super) scratch: PathBuf,
    on_read: OnRead,
}

/// What the user has stated about the files, which the files cannot say themselves.
#[derive(Clone, Default)]
pub(crate) struct Stated {
    pub encoding: Option<&'static Encoding>,
    /// The names of the columns, for files without a header.
    pub columns: Vec<String>,
}

/// One file, or `-`.
pub(super) struct Source {
    path: PathBuf,
    /// Whether it was found in a folder, and not named by the user.
    pub in_folder: bool,
}

impl Inputs {
    /// Lists the files. A folder stands for the files below it in order of name, except hidden ones.
    pub fn find(paths: &[PathBuf], summary: &mut Summary) -> Result<Self> {
        let mut inputs = Self {
            arguments: paths
                .iter()
                .map(|path| Source { path: path.clone(), in_folder: false })
                .collect(),
            sources: Vec::new(),
            bytes: Some(0),
            stated: Stated::default(),
            scratch: std::env::temp_dir(),
            on_read: Arc::new(|_| ()),
        };
        if inputs.arguments.iter().filter(|source| source.is_stdin()).count() > 1 {
            bail!("standard input (-) can be read only once");
        }
        for path in paths {
            inputs.add_argument(path, summary).with_context(|| unreadable(path))?;
        }
        Ok(inputs)
    }

    /// Reports progress to `on_read`.
    pub fn with_progress(self, on_read: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self { on_read: Arc::new(on_read), ..self }
    }

    pub fn with_stated(self, stated: Stated) -> Self {
        Self { stated, ..self }
    }

    /// Keeps temporary files in `scratch`, and not in the system's folder, which may be in memory.
    pub fn with_scratch(self, scratch: &Path) -> Self {
        Self { scratch: scratch.into(), ..self }
    }

    fn add_argument(&mut self, path: &Path, summary: &mut Summary) -> Result<()> {
        if path == "-" {
            self.add(path, false, None);
            return Ok(());
        }
        let metadata = fs::metadata(path)?;
        if !metadata.is_dir() {
            self.add(path, false, metadata.is_file().then_some(metadata.len()));
            return Ok(());
        }
        let walk = WalkDir::new(path).min_depth(1).follow_links(true).sort_by_file_name();
        let shown = walk.into_iter().filter_entry(|entry| {
            let name = entry.file_name().to_string_lossy();
            let hidden = name.starts_with('.') || is_system_file(&name);
            if hidden {
                summary.ignored.add("hidden file", || entry.path().display().to_string());
            }
            !hidden
        });
        for entry in shown {
            let entry = entry?;
            if entry.file_type().is_file() {
                self.add(entry.path(), true, Some(entry.metadata()?.len()));
            }
        }
        Ok(())
    }

    fn add(&mut self, path: &Path, in_folder: bool, bytes: Option<u64>) {
        self.sources.push(Source { path: path.into(), in_folder });
        self.bytes = self.bytes.zip(bytes).map(|(sum, bytes)| sum + bytes);
    }

    /// A source's bytes as they are stored.
    pub(super) fn raw(&self, source: &Source) -> Result<Stream> {
        Ok(Box::new(Counted { inner: source.open()?, on_read: self.on_read.clone() }))
    }

    /// A source as text, decompressed and decoded.
    pub(super) fn text(&self, source: &Source) -> Result<Text> {
        self.decode(source, self.raw(source)?)
    }

    /// The same text for a look ahead, which does not count as progress. The source must be a file.
    pub(super) fn preview(&self, source: &Source) -> Result<Text> {
        self.decode(source, source.open()?)
    }

    /// The text of a source twice over, for a reader that needs two passes. What comes from a pipe
    /// is copied to a temporary file first.
    pub(super) fn twice(&self, source: &Source, text: Text) -> Result<[Stream; 2]> {
        if !source.is_stdin() && source.path.is_file() {
            return Ok([self.preview(source)?.into_stream(), text.into_stream()]);
        }
        let failed = || format!("cannot copy {source} to {}", self.scratch.display());
        let mut copy = tempfile::NamedTempFile::new_in(&self.scratch).with_context(failed)?;
        io::copy(&mut text.into_stream(), &mut copy).with_context(failed)?;
        Ok([Box::new(copy.reopen()?), Box::new(copy.reopen()?)])
    }

    /// The text of a source that is open already.
    pub(super) fn decode(&self, source: &Source, raw: Stream) -> Result<Text> {
        let text = decode::text(raw, self.stated.encoding).with_context(|| source.to_string())?;
        Ok(Text::new(source.to_string(), text))
    }
}

/// Reads and decompresses one file or `-`, and returns its name and bytes. It stops one byte past
/// `max_bytes`, so that the caller can tell that the file is too long. With an `encoding`, the bytes
/// are transcoded to UTF-8.
pub(crate) fn read_whole(
    path: &Path,
    encoding: Option<&'static Encoding>,
    max_bytes: usize,
) -> Result<(String, Zeroizing<Vec<u8>>)> {
    ensure!(!path.is_dir(), "{} is a folder, and a file is needed", path.display());
    let inputs = Inputs::find(&[path.into()], &mut Summary::default())?;
    let stream = inputs.raw(&inputs.sources[0])?;
    let mut bytes = Zeroizing::new(Vec::new());
    decode::decompress(stream)
        .map(|stream| decode::transcode(stream, encoding))
        .and_then(|stream| Ok(stream.take(max_bytes as u64 + 1).read_to_end(&mut bytes)?))
        .with_context(|| format!("cannot read {inputs} to its end"))?;
    Ok((inputs.to_string(), bytes))
}

impl Source {
    fn is_stdin(&self) -> bool {
        self.path.as_os_str() == "-"
    }

    fn open(&self) -> Result<Stream> {
        if self.is_stdin() {
            return Ok(Box::new(io::stdin()));
        }
        Ok(Box::new(File::open(&self.path).with_context(|| unreadable(&self.path))?))
    }

    /// The file's name in lower case, split at its dots.
    pub fn name_parts(&self) -> Vec<String> {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        name.split('.').map(str::to_ascii_lowercase).collect()
    }

    pub fn has_extension(&self, extensions: &[&str]) -> bool {
        self.name_parts()[1..].iter().any(|part| extensions.contains(&part.as_str()))
    }
}

/// Whether file managers and archivers leave a file or folder of this name behind.
pub(super) fn is_system_file(name: &str) -> bool {
    const NAMES: [&str; 5] = [".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini", ".git"];
    name.starts_with("._") || NAMES.iter().any(|known| known.eq_ignore_ascii_case(name))
}

pub(super) fn unreadable(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_stdin() { f.write_str("standard input") } else { self.path.display().fmt(f) }
    }
}

impl fmt::Display for Inputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.arguments.as_slice() {
            [] => f.write_str("the input"),
            [only] => only.fmt(f),
            [first, rest @ ..] => write!(f, "{first} and {} more", rest.len()),
        }
    }
}

struct Counted {
    inner: Stream,
    on_read: OnRead,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&count| (self.on_read)(count as u64))
    }
}
