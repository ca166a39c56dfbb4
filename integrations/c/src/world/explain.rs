//! Questions about views.

use std::ffi::c_char;

use worldcell::{EntityId, Explanation, Reason, WitnessId};

use super::{entity_id, witness_id};
use crate::abi::{Array, Record, Slot, call, wc_status};
use crate::{wc_bool, wc_curve_id, wc_entity_id, wc_witness_id, wc_world};

/// Why an entity belongs in a witness's view, or why it does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_reason {
    /// A reason that has no value of its own.
    Other = 0,
    /// It is within the witness's radius.
    InRange = 1,
    /// It is beyond the radius, but already in view and within the hysteresis.
    WithinHysteresis = 2,
    /// Its appeal radius brings it within range.
    Appeal = 3,
    /// It is visible to all.
    AlwaysVisible = 4,
    /// It is visible to a group that the witness is in.
    Group = 5,
    /// It is `WC_PAIR_VISIBILITY_ALWAYS` for this witness.
    AlwaysVisibleToWitness = 6,
    /// It is too far away.
    OutOfRange = 7,
    /// It is in none of the witness's layers.
    OtherLayer = 8,
    /// It is `WC_PAIR_VISIBILITY_HIDDEN` for this witness.
    Hidden = 9,
    /// Its parent does not belong in the view.
    ParentUnseen = 10,
    /// It is the witness's own entity.
    OwnEntity = 11,
    /// The host has listed it for this witness.
    Listed = 12,
    /// The host lists this witness's view, and has left it out.
    Unlisted = 13,
}

/// How one entity stands with one witness.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_explanation {
    /// The group, if that is the reason.
    pub group: u64,
    /// Why it belongs in the view or does not, as things stand now.
    pub reason: wc_reason,
    /// Whether that is a reason to see.
    pub is_visible: wc_bool,
    /// Whether its enter has been sent and no tick has yet taken it out of view.
    pub in_view: wc_bool,
    /// Whether the client is known to have it.
    pub confirmed: wc_bool,
    /// Its distance from the witness.
    pub distance: f32,
    /// The pair's boost.
    pub boost: f32,
    /// The curve at this distance, divided by the boost.
    pub delta: f32,
    /// Ticks that its oldest unsent change has waited; 0 if there is none.
    pub wait_ticks: u32,
    /// Its detail level, if it is in view.
    pub detail: u32,
    /// The curve in effect for the pair.
    pub curve: wc_curve_id,
    /// Always 0.
    pub reserved: u16,
}

impl Record for wc_explanation {}

impl From<Explanation> for wc_explanation {
    fn from(pair: Explanation) -> Self {
        let reason = match pair.reason {
            Reason::InRange => wc_reason::InRange,
            Reason::WithinHysteresis => wc_reason::WithinHysteresis,
            Reason::Appeal => wc_reason::Appeal,
            Reason::AlwaysVisible => wc_reason::AlwaysVisible,
            Reason::Group(_) => wc_reason::Group,
            Reason::AlwaysVisibleToWitness => wc_reason::AlwaysVisibleToWitness,
            Reason::OutOfRange => wc_reason::OutOfRange,
            Reason::OtherLayer => wc_reason::OtherLayer,
            Reason::Hidden => wc_reason::Hidden,
            Reason::ParentUnseen => wc_reason::ParentUnseen,
            Reason::OwnEntity => wc_reason::OwnEntity,
            Reason::Listed => wc_reason::Listed,
            Reason::Unlisted => wc_reason::Unlisted,
            _ => wc_reason::Other,
        };
        Self {
            group: if let Reason::Group(group) = pair.reason { group.0 } else { 0 },
            reason,
            is_visible: pair.reason.is_visible().into(),
            in_view: pair.in_view.into(),
            confirmed: pair.confirmed.into(),
            distance: pair.distance,
            boost: pair.boost,
            delta: pair.delta,
            wait_ticks: pair.wait_ticks,
            detail: pair.detail.unwrap_or(0).into(),
            curve: pair.curve.0,
            reserved: 0,
        }
    }
}

/// Lists the entities in a witness's view, in no particular order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_view(
    world: Option<&wc_world>,
    witness: wc_witness_id,
    entities: *mut wc_entity_id,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(world, |world| {
        let view = world.view(witness_id(witness))?;
        Array::new(entities, capacity, count)?.fill(view.map(EntityId::to_bits))
    })
}

/// Lists the witnesses that have an entity in view. It searches every view.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_viewers(
    world: Option<&wc_world>,
    entity: wc_entity_id,
    witnesses: *mut wc_witness_id,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(world, |world| {
        let viewers = world.viewers(entity_id(entity))?;
        Array::new(witnesses, capacity, count)?.fill(viewers.map(WitnessId::to_bits))
    })
}

/// Says why an entity is or is not in a witness's view, and how urgent it is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_explain(
    world: Option<&wc_world>,
    witness: wc_witness_id,
    entity: wc_entity_id,
    explanation: *mut wc_explanation,
    size: usize,
) -> wc_status {
    call(world, |world| {
        Slot::new(explanation, size)?
            .put(world.explain(witness_id(witness), entity_id(entity))?.into())
    })
}

/// The same as a sentence.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_world_explain_text(
    world: Option<&wc_world>,
    witness: wc_witness_id,
    entity: wc_entity_id,
    text: *mut c_char,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(world, |world| {
        Array::new(text, capacity, count)?
            .print(world.explain(witness_id(witness), entity_id(entity))?)
    })
}
