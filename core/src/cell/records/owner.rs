//! Reads and writes what an entity has only where it is owned: its witness and its anchor.

use super::v1::{self, PairRule};
use super::v2::{self, LISTED_VIEW, PAIR_EPOCHS, VIEWPOINTS, WITNESS_OPTIONS, WitnessOptions};
use crate::base::error::Result;
use crate::base::format::{Extensions, append};
use crate::base::ids::{CurveId, GroupId};
use crate::handoff::MESSAGE;
use crate::interest::{Delivery, PairPriority, PairVisibility, Viewpoint, WitnessSettings};
use crate::world::{Reference, Rule};

#[derive(Debug)]
pub(in crate::cell) struct OwnerState {
    pub(in crate::cell) witness: Option<SavedWitness>,
    /// Its weight and prefetch switch.
    pub(in crate::cell) anchor: Option<(f32, bool)>,
}

#[derive(Debug)]
pub(in crate::cell) struct SavedWitness {
    pub(in crate::cell) settings: WitnessSettings,
    pub(in crate::cell) groups: Vec<GroupId>,
    pub(in crate::cell) has_listed_view: bool,
    /// The viewpoints that are at points, with their indices.
    pub(in crate::cell) viewpoints: Vec<(u8, Viewpoint)>,
    pub(in crate::cell) rules: Vec<(Reference, Rule)>,
}

impl OwnerState {
    /// Replaces `bytes`.
    pub(in crate::cell) fn write(self, bytes: &mut Vec<u8>) {
        let mut extensions = Vec::new();
        let witness = self.witness.map(|witness| witness.record(&mut extensions));
        bytes.clear();
        append(&v1::OwnerState { witness, anchor: self.anchor }, bytes);
        bytes.extend_from_slice(&extensions);
    }

    /// The caller checks the values.
    pub(in crate::cell) fn read(bytes: &[u8]) -> Result<Self> {
        let (v1::OwnerState { witness, anchor }, more) = MESSAGE.read_extended(bytes, &[])?;
        Ok(Self { witness: witness.map(|it| SavedWitness::read(it, more)).transpose()?, anchor })
    }
}

impl SavedWitness {
    fn record(self, extensions: &mut Vec<u8>) -> v1::Witness {
        let (mut pairs, mut epochs, mut listed) = (Vec::new(), Vec::new(), Vec::new());
        let mut viewpoints: Vec<_> =
            self.viewpoints.iter().map(|&(index, it)| viewpoint_record(index, None, it)).collect();
        for (Reference { key, spawn_epoch }, rule) in self.rules {
            let mut add_pair = |rule| {
                pairs.push((key, rule));
                epochs.push(spawn_epoch);
            };
            match rule {
                Rule::Visibility(PairVisibility::Always) => add_pair(PairRule::Always),
                Rule::Visibility(_) => add_pair(PairRule::Hidden),
                Rule::Priority(PairPriority { curve, boost }) => {
                    add_pair(PairRule::Priority { curve: curve.map(|curve| curve.0), boost });
                }
                Rule::Listed => listed.push((key, spawn_epoch)),
                Rule::Viewpoint(index, it) => {
                    viewpoints.push(viewpoint_record(index, Some((key, spawn_epoch)), it));
                }
            }
        }
        let (own, options) = (self.settings, options(&self.settings));
        let has_options = options != self::options(&WitnessSettings::DEFAULT);
        WITNESS_OPTIONS.append_if(has_options, &options, extensions);
        PAIR_EPOCHS.append_if(!epochs.is_empty(), &epochs, extensions);
        VIEWPOINTS.append_if(!viewpoints.is_empty(), &viewpoints, extensions);
        LISTED_VIEW.append_if(self.has_listed_view, &listed, extensions);
        v1::Witness {
            radius: own.radius,
            hysteresis: own.hysteresis,
            budget_bytes: own.budget_bytes,
            layers: own.layers,
            is_acknowledged: own.delivery == Delivery::Acknowledged,
            longest_wait_ticks: own.longest_wait_ticks,
            groups: self.groups.into_iter().map(|group| group.0).collect(),
            pairs,
            unresolved_pairs: Vec::new(),
        }
    }

    fn read(record: v1::Witness, more: Extensions) -> Result<Self> {
        let options = more.get(WITNESS_OPTIONS)?.unwrap_or(options(&WitnessSettings::DEFAULT));
        let settings = WitnessSettings {
            radius: record.radius,
            hysteresis: record.hysteresis,
            height_scale: options.height_scale,
            budget_bytes: record.budget_bytes,
            layers: record.layers,
            delivery: match record.is_acknowledged {
                true => Delivery::Acknowledged,
                false => Delivery::Reliable,
            },
            longest_wait_ticks: record.longest_wait_ticks,
            max_entities: options.max_entities,
            max_retained: options.max_retained,
            sees_own_entity: options.sees_own_entity,
            early_updates: options.early_updates,
            keeps_baselines: options.keeps_baselines,
        };
        let reference = |(key, spawn_epoch)| Reference { key, spawn_epoch };
        let mut epochs = more.get::<Vec<u64>>(PAIR_EPOCHS)?.unwrap_or_default().into_iter();
        let mut rules = Vec::new();
        for (key, rule) in record.pairs.into_iter().chain(record.unresolved_pairs) {
            let rule = match rule {
                PairRule::Always => Rule::Visibility(PairVisibility::Always),
                PairRule::Hidden => Rule::Visibility(PairVisibility::Hidden),
                PairRule::Priority { curve, boost } => {
                    Rule::Priority(PairPriority { curve: curve.map(CurveId), boost })
                }
            };
            rules.push((reference((key, epochs.next().unwrap_or(0))), rule));
        }
        let listed: Option<Vec<(u64, u64)>> = more.get(LISTED_VIEW)?;
        rules.extend(listed.iter().flatten().map(|&entity| (reference(entity), Rule::Listed)));
        let mut viewpoints = Vec::new();
        for it in more.get::<Vec<v2::Viewpoint>>(VIEWPOINTS)?.unwrap_or_default() {
            let v2::Viewpoint { index, entity, point, radius, boost, cone, cone_hysteresis } = it;
            let viewpoint = Viewpoint { entity: None, point, radius, boost, cone, cone_hysteresis };
            match entity {
                Some(entity) => rules.push((reference(entity), Rule::Viewpoint(index, viewpoint))),
                None => viewpoints.push((index, viewpoint)),
            }
        }
        let groups = record.groups.into_iter().map(GroupId).collect();
        Ok(Self { settings, groups, has_listed_view: listed.is_some(), viewpoints, rules })
    }
}

fn options(settings: &WitnessSettings) -> WitnessOptions {
    WitnessOptions {
        height_scale: settings.height_scale,
        max_entities: settings.max_entities,
        max_retained: settings.max_retained,
        sees_own_entity: settings.sees_own_entity,
        early_updates: settings.early_updates,
        keeps_baselines: settings.keeps_baselines,
    }
}

fn viewpoint_record(index: u8, entity: Option<(u64, u64)>, viewpoint: Viewpoint) -> v2::Viewpoint {
    let Viewpoint { entity: _, point, radius, boost, cone, cone_hysteresis } = viewpoint;
    v2::Viewpoint { index, entity, point, radius, boost, cone, cone_hysteresis }
}

/// The name of a witness's setting that version 1 lacks.
pub(in crate::cell) fn newer_setting(own: &WitnessSettings) -> Option<&'static str> {
    let default = WitnessSettings::DEFAULT;
    let features = [
        (own.height_scale != default.height_scale, "a height scale"),
        (own.max_entities.is_some(), "a cap on a view"),
        (own.max_retained != default.max_retained, "retention"),
        (own.sees_own_entity, "seeing the own entity"),
        (own.early_updates, "early updates"),
        (own.keeps_baselines, "keeping baselines"),
    ];
    features.into_iter().find_map(|(is_used, name)| is_used.then_some(name))
}
