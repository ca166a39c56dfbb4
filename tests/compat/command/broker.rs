//! A `nats-server` of the test's own on loopback, to be filled with samples.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use worldcell_nats::{Connection, Settings};

use crate::run::samples;

pub const PATIENCE: Duration = Duration::from_secs(120);

/// Ends with its test.
pub struct Process(Child);

impl Process {
    pub fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}")))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

#[track_caller]
pub fn wait_for<T>(mut find: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = find() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "it never happened");
        thread::sleep(Duration::from_millis(20));
    }
}

pub struct Broker {
    address: String,
    _server: Process,
    _folder: TempDir,
}

impl Broker {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("log");
        let mut command = Command::new("nats-server");
        command.args(["--addr", "127.0.0.1", "--port", "-1", "--jetstream", "--store_dir"]);
        let server = Process::start(command.arg(folder.path()).stderr(File::create(&log).unwrap()));
        let address = wait_for(|| {
            let log = fs::read_to_string(&log).ok().filter(|it| it.contains("Server is ready"))?;
            Some(log.split_once("client connections on ")?.1.lines().next()?.to_owned())
        });
        Self { address, _server: server, _folder: folder }
    }

    pub fn url(&self) -> String {
        format!("nats://{}", self.address)
    }

    /// Opens a space whose bucket holds what the samples' `SPACE-bucket` does.
    pub fn restore(&self, space: &str) -> Connection {
        let connection = Connection::open(&Settings::new(self.url()).space(space)).unwrap();
        for file in fs::read_dir(samples().join(format!("{space}-bucket"))).unwrap().flatten() {
            let subject = format!("$KV.worldcell-{space}.{}", file.file_name().display());
            self.publish(&subject, &fs::read(file.path()).unwrap(), "MSG");
        }
        connection
    }

    /// Speaks NATS's own protocol, and waits for a line that starts with `answer`: `MSG` for
    /// JetStream's receipt, or `PONG`.
    pub fn publish(&self, subject: &str, bytes: &[u8], answer: &str) {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let length = bytes.len();
        let head = format!("CONNECT {{}}\r\nSUB receipt 1\r\nPUB {subject} receipt {length}\r\n");
        socket.write_all(&[head.as_bytes(), bytes, b"\r\nPING\r\n"].concat()).unwrap();
        assert!(BufReader::new(socket).lines().any(|line| line.unwrap().starts_with(answer)));
    }
}
