//! The grids worth comparing for a shape, and what each costs.

use super::super::grid::{Grid, WEIGHT_BITS};
use super::super::ring::DEGREE;
use super::block::Parts;
use super::noise;
use crate::engine::{Cost, Offer};
use crate::table::{Params, Shape};

/// On the reference machine: an NTT with the work around it, and a client's product.
const TRANSFORM_MS: f64 = 0.011;
const PRODUCT_MS: f64 = 0.07;

pub fn params(grid: &Grid) -> Params {
    Params(vec![grid.lane_rows, grid.lanes as u64, grid.weight_bits.into(), grid.wide.into()])
}

/// Those that no other beats in both bytes and time.
pub fn for_shape(shape: Shape) -> Vec<Offer> {
    let mut grids: Vec<_> = grids(shape).into_iter().map(|grid| (cost(&grid), grid)).collect();
    let bytes = |cost: &Cost| cost.sizes.query + cost.sizes.answer;
    grids.sort_by(|(a, _), (b, _)| {
        bytes(a).cmp(&bytes(b)).then(a.server_ms.total_cmp(&b.server_ms))
    });
    let mut offers: Vec<Offer> = Vec::new();
    for (cost, grid) in grids {
        if offers.last().is_none_or(|last| cost.server_ms < last.cost.server_ms) {
            offers.push(Offer { params: params(&grid), cost });
        }
    }
    offers
}

/// The numbers up to `limit` that have no more significant bits than this.
fn steps(bits: u32, limit: u64) -> impl Iterator<Item = u64> + Clone {
    let next = move |&step: &u64| Some(step + (1 << (step.ilog2() + 1).saturating_sub(bits)));
    std::iter::successors(Some(1), next).take_while(move |&step| step <= limit)
}

fn grids(shape: Shape) -> Vec<Grid> {
    let (row_bytes, span) = (u64::from(shape.row_bytes), u64::from(shape.span));
    let spans = shape.rows.div_ceil(span);
    // A few lanes, or as many as fill some number of blocks or sixteenths of one.
    let filling = steps(2, 1 << 12).map(|step| step * 64 / row_bytes).filter(|&lanes| lanes > 0);
    let mut lane_counts: Vec<_> =
        filling.chain(steps(2, 16)).map(|lanes| lanes.min(spans)).collect();
    lane_counts.sort_unstable();
    lane_counts.dedup();

    let mut grids = Vec::new();
    for lanes in lane_counts {
        for sheets in steps(4, spans.div_ceil(lanes).min(2048)) {
            let lane_rows = spans.div_ceil(lanes * sheets) * span;
            let lanes = lanes.min(shape.rows.div_ceil(lane_rows));
            grids.extend([0, 1].into_iter().filter_map(|wide| {
                let grid = Grid::new(shape, [lane_rows, lanes, *WEIGHT_BITS.end(), wide])?;
                // Whatever the data turns out to be, the build must find a precision for it.
                noise::weight_bits(&grid, noise::worst_energy(&grid))?;
                let weight_bits = noise::weight_bits(&grid, noise::random_energy(&grid))?;
                Some(Grid { weight_bits, ..grid })
            }));
        }
    }
    grids
}

fn cost(grid: &Grid) -> Cost {
    let sheet_bytes = |sheet| {
        let (columns, full) = (grid.columns(sheet), grid.block_columns());
        let rest = if columns % full == 0 { 0 } else { Parts::new(grid, columns % full).bytes() };
        (columns / full) as u64 * Parts::new(grid, full).bytes() as u64 + rest as u64
    };
    let last = grid.sheets - 1;
    let memory_bytes = last as u64 * sheet_bytes(0) + sheet_bytes(last);
    let ciphertexts = grid.block_widths(0).len();
    let blocks = last * ciphertexts + grid.block_widths(last).len();
    let columns = last * grid.columns(0) + grid.columns(last);
    let stretches = grid.weights().div_ceil(DEGREE);

    let wide = usize::from(grid.wide);
    let online = ciphertexts * (5 * grid.choices() - 4) + 2 * blocks * wide + stretches;
    let ahead =
        columns * (grid.height().div_ceil(DEGREE) + 1) + 2 * blocks * grid.block_columns() * 2;
    Cost {
        sizes: grid.sizes(),
        memory_bytes,
        server_ms: memory_bytes as f64 / Cost::READ_BYTES_PER_MS + online as f64 * TRANSFORM_MS,
        client_ms: (stretches + 3 + ciphertexts) as f64 * PRODUCT_MS,
        build_ms: ahead as f64 * TRANSFORM_MS,
    }
}
