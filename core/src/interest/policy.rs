//! The scheduling settings that all witnesses share.

use worldcell_kernels::Bands;

use super::curve::{Curve, Curves, UNITS_PER_DELTA};
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::limits::{MAX_ACK_TIMEOUT_TICKS, MAX_DELTA, MAX_DETAIL_LEVELS};

/// The settings as the host gave them.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PolicySettings {
    pub(crate) default_curve: Curve,
    pub(crate) window: f32,
    pub(crate) leave_bytes: u32,
    pub(crate) return_bytes: u32,
    pub(crate) enter_share: f32,
    pub(crate) detail_edges: Vec<f32>,
    pub(crate) detail_hysteresis: f32,
    pub(crate) ack_timeout_ticks: u32,
    pub(crate) sends_updates: bool,
}

impl Default for PolicySettings {
    fn default() -> Self {
        Self {
            default_curve: Curve::default(),
            window: 5.0,
            leave_bytes: 4,
            return_bytes: 4,
            enter_share: 0.5,
            detail_edges: Vec::new(),
            detail_hysteresis: 0.0,
            ack_timeout_ticks: 64,
            sends_updates: true,
        }
    }
}

/// The settings, checked and in the form that a tick uses.
#[derive(Clone, Debug)]
pub(crate) struct Policy {
    pub(crate) curves: Curves,
    /// In clock units.
    pub(crate) window: i32,
    pub(crate) leave_bytes: u32,
    pub(super) return_bytes: u32,
    /// In 65,536ths.
    pub(super) enter_share: i64,
    pub(super) bands: Option<Bands>,
    /// The number of detail levels.
    pub(crate) levels: usize,
    pub(super) ack_timeout_ticks: u32,
    pub(super) sends_updates: bool,
}

impl Policy {
    pub(crate) fn new(settings: &PolicySettings) -> Result<Self> {
        let window = check::within(
            "the window",
            settings.window,
            0.001..=MAX_DELTA,
            "from 0.001 to 100,000",
        )?;
        let timeouts = 1.0..=MAX_ACK_TIMEOUT_TICKS as f32;
        check::within(
            "ack_timeout_ticks",
            settings.ack_timeout_ticks as f32,
            timeouts,
            "from 1 to 127",
        )?;
        Ok(Self {
            curves: Curves::new(settings.default_curve),
            window: (window * UNITS_PER_DELTA) as i32,
            leave_bytes: settings.leave_bytes,
            enter_share: (check::fraction("enter_share", settings.enter_share)? * 65_536.0) as i64,
            bands: bands(&settings.detail_edges, settings.detail_hysteresis)?,
            ack_timeout_ticks: settings.ack_timeout_ticks,
            levels: settings.detail_edges.len() + 1,
            return_bytes: settings.return_bytes,
            sends_updates: settings.sends_updates,
        })
    }
}

fn bands(edges: &[f32], hysteresis: f32) -> Result<Option<Bands>> {
    check::count("detail levels", edges.len() + 1, MAX_DETAIL_LEVELS)?;
    check::distance("the detail hysteresis", hysteresis)?;
    let mut bands = Bands { inner_squared: [f32::INFINITY; 3], outer_squared: [f32::INFINITY; 3] };
    for (index, &edge) in edges.iter().enumerate() {
        check::distance("a detail threshold", edge)?;
        if index > 0 && edge <= edges[index - 1] {
            return Err(Error::invalid(
                "a detail threshold",
                edge.into(),
                "above the one before it",
            ));
        }
        bands.inner_squared[index] = edge * edge;
        bands.outer_squared[index] = (edge + hysteresis) * (edge + hysteresis);
    }
    Ok((!edges.is_empty()).then_some(bands))
}
