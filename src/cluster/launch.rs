//! `worldcell cluster`.

use std::time::Instant;

use worldcell_nats::Connection;

use super::arguments::{BrokerFlags, Launch};
use super::broker::Broker;
use super::census::{self, Census};
use super::children::Children;
use super::description::{Description, Setup};
use super::error::ClusterError;
use super::messages::{Bus, Clock, Control, Message, Progress};
use super::output::open_events;
use super::process::StopSignal;
use super::summary;
use super::watch::Watch;
use crate::console;
use crate::error::Result;

const MAX_CELL_PROCESSES: u32 = 256;

pub(super) fn run(flags: &Launch) -> Result<()> {
    let description = Description::of_scenario(&flags.world)?;
    let setup = description.setup()?;
    check(flags, &setup)?;
    let events = open_events(&flags.output, Some(&flags.world.scenario))?;
    let stop = StopSignal::catch()?;

    let mut access = flags.broker.clone();
    let own_broker = access.nats.is_none().then(Broker::start).transpose()?;
    access.nats = access.nats.or(own_broker.as_ref().map(|broker| broker.url.clone()));
    let connection = Connection::open(&access.settings()?)?;
    claim_space(&connection, &description, &access.space)?;

    let bus = Bus { connection, space: setup.space };
    let mut watch = Watch::new(bus.clone(), &setup, events, &stop)?;
    let census = play(&mut watch, access, flags);
    // Processes that joined from outside end too.
    bus.send(&Control::Stop)?;
    if own_broker.is_none()
        && let Err(error) = bus.connection.delete_space()
    {
        console::note("warning", error);
    }
    let census = census?;
    census.write(&mut watch)?;
    summary::print_run(&watch, &census, flags)?;
    census.verdict()
}

fn check(flags: &Launch, setup: &Setup) -> Result<(), ClusterError> {
    match (setup.run.scenario.cells.count, flags.kill_cell_at) {
        (cells, _) if cells > MAX_CELL_PROCESSES => {
            Err(ClusterError::TooManyCells(cells, MAX_CELL_PROCESSES))
        }
        (_, Some(tick)) if tick > setup.total_ticks() => {
            Err(ClusterError::LateKill { tick, ticks: setup.total_ticks() })
        }
        _ => Ok(()),
    }
}

/// Replaces what is left of an earlier scenario, but never a running space or a game's data.
fn claim_space(connection: &Connection, description: &Description, space: &str) -> Result<()> {
    if let Some(stored) = connection.description()? {
        let earlier = Description::with_scenario(&stored, space)?.setup()?;
        let topics = [connection.subscribe(Clock::TOPIC)?, connection.subscribe(Progress::TOPIC)?];
        let deadline = Instant::now() + earlier.lease / 2;
        if topics.into_iter().any(|mut topic| topic.next_before(deadline).is_some()) {
            return Err(ClusterError::SpaceRunning(space.into()).into());
        }
        connection.delete_space()?;
    }
    let offered = description.to_bytes();
    match connection.describe(&offered)? == offered {
        true => Ok(()),
        false => Err(ClusterError::SpaceRunning(space.into()).into()),
    }
}

/// The processes end with it.
fn play(watch: &mut Watch, access: BrokerFlags, flags: &Launch) -> Result<Census> {
    let mut children =
        Children::start(access, watch.setup.run.scenario.cells.count, flags.threads)?;
    let last_tick = watch.setup.last_tick();
    let mut kill_at = flags.kill_cell_at.map(|tick| tick.min(last_tick));
    let mut progress = console::Progress::new(watch.setup.total_ticks());
    while watch.tick() < Some(last_tick) || kill_at.is_some() {
        watch.poll()?;
        children.supervise(watch.tick().is_some())?;
        progress.show(watch.tick().unwrap_or(0));
        if kill_at.is_some_and(|tick| Some(tick) <= watch.tick())
            && let Some(process) = cell_to_kill(watch, &children)
        {
            children.kill_cell(process)?;
            kill_at = None;
        }
    }
    census::take(watch, || Ok(children.supervise(true)?))
}

/// The process of the busiest cell, once that has a checkpoint.
fn cell_to_kill(watch: &Watch, children: &Children) -> Option<u32> {
    let cells = watch.overview.as_ref()?.cells.iter().filter_map(|cell| {
        let Progress { child, owned, .. } = *watch.cells.get(&cell.id)?;
        Some((owned, cell.has_checkpoint, child.filter(|&child| children.has_cell(child))?))
    });
    cells.max().and_then(|(_, has_checkpoint, process)| has_checkpoint.then_some(process))
}
