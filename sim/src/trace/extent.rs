//! The area that a trace covers, with and without its stray rows.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use worldcell::Rect;

use super::rows::{Pose, TableRow};
use super::warning::Warning;

/// Enough rows to find where most of them lie.
const SAMPLE_ROWS: usize = 100_000;

/// With fewer distinct positions, there is no telling which are the usual ones.
const MIN_POSITIONS: usize = 8;

/// A row is stray if it lies this many times the bulk's longer side outside the bulk.
const STRAY_SIDES: f32 = 10.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Extents {
    pub(super) whole: Rect,
    pub(super) usual: Rect,
}

impl Extents {
    pub(super) fn of(rows: &[TableRow]) -> (Self, Option<Warning>) {
        let whole = enclose(rows.iter());
        let fence = fence(rows).unwrap_or(whole);
        let is_usual = |&&TableRow { pose: Pose { x, y, .. }, .. }: &&TableRow| {
            (fence.min_x..=fence.max_x).contains(&x) && (fence.min_y..=fence.max_y).contains(&y)
        };
        let strays = rows.iter().filter(|row| !is_usual(row)).map(|row| row.line);
        let warning = (strays.clone().min())
            .map(|first_line| Warning::StrayRows { count: strays.count() as u64, first_line });
        (Self { whole, usual: enclose(rows.iter().filter(is_usual)) }, warning)
    }
}

fn enclose<'a>(rows: impl Iterator<Item = &'a TableRow>) -> Rect {
    let nothing = Rect::new(f32::MAX, f32::MAX, f32::MIN, f32::MIN);
    rows.map(|row| row.pose).fold(nothing, |rect, Pose { x, y, .. }| {
        Rect::new(rect.min_x.min(x), rect.min_y.min(y), rect.max_x.max(x), rect.max_y.max(y))
    })
}

/// What lies outside this is stray. The bulk is what remains when 2 % of the distinct positions
/// are cut from each side. They are distinct so that neither a long rest nor a repeated
/// placeholder such as (0, 0) has weight.
fn fence(rows: &[TableRow]) -> Option<Rect> {
    // Picking by the position's hash makes the sample the same for any order of rows.
    let every = rows.len().div_ceil(SAMPLE_ROWS) as u64;
    let bits = rows.iter().map(|row| [row.pose.x, row.pose.y].map(f32::to_bits));
    let mut positions: Vec<[u32; 2]> =
        bits.filter(|bits| (FxBuildHasher.hash_one(bits) >> 32).is_multiple_of(every)).collect();
    positions.sort_unstable();
    positions.dedup();
    if positions.len() < MIN_POSITIONS {
        return None;
    }
    let cut = positions.len().div_ceil(50);
    let [(min_x, max_x), (min_y, max_y)] = [0, 1].map(|axis| {
        let mut values: Vec<f32> =
            positions.iter().map(|bits| f32::from_bits(bits[axis])).collect();
        values.sort_unstable_by(f32::total_cmp);
        (values[cut], values[values.len() - 1 - cut])
    });
    let margin = STRAY_SIDES * (max_x - min_x).max(max_y - min_y);
    Some(Rect::new(min_x - margin, min_y - margin, max_x + margin, max_y + margin))
}
