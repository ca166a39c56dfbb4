//! The processes that `cluster` starts. None outlives it.

use std::process::{self, Command, ExitStatus, Stdio};
use std::{env, io};

use super::arguments::BrokerFlags;
use super::error::ClusterError;

/// Processes that keep ending are failing, whatever their exit status says.
const MAX_RESTARTS: u32 = 16;

/// A process that is killed and reaped when dropped.
pub(super) struct Child(process::Child);

impl Child {
    pub(super) fn spawn(command: &mut Command) -> io::Result<Self> {
        command.spawn().map(Self)
    }

    pub(super) fn ended(&mut self) -> Option<ExitStatus> {
        self.0.try_wait().ok().flatten()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

pub(super) struct Children {
    broker: BrokerFlags,
    threads: u32,
    restarts: u32,
    coordinator: Child,
    cells: Vec<Child>,
}

impl Children {
    pub(super) fn start(
        broker: BrokerFlags,
        cells: u32,
        threads: u32,
    ) -> Result<Self, ClusterError> {
        let coordinator = spawn(&["coordinator"], &broker)?;
        let mut children = Self { broker, threads, restarts: 0, coordinator, cells: Vec::new() };
        (0..cells).try_for_each(|_| children.add_cell())?;
        Ok(children)
    }

    fn add_cell(&mut self) -> Result<(), ClusterError> {
        self.cells.push(spawn(&["cell", "--threads", &self.threads.to_string()], &self.broker)?);
        Ok(())
    }

    pub(super) fn has_cell(&self, process: u32) -> bool {
        self.cells.iter().any(|cell| cell.0.id() == process)
    }

    /// Only another cell can restore what the last one owned.
    pub(super) fn kill_cell(&mut self, process: u32) -> Result<(), ClusterError> {
        self.cells.retain(|cell| cell.0.id() != process);
        if self.cells.is_empty() { self.add_cell() } else { Ok(()) }
    }

    /// Replaces the coordinator or the last cell if it has ended. Before the scenario has started,
    /// any end is a failure.
    pub(super) fn supervise(&mut self, has_started: bool) -> Result<(), ClusterError> {
        let mut check = |role, status| {
            self.restarts += 1;
            let may_go_on = has_started && self.restarts <= MAX_RESTARTS;
            may_go_on.then_some(()).ok_or(ClusterError::ChildFailed { role, status })
        };
        if let Some(status) = self.coordinator.ended() {
            check("coordinator", status)?;
            self.coordinator = spawn(&["coordinator"], &self.broker)?;
        }
        let ended = self.cells.iter_mut().find_map(|cell| Some((cell.0.id(), cell.ended()?)));
        let Some((process, status)) = ended else { return Ok(()) };
        if !has_started || self.cells.len() == 1 {
            check("cell", status)?;
        }
        self.kill_cell(process)
    }
}

/// This program again, with a pipe whose closing tells it that its parent has ended.
pub(super) fn own_command() -> io::Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.stdin(Stdio::piped());
    Ok(command)
}

fn spawn(arguments: &[&str], broker: &BrokerFlags) -> Result<Child, ClusterError> {
    let failure = ClusterError::system("start a process");
    let mut command = own_command().map_err(&failure)?;
    command.args(arguments).arg("--supervised").stdout(Stdio::null());
    broker.pass_to(&mut command);
    Child::spawn(&mut command).map_err(failure)
}
