//! Making a call on the world and on its twin. It must be accepted if and only if it is sound.

use std::collections::{BTreeMap, BTreeSet};

use rand::SeedableRng;
use rand_pcg::Pcg64;
use worldcell::limits::{MAX_COORDINATE, MAX_PARENT_DEPTH, MAX_VIEWPOINTS};
use worldcell::{CurveId, Delivery, Entity, EntityId, GameEvent, Witness};

use super::checker::Checker;
use super::connection::Connection;
use super::mismatch::{Mismatch, ensure};
use super::op::{BulkCall, Call, Emission, EntityCall, Key, Link, Op, WitnessCall};
use super::questions;
use super::rule::is_distance;
use super::setup::CURVES;
use super::truth::{TrueEntity, TrueWitness};
use super::visibility::{Eye, Point, Sight, Traits};

pub(super) fn is_point(at: Point) -> bool {
    at.iter().all(|it| it.abs() <= MAX_COORDINATE)
}

pub(super) fn is_direction(direction: Point) -> bool {
    direction != [0.0; 3] && direction.iter().all(|it| it.is_finite())
}

fn is_boost(boost: f32) -> bool {
    (1e-6..=1e6).contains(&boost)
}

fn is_curve(curve: Option<u8>) -> bool {
    curve.is_none_or(|curve| curve < CURVES)
}

fn curve_id(curve: u8) -> CurveId {
    CurveId(curve.into())
}

/// Checks that a call was accepted if and only if it was sound, and gives its result if so.
pub(super) fn accepted<T>(
    is_sound: bool,
    result: worldcell::Result<T>,
) -> Result<Option<T>, Mismatch> {
    ensure!(result.is_ok() == is_sound, "the call gave {:?}", result.map(drop));
    Ok(result.ok())
}

/// As [`accepted`], and then records the call if it was.
fn record(
    is_sound: bool,
    result: worldcell::Result<()>,
    record: impl FnOnce(),
) -> Result<(), Mismatch> {
    accepted(is_sound, result).map(|accepted| accepted.map_or((), |()| record()))
}

impl Checker {
    /// Makes one call on both, and compares them.
    pub fn apply(&mut self, Op(call): Op) -> Result<(), Mismatch> {
        self.call(call).map_err(|Mismatch(fault)| Mismatch(format!("{fault}, in {call:?}")))
    }

    fn next_tick(&self) -> u64 {
        self.world.tick_number() + 1
    }

    fn call(&mut self, call: Call) -> Result<(), Mismatch> {
        match call {
            Call::Tick(most_items) => self.tick(most_items),
            Call::Spawn { key, at, kind, sizes, is_retained } => {
                let is_free = !self.truth.entities.contains_key(&self.truth.handle(key));
                let entity = Entity::at(at[0], at[1]).height(at[2]).key(key.into());
                let entity = entity.update_bytes(sizes.update_bytes).enter_bytes(sizes.enter_bytes);
                let result = self.world.spawn(entity.kind(kind.into()).retained(is_retained));
                if let Some(id) = accepted(is_point(at) && is_free, result)? {
                    let entity = TrueEntity {
                        key,
                        at,
                        velocity: [0.0; 3],
                        changes: vec![self.next_tick()],
                        marked_at: 0,
                        sizes: [Some(sizes), None, None, None],
                        kind,
                        curve: None,
                        traits: Traits::default(),
                        was_ever_retained: is_retained,
                        parent: None,
                        is_attached: false,
                    };
                    self.truth.entities.insert(id, entity);
                    self.truth.handles.insert(key, id);
                }
                Ok(())
            }
            Call::Every(stride, call) => self.call_on_all(&self.truth.every(stride), call),
            Call::Entity(key, call) => self.call_on_entity(self.truth.handle(key), call),
            Call::KindRange(kind, range) => {
                let result = self.world.set_kind_range(kind.into(), range);
                let kind = &mut self.truth.kinds[usize::from(kind)];
                record(range.is_none_or(is_distance), result, || kind.0 = range)
            }
            Call::KindCurve(kind, curve) => {
                let result = self.world.set_kind_curve(kind.into(), curve_id(curve));
                self.disturb(|_| true);
                record(curve < CURVES, result, || self.truth.kinds[usize::from(kind)].1 = curve)
            }
            Call::AddWitness { name, .. } if self.witnesses.contains_key(&name) => Ok(()),
            Call::AddWitness { name, key, radius, budget_bytes, link } => {
                self.add_witness(name, self.truth.handle(key), radius, budget_bytes, link)
            }
            Call::Witness(name, call) => self.call_on_witness(name, call),
            Call::Emit(event) => self.emit(event),
            Call::Find(question) => questions::check_search(&self.world, &self.scene, question),
        }
    }

    /// Notes that some entities may be sent though they have not changed, or on another curve.
    fn disturb(&mut self, is_affected: impl Fn(EntityId) -> bool) {
        let pairs = self.witnesses.values_mut().flat_map(|witness| &mut witness.view);
        pairs.for_each(|(&id, sent)| sent.is_disturbed |= is_affected(id));
    }

    fn edit(&mut self, id: EntityId, edit: impl FnOnce(&mut TrueEntity)) {
        self.truth.entities.entry(id).and_modify(edit);
    }

    /// Records a new position or velocity, which is a change only if it differs.
    fn record_motion(&mut self, id: EntityId, edit: impl FnOnce(&mut Point, &mut Point)) {
        let tick = self.next_tick();
        self.edit(id, |entity| {
            let before = (entity.at, entity.velocity);
            edit(&mut entity.at, &mut entity.velocity);
            entity.changes.extend((before != (entity.at, entity.velocity)).then_some(tick));
        });
    }

    fn call_on_all(&mut self, ids: &[EntityId], call: BulkCall) -> Result<(), Mismatch> {
        let (step, scale) = match call {
            BulkCall::Step(step) => (step, 1.0),
            BulkCall::Scale(scale) => ([0.0; 3], scale),
            BulkCall::Velocity(velocity) => {
                let result = self.world.set_velocities(ids, &vec![velocity; ids.len()]);
                return record(is_point(velocity) || ids.is_empty(), result, || {
                    ids.iter().for_each(|&id| self.record_motion(id, |_, it| *it = velocity));
                });
            }
            BulkCall::MarkChanged => {
                let tick = self.next_tick();
                ids.iter().for_each(|&id| self.edit(id, |entity| entity.mark_changed(tick)));
                return Ok(self.world.mark_all_changed(ids)?);
            }
            BulkCall::Despawn => {
                return ids.iter().try_for_each(|&id| self.call_on_entity(id, EntityCall::Despawn));
            }
        };
        let [xs, ys, zs] = [0, 1, 2].map(|axis| {
            let moved = ids.iter().map(|id| self.truth.entities[id].at[axis] * scale + step[axis]);
            moved.collect::<Vec<_>>()
        });
        let are_sound = |values: &[f32]| values.iter().all(|&it| is_point([it; 3]));
        record(are_sound(&xs) && are_sound(&ys), self.world.set_positions(ids, &xs, &ys), || {
            for (index, &id) in ids.iter().enumerate() {
                self.record_motion(id, |at, _| *at = [xs[index], ys[index], at[2]]);
            }
        })?;
        record(are_sound(&zs), self.world.set_heights(ids, &zs), || {
            ids.iter().zip(&zs).for_each(|(&id, &z)| self.record_motion(id, |at, _| at[2] = z));
        })
    }

    fn call_on_entity(&mut self, id: EntityId, call: EntityCall) -> Result<(), Mismatch> {
        let (is_live, tick) = (self.truth.entities.contains_key(&id), self.next_tick());
        let world = &mut self.world;
        match call {
            EntityCall::Despawn => record(is_live, world.despawn(id), || {
                self.truth.entities.remove(&id);
                self.witnesses.retain(|_, witness| witness.entity != id);
                for witness in self.witnesses.values_mut() {
                    witness.viewpoints.retain(|_, (on, _)| *on != Some(id));
                }
                for entity in self.truth.entities.values_mut() {
                    if entity.parent.take_if(|link| link.0 == id).is_some() {
                        entity.is_attached = false;
                        entity.mark_changed(tick);
                    }
                }
            }),
            EntityCall::Teleport(x, y) => {
                record(is_live && is_point([x, y, 0.0]), world.teleport(id, x, y), || {
                    self.record_motion(id, |at, _| *at = [x, y, at[2]]);
                })
            }
            EntityCall::Height(z) => {
                record(is_live && is_point([z; 3]), world.set_height(id, z), || {
                    self.record_motion(id, |at, _| at[2] = z);
                })
            }
            EntityCall::MarkChanged => record(is_live, world.mark_changed(id), || {
                self.edit(id, |it| it.mark_changed(tick))
            }),
            EntityCall::Rule(rule) => {
                record(is_live && rule.is_sound(), rule.set(world, id), || {
                    self.edit(id, |entity| rule.record(&mut entity.traits));
                })
            }
            EntityCall::Curve(curve) => {
                record(is_live && is_curve(curve), world.set_curve(id, curve.map(curve_id)), || {
                    self.edit(id, |entity| entity.curve = curve);
                    self.disturb(|other| other == id);
                })
            }
            EntityCall::Retained(on) => record(is_live, world.set_retained(id, on), || {
                self.edit(id, |entity| entity.was_ever_retained |= on);
                self.disturb(|other| other == id);
            }),
            EntityCall::DetailBytes(level, sizes) => {
                let bytes = sizes.map(|sizes| (sizes.update_bytes, sizes.enter_bytes));
                let result = world.set_detail_bytes(id, level, bytes);
                record(is_live && (1..=3).contains(&level), result, || {
                    self.edit(id, |entity| entity.sizes[usize::from(level)] = sizes);
                })
            }
            EntityCall::Parent(parent) => self.tie(id, parent, false),
            EntityCall::Attach(parent) => self.tie(id, Some(parent), true),
            EntityCall::FindViewers if !is_live => {
                accepted(false, world.find_viewers(id, &mut Vec::new())).map(drop)
            }
            EntityCall::FindViewers => questions::check_viewers(world, &self.witnesses, id),
        }
    }

    fn tie(
        &mut self,
        id: EntityId,
        parent: Option<Key>,
        is_attached: bool,
    ) -> Result<(), Mismatch> {
        let (truth, tick) = (&mut self.truth, self.world.tick_number() + 1);
        let parent = parent.map(|key| truth.handle(key));
        let depth_below = |&other: &EntityId| truth.lineage(other).position(|above| above == id);
        let height = truth.entities.keys().filter_map(depth_below).max().unwrap_or(0);
        let can_adopt = |parent: EntityId| {
            truth.entities.contains_key(&parent)
                && truth.lineage(parent).all(|above| above != id)
                && truth.lineage(parent).count() + height <= MAX_PARENT_DEPTH
        };
        let result = match parent.filter(|_| is_attached) {
            Some(parent) => self.world.attach(id, parent),
            None => self.world.set_parent(id, parent),
        };
        record(truth.entities.contains_key(&id) && parent.is_none_or(can_adopt), result, || {
            truth.links_made += 1;
            truth.entities.entry(id).and_modify(|entity| {
                let is_new = entity.parent.map(|link| link.0) != parent;
                if is_new {
                    entity.parent = parent.map(|parent| (parent, truth.links_made));
                }
                if std::mem::replace(&mut entity.is_attached, is_attached) != is_attached || is_new
                {
                    entity.mark_changed(tick);
                }
            });
        })
    }

    /// Whether an entity is live, and has no witness but perhaps the one with this name.
    fn is_free_for(&self, name: u8, entity: EntityId) -> bool {
        self.truth.entities.contains_key(&entity)
            && self.witnesses.iter().all(|(&other, it)| other == name || it.entity != entity)
    }

    fn add_witness(
        &mut self,
        name: u8,
        entity: EntityId,
        radius: f32,
        budget_bytes: u32,
        link: Link,
    ) -> Result<(), Mismatch> {
        let mut witness = Witness::on(entity).radius(radius).budget_bytes(budget_bytes);
        let mut client = Connection::default();
        if let Link::Lossy { has_windows, has_early_updates } = link {
            witness = witness.delivery(Delivery::Acknowledged).early_updates(has_early_updates);
            client = Connection::new(has_windows, has_early_updates);
        }
        let is_sound = self.is_free_for(name, entity) && is_distance(radius);
        if let Some(id) = accepted(is_sound, self.world.add_witness(witness))? {
            let witness = TrueWitness {
                id,
                entity,
                sight: Sight::new(radius, 0.0),
                viewpoints: BTreeMap::new(),
                pairs: BTreeMap::new(),
                listed: None,
                max_retained: 4096,
                longest_wait_ticks: None,
                budget_bytes,
                unspent_bytes: 0,
                hindered_at: 0,
                link,
                session: 0,
                next_packet: 0,
                view: BTreeMap::new(),
                ever_entered: BTreeSet::new(),
                heard: BTreeMap::new(),
                client,
                rng: Pcg64::seed_from_u64(self.seed << 8 | u64::from(name)),
            };
            self.witnesses.insert(name, witness);
        }
        Ok(())
    }

    fn call_on_witness(&mut self, name: u8, call: WitnessCall) -> Result<(), Mismatch> {
        let is_free = matches!(call, WitnessCall::Move(key) if self.is_free_for(name, self.truth.handle(key)));
        let Self { world, truth, witnesses, .. } = self;
        let Some(witness) = witnesses.get_mut(&name) else { return Ok(()) };
        let (id, is_live) = (witness.id, |key| truth.entities.contains_key(&truth.handle(key)));
        let mut disturb =
            |entity| _ = witness.view.entry(entity).and_modify(|it| it.is_disturbed = true);
        match call {
            WitnessCall::Remove => {
                witnesses.remove(&name);
                world.remove_witness(id)?;
                accepted(false, world.remove_witness(id)).map(drop)
            }
            WitnessCall::Reset => record(true, world.reset_witness(id), || {
                witness.session += 1;
                witness.view.clear();
                witness.heard.clear();
            }),
            WitnessCall::Move(key) => {
                let entity = truth.handle(key);
                record(is_free, world.move_witness(id, entity), || {
                    disturb(std::mem::replace(&mut witness.entity, entity));
                    disturb(entity);
                })
            }
            WitnessCall::Rule(rule) => {
                record(rule.is_sound(), rule.set(world, id), || rule.record(&mut witness.sight))
            }
            WitnessCall::BudgetBytes(bytes) => {
                record(true, world.set_budget_bytes(id, bytes), || witness.budget_bytes = bytes)
            }
            WitnessCall::LongestWait(ticks) => {
                record(ticks > 0, world.set_longest_wait_ticks(id, Some(ticks)), || {
                    witness.longest_wait_ticks = Some(ticks);
                })
            }
            WitnessCall::MaxRetained(count) => {
                record(true, world.set_max_retained(id, count), || witness.max_retained = count)
            }
            WitnessCall::PairVisibility(key, visibility) => {
                let entity = truth.handle(key);
                record(is_live(key), world.set_pair_visibility(id, entity, visibility), || {
                    witness.pairs.entry(entity).or_default().visibility = visibility;
                })
            }
            WitnessCall::PairBoost(key, boost) => {
                let entity = truth.handle(key);
                record(
                    is_live(key) && is_boost(boost),
                    world.set_pair_boost(id, entity, boost),
                    || {
                        witness.pairs.entry(entity).or_default().boost = Some(boost);
                    },
                )
            }
            WitnessCall::PairCurve(key, curve) => {
                let entity = truth.handle(key);
                let result = world.set_pair_curve(id, entity, curve.map(curve_id));
                disturb(entity);
                record(is_live(key) && is_curve(curve), result, || {
                    witness.pairs.entry(entity).or_default().curve = curve;
                })
            }
            WitnessCall::List(stride) => {
                let listed = stride.map(|stride| truth.every(stride));
                record(true, world.set_view(id, listed.as_deref()), || {
                    witness.listed = listed.map(BTreeSet::from_iter);
                })
            }
            WitnessCall::Viewpoint(index, placed) => {
                let is_sound = |(on, eye): (Option<Key>, Eye)| {
                    on.map_or(is_point(eye.at), is_live)
                        && is_distance(eye.radius)
                        && is_boost(eye.boost)
                        && eye.cone.is_none_or(|cone| is_direction(cone.0) && cone.1 <= 360.0)
                };
                let is_sound = usize::from(index) < MAX_VIEWPOINTS && placed.is_none_or(is_sound);
                let placed = placed.map(|(on, eye)| (on.map(|key| truth.handle(key)), eye));
                let viewpoint = placed.map(|(on, eye)| eye.viewpoint(on));
                record(is_sound, world.set_viewpoint(id, index.into(), viewpoint), || {
                    witness.viewpoints.remove(&index);
                    witness.viewpoints.extend(placed.map(|placed| (index, placed)));
                })
            }
            WitnessCall::Direction(index, direction) => {
                let cone = witness.viewpoints.get_mut(&index).and_then(|it| it.1.cone.as_mut());
                let result = world.set_viewpoint_directions(index.into(), &[id], &[direction]);
                record(cone.is_some() && is_direction(direction), result, || {
                    cone.into_iter().for_each(|cone| cone.0 = direction);
                })
            }
            WitnessCall::Point(index, at) => {
                let placed = witness.viewpoints.get_mut(&index);
                let result = world.set_viewpoint_points(index.into(), &[id], &[at]);
                record(placed.is_some() && is_point(at), result, || {
                    placed.into_iter().for_each(|it| *it = (None, Eye { at, ..it.1 }));
                })
            }
            WitnessCall::StrayAnswers(number) => {
                world.report_lost(id, number)?;
                world.acknowledge(id, witness.next_packet + number)?;
                Ok(world.acknowledge_window(id, witness.next_packet + number, u32::MAX)?)
            }
        }
    }

    fn emit(&mut self, event: Emission) -> Result<(), Mismatch> {
        let (id, truth) = (self.truth.events_made, &mut self.truth);
        let on = event.on.map(|key| truth.handle(key));
        let at = on.map_or(Some(event.at), |on| truth.entities.get(&on).map(|entity| entity.at));
        let is_sound =
            at.is_some_and(is_point) && is_distance(event.radius) && event.lifetime_ticks > 0;
        let emitted = on.map_or(GameEvent::at(event.at), GameEvent::on).id(id);
        let emitted = emitted.radius(event.radius).layers(event.layers).bytes(event.bytes);
        let emitted = emitted.reliable(event.is_reliable).lifetime_ticks(event.lifetime_ticks);
        record(is_sound, self.world.emit_with_payload(emitted, &id.to_le_bytes()), || {
            truth.events.extend(at.map(|at| (id, on, Emission { at, ..event })));
            truth.events_made += 1;
        })
    }
}
