//! What release 0.2 sent between cells and put in a checkpoint, with every feature in use.
//!
//! In the recorded run, the west cell hands the east a witness, and later dies.

use std::path::Path;
use std::time::Duration;

use worldcell::handoff::{Checkpoint, Event};
use worldcell::{
    Cell, Config, Entity, EntityId, Host, Reason, Result, TickOutput, Viewpoint, World,
};

use crate::space::{EAST, Space, WEST, config};

const SCOUT: u64 = 1;
const TOWER: u64 = 2;
const GUARD: u64 = 3;
const SPY: u64 = 4;
const SNIPER: u64 = 5;

fn sample(name: &str) -> Vec<u8> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../formats/0.2/cells");
    std::fs::read(folder.join(name)).unwrap()
}

fn check_restored(world: &World) -> Result<()> {
    let entity = |key| world.entity_by_key(key).unwrap();
    assert_eq!(world.parent(entity(GUARD))?, Some(entity(TOWER)));
    assert!(world.is_attached(entity(GUARD))?);
    assert_eq!(world.height(entity(GUARD))?, 12.0);
    assert_eq!(world.velocity(entity(GUARD))?, [0.0, 0.0, 1.0]);
    let sniper = world.witness_of(entity(SNIPER))?.unwrap();
    let scope = Viewpoint::on(entity(TOWER)).radius(900.0).cone([1.0, 0.0, 0.0], 10.0);
    assert_eq!(world.viewpoint(sniper, 2)?, Some(scope));
    let mut view: Vec<_> = world.view(sniper)?.collect();
    view.sort_by_key(|&seen| world.key(seen).ok());
    assert_eq!(view, [SPY, SNIPER].map(entity));
    Ok(())
}

#[test]
fn a_cell_takes_in_the_recorded_messages() -> Result<()> {
    let mut cell = Cell::new(World::new(Config::new())?, EAST, config())?;
    // It moves in every tick, so this cell sends all that the recorded messages acknowledge.
    let comet = cell.world_mut().spawn(Entity::at(900.0, 900.0).key(100))?;
    cell.world_mut().set_always_visible(comet, true)?;

    // Each message follows its tick's byte and two bytes of length.
    let (log, mut output) = (sample("to-cell.bin"), TickOutput::new());
    let (mut log, mut heard, mut entered) = (&log[..], Vec::new(), Vec::new());
    for tick in 0..90 {
        let now = Duration::from_millis(100) * tick.into();
        while let [at, low, high, rest @ ..] = log
            && *at == tick
        {
            let message;
            (message, log) = rest.split_at(u16::from_le_bytes([*low, *high]).into());
            cell.handle_message(now, message)?;
        }
        cell.world_mut().set_position(comet, 900.0, 900.0 - f32::from(tick))?;
        cell.begin_tick(now, &mut output)?;
        while cell.poll_transmit(&mut Vec::new()).is_some() {}
        cell.finish_tick(&mut output)?;
        for packet in output.packets().filter(|packet| packet.witness_key() == SCOUT) {
            heard.extend(packet.events().map(|event| (event.id(), event.payload().to_vec())));
            entered.extend(packet.enters().map(|item| item.key()));
            cell.acknowledge(SCOUT, packet.number())?;
        }
    }
    // The enters were in flight at the handoff, and their answer came through the west cell.
    assert_eq!((heard, entered), (vec![(17, b"bang".to_vec())], vec![]));

    let world = cell.world();
    let entity = |key| world.entity_by_key(key).unwrap();
    let scout = world.witness_of(entity(SCOUT))?.unwrap();
    assert_eq!(world.explain(scout, entity(SPY))?.reason, Reason::MissingLayer);
    assert_eq!(world.explain(scout, entity(SNIPER))?.reason, Reason::Hidden);
    assert_eq!(world.viewpoint(scout, 0)?, Some(Viewpoint::at([-800.0, 0.0, 5.0]).boost(2.0)));
    assert_eq!(cell.ghost_payload(entity(TOWER))?.1, b"gate shut");
    check_restored(world)
}

#[test]
fn a_checkpoint_is_restored() -> Result<()> {
    let config = config().protocol_version(2).max_handoffs_per_tick(100);
    let mut space = Space::new(config, Config::new())?;
    space.cells.remove(&WEST);
    space.stored.insert(WEST, Checkpoint::from_bytes(&sample("checkpoint.wccp"))?);
    let is_restored = |(_, event): &(_, Event)| matches!(event, Event::Restored { .. });
    space.run_until(|space| space.events.iter().any(is_restored))?;
    space.tick()?;
    check_restored(space.cell(EAST).world())
}

#[test]
fn a_host_that_knows_what_changed_saves_only_that() -> Result<()> {
    struct Game(Vec<EntityId>);

    impl Host for Game {
        fn save(&mut self, _: EntityId, key: u64, payload: &mut Vec<u8>) {
            payload.push(key as u8);
        }

        fn take_changed(&mut self) -> Option<Vec<EntityId>> {
            Some(std::mem::take(&mut self.0))
        }

        fn handle(&mut self, _: &mut Cell, _: Event) {}
    }

    let mut cell = Cell::new(World::new(Config::new())?, WEST, config())?;
    let [still, changed, gone] =
        [1, 2, 3].map(|key| cell.world_mut().spawn(Entity::at(0.0, 0.0).key(key)).unwrap());
    cell.world_mut().despawn(gone)?;
    assert_eq!(cell.checkpoint_with(&mut Game(vec![changed, gone]))?.entity_count(), 2);
    assert_eq!((cell.payload(still)?, cell.payload(changed)?), (&[][..], &[2][..]));
    cell.report_lost(1, 0).and_then(|()| cell.acknowledge_window(1, 1, 0))?;
    assert_eq!(cell.stats().game_events_dropped, 0);
    Ok(())
}
