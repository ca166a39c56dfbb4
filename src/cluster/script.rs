//! One cell's part in a scenario: the game that the `cell` command hosts.

use std::time::{Duration, Instant, SystemTime};

use worldcell::handoff::Event;
use worldcell::partition::Map;
use worldcell::streaming::Anchor;
use worldcell::{Cell, CurveId, Delivery, EntityId};
use worldcell_nats::Host;
use worldcell_sim::{Frame, Frames, Spawn, spawn_in};

use super::description::Setup;
use super::messages::Order;
use crate::error::Result;

/// An entity's key is its id in the scenario, then its index there in this many bits. So whoever
/// receives it knows which part it plays, and the owner of a part can spawn its next player.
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
    cast: Vec<(Spawn, u64)>,
    /// The tick that `cast` shows, the latest that anyone has mentioned, and the scenario's last.
    tick: u64,
    heard_tick: u64,
    last_tick: u64,
    /// The tick that the world shows.
    pub(super) posed_tick: Option<u64>,
    first_map: Map,
    curves: Vec<CurveId>,
    is_streaming: bool,
    pub(super) handoff_micros: Vec<u64>,
    owned: Vec<(EntityId, u64)>,
    moved: (Vec<EntityId>, Vec<f32>, Vec<f32>),
}

impl Script {
    pub(super) fn new(setup: &Setup, curves: Vec<CurveId>, is_streaming: bool) -> Result<Self> {
        let (mut frames, mut frame) = (setup.run.scenario.frames()?, Frame::default());
        frames.fill(&mut frame);
        Ok(Self {
            cast: frame.spawns.iter().map(|&spawn| (spawn, 0)).collect(),
            frames,
            frame,
            tick: 0,
            heard_tick: 0,
            last_tick: setup.last_tick(),
            posed_tick: None,
            first_map: setup.first_map.clone(),
            curves,
            is_streaming,
            handoff_micros: Vec::new(),
            owned: Vec::new(),
            moved: Default::default(),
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
                self.cast[spawn.index as usize] = (spawn, 0);
            }
            for jump in &self.frame.teleports {
                let (actor, jumped_at) = &mut self.cast[jump.index as usize];
                (actor.x, actor.y, *jumped_at) = (jump.x, jump.y, self.tick);
            }
            for (index, x, y) in self.frame.moves.iter() {
                let (actor, _) = &mut self.cast[index as usize];
                (actor.x, actor.y) = (x, y);
            }
        }
        self.tick == self.heard_tick
    }

    /// Brings what the cell owns to the present. A cell of the first map starts by spawning its own.
    pub(super) fn pose(&mut self, cell: &mut Cell) -> Result<()> {
        if self.posed_tick.is_none() && self.first_map.contains(cell.id()) {
            for (actor, _) in &self.cast {
                if self.first_map.cell_at(actor.x, actor.y) == cell.id() {
                    self.spawn(actor, cell)?;
                }
            }
        }
        let posed_tick = self.posed_tick.replace(self.tick).unwrap_or(0);
        self.owned.extend(cell.owned());
        while let Some((entity, key)) = self.owned.pop() {
            let Some((actor, jumped_at)) = self.cast.get(index_of(key)) else { continue };
            if actor.key > id_of(key) {
                if self.spawn(actor, cell)? {
                    cell.world_mut().despawn(entity)?;
                }
            } else if *jumped_at > posed_tick {
                cell.world_mut().teleport(entity, actor.x, actor.y)?;
            } else {
                self.moved.0.push(entity);
                self.moved.1.push(actor.x);
                self.moved.2.push(actor.y);
            }
        }
        let (entities, xs, ys) = &mut self.moved;
        cell.world_mut().set_positions(entities, xs, ys)?;
        entities.clear();
        xs.clear();
        ys.clear();
        Ok(())
    }

    /// Says whether it is done. It is safe to try again.
    pub(super) fn carry_out(&self, order: &Order, cell: &mut Cell) -> Result<bool> {
        let actors = || order.keys.iter().filter_map(|&key| self.cast.get(index_of(key)));
        if actors().any(|(actor, _)| is_haunted(actor, cell)) {
            return Ok(false);
        }
        actors().try_fold(true, |all, (actor, _)| Ok(self.spawn(actor, cell)? && all))
    }

    /// Says whether the actor is alive now.
    fn spawn(&self, actor: &Spawn, cell: &mut Cell) -> Result<bool> {
        let key = key_of(actor);
        if cell.world().entity_by_key(key).is_some() {
            return Ok(!is_haunted(actor, cell));
        }
        let (world, spawn) = (cell.world_mut(), Spawn { key, ..*actor });
        let (entity, witness) = spawn_in(world, &spawn, &self.curves, Delivery::Reliable)?;
        if self.is_streaming && witness.is_some() {
            world.add_anchor(entity, Anchor::new())?;
        }
        Ok(true)
    }
}

fn key_of(actor: &Spawn) -> u64 {
    actor.key << INDEX_BITS | u64::from(actor.index)
}

/// Whether a dead cell's ghost of the actor is still here, and holds its key.
fn is_haunted(actor: &Spawn, cell: &Cell) -> bool {
    let owner = cell.world().entity_by_key(key_of(actor)).and_then(|it| cell.owner(it).ok());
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
