//! `nats-server`s on free loopback ports, alone or in a cluster.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use tempfile::TempDir;

use crate::support::{LEASE, Process, command, wait_for};

pub(crate) struct Server {
    pub(crate) process: Process,
    pub(crate) address: String,
    folder: TempDir,
    /// What the first node of a cluster has a route to.
    _placeholder: Option<TcpListener>,
}

impl Server {
    pub(crate) fn start() -> Self {
        Self::with_config("jetstream {}")
    }

    pub(crate) fn with_config(config: &str) -> Self {
        let folder = TempDir::new().unwrap();
        write_config(&folder, config);
        let (process, address) = launch(&folder, "-1").expect("nats-server starts");
        Self { process, address, folder, _placeholder: None }
    }

    /// A node named `node-NUMBER`, which starts a cluster or joins that of `first`.
    pub(crate) fn node(number: usize, first: Option<&Server>, config: &str) -> Self {
        // JetStream insists on a route, and the first node has nobody to name yet.
        let placeholder = first.is_none().then(|| TcpListener::bind("127.0.0.1:0").unwrap());
        let route = match first {
            Some(first) => {
                wait_for("a route", || first.process.logged_after("route connections on "))
            }
            None => placeholder.as_ref().unwrap().local_addr().unwrap().to_string(),
        };
        let server = Self::with_config(&format!(
            "server_name: node-{number}\njetstream {{}}\n{config}\n\
             cluster {{ name: test, listen: \"127.0.0.1:-1\", routes: [\"nats://{route}\"] }}"
        ));
        Self { _placeholder: placeholder, ..server }
    }

    /// It takes effect at the next start.
    pub(crate) fn set_config(&self, config: &str) {
        write_config(&self.folder, config);
    }

    /// Speaks NATS's own protocol, and gives the first line that starts with `answer`.
    pub(crate) fn send(&self, operations: &str, answer: &str) -> Option<String> {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(*LEASE)).unwrap();
        let session = format!("CONNECT {{\"verbose\":false}}\r\n{operations}PING\r\n");
        stream.write_all(session.as_bytes()).unwrap();
        BufReader::new(stream).lines().map_while(Result::ok).find(|line| line.starts_with(answer))
    }

    pub(crate) fn url(&self) -> String {
        format!("nats://{}", self.address)
    }

    pub(crate) fn lose_data(&self) {
        fs::remove_dir_all(self.folder.path().join("data")).unwrap();
    }

    /// Starts it again where it was, once the port is free.
    pub(crate) fn restart(&mut self) {
        let port = self.address.rsplit(':').next().unwrap();
        (self.process, _) = wait_for("the server's port", || launch(&self.folder, port));
    }
}

fn write_config(folder: &TempDir, config: &str) {
    let store = format!("jetstream {{ store_dir: {:?} }}", folder.path().join("data"));
    fs::write(folder.path().join("config"), config.replace("jetstream {}", &store)).unwrap();
}

fn launch(folder: &TempDir, port: &str) -> Option<(Process, String)> {
    let mut command = command("nats-server");
    command.args(["--addr", "127.0.0.1", "--port", port, "--config"]);
    let mut process = Process::start(command.arg(folder.path().join("config")));
    let is_up = wait_for("nats-server", || match process.ended() {
        Some(_) => Some(false),
        None => process.log().contains("Server is ready").then_some(true),
    });
    let address = process.logged_after("Listening for client connections on ").filter(|_| is_up)?;
    Some((process, address))
}
