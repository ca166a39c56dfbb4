//! A game server that is one cell of a space. Start it in several terminals at once:
//!
//! ```sh
//! nats-server --addr 127.0.0.1 --jetstream &
//! cargo run -p worldcell-nats --example host -- nats://127.0.0.1:4222 [SECONDS]
//! ```
//!
//! Each process lets 100 ships into one sea, sails whichever it owns, and hands them all over when
//! its time is up. Each also stands by as the coordinator, so no other process is needed.

use std::collections::HashMap;
use std::error::Error;
use std::time::Duration;

use worldcell::handoff::{self, Event, Status};
use worldcell::partition::{self, Map};
use worldcell::{Cell, Config, Entity, EntityId, Host, Rect, SpaceId, TickOutput, World};
use worldcell_nats::{CellNode, Connection, CoordinatorNode, Pace, Settings};

const TICK: Duration = Duration::from_millis(100);
const SHORE: f32 = 1000.0;

/// The game's own state of each ship that this cell owns: how many ticks it has sailed.
#[derive(Default)]
struct Fleet(HashMap<EntityId, u32>);

impl Host for Fleet {
    fn save(&mut self, ship: EntityId, _key: u64, payload: &mut Vec<u8>) {
        payload.extend(self.0[&ship].to_le_bytes());
    }

    fn handed_off(&mut self, ship: EntityId, _key: u64) {
        self.0.remove(&ship);
    }

    fn handle(&mut self, cell: &mut Cell, event: Event) {
        if let Event::Arrived { entity, .. } | Event::Restored { entity, .. } = event {
            let payload = cell.payload(entity).ok().and_then(|bytes| bytes.try_into().ok());
            self.0.insert(entity, payload.map_or(0, u32::from_le_bytes));
        }
    }
}

impl Fleet {
    fn launch(&mut self, world: &mut World) -> worldcell::Result<()> {
        for number in 0..100 {
            let ship = Entity::at(number as f32 * 10.0, number as f32 * 10.0).load(0.001);
            self.0.insert(world.spawn(ship)?, 0);
        }
        Ok(())
    }

    fn sail(&mut self, world: &mut World) -> worldcell::Result<()> {
        for (&ship, sailed) in &mut self.0 {
            let (x, y) = world.position(ship)?;
            world.set_position(ship, (x + 5.0) % SHORE, y)?;
            *sailed += 1;
        }
        Ok(())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let url = arguments.next().ok_or("usage: host URL [SECONDS]")?;
    let seconds: u64 = arguments.next().map_or(Ok(30), |text| text.parse())?;

    let connection = Connection::open(&Settings::new(url).space("sea"))?;
    let config = handoff::Config::new(partition::Config::new().ghost_distance(50.0));
    let sea = Map::new(SpaceId::default(), Rect::new(0.0, 0.0, SHORE, SHORE), 1)?;
    let mut standby = CoordinatorNode::start(&connection, sea, config.clone())?;
    let mut node = CellNode::join(&connection, World::new(Config::new())?, config)?;

    let (mut fleet, mut output) = (Fleet::default(), TickOutput::new());
    let (mut pace, mut age) = (Pace::new(TICK), 0);
    while node.is_running() {
        if node.wait_until(pace.next_deadline(), &mut fleet)? == Status::Active {
            if age == 0 {
                fleet.launch(node.cell_mut().world_mut())?;
            }
            fleet.sail(node.cell_mut().world_mut())?;
            age += 1;
            if age % 10 == 0 {
                let (cell, oldest) = (node.cell().id(), fleet.0.values().max().unwrap_or(&0));
                println!("cell {cell}: {} ships, the oldest {oldest} ticks", fleet.0.len());
            }
        }
        node.tick(&mut output, &mut fleet)?;

        standby.tick()?;
        while let Some(notice) = standby.poll_notice() {
            println!("{notice:?}");
        }
        if let Some(coordinator) = standby.coordinator_mut() {
            coordinator.balance()?;
        }
        while let Some(fault) = connection.poll_fault() {
            eprintln!("warning: {fault}");
        }

        if age > seconds.saturating_mul(10) {
            node.drain(Duration::from_secs(60));
        }
    }
    println!("left: {:?}", node.leave(&mut fleet)?);
    Ok(())
}
