//! `worldcell cell`.

use std::time::{Duration, Instant};
use std::{mem, thread};

use worldcell::handoff::Status;
use worldcell::{Cell, TickOutput};
use worldcell_nats::{CellNode, Connection, Departure, Pace};

use super::arguments::Join;
use super::description::{Description, Setup};
use super::messages::{Bus, Clock, Control, Listener, OwnedKeys, Progress, Respawn};
use super::process::{POLL_PERIOD, Process, warn_of_faults};
use super::script::Script;
use crate::console;
use crate::error::Result;

/// At up to 21 bytes a key, a page stays well within a broadcast.
const KEYS_A_PAGE: usize = 100_000;

pub(super) fn run(flags: &Join) -> Result<()> {
    let process = Process::start("cell", &flags.node)?;
    let connection = Connection::open(&flags.node.broker.settings()?)?;
    process.serve_metrics(&connection, &flags.node)?;
    let Some(description) = await_description(&connection, &process)? else { return Ok(()) };
    let setup = Description::with_scenario(&description, &flags.node.broker.space)?.setup()?;
    CellProcess::join(Bus { connection, space: setup.space }, setup, process, flags)?.run()
}

/// Gives `None` if it is told to stop first.
fn await_description(connection: &Connection, process: &Process) -> Result<Option<Vec<u8>>> {
    let mut description = connection.description()?;
    if description.is_none() {
        process.say("waiting for a coordinator");
    }
    while description.is_none() && !process.stop.has_come() {
        thread::sleep(5 * POLL_PERIOD);
        warn_of_faults(connection);
        description = match connection.description() {
            Err(error @ worldcell_nats::Error::Store { .. }) => {
                console::note("warning", error);
                None
            }
            found => found?,
        };
    }
    Ok(description)
}

struct CellProcess {
    node: CellNode,
    script: Script,
    output: TickOutput,
    setup: Setup,
    process: Process,
    bus: Bus,
    clocks: Listener<Clock>,
    controls: Listener<Control>,
    has_heard_clock: bool,
    order: Option<Respawn>,
    last_order: Option<u64>,
    status: Status,
    drain_timeout: Duration,
    is_draining: bool,
}

impl CellProcess {
    fn join(bus: Bus, setup: Setup, mut process: Process, flags: &Join) -> Result<Self> {
        let world = setup.world(flags.threads)?;
        let script = Script::new(&setup)?;
        // Listen first: a refused subscription should not use up an id that the first map awaits.
        let (clocks, controls) = (bus.listen()?, bus.listen()?);
        let node = CellNode::join(&bus.connection, world, setup.config.clone())?;
        process.name = format!("cell {}", node.cell().id());
        process.say("joining");
        Ok(Self {
            node,
            script,
            output: TickOutput::new(),
            setup,
            process,
            bus,
            clocks,
            controls,
            has_heard_clock: false,
            order: None,
            last_order: None,
            status: Status::Joining,
            drain_timeout: Duration::from_millis(flags.drain_timeout),
            is_draining: false,
        })
    }

    fn run(mut self) -> Result<()> {
        let mut pace = Pace::new(self.setup.period);
        while self.node.is_running() {
            let status = self.node.wait_until(pace.next_deadline(), &mut self.script)?;
            for control in self.controls.arrived().collect::<Vec<_>>() {
                match control {
                    Control::Count { round } if status == Status::Active => {
                        self.send_keys(round)?
                    }
                    Control::Stop => return Ok(()),
                    _ => {}
                }
            }
            self.process.log_connection(&self.bus.connection);
            self.log_status(status);
            self.tick()?;
            if self.process.stop.has_come() && !mem::replace(&mut self.is_draining, true) {
                self.process.say("draining");
                self.node.drain(self.drain_timeout);
            }
        }
        let departure = self.node.leave(&mut self.script);
        self.process.log_connection(&self.bus.connection);
        match departure? {
            Departure::Retired => self.process.say("retired"),
            Departure::Checkpointed { entities, .. } => {
                self.process.say(format!("stored a last checkpoint of {entities} entities"));
            }
            _ => {}
        }
        Ok(())
    }

    fn tick(&mut self) -> Result<()> {
        let id = self.node.cell().id().0;
        for clock in self.clocks.arrived() {
            self.script.hear_of(clock.tick);
            self.order = clock.order.filter(|order| order.cell == id);
            self.has_heard_clock = true;
        }
        let is_current = self.script.catch_up(self.setup.lease / 8);
        let began = Instant::now();
        let cell = self.node.cell_mut();
        cell.set_ready(is_current && self.has_heard_clock);
        if self.status == Status::Active && is_current {
            self.script.update_cell(cell)?;
            if let Some(order) = self.order.as_ref().filter(|it| Some(it.id) != self.last_order)
                && self.script.respawn(order, cell)?
            {
                self.last_order = Some(order.id);
            }
        }
        self.node.tick(&mut self.output, &mut self.script)?;
        let tick_time = began.elapsed();
        answer_chunk_requests(self.node.cell_mut(), &self.output);
        self.send_progress(tick_time)
    }

    fn send_progress(&mut self, tick_time: Duration) -> Result<()> {
        let stats = self.node.cell().stats();
        self.bus.send(&Progress {
            cell: self.node.cell().id().0,
            child: self.process.is_supervised.then(std::process::id),
            tick: self.script.applied_tick.filter(|_| self.status == Status::Active),
            last_order: self.last_order,
            owned: stats.owned,
            ghosts: stats.ghosts,
            visible_pairs: self.output.stats().visible_pairs as u64,
            handoffs: stats.handoffs_received,
            restored: stats.restored,
            ghost_updates: stats.ghost_updates_sent,
            bytes_sent: stats.bytes_sent,
            tick_micros: tick_time.as_micros() as u64,
            handoff_micros: mem::take(&mut self.script.handoff_micros),
        })
    }

    fn send_keys(&self, round: u64) -> Result<()> {
        let cell = self.node.cell();
        let keys: Vec<u64> = cell.owned().map(|(_, key)| key).collect();
        let (cell, total) = (cell.id().0, keys.len());
        (0..total.max(1)).step_by(KEYS_A_PAGE).try_for_each(|first| {
            let keys = keys[first..total.min(first + KEYS_A_PAGE)].to_vec();
            self.bus.send(&OwnedKeys { round, cell, keys, total })
        })
    }

    fn log_status(&mut self, status: Status) {
        if mem::replace(&mut self.status, status) != status {
            match status {
                Status::Active => self.process.say("active"),
                Status::Suspended => self.process.say("suspended: its lease has run out"),
                _ => {}
            }
        }
    }
}

/// Every load takes one tick.
fn answer_chunk_requests(cell: &mut Cell, output: &TickOutput) {
    if let Ok(streamer) = cell.world_mut().streamer_mut() {
        output.chunk_requests().iter().for_each(|request| _ = streamer.complete(request.done()));
    }
}
