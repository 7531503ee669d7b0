//! Decompresses a file and decodes its text. A file's first bytes decide, never its name.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use anyhow::{Context, Result, bail};
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_16BE, UTF_16LE};

pub(super) type Stream = Box<dyn Read + Send>;

const CHUNK_BYTES: usize = 64 << 10;

/// Formats that people pass in place of plain text. Each has the offset of its magic number, the
/// magic number, and advice.
const NOT_TEXT: &[(usize, &[u8], &str)] = &[
    (0, b"PK\x03\x04", "a ZIP archive or a workbook: unpack it, or save it as CSV"),
    (0, b"\xd0\xcf\x11\xe0", "an Excel workbook: save it as CSV"),
    (0, b"7z\xbc\xaf\x27\x1c", "a 7-Zip archive: unpack it first"),
    (0, b"Rar!\x1a\x07", "a RAR archive: unpack it first"),
    (0, b"\xfd7zXZ\0", "compressed with xz: pipe it through xzcat"),
    (0, b"\x04\x22\x4d\x18", "compressed with LZ4: pipe it through lz4cat"),
    (257, b"ustar\0", "a tar archive: unpack it first"),
    (257, b"ustar  \0", "a tar archive: unpack it first"),
    (0, b"SQLite format 3\0", "an SQLite database: export it as CSV"),
    (0, b"PAR1\x15", "a Parquet file: export it as CSV"),
    (0, b"%PDF-1.", "a PDF document: save it as plain text"),
    (0, b"{\\rtf1", "an RTF document: save it as plain text"),
    (0, b"version https://git-lfs", "a Git LFS pointer: fetch the file with `git lfs pull`"),
    (0, b"\xff\xfe\0\0", "UTF-32: save it as UTF-8"),
    (0, b"\0\0\xfe\xff", "UTF-32: save it as UTF-8"),
];

/// Decompresses the stream if it is gzip, zstd or bzip2.
pub(super) fn decompress(stream: Stream) -> Result<Stream> {
    let (head, stream) = peek(stream)?;
    Ok(match head[..] {
        [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(stream)),
        // The second pattern is a zstd skippable frame, which parallel compressors write first.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::new(stream)?)
        }
        // A first block follows the bzip2 signature, or else the marker that ends an empty stream.
        [b'B', b'Z', b'h', b'1'..=b'9', ref block @ ..]
            if block.starts_with(b"1AY&SY") || block.starts_with(b"\x17rE8P\x90") =>
        {
            Box::new(bzip2::read::MultiBzDecoder::new(stream))
        }
        _ => stream,
    })
}

/// Decompresses the stream, and transcodes it to UTF-8 if it is UTF-16 or has a stated
/// `encoding`. Other text is unchanged.
pub(super) fn text(stream: Stream, encoding: Option<&'static Encoding>) -> Result<Stream> {
    let (head, stream) = peek(decompress(stream)?).context("it may be damaged or cut short")?;
    let marked = |at, mark| head.get(at..).is_some_and(|head: &[u8]| head.starts_with(mark));
    if let Some((.., advice)) = NOT_TEXT.iter().find(|&&(at, mark, _)| marked(at, mark)) {
        bail!("this is {advice}");
    }
    let encoding = encoding.or(match head[..] {
        [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..] => Some(UTF_16LE),
        [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] => Some(UTF_16BE),
        _ => None,
    });
    Ok(transcode(stream, encoding))
}

/// Transcodes the stream to UTF-8, if it has an `encoding`. A byte-order mark overrules that.
pub(super) fn transcode(stream: Stream, encoding: Option<&'static Encoding>) -> Stream {
    let Some(encoding) = encoding else { return stream };
    Box::new(Transcoder {
        input: BufReader::with_capacity(CHUNK_BYTES, stream),
        decoder: Some(encoding.new_decoder()),
        output: Cursor::default(),
        line_ends: 0,
        previous: 0,
    })
}

/// An `encoding_rs` decoder as a reader. The ready-made adapters replace invalid bytes with U+FFFD,
/// which would store a password that nobody has. This one fails, and names the line.
struct Transcoder {
    input: BufReader<Stream>,
    /// It is `None` once the input has ended.
    decoder: Option<Decoder>,
    output: Cursor<Vec<u8>>,
    line_ends: u64,
    /// The last byte of output, so that a CRLF counts once even across two chunks.
    previous: u8,
}

impl Read for Transcoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.output.fill_buf()?.is_empty() {
            let Some(decoder) = &mut self.decoder else { return Ok(0) };
            let input = self.input.fill_buf()?;
            let (is_last, mut output) = (input.is_empty(), vec![0; CHUNK_BYTES]);
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(input, &mut output, is_last);
            output.truncate(written);
            for &byte in &output {
                self.line_ends +=
                    u64::from(byte == b'\r' || byte == b'\n' && self.previous != b'\r');
                self.previous = byte;
            }
            if let DecoderResult::Malformed(..) = result {
                let (line, name) = (self.line_ends + 1, decoder.encoding().name());
                return Err(io::Error::other(format!("line {line} is not valid {name}")));
            }
            self.input.consume(read);
            self.output = Cursor::new(output);
            self.decoder.take_if(|_| is_last);
        }
        self.output.read(buffer)
    }
}

/// The first bytes of a stream, and the stream with those bytes still in it.
pub(super) fn peek(mut stream: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let mut head = Vec::with_capacity(512);
    stream.by_ref().take(512).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(stream))))
}
