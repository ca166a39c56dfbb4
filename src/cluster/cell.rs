//! `worldcell cell`.

use std::time::{Duration, Instant};
use std::{mem, thread};

use worldcell::handoff::{Dismissal, Status};
use worldcell::{Cell, TickOutput};
use worldcell_nats::{CellNode, Connection};

use super::ClusterError;
use super::arguments::Join;
use super::description::{Description, Setup};
use super::messages::{Call, Cue, Listener, Order, Progress, Radio, Roll};
use super::process::{POLL_PERIOD, Pace, Process};
use super::script::Script;
use crate::error::Result;

/// At up to 21 bytes a key, a page stays well within a broadcast.
const KEYS_A_PAGE: usize = 100_000;

pub(super) fn run(flags: &Join) -> Result<()> {
    let process = Process::start("cell", &flags.node)?;
    let connection = Connection::open(&flags.node.broker.settings()?)?;
    process.serve_metrics(&connection, &flags.node)?;
    let Some(description) = await_description(&connection, &process)? else { return Ok(()) };
    let setup = Description::with_scenario(&description, &flags.node.broker.space)?.setup()?;
    Player::join(Radio { connection, space: setup.space }, setup, process, flags)?.play()
}

/// Gives `None` if it is told to stop first.
fn await_description(connection: &Connection, process: &Process) -> Result<Option<Vec<u8>>> {
    let mut description = connection.description()?;
    if description.is_none() {
        process.say("waiting for a coordinator");
    }
    while description.is_none() && !process.stop.has_come() {
        thread::sleep(5 * POLL_PERIOD);
        description = match connection.description() {
            Err(worldcell_nats::Error::Store { .. }) => None,
            found => found?,
        };
    }
    Ok(description)
}

struct Player {
    node: CellNode,
    script: Script,
    output: TickOutput,
    setup: Setup,
    process: Process,
    radio: Radio,
    cues: Listener<Cue>,
    calls: Listener<Call>,
    has_heard_cue: bool,
    order: Option<Order>,
    last_order: Option<u64>,
    status: Status,
    status_since: Instant,
    drain_timeout: Duration,
    draining_since: Option<Instant>,
}

impl Player {
    fn join(radio: Radio, setup: Setup, mut process: Process, flags: &Join) -> Result<Self> {
        let world = setup.world(flags.threads)?;
        let script = Script::new(&setup)?;
        let (cues, calls) = (radio.listen()?, radio.listen()?);
        let node = CellNode::join(&radio.connection, world, setup.config.clone())?;
        process.name = format!("cell {}", node.cell().id());
        process.say("joining");
        Ok(Self {
            node,
            script,
            output: TickOutput::new(),
            setup,
            process,
            radio,
            cues,
            calls,
            has_heard_cue: false,
            order: None,
            last_order: None,
            status: Status::Joining,
            status_since: Instant::now(),
            drain_timeout: Duration::from_millis(flags.drain_timeout),
            draining_since: None,
        })
    }

    fn play(mut self) -> Result<()> {
        let mut pace = Pace::new(self.setup.period);
        loop {
            let status = self.node.wait_until(pace.next(), &mut self.script)?;
            for call in self.calls.arrived().collect::<Vec<_>>() {
                match call {
                    Call::Count { round } if status == Status::Active => self.send_roll(round)?,
                    Call::Stop => return Ok(()),
                    _ => {}
                }
            }
            self.process.follow(&self.radio.connection);
            self.note(status);
            if let Status::Dismissed(dismissal) = status {
                return self.dismissed(dismissal);
            }
            self.tick()?;
            if self.process.stop.has_come() && !self.can_drain() {
                return self.leave();
            }
        }
    }

    fn tick(&mut self) -> Result<()> {
        let id = self.node.cell().id().0;
        for cue in self.cues.arrived() {
            self.script.hear_of(cue.tick);
            self.order = cue.order.filter(|order| order.cell == id);
            self.has_heard_cue = true;
        }
        let is_current = self.script.catch_up(self.setup.lease / 8);
        let began = Instant::now();
        let cell = self.node.cell_mut();
        cell.set_ready(is_current && self.has_heard_cue);
        if self.status == Status::Active && is_current {
            self.script.pose(cell)?;
            if let Some(order) = self.order.as_ref().filter(|it| Some(it.id) != self.last_order)
                && self.script.carry_out(order, cell)?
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
        self.radio.send(&Progress {
            cell: self.node.cell().id().0,
            child: self.process.is_supervised.then(std::process::id),
            tick: self.script.posed_tick.filter(|_| self.status == Status::Active),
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

    fn send_roll(&self, round: u64) -> Result<()> {
        let cell = self.node.cell();
        let keys: Vec<u64> = cell.owned().map(|(_, key)| key).collect();
        let (cell, total) = (cell.id().0, keys.len());
        (0..total.max(1)).step_by(KEYS_A_PAGE).try_for_each(|first| {
            let keys = keys[first..total.min(first + KEYS_A_PAGE)].to_vec();
            self.radio.send(&Roll { round, cell, keys, total })
        })
    }

    fn note(&mut self, status: Status) {
        if mem::replace(&mut self.status, status) != status {
            self.status_since = Instant::now();
            match status {
                Status::Active => self.process.say("active"),
                Status::Suspended => self.process.say("suspended: its lease has run out"),
                Status::Dismissed(Dismissal::Retired) => self.process.say("retired"),
                _ => {}
            }
        }
    }

    /// Starts to drain, and says whether that can still succeed.
    fn can_drain(&mut self) -> bool {
        let since = *self.draining_since.get_or_insert_with(|| {
            self.process.say("draining");
            self.node.cell_mut().retire();
            Instant::now()
        });
        let is_cut_off =
            self.status != Status::Active && self.status_since.elapsed() > 2 * self.setup.lease;
        self.status != Status::Joining
            && !is_cut_off
            && !self.is_alone()
            && since.elapsed() < self.drain_timeout
    }

    fn is_alone(&self) -> bool {
        self.node.cell().map().is_some_and(|map| map.cells().len() == 1)
    }

    fn leave(mut self) -> Result<()> {
        let (cell, entities) = (self.node.cell().id().0, self.node.cell().stats().owned);
        let is_alone = self.is_alone();
        if self.status == Status::Active {
            self.node.shut_down(&mut self.script)?;
            self.process.say(format!("stored a last checkpoint of {entities} entities"));
        }
        match is_alone || entities == 0 {
            true => Ok(()),
            false => Err(ClusterError::NotDrained { cell, entities }.into()),
        }
    }

    fn dismissed(&self, dismissal: Dismissal) -> Result<()> {
        match dismissal {
            Dismissal::Retired => Ok(()),
            reason => Err(ClusterError::Dismissed { cell: self.node.cell().id().0, reason }.into()),
        }
    }
}

/// Every load takes one tick.
fn answer_chunk_requests(cell: &mut Cell, output: &TickOutput) {
    if let Ok(streamer) = cell.world_mut().streamer_mut() {
        output.chunk_requests().iter().for_each(|request| _ = streamer.complete(request.done()));
    }
}
