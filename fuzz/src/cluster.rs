//! Live cells and their coordinator, whose bytes are damaged on the way.
//!
//! Damage with a right checksum can say anything, so after it nothing is promised about who owns
//! what. But no call may panic or run on, and every node must be able to go on ticking.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use worldcell::handoff::{Checkpoint, Config, Coordinator, CoordinatorEvent, Node, Status};
use worldcell::partition::{self, Map};
use worldcell::*;

use crate::{Input, change_a_rule, damage, damage_cargo};

const REACH: f32 = 120.0;
const TICK: Duration = Duration::from_millis(100);
const MOST_CELLS: u32 = 6;
const MOST_ENTITIES: u64 = 24;
const MOST_TICKS: u32 = 150;
/// Far more than the nodes have to say in one exchange, unless they echo each other for ever.
const MOST_MESSAGES: usize = 20_000;

/// What gets damaged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Weakness {
    Messages,
    /// Checkpoints, and the coordinator's saved state.
    Storage,
}

pub struct Cluster {
    weakness: Weakness,
    config: Config,
    coordinator: Coordinator,
    cells: Vec<Cell>,
    checkpoints: BTreeMap<CellId, Vec<u8>>,
    output: TickOutput,
    now: Duration,
    runs: u64,
    next_cell: u32,
    next_key: u64,
    /// Damages a message of at least this length, after letting this many such pass.
    ambush: Option<(usize, usize)>,
    is_damaged: bool,
}

impl Cluster {
    pub fn run(weakness: Weakness, input: &mut Input) {
        let mut cluster = Self::new(weakness, input);
        (0..3).for_each(|_| cluster.tick(input));
        while !input.is_empty() && cluster.now < TICK * MOST_TICKS {
            // A refusal is a fine answer to most of these.
            cluster.call(input).ok();
        }
        (0..3).for_each(|_| cluster.tick(input));
    }

    fn new(weakness: Weakness, input: &mut Input) -> Self {
        let config = Config::new(partition::Config::new().ghost_distance(40.0))
            .lease(TICK * 4)
            .resend_after(TICK)
            .join_timeout(TICK * 10)
            .checkpoint_every(Some(TICK * 2))
            .max_message_bytes(if input.flag() { 256 } else { 1 << 16 })
            .hold_chunks(input.flag());
        let cells = 2 + input.below(2);
        let map = Map::new(SpaceId(0), Rect::new(-REACH, -REACH, REACH, REACH), cells).unwrap();
        let mut cluster = Self {
            weakness,
            coordinator: Coordinator::new(map, config.clone(), 0).unwrap(),
            config,
            cells: Vec::new(),
            checkpoints: BTreeMap::new(),
            output: TickOutput::new(),
            now: Duration::ZERO,
            runs: 0,
            next_cell: 0,
            next_key: 0,
            ambush: None,
            is_damaged: false,
        };
        (0..cells).for_each(|_| cluster.start_cell());
        cluster
    }

    fn start_cell(&mut self) {
        let chunks = streaming::Config::new().chunk_size(100.0).loads_per_tick(99).max_chunks(1024);
        let world = World::new(worldcell::Config::new().inbox_commands(1).streaming(chunks));
        let cell = Cell::new(world.unwrap(), CellId(self.next_cell), self.config.clone());
        self.cells.push(cell.unwrap());
        self.next_cell += 1;
    }

    fn call(&mut self, input: &mut Input) -> Result<()> {
        let index = input.below(self.cells.len());
        match input.below(16) {
            0 if self.cells.len() > 1 => drop(self.cells.remove(index)),
            1 if self.next_cell < MOST_CELLS => self.start_cell(),
            2 => match input.below(4) {
                0 => self.cells[index].retire(),
                1 => drop(self.coordinator.balance()?),
                _ => self.restart_coordinator(input)?,
            },
            3 | 4 if self.weakness == Weakness::Messages => {
                self.ambush = Some((input.below(256), input.below(8)));
            }
            3 => self.damage_checkpoint(self.cells[index].id(), input)?,
            5 | 6 if self.next_key < MOST_ENTITIES => {
                self.next_key += 1;
                spawn(&mut self.cells[index], self.next_key, input)?;
            }
            7..=11 => play(&mut self.cells[index], input)?,
            _ => (0..=input.below(6)).for_each(|_| self.tick(input)),
        }
        Ok(())
    }

    fn restart_coordinator(&mut self, input: &mut Input) -> Result<()> {
        let mut saved = self.coordinator.save();
        if self.weakness == Weakness::Storage && input.flag() {
            damage(&mut saved, input);
            self.is_damaged = true;
        }
        self.runs += 1;
        self.coordinator = Coordinator::restore(&saved, self.config.clone(), self.runs)?;
        Ok(())
    }

    /// Damages a cell's checkpoint, and then kills the cell so that the checkpoint is needed.
    fn damage_checkpoint(&mut self, cell: CellId, input: &mut Input) -> Result<()> {
        let Some(bytes) = self.checkpoints.get_mut(&cell).filter(|_| self.cells.len() > 1) else {
            return Ok(());
        };
        damage(bytes, input);
        self.is_damaged = true;
        self.cells.retain(|other| other.id() != cell);
        Checkpoint::from_bytes(bytes).map(drop)
    }

    fn tick(&mut self, input: &mut Input) {
        self.now += TICK;
        self.coordinator.tick(self.now).unwrap();
        for cell in &mut self.cells {
            cell.begin_tick(self.now, &mut self.output).unwrap();
            for request in self.output.chunk_requests() {
                cell.world_mut().streamer_mut().unwrap().complete(request.done());
            }
            while let Some(offload) = cell.poll_offload() {
                cell.hand_off(offload.entity).unwrap();
            }
            cell.finish_tick(&mut self.output).unwrap();
            while cell.poll_event().is_some() {}
            if cell.checkpoint_due() {
                let checkpoint = cell.checkpoint();
                cell.checkpoint_stored(checkpoint.number()).unwrap();
                assert!(self.is_damaged || Checkpoint::from_bytes(checkpoint.as_bytes()).is_ok());
                self.checkpoints.insert(cell.id(), checkpoint.into_bytes());
            }
        }
        self.exchange(input);
        while let Some(event) = self.coordinator.poll_event() {
            if let CoordinatorEvent::CheckpointWanted { cell, .. } = event {
                let bytes = self.checkpoints.get(&cell).map(Vec::as_slice);
                if self.coordinator.provide_checkpoint(cell, bytes).is_err() {
                    self.coordinator.provide_checkpoint(cell, None).ok();
                }
            }
        }
        let acting = self.cells.iter().filter(|cell| cell.status() == Status::Active);
        let mut keys = BTreeSet::new();
        for (_, key) in acting.flat_map(Cell::owned) {
            assert!(keys.insert(key) || self.is_damaged, "{key} has two acting owners");
        }
    }

    fn exchange(&mut self, input: &mut Input) {
        let mut bytes = Vec::new();
        for _ in 0..MOST_MESSAGES {
            let from_cell = self.cells.iter_mut().find_map(|cell| cell.poll_transmit(&mut bytes));
            let Some(to) = from_cell.or_else(|| self.coordinator.poll_transmit(&mut bytes)) else {
                return;
            };
            match &mut self.ambush {
                Some((len, 0)) if bytes.len() >= *len => {
                    (if input.below(4) == 0 { damage } else { damage_cargo })(&mut bytes, input);
                    (self.ambush, self.is_damaged) = (None, true);
                }
                Some((len, spared)) if bytes.len() >= *len => *spared -= 1,
                _ => {}
            }
            let cell = self.cells.iter_mut().find(|cell| Node::Cell(cell.id()) == to);
            match cell {
                Some(cell) => drop(cell.handle_message(self.now, &bytes)),
                None if to == Node::Coordinator => {
                    drop(self.coordinator.handle_message(self.now, &bytes))
                }
                None => {}
            }
        }
        panic!("the nodes never fall quiet");
    }
}

fn spawn(cell: &mut Cell, key: u64, input: &mut Input) -> Result<()> {
    if cell.status() != Status::Active {
        return Ok(());
    }
    let ((x, y), world) = (input.point(REACH), cell.world_mut());
    let entity = world.spawn(Entity::at(x, y).key(key).load(0.05))?;
    if input.flag() {
        let delivery = if input.flag() { Delivery::Acknowledged } else { Delivery::Reliable };
        let view = Witness::on(entity).radius(30.0).hysteresis(5.0).delivery(delivery);
        let view = view.early_updates(input.flag()).keeps_baselines(input.flag());
        world.add_witness(view.budget_bytes(input.byte().into()))?;
    }
    Ok(())
}

/// What a game does to its entities, and by mistake to ghosts.
fn play(cell: &mut Cell, input: &mut Input) -> Result<()> {
    let entities: Vec<_> = cell.world().entities().collect();
    let (Some(entity), Some(other)) = (input.pick(&entities), input.pick(&entities)) else {
        return Ok(());
    };
    if cell.status() != Status::Active {
        return Ok(());
    }
    let witnesses: Vec<_> = cell.world().witnesses().collect();
    let witness = input.pick(&witnesses).unwrap_or(WitnessId::from_bits(0));
    let (x, y) = input.point(REACH);
    match input.below(16) {
        0 => cell.set_payload(entity, input.take(3)),
        1 => cell.set_ghost_payload(entity, input.take(3)),
        2 => cell.send(entity, input.take(3)),
        3 => cell.world_mut().despawn(entity),
        4..=10 => change_a_rule(cell.world_mut(), (entity, other, witness), REACH, input),
        11 => cell.world_mut().add_anchor(entity, streaming::Anchor::new()).map(drop),
        12 => cell.world_mut().teleport(entity, x, y),
        _ => cell.world_mut().set_position(entity, x, y),
    }
}
