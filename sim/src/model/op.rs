//! The calls that a [`Checker`] makes on a world and its twin.

use std::collections::{BTreeMap, BTreeSet};

use worldcell::limits::{MAX_COORDINATE, MAX_DISTANCE, MAX_PARENT_DEPTH};
use worldcell::{CurveId, Delivery, Entity, EntityId, GroupId, PairVisibility, Witness};

use super::connection::Connection;
use super::truth::{TrueEntity, TrueWitness};
use super::{Checker, Mismatch, ensure};

/// One call, with any arguments at all: bad ones must be refused and change nothing.
///
/// `entity` and `parent` count back through the handles so far, stale ones included. `witness`
/// counts through the live witnesses. Both wrap around.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each is named after the call that it makes")]
pub enum Op {
    /// The host sends at most this many items of each packet.
    Tick {
        most_items: usize,
    },
    Spawn {
        key: u16,
        x: f32,
        y: f32,
        update_bytes: u16,
        enter_bytes: u16,
    },
    Despawn {
        entity: u16,
    },
    Teleport {
        entity: u16,
        x: f32,
        y: f32,
    },
    /// Moves one entity in every `stride` by a step, in one bulk call.
    Drift {
        stride: u8,
        dx: f32,
        dy: f32,
    },
    MarkChanged {
        entity: u16,
    },
    SetCurve {
        entity: u16,
        curve: u8,
    },
    SetLayers {
        entity: u16,
        layers: u8,
    },
    SetAlwaysVisible {
        entity: u16,
        always: bool,
    },
    SetAppealRadius {
        entity: u16,
        radius: f32,
    },
    SetVisibleToGroup {
        entity: u16,
        group: u8,
        visible: bool,
    },
    SetParent {
        entity: u16,
        parent: Option<u16>,
    },
    AddWitness {
        entity: u16,
        radius: f32,
        hysteresis: f32,
        budget_bytes: u32,
        acknowledged: bool,
    },
    RemoveWitness {
        witness: u8,
    },
    ResetWitness {
        witness: u8,
    },
    SetRadius {
        witness: u8,
        radius: f32,
    },
    SetBudgetBytes {
        witness: u8,
        budget_bytes: u32,
    },
    SetLongestWait {
        witness: u8,
        ticks: u8,
    },
    SetWitnessLayers {
        witness: u8,
        layers: u8,
    },
    SetGroupMember {
        witness: u8,
        group: u8,
        member: bool,
    },
    SetPairVisibility {
        witness: u8,
        entity: u16,
        visibility: PairVisibility,
    },
    SetPairPriority {
        witness: u8,
        entity: u16,
        curve: u8,
        is_boosted: bool,
    },
    /// A made-up report that a packet was lost, and an acknowledgement of one that was never sent.
    StrayAnswers {
        witness: u8,
        number: u64,
    },
}

fn is_position(x: f32, y: f32) -> bool {
    x.abs() <= MAX_COORDINATE && y.abs() <= MAX_COORDINATE
}

fn is_distance(distance: f32) -> bool {
    (0.0..=MAX_DISTANCE).contains(&distance)
}

/// Checks that a call was accepted if and only if it was sound, and gives its result if so.
fn accepted<T>(
    op: Op,
    is_sound: bool,
    result: worldcell::Result<T>,
) -> Result<Option<T>, Mismatch> {
    ensure!(result.is_ok() == is_sound, "{op:?} gave {:?}", result.map(drop));
    Ok(result.ok())
}

fn set_member(set: &mut BTreeSet<u8>, item: u8, member: bool) {
    if member {
        set.insert(item)
    } else {
        set.remove(&item)
    };
}

impl Checker {
    /// Makes one call on both, and compares them.
    pub fn apply(&mut self, op: Op) -> Result<(), Mismatch> {
        match op {
            Op::Tick { most_items } => self.tick(most_items),
            Op::Spawn { key, x, y, update_bytes, enter_bytes } => {
                let (key, update_bytes, enter_bytes) =
                    (key.into(), update_bytes.into(), enter_bytes.into());
                let is_sound = is_position(x, y)
                    && self.truth.entities.values().all(|entity| entity.key != key);
                let entity =
                    Entity::at(x, y).key(key).update_bytes(update_bytes).enter_bytes(enter_bytes);
                if let Some(id) = accepted(op, is_sound, self.world.spawn(entity))? {
                    let changes = vec![self.world.tick_number() + 1];
                    let entity = TrueEntity {
                        key,
                        x,
                        y,
                        changes,
                        update_bytes,
                        enter_bytes,
                        layers: 1,
                        ..TrueEntity::default()
                    };
                    self.truth.entities.insert(id, entity);
                    self.truth.handles.push(id);
                }
                Ok(())
            }
            Op::Drift { stride, dx, dy } => {
                let chosen = self.truth.entities.iter().step_by(usize::from(stride) + 1);
                let (ids, (xs, ys)): (Vec<_>, (Vec<_>, Vec<_>)) =
                    chosen.map(|(&id, entity)| (id, (entity.x + dx, entity.y + dy))).unzip();
                let is_sound = xs.iter().zip(&ys).all(|(&x, &y)| is_position(x, y));
                if accepted(op, is_sound, self.world.set_positions(&ids, &xs, &ys))?.is_some() {
                    (0..ids.len())
                        .for_each(|index| self.record_move(ids[index], xs[index], ys[index]));
                }
                Ok(())
            }
            Op::Despawn { entity }
            | Op::Teleport { entity, .. }
            | Op::MarkChanged { entity }
            | Op::SetCurve { entity, .. }
            | Op::SetLayers { entity, .. }
            | Op::SetAlwaysVisible { entity, .. }
            | Op::SetAppealRadius { entity, .. }
            | Op::SetVisibleToGroup { entity, .. }
            | Op::SetParent { entity, .. }
            | Op::AddWitness { entity, .. } => self.apply_to_entity(op, self.handle(entity)),
            Op::RemoveWitness { witness }
            | Op::ResetWitness { witness }
            | Op::SetRadius { witness, .. }
            | Op::SetBudgetBytes { witness, .. }
            | Op::SetLongestWait { witness, .. }
            | Op::SetWitnessLayers { witness, .. }
            | Op::SetGroupMember { witness, .. }
            | Op::SetPairVisibility { witness, .. }
            | Op::SetPairPriority { witness, .. }
            | Op::StrayAnswers { witness, .. } => {
                match usize::from(witness).checked_rem(self.truth.witnesses.len()) {
                    Some(index) => self.apply_to_witness(op, index),
                    None => Ok(()),
                }
            }
        }
    }

    fn handle(&self, back: u16) -> EntityId {
        let handles = &self.truth.handles;
        let back = usize::from(back).checked_rem(handles.len());
        back.map_or(EntityId::from_bits(0), |back| handles[handles.len() - 1 - back])
    }

    fn record_move(&mut self, id: EntityId, x: f32, y: f32) {
        if let Some(entity) =
            self.truth.entities.get_mut(&id).filter(|entity| (entity.x, entity.y) != (x, y))
        {
            (entity.x, entity.y) = (x, y);
            entity.changes.push(self.world.tick_number() + 1);
        }
    }

    fn apply_to_entity(&mut self, op: Op, id: EntityId) -> Result<(), Mismatch> {
        let (is_live, next_tick) =
            (self.truth.entities.contains_key(&id), self.world.tick_number() + 1);
        let world = &mut self.world;
        let mut change = |is_sound: bool, result, change: &dyn Fn(&mut TrueEntity)| {
            if accepted(op, is_live && is_sound, result)?.is_some() {
                self.truth.entities.get_mut(&id).map(change);
            }
            Ok(())
        };
        match op {
            Op::MarkChanged { .. } => {
                change(true, world.mark_changed(id), &|entity| entity.changes.push(next_tick))
            }
            Op::SetLayers { layers, .. } => {
                change(true, world.set_layers(id, layers.into()), &|entity| {
                    entity.layers = layers.into()
                })
            }
            Op::SetAlwaysVisible { always, .. } => {
                change(true, world.set_always_visible(id, always), &|entity| {
                    entity.always_visible = always
                })
            }
            Op::SetAppealRadius { radius, .. } => {
                change(is_distance(radius), world.set_appeal_radius(id, radius), &|entity| {
                    entity.appeal_radius = radius
                })
            }
            Op::SetVisibleToGroup { group, visible, .. } => {
                let result = world.set_visible_to_group(id, GroupId(group.into()), visible);
                change(true, result, &|entity| set_member(&mut entity.groups, group, visible))
            }
            Op::SetCurve { curve, .. } => {
                self.truth.has_reordered_enters = true;
                accepted(op, is_live && curve < 3, world.set_curve(id, Some(CurveId(curve.into()))))
                    .map(drop)
            }
            Op::Teleport { x, y, .. } => {
                if accepted(op, is_live && is_position(x, y), world.teleport(id, x, y))?.is_some() {
                    self.record_move(id, x, y);
                }
                Ok(())
            }
            Op::Despawn { .. } => {
                accepted(op, is_live, world.despawn(id))?;
                self.truth.entities.remove(&id);
                self.truth.witnesses.retain(|witness| witness.entity != id);
                for entity in self.truth.entities.values_mut() {
                    if entity.parent.take_if(|link| link.0 == id).is_some() {
                        entity.changes.push(next_tick);
                    }
                }
                Ok(())
            }
            Op::SetParent { parent, .. } => {
                self.set_parent(op, id, parent.map(|parent| self.handle(parent)))
            }
            Op::AddWitness { radius, hysteresis, budget_bytes, acknowledged, .. } => {
                let is_free = self.truth.witnesses.iter().all(|witness| witness.entity != id);
                let is_sound = is_live && is_free && is_distance(radius) && is_distance(hysteresis);
                let delivery =
                    if acknowledged { Delivery::Acknowledged } else { Delivery::Reliable };
                let witness = Witness::on(id)
                    .radius(radius)
                    .hysteresis(hysteresis)
                    .budget_bytes(budget_bytes);
                let added = accepted(op, is_sound, world.add_witness(witness.delivery(delivery)))?;
                self.truth.witnesses.extend(added.map(|witness| TrueWitness {
                    id: witness,
                    entity: id,
                    radius,
                    hysteresis,
                    budget_bytes,
                    unspent_bytes: 0,
                    is_acknowledged: acknowledged,
                    layers: u32::MAX,
                    groups: BTreeSet::new(),
                    pairs: BTreeMap::new(),
                    view: BTreeSet::new(),
                    ever_entered: BTreeSet::new(),
                    client: Connection::default(),
                }));
                Ok(())
            }
            _ => unreachable!("{op:?} is not about one entity"),
        }
    }

    fn set_parent(
        &mut self,
        op: Op,
        id: EntityId,
        parent: Option<EntityId>,
    ) -> Result<(), Mismatch> {
        let truth = &self.truth;
        let depths_below = truth
            .entities
            .keys()
            .filter_map(|&other| truth.lineage(other).position(|above| above == id));
        let height = depths_below.max().unwrap_or(0);
        let can_adopt = |parent: EntityId| {
            truth.entities.contains_key(&parent)
                && truth.lineage(parent).all(|above| above != id)
                && truth.lineage(parent).count() + height <= MAX_PARENT_DEPTH
        };
        let is_sound = truth.entities.contains_key(&id) && parent.is_none_or(can_adopt);
        if accepted(op, is_sound, self.world.set_parent(id, parent))?.is_some()
            && let Some(entity) = self.truth.entities.get_mut(&id)
            && entity.parent.map(|link| link.0) != parent
        {
            self.truth.attachments += 1;
            self.truth.has_reordered_enters = true;
            entity.parent = parent.map(|parent| (parent, self.truth.attachments));
            entity.changes.push(self.world.tick_number() + 1);
        }
        Ok(())
    }

    fn apply_to_witness(&mut self, op: Op, index: usize) -> Result<(), Mismatch> {
        let id = self.truth.witnesses[index].id;
        match op {
            Op::RemoveWitness { .. } => {
                self.truth.witnesses.remove(index);
                self.world.remove_witness(id)?;
                return accepted(op, false, self.world.remove_witness(id)).map(drop);
            }
            Op::SetPairVisibility { entity, visibility, .. } => {
                let entity = self.handle(entity);
                self.truth.witnesses[index].pairs.insert(entity, visibility);
                let result = self.world.set_pair_visibility(id, entity, visibility);
                return accepted(op, self.truth.entities.contains_key(&entity), result).map(drop);
            }
            Op::SetPairPriority { entity, curve, is_boosted, .. } => {
                let entity = self.handle(entity);
                let is_live = self.truth.entities.contains_key(&entity);
                self.truth.has_reordered_enters = true;
                accepted(
                    op,
                    is_live,
                    self.world.set_pair_boost(id, entity, if is_boosted { 8.0 } else { 0.5 }),
                )?;
                let result = self.world.set_pair_curve(id, entity, Some(CurveId(curve.into())));
                return accepted(op, is_live && curve < 3, result).map(drop);
            }
            _ => {}
        }
        let (world, witness) = (&mut self.world, &mut self.truth.witnesses[index]);
        match op {
            Op::ResetWitness { .. } => {
                world.reset_witness(id)?;
                witness.view.clear();
                witness.client.reconnect();
            }
            Op::SetRadius { radius, .. } => {
                if accepted(op, is_distance(radius), world.set_radius(id, radius))?.is_some() {
                    witness.radius = radius;
                }
            }
            Op::SetBudgetBytes { budget_bytes, .. } => {
                world.set_budget_bytes(id, budget_bytes)?;
                witness.budget_bytes = budget_bytes;
            }
            Op::SetLongestWait { ticks, .. } => {
                accepted(op, ticks > 0, world.set_longest_wait_ticks(id, Some(ticks.into())))?;
            }
            Op::SetWitnessLayers { layers, .. } => {
                world.set_witness_layers(id, layers.into())?;
                witness.layers = layers.into();
            }
            Op::SetGroupMember { group, member, .. } => {
                world.set_group_member(id, GroupId(group.into()), member)?;
                set_member(&mut witness.groups, group, member);
            }
            Op::StrayAnswers { number, .. } => {
                world.report_lost(id, number)?;
                world.acknowledge(id, number | 1 << 40)?;
            }
            _ => unreachable!("{op:?} is not about one witness"),
        }
        Ok(())
    }
}
