//! The geometries worth comparing for a shape, and what each costs.

use super::super::geometry::Geometry;
use super::super::params::{DEGREE, SELECTION_BITS};
use super::block::SegmentRanges;
use super::noise;
use crate::engine::{Cost, Offer};
use crate::table::{Params, Shape};

/// The reference machine's time for one NTT, with the work that surrounds it.
const TRANSFORM_MS: f64 = 0.011;
/// The reference machine's time for one of the client's ring products.
const PRODUCT_MS: f64 = 0.07;

/// The reference machine's byte products in a millisecond, where queries share a pass.
const BYTE_PRODUCTS_PER_MS: f64 = 56e6;
/// The kernels take about as long over a byte of the packing matrix as over so many byte products.
const PACKING_PRODUCTS: f64 = 3.5;
/// Queries in a busy server's pass.
const PASS_QUERIES: f64 = 32.0;

/// What limits a server's speed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bound {
    /// A lone query waits for memory.
    Memory,
    /// Queries that share a pass wait for arithmetic.
    Arithmetic,
}

pub fn params(geometry: &Geometry) -> Params {
    Params(vec![
        geometry.lane_rows,
        geometry.lanes as u64,
        geometry.selection_bits.into(),
        geometry.wide.into(),
    ])
}

/// The offers that no other offer beats in both bytes and server time.
pub fn for_shape(shape: Shape, bound: Bound) -> Vec<Offer> {
    let mut geometries: Vec<_> =
        geometries(shape).into_iter().map(|geometry| (cost(&geometry, bound), geometry)).collect();
    let bytes = |cost: &Cost| cost.sizes.query + cost.sizes.answer;
    geometries.sort_by(|(a, _), (b, _)| {
        bytes(a).cmp(&bytes(b)).then(a.server_ms.total_cmp(&b.server_ms))
    });
    let mut offers: Vec<Offer> = Vec::new();
    for (cost, geometry) in geometries {
        if offers.last().is_none_or(|last| cost.server_ms < last.cost.server_ms) {
            offers.push(Offer { params: params(&geometry), cost });
        }
    }
    offers
}

/// The numbers from 1 to `limit` that have at most `bits` significant bits: a coarse log scale.
fn steps(bits: u32, limit: u64) -> impl Iterator<Item = u64> + Clone {
    let next = move |&step: &u64| Some(step + (1 << (step.ilog2() + 1).saturating_sub(bits)));
    std::iter::successors(Some(1), next).take_while(move |&step| step <= limit)
}

fn geometries(shape: Shape) -> Vec<Geometry> {
    let (row_bytes, span) = (u64::from(shape.row_bytes), u64::from(shape.span));
    let spans = shape.rows.div_ceil(span);
    // Try up to 16 lanes, and the counts that fill a multiple of 64 columns.
    let filling = steps(2, 1 << 12).map(|step| step * 64 / row_bytes).filter(|&lanes| lanes > 0);
    let mut lane_counts: Vec<_> =
        filling.chain(steps(2, 16)).map(|lanes| lanes.min(spans)).collect();
    lane_counts.sort_unstable();
    lane_counts.dedup();

    let mut geometries = Vec::new();
    for lanes in lane_counts {
        for sheets in steps(4, spans.div_ceil(lanes).min(2048)) {
            let lane_rows = spans.div_ceil(lanes * sheets) * span;
            let lanes = lanes.min(shape.rows.div_ceil(lane_rows));
            geometries.extend([0, 1].into_iter().filter_map(|wide| {
                let geometry =
                    Geometry::new(shape, [lane_rows, lanes, *SELECTION_BITS.end(), wide])?;
                // Whatever the data turns out to be, the build must find a precision for it.
                noise::selection_bits(&geometry, noise::worst_squared_norm(&geometry))?;
                let selection_bits =
                    noise::selection_bits(&geometry, noise::random_squared_norm(&geometry))?;
                Some(Geometry { selection_bits, ..geometry })
            }));
        }
    }
    geometries
}

fn cost(geometry: &Geometry, bound: Bound) -> Cost {
    let sheet_bytes = |sheet| {
        let (columns, full) = (geometry.columns(sheet), geometry.block_columns());
        let rest = if columns % full == 0 {
            0
        } else {
            SegmentRanges::new(geometry, columns % full).bytes()
        };
        (columns / full) as u64 * SegmentRanges::new(geometry, full).bytes() as u64 + rest as u64
    };
    let last = geometry.sheets - 1;
    let memory_bytes = last as u64 * sheet_bytes(0) + sheet_bytes(last);
    let ciphertexts = geometry.block_widths(0).len();
    let blocks = last * ciphertexts + geometry.block_widths(last).len();
    let columns = last * geometry.columns(0) + geometry.columns(last);
    let selection_polys = geometry.selection_len().div_ceil(DEGREE);

    let wide = usize::from(geometry.wide);
    let online =
        ciphertexts * (5 * geometry.padded_sheets() - 4) + 2 * blocks * wide + selection_polys;
    let offline = columns * (geometry.height().div_ceil(DEGREE) + 1)
        + 2 * blocks * geometry.block_columns() * 2;
    let read_ms = memory_bytes as f64 / Cost::READ_BYTES_PER_MS;
    let pass_ms = match bound {
        Bound::Memory => read_ms,
        Bound::Arithmetic => {
            // A selection entry is split into byte limbs, so 25 bits cost a third more than 24.
            let data = (columns * geometry.height()) as f64;
            let scan = data * f64::from(geometry.selection_bits.div_ceil(8));
            let packing = (memory_bytes as f64 - data) * PACKING_PRODUCTS;
            (scan + packing) / BYTE_PRODUCTS_PER_MS + read_ms / PASS_QUERIES
        }
    };
    Cost {
        sizes: geometry.sizes(),
        memory_bytes,
        server_ms: pass_ms + online as f64 * TRANSFORM_MS,
        client_ms: (selection_polys + 3 + ciphertexts) as f64 * PRODUCT_MS,
        build_ms: offline as f64 * TRANSFORM_MS,
    }
}
