//! Whether the cells cover the space exactly once, judged from their rectangles alone.

use worldcell::Rect;
use worldcell::partition::Map;

use super::promise::{Checked, Promise, ensure};
use super::setup::BOUNDS;

pub(super) fn check_map(map: &Map) -> Checked {
    let rects = map.cells().map(|cell| map.rect(cell)).collect::<Result<Vec<_>, _>>()?;
    ensure(is_tiling(&rects), Promise::Tiling, format_args!("the cells are {rects:?}"))
}

/// Rectangles that do not overlap, and whose areas inside the bounds add up, are a tiling.
fn is_tiling(rects: &[Rect]) -> bool {
    let covered: f64 = rects.iter().map(|&rect| common_area(rect, BOUNDS)).sum();
    let overlaps = |at: usize| rects[..at].iter().any(|&it| common_area(rects[at], it) > 0.0);
    !(0..rects.len()).any(overlaps) && (covered - BOUNDS.area()).abs() < 1e-3
}

fn common_area(a: Rect, b: Rect) -> f64 {
    let (min_x, min_y) = (a.min_x.max(b.min_x), a.min_y.max(b.min_y));
    Rect::new(min_x, min_y, a.max_x.min(b.max_x), a.max_y.min(b.max_y)).area()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_is_noticed_even_if_an_overlap_makes_up_for_it() {
        let strip = |min_x, max_x| Rect::new(min_x, BOUNDS.min_y, max_x, BOUNDS.max_y);
        let lower = strip(BOUNDS.min_x, 0.0);
        assert!(is_tiling(&[lower, strip(0.0, BOUNDS.max_x)]));
        assert!(!is_tiling(&[lower, strip(0.001, BOUNDS.max_x)]));
        assert!(!is_tiling(&[lower, strip(-1.0, BOUNDS.max_x - 1.0)]));
    }
}
