//! One cell's part in a scenario: the game that the `cell` command hosts.

use std::time::{Duration, Instant, SystemTime};

use worldcell::handoff::Event;
use worldcell::partition::Map;
use worldcell::{Cell, CellId, EntityId, Host};
use worldcell_sim::{Feed, Frame, Frames, Spawn, Teleport, Turn};

use super::description::Setup;
use super::messages::Respawn;
use crate::console;
use crate::error::Result;

/// An entity's key is its id in the scenario, then its index there in this many bits. So whoever
/// receives it knows its index, and its owner can spawn the next entity to have that index.
const INDEX_BITS: u32 = 24;

pub(super) fn id_of(key: u64) -> u64 {
    key >> INDEX_BITS
}

pub(super) fn index_of(key: u64) -> usize {
    (key % (1 << INDEX_BITS)) as usize
}

pub(super) struct Script {
    frames: Frames,
    frame: Frame,
    /// By index: the entity as it is now, and the tick of its last teleport.
    latest: Vec<(Spawn, u64)>,
    /// The tick that `latest` shows, the latest that anyone has mentioned, and the scenario's last.
    tick: u64,
    heard_tick: u64,
    last_tick: u64,
    /// The tick that the world shows.
    pub(super) applied_tick: Option<u64>,
    first_map: Map,
    feed: Feed,
    pub(super) handoff_micros: Vec<u64>,
    /// What brings the cell's own entities to the present.
    changes: Frame,
    replaced: Vec<EntityId>,
}

impl Script {
    pub(super) fn new(setup: &Setup) -> Result<Self> {
        let (mut frames, mut frame) = (setup.run.scenario.frames()?, Frame::default());
        frames.fill(&mut frame);
        Ok(Self {
            latest: frame.spawns.iter().map(|&spawn| (spawn, 0)).collect(),
            frames,
            frame,
            tick: 0,
            heard_tick: 0,
            last_tick: setup.last_tick(),
            applied_tick: None,
            first_map: setup.first_map.clone(),
            feed: Feed::new(&setup.run.scenario),
            handoff_micros: Vec::new(),
            changes: Frame::default(),
            replaced: Vec::new(),
        })
    }

    pub(super) fn hear_of(&mut self, tick: u64) {
        self.heard_tick = self.heard_tick.max(tick.min(self.last_tick));
    }

    /// Reads on to the present, and says whether it got there. A cell that joins late has far to
    /// go, and must not miss its heartbeats meanwhile.
    pub(super) fn catch_up(&mut self, allowance: Duration) -> bool {
        let began = Instant::now();
        while self.tick < self.heard_tick && began.elapsed() < allowance {
            self.tick += 1;
            self.frames.fill(&mut self.frame);
            for &spawn in &self.frame.spawns {
                self.latest[spawn.index as usize] = (spawn, 0);
            }
            for jump in &self.frame.teleports {
                let (state, jumped_at) = &mut self.latest[jump.index as usize];
                (state.x, state.y, *jumped_at) = (jump.x, jump.y, self.tick);
            }
            for (index, x, y) in self.frame.moves.iter() {
                let (state, _) = &mut self.latest[index as usize];
                (state.x, state.y) = (x, y);
            }
            for &(index, z) in &self.frame.heights {
                self.latest[index as usize].0.z = z;
            }
            for turn in &self.frame.turns {
                self.latest[turn.index as usize].0.facing = turn.facing;
            }
        }
        self.tick == self.heard_tick
    }

    /// Brings what the cell owns to the present. A cell of the first map starts by spawning its own.
    pub(super) fn update_cell(&mut self, cell: &mut Cell) -> Result<()> {
        self.changes.clear();
        if self.applied_tick.is_none() && self.first_map.contains(cell.id()) {
            for (state, _) in &self.latest {
                if self.first_map.cell_at(state.x, state.y) == cell.id() {
                    add_spawn(&mut self.changes, state, cell);
                }
            }
        }
        let applied_tick = self.applied_tick.replace(self.tick).unwrap_or(0);
        // Only the latest tick's events happen, as the others' moment has passed.
        self.changes.events.extend(self.frame.events.iter().filter(|event| {
            let entity = cell.world().entity_by_key(key_of(&self.latest[event.index as usize].0));
            applied_tick < self.tick && entity.is_some_and(|it| cell.owner(it) == Ok(cell.id()))
        }));
        for (entity, key) in cell.owned() {
            let Some((state, jumped_at)) = self.latest.get(index_of(key)) else { continue };
            let Spawn { index, x, y, z, group, facing, .. } = *state;
            if state.key > id_of(key) {
                // Not through the feed, which knows one entity an index: the cell may own two.
                if add_spawn(&mut self.changes, state, cell) {
                    self.replaced.push(entity);
                }
                continue;
            }
            self.feed.set_place(index, CellId(0), entity);
            if cell.world().height(entity)? != z {
                self.changes.heights.push((index, z));
            }
            if state.view.is_some() {
                self.changes.turns.push(Turn { index, group, facing });
            }
            match *jumped_at > applied_tick {
                true => self.changes.teleports.push(Teleport { index, x, y }),
                false => self.changes.moves.push(index, x, y),
            }
        }
        self.replaced.drain(..).try_for_each(|entity| cell.world_mut().despawn(entity))?;
        self.apply_changes(cell)
    }

    /// Says whether it is done. It is safe to try again.
    pub(super) fn respawn(&mut self, order: &Respawn, cell: &mut Cell) -> Result<bool> {
        let states = order.keys.iter().filter_map(|&key| self.latest.get(index_of(key)));
        if states.clone().any(|(state, _)| has_stale_ghost(state, cell)) {
            return Ok(false);
        }
        self.changes.clear();
        states.for_each(|(state, _)| _ = add_spawn(&mut self.changes, state, cell));
        self.apply_changes(cell).map(|()| true)
    }

    fn apply_changes(&mut self, cell: &mut Cell) -> Result<()> {
        self.changes.spawns.sort_unstable_by_key(|spawn| spawn.index);
        self.changes.spawns.dedup_by_key(|spawn| spawn.index);
        Ok(self.feed.apply(&self.changes, cell.world_mut())?)
    }
}

/// Spawns the entity unless the cell holds it. Says whether it will then be alive.
fn add_spawn(changes: &mut Frame, state: &Spawn, cell: &Cell) -> bool {
    let key = key_of(state);
    if cell.world().entity_by_key(key).is_none() {
        changes.spawns.push(Spawn { key, ..*state });
    }
    !has_stale_ghost(state, cell)
}

fn key_of(state: &Spawn) -> u64 {
    state.key << INDEX_BITS | u64::from(state.index)
}

/// Whether a dead cell's ghost of the entity is still here, and holds its key.
fn has_stale_ghost(state: &Spawn, cell: &Cell) -> bool {
    let owner = cell.world().entity_by_key(key_of(state)).and_then(|it| cell.owner(it).ok());
    owner.zip(cell.map()).is_some_and(|(owner, map)| !map.contains(owner))
}

/// The payload is the tick at which the entity stands, lest its receiver move it back, and the time
/// of day, to measure the handoff.
impl Host for Script {
    fn save(&mut self, _: EntityId, _: u64, payload: &mut Vec<u8>) {
        payload
            .extend([self.heard_tick, time_of_day_micros()].map(u64::to_le_bytes).as_flattened());
    }

    fn handle(&mut self, cell: &mut Cell, event: Event) {
        if let Event::Unsupported { node, feature, .. } = &event {
            console::note(
                "warning",
                format!("{node} is of an older release, which lacks {feature}"),
            );
        }
        let (Event::Arrived { entity, .. } | Event::Restored { entity, .. }) = event else {
            return;
        };
        let (&[tick, saved_at], []) = cell.payload(entity).unwrap_or_default().as_chunks() else {
            return;
        };
        self.hear_of(u64::from_le_bytes(tick));
        if matches!(event, Event::Arrived { .. }) {
            let micros = time_of_day_micros().saturating_sub(u64::from_le_bytes(saved_at));
            self.handoff_micros.push(micros);
        }
    }
}

fn time_of_day_micros() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64
}
