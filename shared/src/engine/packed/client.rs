//! Makes a query and decodes its answer, with no branch or address that depends on a secret.

use std::sync::Arc;

use zeroize::Zeroizing;

use super::geometry::{ANSWER_MASK_BYTES, Geometry, body_bytes};
use super::params::{
    ANSWER_BODY_BITS, ANSWER_MASK_BITS, BODY_GADGET_BITS, DEGREE, DELTA, MASK_GADGET_BITS,
    PLAINTEXT_BITS,
};
use super::query::QueryPart;
use super::ring::{INVERSE_OF_FIVE, MINUS_ONE, Poly, automorphism, reduce, switch_down, switch_up};
use crate::Result;
use crate::engine::{Pending, Prepared, Querier, Work};
use crate::error::ensure;
use crate::kernel::fft::{Fft, Spectrum};
use crate::math::{Rng, bits, secret};
use crate::table::Fetch;

pub struct Client {
    geometry: Geometry,
    fft: Arc<Fft>,
    /// The public mask of each query part.
    masks: Vec<Spectrum>,
}

impl Client {
    pub fn new(geometry: Geometry, seed: &[u8; 32]) -> Self {
        let fft = Fft::new(DEGREE);
        let masks =
            geometry.query_parts().into_iter().map(|part| fft.wide(&part.mask(seed))).collect();
        Self { geometry, fft: Arc::new(fft), masks }
    }

    /// Draws the secret and then each part's error, equation (2), and computes `e - W*s`.
    pub(super) fn encrypt_zeros(&self, rng: &mut Rng) -> ZeroEncryptions {
        let secret = Zeroizing::new(std::array::from_fn(|_| rng.ternary()));
        let spectrum = self.fft.ternary(&*secret);
        let mut bodies = Zeroizing::new(vec![0; self.masks.len() * DEGREE]);
        for (mask, body) in self.masks.iter().zip(bodies.chunks_exact_mut(DEGREE)) {
            self.fft.product(mask, &spectrum, body);
            body.iter_mut().for_each(|x| *x = i64::from(rng.error()) - *x);
        }
        let (geometry, fft, lanes) = (self.geometry, self.fft.clone(), Zeroizing::default());
        ZeroEncryptions {
            secret,
            bodies,
            #[cfg(feature = "kinds")]
            sheets: 0..geometry.sheets,
            decoder: Decoder { geometry, fft, secret: spectrum, lanes },
        }
    }
}

impl Querier for Client {
    fn prepare(&self, work: &mut Work) -> Box<dyn Prepared> {
        Box::new(self.encrypt_zeros(work.rng))
    }
}

/// An encryption of zero for each query part, under a new secret.
pub(super) struct ZeroEncryptions {
    pub secret: Zeroizing<Poly<i8>>,
    /// The parts' bodies, one after another. They are unreduced, and below 2^60 in size.
    pub bodies: Zeroizing<Vec<i64>>,
    /// The sheets to choose among. The monomial numbers them from the first.
    #[cfg(feature = "kinds")]
    sheets: std::ops::Range<usize>,
    decoder: Decoder,
}

impl ZeroEncryptions {
    /// Adds each part's message to its body, equation (4), and notes the wanted lanes.
    pub fn add_messages(&mut self, fetches: &[Fetch]) {
        let geometry = self.decoder.geometry;
        assert_eq!(fetches.len(), geometry.shape.tables as usize);
        let mut selection = Zeroizing::new(vec![0; geometry.selection_len()]);
        let mut wanted_sheet = 0;
        self.decoder.lanes.reserve_exact(fetches.len());
        for (fetch, entries) in fetches.iter().zip(selection.chunks_exact_mut(geometry.height())) {
            let (lane, _) = secret::div_rem(fetch.first_row(), geometry.lane_rows);
            for row in &fetch.rows {
                // A dummy's rows lie past the end, so they select nothing.
                secret::add_at(entries, (row - lane * geometry.lane_rows) as u32, 1);
            }
            let (sheet, lane) = secret::div_rem(lane, geometry.lanes as u64);
            wanted_sheet = sheet as usize;
            self.decoder.lanes.push(lane);
        }

        #[cfg(not(feature = "kinds"))]
        let padded_sheets = geometry.padded_sheets();
        #[cfg(feature = "kinds")]
        let (padded_sheets, wanted_sheet) =
            (self.sheets.len().next_power_of_two(), wanted_sheet.wrapping_sub(self.sheets.start));
        let bodies = self.bodies.chunks_exact_mut(DEGREE);
        for (part, body) in geometry.query_parts().into_iter().zip(bodies) {
            if let QueryPart::Selection(index) = part {
                let entries = &selection[index * DEGREE..];
                body.iter_mut().zip(entries).for_each(|(x, &bit)| *x += i64::from(bit) * DELTA);
            } else {
                let (message, gadget_bits) =
                    gadget_message(part, &self.secret, padded_sheets, wanted_sheet);
                body.iter_mut()
                    .zip(&*message)
                    .for_each(|(x, &m)| *x += i64::from(m) << gadget_bits);
            }
        }
    }
}

impl Prepared for ZeroEncryptions {
    #[cfg(feature = "kinds")]
    fn narrow(&mut self, sheets: std::ops::Range<usize>) {
        self.sheets = sheets;
    }

    fn bind(mut self: Box<Self>, fetches: &[Fetch], _: &mut Work) -> (Vec<u8>, Box<dyn Pending>) {
        // The modulus switch must come after the messages. Switched values are not exactly
        // uniform, so they would not perfectly hide a message that was added to them.
        self.add_messages(fetches);
        let geometry = &self.decoder.geometry;
        let mut query = Vec::with_capacity(geometry.sizes().query as usize);
        for (part, body) in geometry.query_parts().into_iter().zip(self.bodies.chunks_exact(DEGREE))
        {
            let (count, width) = geometry.wire_size(part);
            let switched = body[..count].iter().map(|&x| switch_down(reduce(x), width));
            bits::pack(switched, width, &mut query);
        }
        (query, Box::new(self.decoder))
    }
}

/// The ternary polynomial that a key or an RGSW row encrypts, and the logarithm of its gadget.
fn gadget_message(
    part: QueryPart,
    s: &Poly<i8>,
    padded_sheets: usize,
    sheet: usize,
) -> (Zeroizing<Poly<i8>>, u32) {
    let mut message = Zeroizing::new([0; DEGREE]);
    match part {
        QueryPart::RgswMaskRow => *message = *s,
        QueryPart::RgswBodyRow => message[0] = 1,
        _ => {
            let inverse = if part == QueryPart::PackingKey { INVERSE_OF_FIVE } else { MINUS_ONE };
            message.iter_mut().zip(automorphism(s, inverse)).for_each(|(to, from)| *to = from);
            return (message, MASK_GADGET_BITS);
        }
    }
    // Multiplies by `mu`, one bit of the sheet's number at a time. Every shift is computed, and a
    // bit mask decides whether to keep it, so the work is the same for every sheet.
    for bit in 0..padded_sheets.ilog2() {
        let distance = (2 * DEGREE / padded_sheets) << bit;
        let keep = secret::equal_mask((sheet >> bit) as u64 & 1, 1) as i8;
        let mut shifted = Zeroizing::new(*message);
        shifted.rotate_right(distance);
        shifted[..distance].iter_mut().for_each(|x| *x = -*x);
        message.iter_mut().zip(&*shifted).for_each(|(x, y)| *x ^= (*x ^ y) & keep);
    }
    (message, if part == QueryPart::RgswMaskRow { MASK_GADGET_BITS } else { BODY_GADGET_BITS })
}

struct Decoder {
    geometry: Geometry,
    fft: Arc<Fft>,
    secret: Spectrum,
    /// The wanted lane of each table.
    lanes: Zeroizing<Vec<u64>>,
}

impl Pending for Decoder {
    /// Equation (5) for every column, and then each table's wanted lane, picked with bit masks.
    fn decode(self: Box<Self>, mut answer: &[u8], _: &mut Work) -> Result<Vec<Vec<u8>>> {
        let geometry = &self.geometry;
        let whole = answer.len() as u64 == geometry.sizes().answer;
        ensure!(whole, InvalidAnswer, "the answer has the wrong length");

        let mut sheet_row = Zeroizing::new(Vec::with_capacity(geometry.columns(0)));
        let mut product = Zeroizing::new(vec![0; DEGREE]);
        for width in geometry.block_widths(0) {
            let (mask, body);
            (mask, answer) = answer.split_at(ANSWER_MASK_BYTES);
            (body, answer) = answer.split_at(body_bytes(width));
            let mask: Vec<_> = bits::unpack(mask, ANSWER_MASK_BITS)
                .map(|a| switch_up(a, ANSWER_MASK_BITS))
                .collect();
            self.fft.product(&self.fft.wide(&mask), &self.secret, &mut product);
            let columns = bits::unpack(body, ANSWER_BODY_BITS).zip(product.iter());
            sheet_row.extend(columns.map(|(b, mask_times_secret)| {
                let phase = reduce(switch_up(b, ANSWER_BODY_BITS) as i64 + mask_times_secret);
                switch_down(phase, PLAINTEXT_BITS) as u8
            }));
        }

        let row_bytes = geometry.shape.row_bytes as usize;
        let tables = sheet_row.chunks(geometry.table_stride()).zip(self.lanes.iter());
        let pick = |(lanes, &wanted): (&[u8], &u64)| {
            let mut row = vec![0; row_bytes];
            for (bytes, lane) in lanes.chunks_exact(row_bytes).zip(0..) {
                let keep = secret::equal_mask(lane, wanted) as u8;
                row.iter_mut().zip(bytes).for_each(|(x, byte)| *x |= byte & keep);
            }
            row
        };
        Ok(tables.map(pick).collect())
    }
}
