//! Three cells on a lossy network, one of which dies, through Rust and through C.
//! `programs/same_cells.c` makes the same calls in the same order.

use std::time::Duration;

use worldcell::handoff::{self, Checkpoint, Coordinator, CoordinatorEvent, Event, Node, Status};
use worldcell::partition::{self, Map};
use worldcell::{Cell, CellId, Config, Entity, Rect, Result, SpaceId, TickOutput, Witness, World};

use crate::transcript::{Transcript, say};

const CELLS: usize = 3;
const ENTITIES: u8 = 60;
const TICKS: u32 = 120;
const DEATH_TICK: u32 = 70;
const NO_CELL: CellId = CellId(u32::MAX);

struct Script {
    log: Transcript,
    coordinator: Coordinator,
    cells: Vec<Cell>,
    checkpoints: [Option<Checkpoint>; CELLS],
    now: Duration,
}

impl Script {
    fn new() -> Result<Self> {
        let shared =
            handoff::Config::new(partition::Config::new().ghost_distance(50.0).smoothing(0.3))
                .keep_margin(9.0)
                .lease(Duration::from_millis(700))
                .resend_after(Duration::from_millis(100))
                .checkpoint_every(Some(Duration::from_millis(450)))
                .max_message_bytes(600);
        let map = Map::new(SpaceId(0), Rect::new(0.0, 0.0, 400.0, 100.0), CELLS)?;
        let cells = map.cells().map(|id| Cell::new(World::new(Config::new())?, id, shared.clone()));
        let (mut cells, mut log) = (cells.collect::<Result<Vec<_>>>()?, Transcript::default());
        for key in 0..ENTITIES {
            let (x, y) = (log.roll(300) as f32, log.roll(100) as f32);
            let cell = &mut cells[map.cell_at(x, y).0 as usize];
            let entity = cell.world_mut().spawn(Entity::at(x, y).key(key.into()).load(0.02))?;
            cell.set_payload(entity, &[key])?;
            if key < 6 {
                cell.world_mut().add_witness(Witness::on(entity).radius(40.0))?;
            }
        }
        let coordinator = Coordinator::new(map, shared, 5)?;
        Ok(Self { log, coordinator, cells, checkpoints: Default::default(), now: Duration::ZERO })
    }

    fn carry(&mut self, to: Node, bytes: &[u8]) -> Result<()> {
        say!(self.log, "to", if let Node::Cell(id) = to { id.0 } else { NO_CELL.0 });
        self.log.bytes("message", bytes);
        match to {
            _ if self.log.roll(10) == 0 => Ok(()),
            Node::Coordinator => self.coordinator.handle_message(self.now, bytes),
            Node::Cell(id) => {
                let cell = self.cells.get_mut(id.0 as usize);
                cell.map_or(Ok(()), |cell| cell.handle_message(self.now, bytes))
            }
        }
    }

    fn tick_cell(&mut self, id: usize, output: &mut TickOutput) -> Result<()> {
        let (cell, log) = (&mut self.cells[id], &mut self.log);
        say_events(cell, log);
        if cell.advance(self.now)? == Status::Active {
            play(cell, log)?;
        }
        cell.begin_tick(self.now, output)?;
        while let Some(it) = cell.poll_offload() {
            say!(log, "offload", it.entity.to_bits(), it.key, it.from.0, it.to.0);
            cell.hand_off(it.entity)?;
        }
        let mut bytes = Vec::new();
        while let Some(to) = self.cells[id].poll_transmit(&mut bytes) {
            self.carry(to, &bytes)?;
        }
        let (cell, log) = (&mut self.cells[id], &mut self.log);
        cell.finish_tick(output)?;
        output.packets().for_each(|packet| log.packet(&packet));
        if cell.checkpoint_due() {
            let checkpoint = self.checkpoints[id].insert(cell.checkpoint());
            cell.checkpoint_stored(checkpoint.number())?;
            log.bytes("checkpoint", checkpoint.as_bytes());
        }
        say_state(cell, log);
        Ok(())
    }

    fn tick_coordinator(&mut self) -> Result<()> {
        use CoordinatorEvent::{CheckpointObsolete, CheckpointWanted, Died, Joined, Recovered};
        self.coordinator.tick(self.now)?;
        say!(self.log, "balanced", u8::from(self.coordinator.balance()?.is_some()));
        while let Some(event) = self.coordinator.poll_event() {
            match event {
                Joined { cell, .. }
                | Died { cell, .. }
                | CheckpointWanted { cell, .. }
                | CheckpointObsolete { cell, .. } => {
                    say!(self.log, variant(&event), cell.0, 0, 0, 0)
                }
                Recovered { restored, lost, .. } => {
                    say!(self.log, variant(&event), NO_CELL.0, 0, restored, lost);
                }
                _ => panic!("the script does not expect {event:?}"),
            }
            if let CheckpointWanted { cell, .. } = event {
                let last = self.checkpoints[cell.0 as usize].as_ref().map(Checkpoint::as_bytes);
                self.coordinator.provide_checkpoint(cell, last)?;
            }
        }
        let mut bytes = Vec::new();
        while let Some(to) = self.coordinator.poll_transmit(&mut bytes) {
            self.carry(to, &bytes)?;
        }
        Ok(())
    }
}

fn variant(event: &impl std::fmt::Debug) -> String {
    format!("{event:?}").chars().take_while(char::is_ascii_alphabetic).collect()
}

fn say_events(cell: &mut Cell, log: &mut Transcript) {
    while let Some(event) = cell.poll_event() {
        let name = variant(&event);
        let (entity, key, from, bytes) = match event {
            Event::Arrived { entity, key, from, .. } => (entity, key, from, Vec::new()),
            Event::Message { entity, key, from, bytes, .. } => (entity, key, from, bytes),
            Event::Restored { entity, key, .. }
            | Event::GhostAdded { entity, key, .. }
            | Event::GhostPayload { entity, key, .. }
            | Event::GhostRemoved { entity, key, .. } => (entity, key, NO_CELL, Vec::new()),
            _ => panic!("the script does not expect {event:?}"),
        };
        say!(log, name, entity.to_bits(), key, from.0);
        log.bytes("with", &bytes);
    }
}

fn play(cell: &mut Cell, log: &mut Transcript) -> Result<()> {
    for (entity, _) in cell.owned().collect::<Vec<_>>() {
        let (x, y) = cell.world().position(entity)?;
        cell.world_mut().set_position(entity, x + log.roll(12) as f32 - 5.0, y)?;
        let payload = cell.payload(entity)?.to_vec();
        say!(log, "owned", entity.to_bits(), cell.epoch(entity)?, payload[0]);
        if log.roll(20) == 0 {
            cell.set_ghost_payload(entity, &payload)?;
        }
    }
    let ghosts: Vec<_> = cell.ghosts().collect();
    if !ghosts.is_empty() {
        let (ghost, _) = ghosts[log.roll(ghosts.len())];
        let (owner, (version, payload)) = (cell.owner(ghost)?, cell.ghost_payload(ghost)?);
        let (length, sent) = (payload.len(), cell.send(ghost, b"hit").is_ok());
        say!(log, "ghost", ghost.to_bits(), owner.0, version, length, u8::from(sent));
    }
    Ok(())
}

fn say_state(cell: &Cell, log: &mut Transcript) {
    let s = cell.stats();
    let (sent, received) = (s.handoffs_sent, s.handoffs_received);
    say!(log, "entities", s.owned, s.ghosts, sent, received, s.handoffs_in_flight);
    let (messages, bytes) = (s.messages_sent, s.bytes_sent);
    say!(log, "traffic", messages, bytes, s.queued_bytes, s.ghost_updates_sent, s.restored);
    if let Some(bounds) = cell.load_bounds() {
        log.rect("logical", bounds.logical);
        log.rect("required", bounds.required);
        log.rect("interest", bounds.interest);
    }
}

#[test]
fn cells_give_the_same_outputs_and_messages_through_c() -> Result<()> {
    let (mut script, mut output) = (Script::new()?, TickOutput::new());
    for tick in 1..=TICKS {
        script.now = Duration::from_millis(50) * tick;
        if tick == DEATH_TICK {
            script.cells.pop();
        }
        (0..script.cells.len()).try_for_each(|id| script.tick_cell(id, &mut output))?;
        script.tick_coordinator()?;
    }
    let topics = ["item", "Arrived", "GhostPayload", "Message", "Died", "Restored", "Recovered"];
    script.log.assert_matches("same_cells.c", &topics);
    Ok(())
}
