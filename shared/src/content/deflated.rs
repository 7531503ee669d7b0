//! Blocks that hold as many entries as DEFLATE can fit in them.

use zeroize::Zeroizing;

use crate::Result;
use crate::layout::{MAX_VALUE_BYTES, intact};

/// A block holds one value of any length, or several that inflate to this much at most.
#[cfg(feature = "server")]
const SHARED_BYTES: usize = 1 << 20;

/// Its time follows the block's contents, so it is for after a lookup's last request.
pub(super) fn inflate(block: Option<&[u8]>) -> Result<Zeroizing<Vec<u8>>> {
    let most = 2 * MAX_VALUE_BYTES as usize;
    let inflated =
        miniz_oxide::inflate::decompress_to_vec_with_limit(block.unwrap_or_default(), most);
    intact(inflated.is_ok())?;
    Ok(Zeroizing::new(inflated.unwrap_or_default()))
}

/// Cuts `entries` entries into blocks, each with the number of its first. `encode` gives the bytes
/// of a run of them. There is no result if one entry alone is too long.
#[cfg(feature = "server")]
pub(super) fn pack(
    entries: usize,
    block_bytes: usize,
    encode: &(dyn Fn(std::ops::Range<usize>) -> Vec<u8> + Sync),
) -> Option<Vec<(usize, Vec<u8>)>> {
    use rayon::prelude::*;

    // Each thread takes this many entries at a time, which leaves one block of them part empty.
    const SHARE: usize = 1 << 16;
    let pack_share = |share: usize| {
        let (mut blocks, mut guess) = (Vec::new(), 1);
        let (mut first, end) = (share * SHARE, entries.min((share + 1) * SHARE));
        while first < end {
            let encode = |count| encode(first..first + count);
            let (count, block) = fullest_block(guess, end - first, block_bytes, encode)?;
            blocks.push((first, block));
            (first, guess) = (first + count, count);
        }
        Some(blocks)
    };
    let shares: Option<Vec<_>> =
        (0..entries.div_ceil(SHARE)).into_par_iter().map(pack_share).collect();
    Some(shares?.into_iter().flatten().collect())
}

/// How many of the next `most` entries nearly fill a block, and that block.
#[cfg(feature = "server")]
fn fullest_block(
    guess: usize,
    most: usize,
    block_bytes: usize,
    encode: impl Fn(usize) -> Vec<u8>,
) -> Option<(usize, Vec<u8>)> {
    // In a wide block, the usual level's longer search for matches takes most of a build.
    let level = if block_bytes > 4 << 10 { 4 } else { 6 };
    let (mut best, mut fitting, mut too_many, mut count) = (None, 0, most + 1, guess.min(most));
    loop {
        let plain = encode(count);
        let block = miniz_oxide::deflate::compress_to_vec(&plain, level);
        let mut aimed = count * (block_bytes - block_bytes / 64) / block.len();
        if count > 1 && plain.len() > SHARED_BYTES {
            (too_many, aimed) = (count, count / 2);
        } else if block.len() > block_bytes {
            too_many = count;
        } else {
            let is_full = block.len() >= block_bytes - block_bytes / 24;
            (fitting, best) = (count, Some((count, block)));
            if is_full || plain.len() > SHARED_BYTES / 2 {
                return best;
            }
            aimed = aimed.min(count * SHARED_BYTES / plain.len().max(1));
        }
        if fitting + 1 == too_many {
            return best;
        }
        count = aimed.clamp(fitting + 1, too_many - 1);
    }
}
