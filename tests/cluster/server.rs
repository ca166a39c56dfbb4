//! A `nats-server` on a free loopback port.

use std::fs;

use tempfile::TempDir;

use crate::support::{Process, command, wait_for};

pub(crate) struct Server {
    pub(crate) process: Process,
    pub(crate) address: String,
    folder: TempDir,
}

impl Server {
    pub(crate) fn start() -> Self {
        Self::with_config("jetstream {}")
    }

    pub(crate) fn with_config(config: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let store = format!("jetstream {{ store_dir: {:?} }}", folder.path().join("data"));
        fs::write(folder.path().join("config"), config.replace("jetstream {}", &store)).unwrap();
        let (process, address) = launch(&folder, "-1").expect("nats-server starts");
        Self { process, address, folder }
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
