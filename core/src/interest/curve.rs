//! Curves: how often an entity is sent, by its distance.

use worldcell_kernels::CurveRow;

use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::ids::CurveId;
use crate::base::limits::{MAX_CURVES, MAX_DELTA, MAX_DISTANCE, MAX_WAIT_TICKS};
use crate::entities::index::CurveTraits;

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
    /// The precision, and the ticks for which clients extrapolate.
    tolerance: Option<(f32, u32)>,
}

impl Curve {
    /// The pair counts as distance 0: it has the finest detail and the smallest delta of any curve.
    pub const COINCIDENT: Self = Self { min: 0.0, max: 0.0, range: None, tolerance: None };

    /// From `min` at distance 0 to `max` at the witness's radius. `(0, 0)` is [`Curve::COINCIDENT`];
    /// exactly one zero is refused.
    pub fn new(min: f32, max: f32) -> Result<Self> {
        for (name, delta) in [("a curve's min", min), ("a curve's max", max)] {
            check::within(name, delta, 0.0..=MAX_DELTA, "from 0 to 100,000")?;
            if delta == 0.0 && min != max {
                return Err(Error::invalid(name, 0.0, "above 0, unless both ends are 0"));
            }
        }
        Ok(Self { min, max, range: None, tolerance: None })
    }

    /// Reaches `max` at this distance, whatever the witness's radius.
    pub fn range(self, range: f32) -> Result<Self> {
        Ok(Self { range: Some(check::distance("a curve's range", range)?), ..self })
    }

    /// Ranks pairs by how wrong the client's picture of the entity is, which spends no bytes on what
    /// the client can predict. The priority is `error² × wait / distance²`.
    ///
    /// The client is taken to show the last position that it was sent, plus the
    /// [velocity](crate::World::set_velocities) of that tick for up to `extrapolation_ticks`; with
    /// 0 it holds the position. An error within `precision` is not sent until the entity stops
    /// changing. That, a loss, a finer detail level and any change besides movement go by the deltas.
    ///
    /// ```
    /// let walkers = worldcell::Curve::default().by_error(0.05, 20)?;
    /// # Ok::<(), worldcell::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the precision is not from 1e-6 to 3e7, or the ticks are more than 32,767.
    pub fn by_error(self, precision: f32, extrapolation_ticks: u32) -> Result<Self> {
        check::within("the precision", precision, 1e-6..=MAX_DISTANCE, "from 1e-6 to 3e7")?;
        check::count(
            "ticks of extrapolation",
            extrapolation_ticks as usize,
            MAX_WAIT_TICKS as usize,
        )?;
        Ok(Self { tolerance: Some((precision, extrapolation_ticks)), ..self })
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
        Self { min: 1.0, max: 5.0, range: None, tolerance: None }
    }
}

/// One over a range, kept finite so that distance 0 stays at the curve's start.
#[inline]
pub(crate) fn per_range(range: f32) -> f32 {
    (1.0 / range.abs()).min(f32::MAX)
}

/// Every curve, and the same in the index's form.
#[derive(Clone, Debug)]
pub(crate) struct Curves {
    curves: Vec<Curve>,
    traits: Vec<CurveTraits>,
    by_name: rustc_hash::FxHashMap<String, CurveId>,
    coincident: Vec<CurveId>,
    smallest_delta: Option<f32>,
}

impl Curves {
    pub(super) fn new(default: Curve) -> Self {
        let mut curves = Self {
            curves: Vec::new(),
            traits: Vec::new(),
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
                self.traits[usize::from(id.0)].row = self.row(Curve::COINCIDENT);
            }
        }
        let (is_coincident, tolerance) = (curve.is_coincident(), curve.tolerance);
        self.traits.push(CurveTraits { row: self.row(curve), is_coincident, tolerance });
        id
    }

    pub(super) fn row(&self, curve: Curve) -> CurveRow {
        // Two units at least, so that no rounding brings a delta to 0 and stops the clock.
        let units = |delta: f32| (delta * UNITS_PER_DELTA).max(2.0);
        if curve.is_coincident() {
            return CurveRow { min: units(self.coincident_delta()), rise: 0.0, per_range: 0.0 };
        }
        let (min, per_range) = (units(curve.min), curve.range.map_or(-1.0, per_range));
        let rise = units(curve.max) - min;
        CurveRow { min, rise: if min + rise < 1.0 { rise.next_up() } else { rise }, per_range }
    }

    /// The smallest delta of any curve.
    pub(crate) fn coincident_delta(&self) -> f32 {
        self.smallest_delta.unwrap_or(1.0)
    }

    pub(crate) fn by_name(&self, name: &str) -> Option<CurveId> {
        self.by_name.get(name).copied()
    }

    pub(crate) fn check(&self, id: Option<CurveId>) -> Result<()> {
        match id.filter(|id| usize::from(id.0) >= self.curves.len()) {
            Some(id) => Err(Error::Unknown { kind: "curve", id: id.0.into() }),
            None => Ok(()),
        }
    }

    pub(super) fn delta(&self, id: CurveId, distance: f32, radius: f32) -> f32 {
        match self.curves[usize::from(id.0)] {
            curve if curve.is_coincident() => self.coincident_delta(),
            curve => curve.delta(distance, radius),
        }
    }

    /// By number.
    #[inline]
    pub(crate) fn traits(&self) -> &[CurveTraits] {
        &self.traits
    }
}
