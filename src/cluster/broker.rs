//! A `nats-server` of the run's own.
//!
//! A process in between keeps it, and stops it when the pipe from `cluster` closes. So the server
//! and its folder go even if `cluster` is killed outright.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::process::{self, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::children::{Child, own_command};
use super::error::ClusterError;
use super::process::{POLL_PERIOD, StopSignal, await_parents_end};
use crate::error::Result;
use crate::output_file::OutputFile;

const START_TIMEOUT: Duration = Duration::from_secs(30);

/// The keeping process, as `cluster` sees it.
pub(super) struct Broker {
    pub(super) url: String,
    keeper: process::Child,
}

impl Broker {
    pub(super) fn start() -> Result<Self, ClusterError> {
        let keeper =
            own_command().and_then(|mut it| it.arg("broker").stdout(Stdio::piped()).spawn());
        let keeper = keeper.map_err(ClusterError::system("start a process"))?;
        let mut broker = Self { url: String::new(), keeper };
        let answer =
            broker.keeper.stdout.take().and_then(|it| BufReader::new(it).lines().next()?.ok());
        let answer: Option<Result<_, _>> = answer.and_then(|line| serde_json::from_str(&line).ok());
        let answer = answer.ok_or_else(|| ClusterError::Broker("its keeper ended".into()))?;
        broker.url = answer.map_err(ClusterError::Relayed)?;
        Ok(broker)
    }
}

impl Drop for Broker {
    /// Waiting closes the keeper's input first.
    fn drop(&mut self) {
        self.keeper.wait().ok();
    }
}

/// `worldcell broker`. It prints the server's URL, or why there is none.
pub(super) fn keep() -> Result<()> {
    // Ctrl-C reaches this process too, and must not cut its cleaning short.
    StopSignal::catch()?;
    let (server, mut out) = (Server::start(), OutputFile::stdout());
    out.write_json_line(&server.as_ref().map(|it| &it.url).map_err(ToString::to_string))?;
    out.flush()?;
    await_parents_end();
    Ok(())
}

struct Server {
    url: String,
    // The server is stopped before its folder is removed.
    _server: Child,
    _folder: TempDir,
}

impl Server {
    /// The server picks its own port and writes it down, so no other process can take it first.
    fn start() -> Result<Self, ClusterError> {
        let no_room = ClusterError::system("make a temporary folder for nats-server");
        let folder = TempDir::with_prefix("worldcell-").map_err(&no_room)?;
        let log = folder.path().join("log");
        let mut command = Command::new("nats-server");
        command.args(["--addr", "127.0.0.1", "--port", "-1", "--jetstream"]);
        command.arg("--store_dir").arg(folder.path()).arg("--ports_file_dir").arg(folder.path());
        command.stdin(Stdio::null()).stdout(Stdio::null());
        command.stderr(File::create(&log).map_err(no_room)?);
        let mut server = Child::spawn(&mut command).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => ClusterError::NoBroker,
            _ => ClusterError::Broker(cause.to_string()),
        })?;

        let deadline = Instant::now() + START_TIMEOUT;
        while server.ended().is_none() && Instant::now() < deadline {
            if let Some(url) = read_url(&folder) {
                return Ok(Self { url, _server: server, _folder: folder });
            }
            thread::sleep(POLL_PERIOD);
        }
        let log = fs::read_to_string(log).unwrap_or_default();
        Err(ClusterError::Broker(log.lines().last().unwrap_or("it gave no reason").into()))
    }
}

fn read_url(folder: &TempDir) -> Option<String> {
    let mut paths = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    let path = paths.find(|path| path.extension().is_some_and(|it| it == "ports"))?;
    let ports: serde_json::Value = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
    ports["nats"][0].as_str().map(Into::into)
}
