//! Reads and writes what a ghost shares with its owner.

use super::v1;
use super::v2::{
    DETAIL_BYTES, HEIGHT, MARKED_AT, PARENT, RANGE, REQUIRED_LAYERS, RETAINED, SPAWN_EPOCH,
    VELOCITY,
};
use crate::base::error::Result;
use crate::base::format::append;
use crate::base::ids::{CurveId, GroupId};
use crate::entities::{EntitySettings, Sizes};
use crate::handoff::MESSAGE;
use crate::world::{ParentLink, Reference};

#[derive(Debug)]
pub(in crate::cell) struct SharedState {
    pub(in crate::cell) spawn_epoch: u64,
    pub(in crate::cell) settings: EntitySettings,
    pub(in crate::cell) groups: Vec<GroupId>,
    pub(in crate::cell) link: Option<ParentLink>,
}

/// What follows a shared state. Steps change these, so they are no part of its settings.
#[derive(Clone, Copy, Debug)]
pub(in crate::cell) struct Movement {
    pub(in crate::cell) height: f32,
    pub(in crate::cell) velocity: [f32; 3],
    pub(in crate::cell) marked_at: u64,
}

impl Movement {
    pub(in crate::cell) fn append(self, bytes: &mut Vec<u8>) {
        HEIGHT.append_if(self.height != 0.0, &self.height, bytes);
        VELOCITY.append_if(self.velocity != [0.0; 3], &self.velocity, bytes);
        MARKED_AT.append(&self.marked_at, bytes);
    }
}

impl SharedState {
    /// Replaces `bytes`.
    pub(in crate::cell) fn write(self, bytes: &mut Vec<u8>) {
        // Every field is named, so that a new setting cannot be left out.
        let EntitySettings {
            sizes: Sizes { update_bytes, enter_bytes },
            coarse_sizes,
            load,
            layers,
            required_layers,
            kind,
            curve,
            range,
            appeal_radius,
            always_visible,
            retained,
        } = self.settings;
        let record = v1::Settings {
            update_bytes: update_bytes as u16,
            enter_bytes,
            load,
            layers: if required_layers == 0 { layers } else { 0 },
            kind,
            curve: curve.map(|curve| curve.0),
            always_visible,
            appeal_radius,
            groups: self.groups.into_iter().map(|group| group.0).collect(),
            parent: self.link.map(|link| link.parent.key),
        };
        bytes.clear();
        append(&record, bytes);
        SPAWN_EPOCH.append_if(self.spawn_epoch != 0, &self.spawn_epoch, bytes);
        self.link
            .inspect(|link| PARENT.append(&(link.parent.spawn_epoch, link.is_attached), bytes));
        REQUIRED_LAYERS.append_if(required_layers != 0, &(required_layers, layers), bytes);
        range.inspect(|range| RANGE.append(range, bytes));
        let sizes = coarse_sizes.map(|it| it.map(|it| (it.update_bytes, it.enter_bytes)));
        DETAIL_BYTES.append_if(sizes != [None; 3], &sizes, bytes);
        RETAINED.append_if(retained, &(), bytes);
    }

    /// The caller checks the values.
    pub(in crate::cell) fn read(bytes: &[u8]) -> Result<(Self, Movement)> {
        let (record, more) = MESSAGE.read_extended::<v1::Settings>(bytes, &[])?;
        let (required_layers, layers) = more.get(REQUIRED_LAYERS)?.unwrap_or((0, record.layers));
        let coarse: [Option<(u32, u32)>; 3] = more.get(DETAIL_BYTES)?.unwrap_or_default();
        let sizes = |(update_bytes, enter_bytes)| Sizes { update_bytes, enter_bytes };
        let (spawn_epoch, is_attached) = more.get(PARENT)?.unwrap_or_default();
        let link = |key| ParentLink { parent: Reference { key, spawn_epoch }, is_attached };
        let state = Self {
            spawn_epoch: more.get(SPAWN_EPOCH)?.unwrap_or(0),
            settings: EntitySettings {
                sizes: sizes((record.update_bytes.into(), record.enter_bytes)),
                coarse_sizes: coarse.map(|it| it.map(sizes)),
                load: record.load,
                layers,
                required_layers,
                kind: record.kind,
                curve: record.curve.map(CurveId),
                range: more.get(RANGE)?,
                appeal_radius: record.appeal_radius,
                always_visible: record.always_visible,
                retained: more.get::<()>(RETAINED)?.is_some(),
            },
            groups: record.groups.into_iter().map(GroupId).collect(),
            link: record.parent.map(link),
        };
        let movement = Movement {
            height: more.get(HEIGHT)?.unwrap_or(0.0),
            velocity: more.get(VELOCITY)?.unwrap_or_default(),
            marked_at: more.get(MARKED_AT)?.unwrap_or(u64::MAX),
        };
        Ok((state, movement))
    }
}

/// The name of a setting that version 1 lacks.
pub(in crate::cell) fn newer_setting(settings: &EntitySettings) -> Option<&'static str> {
    let features = [
        (settings.required_layers != 0, "required layers"),
        (settings.range.is_some(), "range"),
        (settings.coarse_sizes != [None; 3], "sizes by detail level"),
        (settings.retained, "retention"),
    ];
    features.into_iter().find_map(|(is_used, name)| is_used.then_some(name))
}
