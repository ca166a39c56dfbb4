//! `worldcell coordinator`.

use worldcell::handoff::CoordinatorEvent;
use worldcell_nats::{Connection, CoordinatorNode, Notice, Pace};

use super::arguments::Coordinate;
use super::description::Description;
use super::director::Director;
use super::error::ClusterError;
use super::messages::Bus;
use super::process::Process;
use crate::console;
use crate::error::Result;

pub(super) fn run(flags: &Coordinate) -> Result<()> {
    let mut process = Process::start("coordinator", &flags.node)?;
    let (settings, space) = (flags.node.broker.settings()?, &flags.node.broker.space);
    let offered = match flags.bare {
        true => Description::bare(&flags.world.overrides),
        false => Description::of_scenario(&flags.world)?.open_ended(),
    };
    offered.setup()?;
    let connection = Connection::open(&settings)?;
    let stored = connection.describe(&offered.to_bytes())?;
    if !stored.is_empty() && stored != offered.to_bytes() {
        process.say("the space exists, and keeps the settings that it was started with");
    }
    let description = match flags.bare {
        true if stored.is_empty() => offered,
        true => Description::from_bytes(&stored, space)?,
        false => Description::with_scenario(&stored, space)?,
    };
    if flags.bare && !description.is_bare() {
        return Err(ClusterError::HasScenario(space.clone()).into());
    }
    let setup = description.setup()?;

    process.serve_metrics(&connection, &flags.node)?;
    let mut node =
        CoordinatorNode::start(&connection, setup.first_map.clone(), setup.config.clone())?;
    let bus = Bus { connection: connection.clone(), space: setup.space };
    let mut director = (!flags.bare).then(|| Director::new(bus, &setup)).transpose()?;

    let mut pace = Pace::new(setup.period);
    for round in 1u64.. {
        node.wait_until(pace.next_deadline())?;
        node.tick()?;
        process.log_connection(&connection);
        while let Some(notice) = node.poll_notice() {
            director.iter_mut().for_each(|director| director.note(&notice));
            log(&notice, &process);
        }
        let may_balance = round.is_multiple_of(setup.run.scenario.cells.balance_every);
        match (&mut director, node.coordinator_mut()) {
            (Some(director), leader) => director.tick(leader, may_balance)?,
            (None, Some(leader)) if may_balance => _ = leader.balance()?,
            (None, _) => {}
        }
        if process.stop.has_come() || director.as_ref().is_some_and(Director::is_over) {
            break;
        }
    }
    Ok(())
}

fn log(notice: &Notice, process: &Process) {
    match notice {
        Notice::Leading => process.say("leading"),
        Notice::StandingBy => process.say("standing by"),
        Notice::UnreadableCheckpoint { cell, error, .. } => {
            console::note("warning", format!("cell {cell}'s checkpoint is of no use: {error}"));
        }
        Notice::Space(event) => match event {
            CoordinatorEvent::Joined { cell, .. } => process.say(format!("cell {cell} joined")),
            CoordinatorEvent::Retired { cell, .. } => process.say(format!("cell {cell} retired")),
            CoordinatorEvent::Died { cell, .. } => process.say(format!("cell {cell} died")),
            CoordinatorEvent::Recovered { restored, lost, .. } => {
                process.say(format!("recovered: {restored} entities restored, {lost} lost"));
            }
            CoordinatorEvent::Unsupported { key, feature, .. } => {
                let message = format!("entity {key} needs {feature}, which an older cell lacks");
                console::note("warning", message);
            }
            _ => {}
        },
        _ => {}
    }
}
