//! The load in any rectangle, in constant time: a summed-area table.
//!
//! Its lines follow the load's quantiles, so a narrow crowd is resolved as well as a wide one.

use crate::base::geometry::{Axis, Rect};
use crate::partition::patch::fraction_below;
use crate::partition::planner::loads::{Piece, reserve};

const QUANTILES: usize = 96;
/// The quantiles, the ends of the load, and the ends of the rectangle.
const MAX_LINES: usize = QUANTILES + 4;
/// The quantiles are taken from at most this many pieces.
const MAX_SAMPLES: usize = 2048;

#[derive(Debug, Default)]
pub(super) struct Density {
    /// By axis; at least two each, rising.
    lines: [Vec<f32>; 2],
    /// The load below each crossing of lines on both axes, in rows of `MAX_LINES` along x.
    sums: Vec<f32>,
    /// The centre and load of some pieces.
    samples: Vec<(f32, f32)>,
}

/// A coordinate, as the line before it and the fraction of the way to the next.
type Place = (usize, f32);

#[inline]
fn place(lines: &[f32], position: f32) -> Place {
    let line = lines[1..lines.len() - 1].partition_point(|&line| line <= position);
    (line, fraction_below((lines[line], lines[line + 1]), position))
}

/// The load between two lines along an axis, as a function of the position on that axis.
pub(super) struct Strip<'a> {
    density: &'a Density,
    axis: Axis,
    sides: [Place; 2],
}

impl Density {
    pub(super) fn reserve(&mut self) {
        self.lines.iter_mut().for_each(|lines| reserve(lines, MAX_LINES));
        reserve(&mut self.sums, MAX_LINES * MAX_LINES);
        reserve(&mut self.samples, MAX_SAMPLES);
    }

    /// Sums pieces that lie in `rect`, which has area.
    pub(super) fn build(&mut self, rect: Rect, pieces: &[Piece]) {
        [Axis::X, Axis::Y].into_iter().for_each(|axis| self.place_lines(axis, rect, pieces));
        self.sums.clear();
        self.sums.resize(MAX_LINES * MAX_LINES, 0.0);
        for Piece { patch, .. } in pieces {
            let [columns, rows] = [Axis::X, Axis::Y].map(|axis| {
                let (span, lines) = (patch.rect.span(axis), &self.lines[axis as usize]);
                (place(lines, span.0).0..=place(lines, span.1).0).map(move |bin| {
                    let below = |line: usize| fraction_below(span, lines[line]);
                    (bin + 1, below(bin + 1) - below(bin))
                })
            });
            for (row, height) in rows {
                for (column, width) in columns.clone() {
                    self.sums[row * MAX_LINES + column] += patch.load * width * height;
                }
            }
        }
        for row in 1..self.lines[1].len() {
            let mut in_row = 0.0;
            for at in row * MAX_LINES..row * MAX_LINES + self.lines[0].len() {
                in_row += self.sums[at];
                self.sums[at] = in_row + self.sums[at - MAX_LINES];
            }
        }
    }

    fn place_lines(&mut self, axis: Axis, rect: Rect, pieces: &[Piece]) {
        // Pieces come in rows, which a fixed stride could fall in step with.
        let runs = pieces.chunks(pieces.len().div_ceil(MAX_SAMPLES).max(1)).zip(0_u32..);
        let sampled =
            runs.map(|(run, at)| &run[(at.wrapping_mul(0x9E37_79B9) >> 16) as usize % run.len()]);
        self.samples.clear();
        self.samples.extend(sampled.map(|Piece { patch, .. }| {
            let (min, max) = patch.rect.span(axis);
            (min.midpoint(max), patch.load)
        }));
        self.samples.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let step = self.samples.iter().map(|it| f64::from(it.1)).sum::<f64>() / QUANTILES as f64;

        let (min, max) = rect.span(axis);
        let hull = pieces.iter().fold(Rect::NOWHERE, |hull, it| hull.hull(it.patch.rect));
        let (first, last) = hull.clipped(rect).span(axis);
        let lines = &mut self.lines[axis as usize];
        lines.clear();
        lines.extend([min, first, last, max]);
        let mut since_line = 0.0;
        for &(centre, load) in &self.samples {
            since_line += f64::from(load);
            if since_line > step && lines.len() < MAX_LINES {
                lines.push(centre);
                since_line = (since_line - step).min(step);
            }
        }
        lines.sort_unstable_by(f32::total_cmp);
        lines.dedup();
    }

    #[inline]
    fn place(&self, axis: Axis, position: f32) -> Place {
        place(&self.lines[axis as usize], position)
    }

    /// The strip along `axis` that is as wide as `rect`.
    pub(super) fn strip(&self, rect: Rect, axis: Axis) -> Strip<'_> {
        let (min, max) = rect.span(axis.other());
        Strip { density: self, axis, sides: [min, max].map(|it| self.place(axis.other(), it)) }
    }
}

impl Strip<'_> {
    #[inline]
    fn below_line(&self, line: usize) -> f32 {
        let (along, across) = if self.axis == Axis::X { (1, MAX_LINES) } else { (MAX_LINES, 1) };
        let below = |(side, fraction): Place| {
            let (sums, at) = (&self.density.sums, line * along + side * across);
            sums[at] + (sums[at + across] - sums[at]) * fraction
        };
        below(self.sides[1]) - below(self.sides[0])
    }

    pub(super) fn load_below(&self, position: f32) -> f32 {
        let (line, fraction) = self.density.place(self.axis, position);
        let before = self.below_line(line);
        before + (self.below_line(line + 1) - before) * fraction
    }

    /// The position that has this load below it.
    pub(super) fn position_of(&self, load: f32) -> f32 {
        let lines = &self.density.lines[self.axis as usize];
        let (mut before, mut after) = (0, lines.len() - 1);
        while after - before > 1 {
            let middle = before.midpoint(after);
            if self.below_line(middle) <= load { before = middle } else { after = middle }
        }
        let fraction = fraction_below((self.below_line(before), self.below_line(after)), load);
        lines[before] + (lines[after] - lines[before]) * fraction
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::partition::patch::Patch;

    #[test]
    fn strips_agree_with_summing_the_pieces() {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(1);
        let mut rect = |spread: f32, side: f32| {
            let [x, y] = [spread, 900.0].map(|it| rng.random_range(0.0..it));
            Rect::new(x, y, x + side, y + side)
        };
        let piece = |rect| Piece { patch: Patch { rect, load: 1.0 }, home: 0 };
        let pieces: Vec<_> = (0..3000).map(|i| piece(rect([20.0, 900.0][i % 2], 9.0))).collect();
        let mut density = Density::default();
        density.build(Rect::new(-4000.0, -4000.0, 4000.0, 4000.0), &pieces);
        for (probe, axis) in (0..100).map(|i| (rect(100.0, 300.0), [Axis::X, Axis::Y][i % 2])) {
            let exact: f32 = pieces.iter().map(|piece| piece.patch.load_in(probe)).sum();
            let (strip, (min, max)) = (density.strip(probe, axis), probe.span(axis));
            let found = strip.load_below(max) - strip.load_below(min);
            // The table knows nothing of how the load lies between two lines.
            let resolution = (pieces.len() / QUANTILES) as f32;
            assert!((found - exact).abs() < resolution, "{found} for {exact} in {probe:?}");
            let half = strip.load_below(max) / 2.0;
            assert!((strip.load_below(strip.position_of(half)) - half).abs() < 0.1);
        }
    }
}
