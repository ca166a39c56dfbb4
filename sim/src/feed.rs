//! Playing frames into one world, or into the worlds of several cells.

use worldcell::limits::MAX_EVENT_PAYLOAD_BYTES;
use worldcell::streaming::Anchor;
use worldcell::{CellId, Delivery, EntityId, World};
use worldcell_replica::{Result, Server};

use crate::frame::{Emission, Frame, Spawn};
use crate::scenario::Scenario;

/// A frame that breaks its own rules is a fault in the code that made it, not bad input.
const ALIVE: &str = "a frame names only living entities";

/// The worlds that a [`Feed`] plays into. A lone [`World`] is cell 0.
pub trait Worlds {
    /// The cell in which an entity at this position spawns.
    fn cell_at(&self, x: f32, y: f32) -> CellId;
    /// The world of a cell that owns an entity or was named by [`cell_at`](Self::cell_at), and
    /// the server that replicates it, if one does.
    fn host_mut(&mut self, cell: CellId) -> (&mut World, Option<&mut Server>);
}

impl Worlds for World {
    fn cell_at(&self, _: f32, _: f32) -> CellId {
        CellId(0)
    }

    fn host_mut(&mut self, _: CellId) -> (&mut World, Option<&mut Server>) {
        (self, None)
    }
}

/// Applies [`Frame`]s, and remembers the cell and the handle behind each index.
#[derive(Clone, Debug)]
pub struct Feed {
    scenario: Scenario,
    delivery: Delivery,
    anchor: Anchor,
    /// By index, like `cells`.
    entities: Vec<Option<EntityId>>,
    cells: Vec<CellId>,
    /// By cell id: the moves of the present frame.
    batches: Vec<Batch>,
}

#[derive(Clone, Debug, Default)]
struct Batch {
    entities: Vec<EntityId>,
    xs: Vec<f32>,
    ys: Vec<f32>,
}

impl Feed {
    /// A feed for the frames of this scenario, or of a trace that is run with its settings. The
    /// worlds must come from [`Scenario::world`] if spawns name curves.
    pub fn new(scenario: &Scenario) -> Self {
        Self {
            scenario: scenario.clone(),
            delivery: Delivery::Reliable,
            anchor: Anchor::new(),
            entities: Vec::new(),
            cells: Vec::new(),
            batches: vec![Batch::default()],
        }
    }

    /// The delivery mode of the witnesses that it adds. Default reliable.
    pub fn delivery(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }

    /// The anchor that each witness gets in a world that streams.
    pub fn anchor(self, anchor: Anchor) -> Self {
        Self { anchor, ..self }
    }

    /// Makes each of the frame's changes in the world that owns the entity.
    ///
    /// # Errors
    /// If a world refuses one. Those before it have been made.
    ///
    /// # Panics
    /// If the frame names an index that is not alive.
    pub fn apply(&mut self, frame: &Frame, worlds: &mut impl Worlds) -> Result<()> {
        for despawn in &frame.despawns {
            let (world, entity) = self.find(despawn.index, worlds);
            world.despawn(entity)?;
            self.entities[despawn.index as usize] = None;
        }
        frame.spawns.iter().try_for_each(|spawn| self.spawn(spawn, worlds))?;
        frame.spawns.iter().try_for_each(|spawn| self.tie_to_carrier(spawn, worlds))?;
        for jump in &frame.teleports {
            let (world, entity) = self.find(jump.index, worlds);
            world.teleport(entity, jump.x, jump.y)?;
        }
        self.move_all(frame, worlds)?;
        for &(index, z) in &frame.heights {
            let (world, entity) = self.find(index, worlds);
            world.set_height(entity, z)?;
        }
        for turn in &frame.turns {
            let (world, entity) = self.find(turn.index, worlds);
            if let Some(witness) = world.witness_of(entity)? {
                self.scenario.aim(self.scenario.group(turn.group), turn.facing, witness, world)?;
            }
        }
        frame.events.iter().try_for_each(|emission| self.emit(emission, worlds))
    }

    /// The living entity at this index, in the cell that owns it.
    pub fn place(&self, index: u32) -> Option<(CellId, EntityId)> {
        let entity = (*self.entities.get(index as usize)?)?;
        Some((self.cells[index as usize], entity))
    }

    /// Says where the entity at this index is now, after a handoff.
    pub fn set_place(&mut self, index: u32, cell: CellId, entity: EntityId) {
        let index = index as usize;
        if self.entities.len() <= index {
            self.entities.resize(index + 1, None);
            self.cells.resize(index + 1, CellId(0));
        }
        (self.entities[index], self.cells[index]) = (Some(entity), cell);
        if self.batches.len() <= cell.0 as usize {
            self.batches.resize(cell.0 as usize + 1, Batch::default());
        }
    }

    fn find<'a>(&self, index: u32, worlds: &'a mut impl Worlds) -> (&'a mut World, EntityId) {
        let (cell, entity) = self.place(index).expect(ALIVE);
        (worlds.host_mut(cell).0, entity)
    }

    fn spawn(&mut self, spawn: &Spawn, worlds: &mut impl Worlds) -> Result<()> {
        let cell = worlds.cell_at(spawn.x, spawn.y);
        let (world, mut server) = worlds.host_mut(cell);
        let entity = self.scenario.spawn_entity(spawn, world)?;
        self.set_place(spawn.index, cell, entity);
        server.iter_mut().try_for_each(|server| server.insert(world, entity, 0))?;

        let Some(view) = spawn.view else { return Ok(()) };
        let witness = self.scenario.witness(spawn, view, entity).delivery(self.delivery);
        let witness = match server {
            Some(server) => server.connect(world, witness)?,
            None => world.add_witness(witness)?,
        };
        self.scenario.equip(spawn, witness, world)?;
        if world.streamer().is_ok() {
            world.add_anchor(entity, self.anchor)?;
        }
        Ok(())
    }

    /// The two spawn at one place, and so in one cell. A cell of a cluster that spawns a lost
    /// entity again may lack its carrier, and then leaves it loose.
    fn tie_to_carrier(&self, spawn: &Spawn, worlds: &mut impl Worlds) -> Result<()> {
        let Some((_, carrier)) = spawn.carrier.and_then(|it| self.place(it)) else { return Ok(()) };
        let (world, entity) = self.find(spawn.index, worlds);
        match self.scenario.group(spawn.group).attached_to {
            _ if !world.contains(carrier) => {}
            Some(_) => world.attach(entity, carrier)?,
            None => world.set_parent(entity, Some(carrier))?,
        }
        Ok(())
    }

    /// A replicated event carries as many zeros as its size.
    fn emit(&self, emission: &Emission, worlds: &mut impl Worlds) -> Result<()> {
        let (cell, entity) = self.place(emission.index).expect(ALIVE);
        let Some((event, bytes)) = self.scenario.event(emission.group, entity) else {
            return Ok(());
        };
        match worlds.host_mut(cell) {
            (world, Some(server)) => {
                server.emit(world, event, &vec![0; (bytes as usize).min(MAX_EVENT_PAYLOAD_BYTES)])
            }
            (world, None) => Ok(world.emit(event.bytes(bytes))?),
        }
    }

    fn move_all(&mut self, frame: &Frame, worlds: &mut impl Worlds) -> Result<()> {
        let (moves, handle) =
            (&frame.moves, |index: u32| self.entities[index as usize].expect(ALIVE));
        // One world takes the frame's columns as they are.
        if let [Batch { entities, .. }] = &mut self.batches[..] {
            entities.clear();
            entities.extend(moves.indices.iter().map(|&index| handle(index)));
            return Ok(worlds
                .host_mut(CellId(0))
                .0
                .set_positions(entities, &moves.xs, &moves.ys)?);
        }
        for Batch { entities, xs, ys } in &mut self.batches {
            entities.clear();
            xs.clear();
            ys.clear();
        }
        for (index, x, y) in moves.iter() {
            let batch = &mut self.batches[self.cells[index as usize].0 as usize];
            batch.entities.push(handle(index));
            batch.xs.push(x);
            batch.ys.push(y);
        }
        for (cell, Batch { entities, xs, ys }) in (0..).zip(&self.batches) {
            if !entities.is_empty() {
                worlds.host_mut(CellId(cell)).0.set_positions(entities, xs, ys)?;
            }
        }
        Ok(())
    }
}
