//! The points that chunks are loaded around, and how their movement is followed.

use std::time::Duration;

use super::chunks::Chunks;
use super::config::Config;
use super::cursors::Cursors;
use super::footprint::Heading;
use super::grid::{Chunk, ChunkGrid};
use super::order::Band;
use super::pages::Slot;
use super::placement::{self, Placement, Shift};
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::handle::{Slots, handle};
use crate::base::ids::EntityId;
use crate::base::limits::{MAX_ANCHORS, MAX_CHUNK_CLAIMS};

handle! {
    /// An anchor in one streamer.
    AnchorId, "anchor"
}

/// The settings of a new anchor: a point that chunks are loaded around.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Anchor {
    pub(super) position: [f32; 2],
    weight: f32,
    prefetch: bool,
}

impl Default for Anchor {
    fn default() -> Self {
        Self::new()
    }
}

impl Anchor {
    /// An anchor at the origin, or one that takes its position from an entity.
    pub const fn new() -> Self {
        Self::at(0.0, 0.0)
    }

    /// An anchor at a position.
    pub const fn at(x: f32, y: f32) -> Self {
        Self { position: [x, y], weight: 1.0, prefetch: true }
    }

    /// It wants the square of radius `ceil(load radius × weight)`. Default 1.
    pub const fn weight(self, weight: f32) -> Self {
        Self { weight, ..self }
    }

    /// Whether it loads ahead of itself while it moves. Default on.
    pub const fn prefetch(self, prefetch: bool) -> Self {
        Self { prefetch, ..self }
    }
}

/// The previous position after a spawn or a teleport, which are not movement.
const NO_POSITION: [f32; 2] = [f32::NAN; 2];

#[derive(Debug, Default)]
pub(super) struct Anchors {
    pub(super) slots: Slots<AnchorId>,
    positions: Vec<[f32; 2]>,
    /// Where each was when the time last advanced.
    previous: Vec<[f32; 2]>,
    wanted_radii: Vec<i32>,
    prefetches: Vec<bool>,
    /// What each claims: nothing, if its slot is free or its chunks did not fit.
    placements: Vec<Option<Placement>>,
    entities: Vec<Option<EntityId>>,
    is_awake: Vec<bool>,
    /// The only anchors that a tick looks at: those that moved, have a heading or await room.
    awake: Vec<u32>,
    /// By entity index; a stale handle where there is none.
    of_entity: Vec<AnchorId>,
    cursors: Cursors,
    /// Old claims go only after all new ones are made, so that a chunk that passes from one anchor
    /// to another never seems let go.
    pending_shifts: Vec<Shift>,
    placed: usize,
    /// The sum of every anchor's `most_chunks_kept`, which bounds the work of one tick.
    claims: usize,
}

impl Anchors {
    pub(super) fn without_room(&self) -> usize {
        self.slots.len() - self.placed
    }

    pub(super) fn add(
        &mut self,
        chunks: &mut Chunks,
        config: &Config,
        anchor: Anchor,
    ) -> Result<AnchorId> {
        let [x, y] = anchor.position;
        check::position(x, y)?;
        let placement = Placement {
            centre: ChunkGrid::new(config.chunk_size).chunk_at(x, y),
            wanted_radius: config.wanted_radius(anchor.weight)?,
            heading: Heading::NONE,
        };
        let claims = check_limits(chunks, config, placement, self.claims)?;
        let id = self.slots.insert("anchors", MAX_ANCHORS)?;
        let index = id.index();
        if index == self.positions.len() {
            self.grow(index + 1);
        }
        self.prefetches[index] = anchor.prefetch;
        self.positions[index] = anchor.position;
        self.forget_movement(index);
        self.resize(chunks, config, index, placement, claims);
        Ok(id)
    }

    fn grow(&mut self, len: usize) {
        self.positions.resize(len, NO_POSITION);
        self.previous.resize(len, NO_POSITION);
        self.wanted_radii.resize(len, 0);
        self.prefetches.resize(len, false);
        self.placements.resize(len, None);
        self.entities.resize(len, None);
        self.is_awake.resize(len, false);
        self.awake.reserve(len - self.awake.len());
        self.pending_shifts.reserve(len);
        self.cursors.grow(len);
    }

    pub(super) fn remove(
        &mut self,
        chunks: &mut Chunks,
        config: &Config,
        id: AnchorId,
    ) -> Result<()> {
        let index = self.slots.remove(id)?;
        self.claims -= placement::most_chunks_kept(config, self.wanted_radii[index]);
        self.entities[index] = None;
        self.place(chunks, config, index, None);
        self.finish_shifts(chunks, config);
        Ok(())
    }

    pub(super) fn set_weight(
        &mut self,
        chunks: &mut Chunks,
        config: &Config,
        id: AnchorId,
        weight: f32,
    ) -> Result<()> {
        let index = self.slots.resolve(id)?;
        let [x, y] = self.positions[index];
        let placement = Placement {
            centre: ChunkGrid::new(config.chunk_size).chunk_at(x, y),
            wanted_radius: config.wanted_radius(weight)?,
            heading: self.heading(index),
        };
        let others = self.claims - placement::most_chunks_kept(config, self.wanted_radii[index]);
        let claims = check_limits(chunks, config, placement, others)?;
        self.resize(chunks, config, index, placement, claims);
        Ok(())
    }

    fn resize(
        &mut self,
        chunks: &mut Chunks,
        config: &Config,
        index: usize,
        placement: Placement,
        claims: usize,
    ) {
        self.claims = claims;
        self.wanted_radii[index] = placement.wanted_radius;
        self.cursors.order.cover(placement.wanted_radius + config.prefetch_radius as i32);
        self.place(chunks, config, index, Some(placement));
        self.finish_shifts(chunks, config);
    }

    /// A weight that gives the anchor's wanted radius again, and its prefetch switch.
    pub(super) fn settings(&self, index: usize, config: &Config) -> (f32, bool) {
        let radius = (self.wanted_radii[index] as f32 - 0.5).max(0.0);
        (radius / config.load_radius.max(1) as f32, self.prefetches[index])
    }

    pub(super) fn set_prefetch(&mut self, index: usize, prefetch: bool) {
        self.prefetches[index] = prefetch;
    }

    #[inline]
    pub(super) fn move_to(&mut self, index: usize, position: [f32; 2]) {
        if self.positions[index] != position {
            self.positions[index] = position;
            self.wake(index);
        }
    }

    pub(super) fn forget_movement(&mut self, index: usize) {
        self.previous[index] = NO_POSITION;
        self.wake(index);
    }

    #[inline]
    fn wake(&mut self, index: usize) {
        if !std::mem::replace(&mut self.is_awake[index], true) {
            self.awake.push(index as u32);
        }
    }

    pub(super) fn entities(&self) -> impl Iterator<Item = EntityId> {
        self.entities.iter().flatten().copied()
    }

    pub(super) fn of_entity(&self, entity: EntityId) -> Option<AnchorId> {
        let id = *self.of_entity.get(entity.index())?;
        (self.entities[self.slots.resolve(id).ok()?] == Some(entity)).then_some(id)
    }

    pub(super) fn add_on_entity(
        &mut self,
        chunks: &mut Chunks,
        config: &Config,
        anchor: Anchor,
        entity: EntityId,
    ) -> Result<AnchorId> {
        if self.of_entity(entity).is_some() {
            return Err(Error::Duplicate { kind: "anchor of entity", id: entity.to_bits() });
        }
        let id = self.add(chunks, config, anchor)?;
        self.entities[id.index()] = Some(entity);
        if self.of_entity.len() <= entity.index() {
            self.of_entity.resize(entity.index() + 1, AnchorId::from_bits(0));
        }
        self.of_entity[entity.index()] = id;
        Ok(id)
    }

    #[inline]
    pub(super) fn follow_entities(&mut self, position_of: impl Fn(usize) -> (f32, f32)) {
        for index in 0..self.entities.len() {
            if let Some(entity) = self.entities[index] {
                self.move_to(index, position_of(entity.index()).into());
            }
        }
    }

    /// Brings every awake anchor's claims up to date, `elapsed` after the previous tick.
    pub(super) fn update(&mut self, chunks: &mut Chunks, config: &Config, elapsed: Duration) {
        let grid = ChunkGrid::new(config.chunk_size);
        let least_step = config.prefetch_speed * elapsed.as_secs_f32();
        let mut awake = std::mem::take(&mut self.awake);
        awake.retain(|&index| {
            let index = index as usize;
            if self.slots.handle_at(index).is_none() {
                self.is_awake[index] = false;
                return false;
            }
            let (position, previous) = (self.positions[index], self.previous[index]);
            // While time stands still there is no speed to measure, so the step is carried over.
            let paused = elapsed.is_zero() && !previous[0].is_nan();
            let heading = match (self.prefetches[index] && config.prefetch_radius > 0, paused) {
                (false, _) => Heading::NONE,
                (true, true) => self.heading(index),
                (true, false) => heading_of_step(previous, position, least_step),
            };
            if !paused {
                self.previous[index] = position;
            }
            let centre = grid.chunk_at(position[0], position[1]);
            let placement = Placement { centre, wanted_radius: self.wanted_radii[index], heading };
            let has_room = self.placements[index] == Some(placement)
                || self.place_if_room(chunks, config, index, placement);
            self.is_awake[index] = paused | (heading != Heading::NONE) | !has_room;
            self.is_awake[index]
        });
        self.awake = awake;
        self.finish_shifts(chunks, config);
    }

    fn heading(&self, index: usize) -> Heading {
        self.placements[index].map_or(Heading::NONE, |placement| placement.heading)
    }

    /// Places an anchor if its chunks fit. If not, it drops its old claims, which may make room.
    #[inline(never)]
    fn place_if_room(
        &mut self,
        chunks: &mut Chunks,
        config: &Config,
        index: usize,
        placement: Placement,
    ) -> bool {
        let has_room = chunks.pages.check_room(placement.bounds(config)).is_ok();
        self.place(chunks, config, index, has_room.then_some(placement));
        has_room
    }

    fn place(
        &mut self,
        chunks: &mut Chunks,
        config: &Config,
        index: usize,
        new: Option<Placement>,
    ) {
        let old = std::mem::replace(&mut self.placements[index], new);
        if old != new {
            self.placed = self.placed + usize::from(new.is_some()) - usize::from(old.is_some());
            let shift = Shift { old, new };
            shift.claim_new(chunks, config);
            self.pending_shifts.push(shift);
            self.cursors.rewind(index);
        }
    }

    fn finish_shifts(&mut self, chunks: &mut Chunks, config: &Config) {
        self.pending_shifts.drain(..).for_each(|shift| shift.unclaim_old(chunks, config));
    }

    /// Makes the anchors look again at chunks that their cursors may have passed.
    pub(super) fn revisit(&mut self, config: &Config, requeued: &[Chunk]) {
        // Past a handful, rewinding everybody is cheaper than finding out whom it concerns.
        const FEW: usize = 8;
        for (index, placement) in self.placements.iter().enumerate() {
            let Some(placement) = placement else { continue };
            let reach = placement.walk(config).reach;
            if requeued.len() > FEW || requeued.iter().any(|&chunk| reach.contains(chunk)) {
                self.cursors.rewind(index);
            }
        }
    }

    pub(super) fn most_urgent(&mut self, chunks: &Chunks, config: &Config) -> Option<(Slot, Band)> {
        self.cursors.most_urgent(chunks, |index| Some(self.placements[index]?.walk(config)))
    }

    pub(super) fn placements(&self) -> impl Iterator<Item = (AnchorId, Placement)> {
        self.slots.iter().filter_map(|id| Some((id, self.placements[id.index()]?)))
    }
}

/// Checks a placement against the limits, and gives the total of claims with it.
fn check_limits(
    chunks: &Chunks,
    config: &Config,
    at: Placement,
    other_claims: usize,
) -> Result<usize> {
    chunks.pages.check_room(at.bounds(config))?;
    let claims = other_claims + placement::most_chunks_kept(config, at.wanted_radius);
    check::count("chunks kept, summed over the anchors,", claims, MAX_CHUNK_CLAIMS)
}

/// The heading of a step of at least `least_step`. A step from `NO_POSITION` has none.
#[inline]
fn heading_of_step(from: [f32; 2], to: [f32; 2], least_step: f32) -> Heading {
    let (dx, dy) = (to[0] - from[0], to[1] - from[1]);
    // Positions are rounded. Without slack, an anchor at just the prefetch speed would flicker.
    let slack = (to[0].abs() + to[1].abs()) * f32::EPSILON + least_step * 1e-4;
    let fast = (dx * dx + dy * dy).sqrt() + slack >= least_step;
    if fast { Heading::of(dx, dy) } else { Heading::NONE }
}
