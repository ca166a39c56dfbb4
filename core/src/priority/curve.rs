//! Curves: how often an entity is sent, by its distance.

use worldcell_kernels::CurveRow;

use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::limits::{MAX_CURVES, MAX_DELTA};

/// Clock units in a delta of 1. The clock is an integer so that it is exact at any age.
pub(crate) const UNITS_PER_DELTA: f32 = 4096.0;

/// A line from distance to delta. A pair with a smaller delta is sent more often.
///
/// ```
/// let curve = worldcell::Curve::new(1.0, 101.0)?.range(500.0)?;
/// assert_eq!(curve.delta(100.0, 250.0), 21.0);
/// # Ok::<(), worldcell::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Curve {
    min: f32,
    max: f32,
    range: Option<f32>,
}

impl Curve {
    /// The pair counts as distance 0: it has the finest detail and the smallest delta of any curve.
    pub const COINCIDENT: Self = Self { min: 0.0, max: 0.0, range: None };

    /// From `min` at distance 0 to `max` at the witness's radius. `(0, 0)` is [`Curve::COINCIDENT`];
    /// exactly one zero is refused.
    pub fn new(min: f32, max: f32) -> Result<Self> {
        for (name, delta) in [("a curve's min", min), ("a curve's max", max)] {
            check::within(name, delta, 0.0..=MAX_DELTA, "from 0 to 100,000")?;
            if delta == 0.0 && min != max {
                return Err(Error::invalid(name, 0.0, "above 0, unless both ends are 0"));
            }
        }
        Ok(Self { min, max, range: None })
    }

    /// Reaches `max` at this distance, whatever the witness's radius.
    pub fn range(self, range: f32) -> Result<Self> {
        Ok(Self { range: Some(check::distance("a curve's range", range)?), ..self })
    }

    /// The delta at a distance, for a witness of this radius.
    pub fn delta(&self, distance: f32, witness_radius: f32) -> f32 {
        let range = f64::from(self.range.unwrap_or(witness_radius));
        let reach = if distance > 0.0 { (f64::from(distance) / range).min(1.0) } else { 0.0 };
        (f64::from(self.min) + f64::from(self.max - self.min) * reach) as f32
    }

    /// Whether this is [`Curve::COINCIDENT`].
    pub fn is_coincident(&self) -> bool {
        self.max == 0.0
    }
}

/// From 1 to 5.
impl Default for Curve {
    fn default() -> Self {
        Self { min: 1.0, max: 5.0, range: None }
    }
}

/// A curve's number. Curves are numbered in the order they are added, after the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CurveId(pub u16);

impl CurveId {
    /// The default curve, whose name is `"default"`.
    pub const DEFAULT: Self = Self(0);
}

/// One over a range, kept finite so that distance 0 stays at the curve's start.
#[inline]
pub(crate) fn per_range(range: f32) -> f32 {
    (1.0 / range.abs()).min(f32::MAX)
}

/// Every curve, and the same in the kernels' form.
#[derive(Clone, Debug)]
pub(crate) struct Curves {
    curves: Vec<Curve>,
    rows: Vec<CurveRow>,
    by_name: rustc_hash::FxHashMap<String, CurveId>,
    coincident: Vec<CurveId>,
    smallest_delta: Option<f32>,
}

impl Curves {
    pub(crate) fn new(default: Curve) -> Self {
        let mut curves = Self {
            curves: Vec::new(),
            rows: Vec::new(),
            by_name: rustc_hash::FxHashMap::default(),
            coincident: Vec::new(),
            smallest_delta: None,
        };
        curves.push("default", default);
        curves
    }

    pub(crate) fn add(&mut self, name: &str, curve: Curve) -> Result<CurveId> {
        check::count("curves", self.curves.len(), MAX_CURVES)?;
        if self.by_name.contains_key(name) {
            return Err(Error::conflict(format!("there is already a curve named {name:?}")));
        }
        Ok(self.push(name, curve))
    }

    fn push(&mut self, name: &str, curve: Curve) -> CurveId {
        let id = CurveId(self.curves.len() as u16);
        self.by_name.insert(name.to_owned(), id);
        self.curves.push(curve);
        let smallest = curve.min.min(curve.max);
        if curve.is_coincident() {
            self.coincident.push(id);
        } else if self.smallest_delta.is_none_or(|before| smallest < before) {
            self.smallest_delta = Some(smallest);
            for id in &self.coincident {
                self.rows[usize::from(id.0)] = self.row(Curve::COINCIDENT);
            }
        }
        self.rows.push(self.row(curve));
        id
    }

    fn row(&self, curve: Curve) -> CurveRow {
        // Two units at least, so that no rounding brings a delta to 0 and stops the clock.
        let units = |delta: f32| (delta * UNITS_PER_DELTA).max(2.0);
        if curve.is_coincident() {
            return CurveRow {
                min: units(self.coincident_delta()),
                rise: 0.0,
                per_range: 0.0,
                distance_scale: 0.0,
            };
        }
        let (min, per_range) = (units(curve.min), curve.range.map_or(-1.0, per_range));
        let rise = units(curve.max) - min;
        let rise = if min + rise < 1.0 { rise.next_up() } else { rise };
        CurveRow { min, rise, per_range, distance_scale: 1.0 }
    }

    fn coincident_delta(&self) -> f32 {
        self.smallest_delta.unwrap_or(1.0)
    }

    pub(crate) fn by_name(&self, name: &str) -> Option<CurveId> {
        self.by_name.get(name).copied()
    }

    pub(crate) fn check(&self, id: CurveId) -> Result<u16> {
        match self.curves.get(usize::from(id.0)) {
            Some(_) => Ok(id.0),
            None => Err(Error::Unknown { kind: "curve", id: id.0.into() }),
        }
    }

    pub(crate) fn delta(&self, id: CurveId, distance: f32, witness_radius: f32) -> f32 {
        match self.curves[usize::from(id.0)] {
            curve if curve.is_coincident() => self.coincident_delta(),
            curve => curve.delta(distance, witness_radius),
        }
    }

    #[inline]
    pub(crate) fn rows(&self) -> &[CurveRow] {
        &self.rows
    }

    #[inline]
    pub(crate) fn has_coincident(&self) -> bool {
        !self.coincident.is_empty()
    }
}
