//! Why an entity is or is not seen.

use std::ffi::c_char;
use std::mem::offset_of;

use worldcell::{Explanation, Reason};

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
    /// It is the witness's own entity, which the witness has not asked to see.
    OwnEntity = 11,
    /// The host has listed it for this witness.
    Listed = 12,
    /// The host lists this witness's view, and has left it out.
    Unlisted = 13,
    /// One of the witness's viewpoints sees it.
    Viewpoint = 14,
    /// It is in an attached family with something that is seen, or with the witness's own entity.
    Attached = 15,
    /// It is the witness's own entity, which the witness has asked to see.
    Own = 16,
    /// It requires a layer that the witness lacks.
    MissingLayer = 17,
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
    /// Its distance from the witness's entity, with the height scaled.
    pub distance: f32,
    /// The pair's boost.
    pub boost: f32,
    /// The smallest delta that the witness's circle or a viewpoint gives, divided by the boosts.
    pub delta: f32,
    /// Ticks that its enter or its oldest unsent change has waited; 0 if there is none.
    pub wait_ticks: u32,
    /// Its detail level, if it is in view.
    pub detail: u32,
    /// The curve in effect for the pair.
    pub curve: wc_curve_id,
    /// Always 0.
    pub reserved: u16,
    /// The viewpoint's index, if that is the reason.
    pub viewpoint: usize,
    /// Whether it is out of view, and the client has been told to keep its copy.
    pub retained: wc_bool,
    /// Whether it belongs in the view, but the last tick cut it to keep within a cap.
    pub capped: wc_bool,
}

impl Record for wc_explanation {
    const EARLIER_SIZES: &[usize] = &[offset_of!(Self, viewpoint)];
}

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
            Reason::Viewpoint(_) => wc_reason::Viewpoint,
            Reason::Attached => wc_reason::Attached,
            Reason::Own => wc_reason::Own,
            Reason::MissingLayer => wc_reason::MissingLayer,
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
            viewpoint: if let Reason::Viewpoint(index) = pair.reason { index.into() } else { 0 },
            retained: pair.retained.into(),
            capped: pair.capped.into(),
        }
    }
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
