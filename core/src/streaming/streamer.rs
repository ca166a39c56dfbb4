//! The streamer's calls, and its tick.

use std::time::Duration;

use super::anchors::{Anchor, AnchorId, Anchors};
use super::chunks::{ChunkState, Chunks, Claim};
use super::config::Config;
use super::coverage::Coverage;
use super::grid::{Chunk, ChunkBox, ChunkGrid};
use super::order::Band;
use super::output::{Completion, Output, RequestKind};
use super::pages::Slot;
use super::queues::QueueId;
use super::regions::{RegionId, Regions};
use super::requests::Requests;
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::geometry::Rect;
use crate::base::ids::EntityId;

/// Something that keeps a chunk from unloading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Holder {
    /// An anchor that keeps or prefetches it.
    Anchor(AnchorId),
    /// A region that covers it.
    Region(RegionId),
}

/// A streamer's counts at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// Anchors.
    pub anchors: usize,
    /// Anchors that hold nothing for now, because they moved to where their chunks would pass
    /// [`Config::max_chunks`]. They try again on every tick.
    pub anchors_without_room: usize,
    /// Regions.
    pub regions: usize,
    /// Chunks that are [`ChunkState::Queued`].
    pub queued: usize,
    /// Chunks that are [`ChunkState::Loading`].
    pub loading: usize,
    /// Chunks that are [`ChunkState::Failed`].
    pub failed: usize,
    /// Chunks that are ready for use, those being saved included.
    pub loaded: usize,
    /// Chunks that are [`ChunkState::Saving`].
    pub saving: usize,
    /// Chunks that are [`ChunkState::Unloading`].
    pub unloading: usize,
    /// Chunks that count towards [`Config::max_chunks`].
    pub tracked: usize,
    /// Loaded chunks whose unload delay is over, and that wait for their turn. If it keeps
    /// growing, [`Config::unloads_per_tick`] is too low.
    pub unload_backlog: usize,
    /// Chunks with changes that no finished save holds.
    pub dirty: usize,
    /// Dirty chunks whose [autosave](Config::autosave) is due, and that wait for their turn.
    pub save_backlog: usize,
}

/// Decides which chunks to load, save and unload. The host does the I/O.
///
/// ```
/// use std::time::Duration;
/// use worldcell::streaming::{Anchor, Chunk, Config, Output, Streamer};
///
/// let mut streamer = Streamer::new(Config::new())?;
/// streamer.add_anchor(Anchor::at(1500.0, 2300.0))?;
///
/// let mut output = Output::new();
/// streamer.tick(Duration::ZERO, &mut output)?;
/// for request in output.requests() {
///     streamer.complete(request.done());
/// }
/// assert!(streamer.is_loaded(Chunk::new(2, 4)));
/// # Ok::<(), worldcell::Error>(())
/// ```
#[derive(Debug)]
pub struct Streamer {
    config: Config,
    chunks: Chunks,
    anchors: Anchors,
    regions: Regions,
    requests: Requests,
    now: Duration,
    last_load_was_retry: bool,
}

impl Streamer {
    /// A streamer with no anchors or regions.
    ///
    /// # Errors
    ///
    /// A setting is out of range.
    pub fn new(config: Config) -> Result<Self> {
        let config = config.checked()?;
        Ok(Self {
            chunks: Chunks::new(config.max_chunks),
            config,
            anchors: Anchors::default(),
            regions: Regions::default(),
            requests: Requests::default(),
            now: Duration::ZERO,
            last_load_was_retry: false,
        })
    }

    /// Follows the anchors, and fills `output` with the requests to start and the events since the
    /// previous tick. Time may stand still.
    ///
    /// # Errors
    ///
    /// `now` is earlier than in the previous tick.
    pub fn tick(&mut self, now: Duration, output: &mut Output) -> Result<()> {
        let elapsed = check::time(self.now, now)? - self.now;
        self.now = now;
        output.clear();

        self.anchors.update(&mut self.chunks, &self.config, elapsed);
        let unload_rate = self.config.unload_rate(self.chunks.queues.len(QueueId::DUE));
        let save_rate = self.config.save_rate(self.chunks.saves.len(QueueId::DUE));
        self.requests.expire(&mut self.chunks, &self.config, now);
        if !self.requests.requeued.is_empty() {
            self.anchors.revisit(&self.config, &self.requests.requeued);
            self.requests.requeued.clear();
        }
        self.start_loads(output);
        self.start_unloads(unload_rate, output);
        self.start_autosaves(save_rate, output);
        self.chunks.stamp(now);
        output.events.append(&mut self.requests.events);
        Ok(())
    }

    fn start_loads(&mut self, output: &mut Output) {
        let room = self.config.max_loads_in_flight() - self.chunks.count(ChunkState::Loading);
        for _ in 0..room.min(self.config.loads_per_tick as usize) {
            let Some((slot, band)) = self.next_load() else { break };
            self.chunks.progress[slot].band = band;
            output.requests.push(self.requests.start(&mut self.chunks, slot, RequestKind::Load));
        }
    }

    fn next_load(&mut self) -> Option<(Slot, Band)> {
        let wanted = self.anchors.most_urgent(&self.chunks, &self.config);
        let held = self.chunks.queues.front(QueueId::HELD).map(|slot| (slot, Band::Normal));
        let first_try = wanted.into_iter().chain(held).min_by_key(|&(_, band)| band);
        // Retries take at most every other turn, so no number of failing chunks blocks the rest.
        let must_yield =
            first_try.is_some_and(|(_, band)| self.last_load_was_retry || band == Band::Immediate);
        let retry = self.chunks.queues.front(QueueId::RETRY).filter(|_| !must_yield);
        self.last_load_was_retry = retry.is_some();
        retry.map(|slot| (slot, self.chunks.progress[slot].band)).or(first_try)
    }

    fn start_unloads(&mut self, mut room: usize, output: &mut Output) {
        let mut next = self.chunks.queues.front(QueueId::DUE);
        while let Some(slot) = next.filter(|_| room > 0) {
            next = self.chunks.queues.behind(slot);
            let progress = self.chunks.progress[slot];
            if !progress.is_saving_in_place {
                let kind = if progress.dirty { RequestKind::Save } else { RequestKind::Unload };
                output.requests.push(self.requests.start(&mut self.chunks, slot, kind));
                room -= 1;
            }
        }
    }

    fn start_autosaves(&mut self, rate: usize, output: &mut Output) {
        let saves = &self.chunks.saves;
        let room = self.config.max_loads_in_flight().saturating_sub(saves.len(QueueId::IN_FLIGHT));
        self.start_saves_in_place(QueueId::DUE, room.min(rate), output);
    }

    fn start_saves_in_place(&mut self, queue: QueueId, most: usize, output: &mut Output) {
        for _ in 0..most {
            let Some(slot) = self.chunks.saves.front(queue) else { break };
            output.requests.push(self.requests.start_save_in_place(&mut self.chunks, slot));
        }
    }

    /// Takes the answer to a request, and says whether it had any effect. A stale, repeated or
    /// made-up ticket has none.
    ///
    /// A load that succeeds after its timeout still counts, unless the chunk is in memory by then.
    /// The latest 4,096 such tickets stay good.
    pub fn complete(&mut self, completion: Completion) -> bool {
        self.requests.complete(&mut self.chunks, completion)
    }

    /// Notes that a chunk has changed. It is saved before it unloads, and sooner by
    /// [autosave](Config::autosave) or [`Self::save_all`].
    ///
    /// # Errors
    ///
    /// The chunk is not loaded.
    pub fn mark_dirty(&mut self, chunk: Chunk) -> Result<()> {
        let slot = self.chunks.find(chunk, ChunkState::is_loaded).ok_or_else(|| {
            let Chunk { x, y } = chunk;
            Error::conflict(format!("chunk ({x}, {y}) cannot be marked dirty: it is not loaded"))
        })?;
        self.chunks.mark_dirty(slot);
        Ok(())
    }

    /// Replaces the contents of `output` with a save for every dirty chunk that has none in flight,
    /// whatever the rates. The chunks stay loaded.
    ///
    /// It needs no tick. For a shutdown, repeat it until [`Stats::dirty`] is 0: a chunk stays dirty
    /// if its save fails, or if it changes during the save.
    ///
    /// ```
    /// # use worldcell::streaming::{Anchor, Chunk, Config, Output, Streamer};
    /// # let (mut streamer, mut output) = (Streamer::new(Config::new())?, Output::new());
    /// # streamer.add_anchor(Anchor::new())?;
    /// # streamer.tick(std::time::Duration::ZERO, &mut output)?;
    /// # streamer.complete(output.requests()[0].done());
    /// streamer.mark_dirty(Chunk::new(0, 0))?;
    ///
    /// streamer.save_all(&mut output);
    /// for request in output.requests() {
    ///     // Write request.chunk() out.
    ///     streamer.complete(request.done());
    /// }
    /// assert_eq!(streamer.stats().dirty, 0);
    /// # Ok::<(), worldcell::Error>(())
    /// ```
    pub fn save_all(&mut self, output: &mut Output) {
        output.clear();
        QueueId::before_save()
            .for_each(|queue| self.start_saves_in_place(queue, usize::MAX, output));
    }
}

/// Anchors and regions. A move or a prefetch switch takes effect on the next tick, and the other
/// calls at once.
impl Streamer {
    /// Adds an anchor.
    ///
    /// # Errors
    ///
    /// Its position or weight is out of range, or its chunks would pass a limit.
    pub fn add_anchor(&mut self, anchor: Anchor) -> Result<AnchorId> {
        self.anchors.add(&mut self.chunks, &self.config, anchor)
    }

    /// Removes an anchor. What only it kept unloads after the delay.
    ///
    /// # Errors
    ///
    /// The handle is stale.
    pub fn remove_anchor(&mut self, anchor: AnchorId) -> Result<()> {
        self.anchors.remove(&mut self.chunks, &self.config, anchor)
    }

    /// Moves an anchor. Its speed and heading come from where it is at each tick.
    ///
    /// # Errors
    ///
    /// The handle is stale, or the position is out of range.
    pub fn move_anchor(&mut self, anchor: AnchorId, x: f32, y: f32) -> Result<()> {
        self.move_anchors(&[anchor], &[x], &[y])
    }

    /// Moves many anchors.
    ///
    /// # Errors
    ///
    /// The slices differ in length, a handle is stale, or a position is out of range. Then none
    /// moves.
    pub fn move_anchors(&mut self, anchors: &[AnchorId], xs: &[f32], ys: &[f32]) -> Result<()> {
        check::length("xs", xs.len(), anchors.len())?;
        check::length("ys", ys.len(), anchors.len())?;
        let moves = anchors.iter().zip(xs).zip(ys);
        for ((&anchor, &x), &y) in moves.clone() {
            self.anchors.slots.resolve(anchor)?;
            check::position(x, y)?;
        }
        for ((anchor, &x), &y) in moves {
            self.anchors.move_to(anchor.index(), [x, y]);
        }
        Ok(())
    }

    /// Puts an anchor elsewhere without it counting as movement, so nothing is prefetched.
    pub fn teleport_anchor(&mut self, anchor: AnchorId, x: f32, y: f32) -> Result<()> {
        self.move_anchor(anchor, x, y)?;
        self.anchors.forget_movement(anchor.index());
        Ok(())
    }

    /// Changes an anchor's [weight](Anchor::weight).
    ///
    /// # Errors
    ///
    /// The handle is stale, the weight is out of range, or its chunks would pass a limit.
    pub fn set_anchor_weight(&mut self, anchor: AnchorId, weight: f32) -> Result<()> {
        self.anchors.set_weight(&mut self.chunks, &self.config, anchor, weight)
    }

    /// Turns an anchor's [prefetching](Anchor::prefetch) on or off.
    pub fn set_anchor_prefetch(&mut self, anchor: AnchorId, prefetch: bool) -> Result<()> {
        self.anchors.set_prefetch(self.anchors.slots.resolve(anchor)?, prefetch);
        Ok(())
    }

    /// Holds every chunk loaded that shares some area with a rectangle.
    ///
    /// # Errors
    ///
    /// The rectangle is out of range, or its chunks would pass [`Config::max_chunks`].
    pub fn add_region(&mut self, rect: Rect) -> Result<RegionId> {
        let area = self.chunks_under(rect)?;
        self.regions.add(&mut self.chunks, area)
    }

    /// Moves or resizes a region. Only the chunks that it gains or loses are touched.
    ///
    /// # Errors
    ///
    /// As [`Self::add_region`], or the handle is stale.
    pub fn set_region(&mut self, region: RegionId, rect: Rect) -> Result<()> {
        let area = self.chunks_under(rect)?;
        self.regions.set(&mut self.chunks, region, area)
    }

    /// Removes a region. What only it held unloads after the delay.
    pub fn remove_region(&mut self, region: RegionId) -> Result<()> {
        self.regions.remove(&mut self.chunks, region)
    }

    fn chunks_under(&self, rect: Rect) -> Result<ChunkBox> {
        let has_area = rect.checked()?.area() > 0.0;
        Ok(if has_area { self.grid().covering(rect) } else { ChunkBox::default() })
    }
}

/// Queries.
impl Streamer {
    fn grid(&self) -> ChunkGrid {
        ChunkGrid::new(self.config.chunk_size)
    }

    /// The side of a chunk, in world units.
    pub fn chunk_size(&self) -> f32 {
        self.config.chunk_size
    }

    /// The chunk that a position lies in.
    pub fn chunk_at(&self, x: f32, y: f32) -> Result<Chunk> {
        check::position(x, y)?;
        Ok(self.grid().chunk_at(x, y))
    }

    /// The ground that a chunk covers. The upper edges belong to its neighbours.
    pub fn chunk_rect(&self, chunk: Chunk) -> Rect {
        self.grid().chunk_rect(chunk)
    }

    /// Where a chunk is in its life.
    pub fn state(&self, chunk: Chunk) -> ChunkState {
        self.chunks.pages.find(chunk).map_or(ChunkState::Absent, |slot| self.chunks.state(slot))
    }

    /// Whether a chunk is ready for use.
    pub fn is_loaded(&self, chunk: Chunk) -> bool {
        self.state(chunk).is_loaded()
    }

    /// Whether a chunk has changes that no finished save holds.
    pub fn is_dirty(&self, chunk: Chunk) -> bool {
        self.chunks.pages.find(chunk).is_some_and(|slot| self.chunks.progress[slot].dirty)
    }

    /// The band that a chunk waits in, if it is [queued](ChunkState::Queued). This looks at every
    /// anchor.
    pub fn band(&self, chunk: Chunk) -> Option<Band> {
        let slot = self.chunks.find(chunk, |state| state == ChunkState::Queued)?;
        let wanted = self.anchors.placements().filter_map(|(_, at)| at.band(&self.config, chunk));
        wanted.chain(self.chunks.has(Claim::Hold, slot).then_some(Band::Normal)).min()
    }

    /// The anchors and regions that keep a chunk. This looks at every one of them.
    pub fn holders(&self, chunk: Chunk) -> impl Iterator<Item = Holder> {
        let anchors =
            self.anchors.placements().filter(move |(_, at)| at.keeps(&self.config, chunk));
        let regions = self.regions.holding(chunk).map(Holder::Region);
        anchors.map(|(anchor, _)| Holder::Anchor(anchor)).chain(regions)
    }

    /// Every chunk that is not [absent](ChunkState::Absent), in an order that is the same for the
    /// same calls.
    pub fn chunks(&self) -> impl Iterator<Item = (Chunk, ChunkState)> {
        self.chunks.iter()
    }

    /// How many chunks are ready for use.
    pub fn loaded_count(&self) -> usize {
        self.chunks.count(ChunkState::Loaded) + self.chunks.count(ChunkState::Saving)
    }

    /// The present counts.
    pub fn stats(&self) -> Stats {
        Stats {
            anchors: self.anchors.slots.len(),
            anchors_without_room: self.anchors.without_room(),
            regions: self.regions.len(),
            queued: self.chunks.count(ChunkState::Queued),
            loading: self.chunks.count(ChunkState::Loading),
            failed: self.chunks.count(ChunkState::Failed),
            loaded: self.loaded_count(),
            saving: self.chunks.count(ChunkState::Saving),
            unloading: self.chunks.count(ChunkState::Unloading),
            tracked: self.chunks.pages.tracked_chunks(),
            unload_backlog: self.chunks.queues.len(QueueId::DUE),
            dirty: self.chunks.dirty_count(),
            save_backlog: self.chunks.saves.len(QueueId::DUE),
        }
    }

    /// Scans the ground around a cell for its report to the partition controller: its `logical`
    /// rectangle and the `margin` (the ghost distance) around it, out to the `interest` rectangle
    /// that it holds as a region, all within the `space`.
    ///
    /// # Errors
    ///
    /// A rectangle or the margin is out of range, or covers more than [`Config::max_chunks`].
    pub fn coverage(
        &self,
        logical: Rect,
        margin: f32,
        interest: Rect,
        space: Rect,
    ) -> Result<Coverage> {
        Coverage::scan(&self.chunks.pages, self.grid(), logical, margin, interest, space)
    }
}

/// Anchors that follow a world's entities.
impl Streamer {
    pub(crate) fn add_entity_anchor(
        &mut self,
        entity: EntityId,
        x: f32,
        y: f32,
        mut anchor: Anchor,
    ) -> Result<AnchorId> {
        anchor.position = [x, y];
        self.anchors.add_on_entity(&mut self.chunks, &self.config, anchor, entity)
    }

    pub(crate) fn entity_anchor(&self, entity: EntityId) -> Option<AnchorId> {
        self.anchors.of_entity(entity)
    }

    pub(crate) fn anchored_entities(&self) -> impl Iterator<Item = EntityId> {
        self.anchors.entities()
    }

    pub(crate) fn entity_anchor_settings(&self, entity: EntityId) -> Option<(f32, bool)> {
        Some(self.anchors.settings(self.entity_anchor(entity)?.index(), &self.config))
    }

    pub(crate) fn entity_teleported(&mut self, entity: EntityId) {
        if let Some(anchor) = self.entity_anchor(entity) {
            self.anchors.forget_movement(anchor.index());
        }
    }

    pub(crate) fn entity_removed(&mut self, entity: EntityId) {
        if let Some(anchor) = self.entity_anchor(entity) {
            self.remove_anchor(anchor).expect("an entity's anchor is live");
        }
    }

    /// Moves each such anchor to the checked position that its entity's index gives.
    pub(crate) fn follow_entities(&mut self, position_of: impl Fn(usize) -> (f32, f32)) {
        self.anchors.follow_entities(position_of);
    }
}
