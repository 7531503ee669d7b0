//! The shapes and precisions worth comparing for a table, and what each costs.

use super::Scheme;
use super::grid::{Grid, Precision};
use super::server::Stretches;
use crate::engine::{Cost, Offer};
use crate::table::{Params, Shape};

/// Products of a table byte and a word that one core sums in a millisecond.
const PRODUCTS_PER_MS: f64 = 20e6;
/// Words of the public matrix that one core expands and multiplies in a millisecond.
const PUBLIC_WORDS_PER_MS: f64 = 0.6e6;
/// Packed values that one core reads or writes in a millisecond.
const PACKED_VALUES_PER_MS: f64 = 0.4e6;

pub(super) fn offers(scheme: Scheme, shape: &Shape) -> Vec<Offer> {
    let grids = heights(&scheme, shape).into_iter().filter_map(|h| leanest(scheme, *shape, h));
    grids.map(|grid| Offer { params: params(&grid), cost: cost(&grid) }).collect()
}

fn heights(scheme: &Scheme, shape: &Shape) -> Vec<u64> {
    if !scheme.folds {
        return vec![shape.rows];
    }
    // A taller matrix has a smaller hint, but the query and the client's time grow with it. Past
    // five times its width it is the other engine's trade.
    let tallest = (5 * shape.bytes()).isqrt().max(1 << 16);
    let span = u64::from(shape.span);
    let spans = shape.rows.div_ceil(span);
    let folds = std::iter::successors(Some(1u64), |folds| Some(folds + folds.div_ceil(4)));
    let mut heights: Vec<u64> = folds
        .take_while(|&folds| folds <= spans)
        .map(|folds| (spans.div_ceil(folds) * span).min(shape.rows))
        .filter(|&height| height <= tallest)
        .collect();
    heights.dedup();
    // The rest are far wider than high, which serves no goal.
    let useful = heights.iter().filter(|&&height| height * height >= shape.bytes() / 8).count();
    heights.truncate(useful + 1);
    heights
}

/// The precision that moves the fewest bytes, if a hint serves a hundred lookups.
pub(super) fn leanest(scheme: Scheme, shape: Shape, height: u64) -> Option<Grid> {
    let with_least_hint = |(query, answer)| {
        (14..=32)
            .map_while(|hint| {
                Grid::new(scheme, shape, height, Precision { query, answer, hint }).ok()
            })
            .find(Grid::decodes_reliably)
    };
    let choices = (16..=32).flat_map(|query| (10..=14).map(move |answer| (query, answer)));
    choices.filter_map(with_least_hint).min_by_key(|grid| {
        let sizes = grid.sizes();
        100 * (sizes.query + sizes.answer) + sizes.hint
    })
}

pub(super) fn params(grid: &Grid) -> Params {
    let Precision { query, answer, hint } = grid.precision;
    Params(vec![grid.height as u64, query.into(), answer.into(), hint.into()])
}

fn cost(grid: &Grid) -> Cost {
    let memory_bytes = Stretches::new(grid).total_bytes();
    let (height, width) = (grid.height as f64, grid.width as f64);
    let dimension = grid.scheme.dimension as f64;
    let expand_ms = height * dimension / PUBLIC_WORDS_PER_MS;
    Cost {
        sizes: grid.sizes(),
        memory_bytes,
        server_ms: memory_bytes as f64 / Cost::READ_BYTES_PER_MS
            + (height + width) / PACKED_VALUES_PER_MS,
        client_ms: expand_ms + width * dimension / PACKED_VALUES_PER_MS,
        build_ms: expand_ms + memory_bytes as f64 * dimension / PRODUCTS_PER_MS,
    }
}
