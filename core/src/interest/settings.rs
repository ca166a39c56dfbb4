//! Every setting of a witness, declared once.

use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::limits::{MAX_HEIGHT_SCALE, MAX_RETAINED, MAX_WAIT_TICKS};

/// How packets reach a witness's client.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivery {
    /// Every packet arrives, in order.
    #[default]
    Reliable,
    /// The host reports each packet as acknowledged or lost, and what was lost is sent again.
    Acknowledged,
}

/// All that the host can say of a witness, but for what names groups or entities.
/// [`Witness`](crate::Witness) describes each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct WitnessSettings {
    pub(crate) radius: f32,
    pub(crate) hysteresis: f32,
    pub(crate) height_scale: f32,
    pub(crate) budget_bytes: u32,
    pub(crate) layers: u32,
    pub(crate) delivery: Delivery,
    pub(crate) longest_wait_ticks: Option<u32>,
    pub(crate) max_entities: Option<u32>,
    pub(crate) max_retained: u32,
    pub(crate) sees_own_entity: bool,
    pub(crate) early_updates: bool,
    pub(crate) keeps_baselines: bool,
}

impl WitnessSettings {
    pub(crate) const DEFAULT: Self = Self {
        radius: 100.0,
        hysteresis: 0.0,
        height_scale: 1.0,
        budget_bytes: 1200,
        layers: u32::MAX,
        delivery: Delivery::Reliable,
        longest_wait_ticks: None,
        max_entities: None,
        max_retained: 4096,
        sees_own_entity: false,
        early_updates: false,
        keeps_baselines: false,
    };

    pub(crate) fn check(&self) -> Result<()> {
        check::distance("the radius", self.radius)?;
        check::distance("the hysteresis", self.hysteresis)?;
        check::within(
            "the height scale",
            self.height_scale,
            0.0..=MAX_HEIGHT_SCALE,
            "from 0 to 1e6",
        )?;
        check::count("retained entities", self.max_retained as usize, MAX_RETAINED)?;
        match self.longest_wait_ticks {
            None | Some(1..=MAX_WAIT_TICKS) => Ok(()),
            Some(ticks) => {
                Err(Error::invalid("longest_wait_ticks", ticks.into(), "from 1 to 32,767"))
            }
        }
    }

    /// The longest wait that is not yet overdue.
    #[inline]
    pub(super) fn patience(&self) -> i16 {
        self.longest_wait_ticks.map_or(i16::MAX, |ticks| ticks as i16 - 1)
    }
}
