//! Processes that are always reaped, and waiting for things to come true.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, thread};

use serde_json::Value;
use tempfile::TempDir;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(180);

/// The default lease, or up to three times that on an overloaded machine. There a healthy process
/// can go without a core for seconds, and would rightly be declared dead.
pub(crate) static LEASE: LazyLock<Duration> = LazyLock::new(|| {
    let loads = fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let load = loads.split(' ').next().and_then(|it| it.parse().ok()).unwrap_or(0.0f64) as usize;
    let cores = thread::available_parallelism().map_or(1, usize::from);
    Duration::from_secs(3) * (1 + load / (3 * cores)).min(3) as u32
});

/// The flags that every scenario here is run with.
pub(crate) fn scenario() -> String {
    format!("{SCENARIO} --lease {}", LEASE.as_millis())
}

/// Tests run in the package's folder.
pub(crate) const SCENARIO: &str = "tests/cluster/restless.toml";

#[track_caller]
pub(crate) fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match look() {
            Some(found) => return found,
            None => assert!(Instant::now() < deadline, "gave up waiting for {what}"),
        }
        thread::sleep(Duration::from_millis(100));
    }
}

#[track_caller]
pub(crate) fn wait_until(what: &str, mut is_true: impl FnMut() -> bool) {
    wait_for(what, || is_true().then_some(()));
}

/// Debian puts `nats-server` in a folder that only root has on its PATH.
fn search_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).chain(["/usr/sbin".into()]).collect()
}

/// The tests send Unix signals, so elsewhere nothing counts as installed.
pub(crate) fn is_installed(program: &str) -> bool {
    cfg!(unix) && search_path().iter().any(|folder| folder.join(program).is_file())
}

pub(crate) fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env("PATH", env::join_paths(search_path()).unwrap());
    command
}

pub(crate) fn worldcell(line: &str) -> Command {
    let mut command = command(env!("CARGO_BIN_EXE_worldcell"));
    command.args(line.split_whitespace()).env_remove("NATS_URL");
    command
}

pub(crate) fn start(line: &str) -> Process {
    Process::start(&mut worldcell(line))
}

/// A process whose output goes to files, and is shown if the test fails.
pub(crate) struct Process {
    child: Child,
    folder: TempDir,
}

impl Process {
    pub(crate) fn start(command: &mut Command) -> Self {
        let folder = TempDir::new().unwrap();
        let file = |name| File::create(folder.path().join(name)).unwrap();
        let child = command.stdin(Stdio::null()).stdout(file("out")).stderr(file("log")).spawn();
        Self { child: child.unwrap(), folder }
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    #[track_caller]
    pub(crate) fn wait_for_log(&self, words: &str) {
        wait_until(words, || {
            let log = self.log();
            assert!(
                !log.lines().any(|line| line.starts_with("error: ")),
                "it failed before it said {words:?}"
            );
            log.contains(words)
        });
    }

    /// What follows the words on a finished line of its log.
    pub(crate) fn logged_after(&self, words: &str) -> Option<String> {
        Some(self.log().split_once(words)?.1.split_once('\n')?.0.into())
    }

    /// Until it is reaped, its id cannot be another process's.
    pub(crate) fn signal(&mut self, name: &str) {
        if self.ended().is_none() {
            let line = format!("kill -{name} {}", self.child.id());
            assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
        }
    }

    pub(crate) fn ended(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    #[track_caller]
    pub(crate) fn exit_code(&mut self) -> Option<i32> {
        wait_for("a process to end", || self.ended()).code()
    }

    pub(crate) fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// Each line that it printed, once it has succeeded.
    #[track_caller]
    pub(crate) fn json_lines(mut self) -> Vec<Value> {
        assert_eq!(self.exit_code(), Some(0));
        let text = fs::read_to_string(self.folder.path().join("out")).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Its message, once it has failed.
    #[track_caller]
    pub(crate) fn error(mut self) -> String {
        assert_eq!(self.exit_code(), Some(1));
        self.log()
    }

    pub(crate) fn metrics_page(&self) -> String {
        self.wait_for_log("metrics at");
        let url = wait_for("the metrics' address", || self.logged_after("metrics at http://"));
        let mut stream = TcpStream::connect(url.trim_end_matches("/metrics")).unwrap();
        stream.write_all(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        assert!(response.starts_with("HTTP/1.1 200"), "{response}");
        response.split_once("\r\n\r\n").unwrap().1.into()
    }

    /// A metric's first value, or 0 if it has none yet.
    pub(crate) fn metric(&self, name: &str) -> f64 {
        let (page, start) = (self.metrics_page(), format!("worldcell_{name}{{"));
        let line = page.lines().find(|line| line.starts_with(&start));
        line.map_or(0.0, |line| line.rsplit(' ').next().unwrap().parse().unwrap())
    }

    /// Waits for a counter to pass its present value by this much.
    #[track_caller]
    pub(crate) fn wait_for_more(&self, name: &str, more: f64) {
        let target = self.metric(name) + more;
        wait_until(name, || self.metric(name) >= target);
    }
}

impl Drop for Process {
    /// After a failure it gets SIGTERM first, on which `cluster` stops its own processes.
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("---- process {}\n{}", self.child.id(), self.log());
            self.signal("TERM");
            let deadline = Instant::now() + Duration::from_secs(3);
            while self.ended().is_none() && Instant::now() < deadline {
                thread::sleep(Duration::from_millis(25));
            }
        }
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
