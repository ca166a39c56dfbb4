//! The cluster commands' flags. The doc comments are their help.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use clap::error::ErrorKind;
use clap::{Args, Subcommand, value_parser};
use serde::{Deserialize, Serialize};
use worldcell_nats::Settings;
use worldcell_sim::{MAX_TICKS, Scenario};

use super::error::ClusterError;
use crate::arguments::{CellFlags, InterestFlags, StreamingFlags, scenario_help};
use crate::error::Result;
use crate::values;

const URL_VARIABLE: &str = "NATS_URL";
const LONGEST_MILLIS: u64 = 3_600_000;

#[derive(Debug, Subcommand)]
pub(crate) enum ClusterCommand {
    /// Run a scenario in real time on a coordinator and cells, each a process, over NATS
    #[command(allow_negative_numbers = true, args_override_self = true)]
    Cluster(Launch),
    /// Coordinate a space on NATS, or stand by to
    #[command(allow_negative_numbers = true, args_override_self = true)]
    #[command(after_help = "The first coordinator's flags define the space for all later ones.")]
    Coordinator(Coordinate),
    /// Join a space on NATS as one more cell; Ctrl-C or SIGTERM drains it
    Cell(Join),
    /// Pause a space's scenario, and check that each entity has exactly one owner
    Census(Count),
    /// Started by `cluster`: run nats-server until standard input ends
    #[command(hide = true)]
    Broker,
}

#[derive(Debug, Args)]
pub(crate) struct Launch {
    #[command(flatten)]
    pub(super) world: WorldFlags,
    /// Kill the busiest cell's process at this tick, or once it has a checkpoint
    #[arg(long, value_name = "TICK", help_heading = "Processes")]
    pub(super) kill_cell_at: Option<u64>,
    /// Worker threads in each cell
    #[arg(long, value_name = "N", default_value_t = 1, help_heading = "Processes")]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub(super) threads: u32,
    #[command(flatten)]
    pub(super) broker: BrokerFlags,
    #[command(flatten)]
    pub(super) output: ReportFlags,
}

#[derive(Debug, Args)]
pub(crate) struct Coordinate {
    #[command(flatten)]
    pub(super) world: WorldFlags,
    /// Run no scenario: the cells are a game server's, with this ghost distance and these bounds
    #[arg(long, requires_all = ["bounds", "ghost_distance"], help_heading = "Processes")]
    #[arg(conflicts_with_all = ["scenario", "entities", "ticks"])]
    pub(super) bare: bool,
    #[command(flatten)]
    pub(super) node: NodeFlags,
}

#[derive(Debug, Args)]
pub(crate) struct Join {
    /// Worker threads
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    pub(super) threads: u32,
    /// How long to drain, once told to stop, before leaving anyway
    #[arg(long, value_name = "MS", default_value_t = 60_000)]
    #[arg(value_parser = value_parser!(u64).range(..=LONGEST_MILLIS))]
    pub(super) drain_timeout: u64,
    #[command(flatten)]
    pub(super) node: NodeFlags,
}

#[derive(Debug, Args)]
pub(crate) struct Count {
    #[command(flatten)]
    pub(super) broker: BrokerFlags,
    #[command(flatten)]
    pub(super) output: ReportFlags,
}

#[derive(Debug, Args)]
pub(super) struct WorldFlags {
    #[arg(default_value = Scenario::DEFAULT_NAME, help = scenario_help())]
    pub(super) scenario: PathBuf,
    #[command(flatten)]
    pub(super) overrides: Overrides,
}

/// The flags that are laid over a scenario. They are stored with the space, under these names.
#[derive(Clone, Debug, Args, Serialize, Deserialize)]
pub(super) struct Overrides {
    /// Entities; the witnesses and the area scale with it
    #[arg(long, value_name = "N")]
    pub(super) entities: Option<u32>,
    /// Ticks to run [default: the scenario's in `cluster`, no end in `coordinator`]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(..=MAX_TICKS))]
    pub(super) ticks: Option<u64>,
    /// Ticks to run first and leave out of the summary
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(..=MAX_TICKS))]
    pub(super) warmup: Option<u64>,
    /// Picks the generated world
    #[arg(long, value_name = "N")]
    pub(super) seed: Option<u64>,
    /// Ticks a second; processes keep to it within 2 to 1,000 [default: 10]
    #[arg(long, value_name = "HZ", value_parser = values::tick_rate)]
    pub(super) tick_rate: Option<f64>,
    /// How long a cell may act after it last reached the coordinator
    #[arg(long, value_name = "MS", default_value_t = 3000)]
    #[arg(value_parser = value_parser!(u64).range(100..=LONGEST_MILLIS))]
    pub(super) lease: u64,
    /// How often each cell stores a checkpoint
    #[arg(long, value_name = "MS", default_value_t = 2000)]
    #[arg(value_parser = value_parser!(u64).range(1..=LONGEST_MILLIS))]
    pub(super) checkpoint_every: u64,
    #[command(flatten)]
    pub(super) interest: InterestFlags,
    #[command(flatten)]
    pub(super) cells: CellFlags,
    #[command(flatten)]
    pub(super) streaming: StreamingFlags,
}

#[derive(Debug, Args)]
pub(super) struct NodeFlags {
    /// Serve Prometheus metrics on this port of 127.0.0.1, or on IP:PORT; port 0 picks one
    #[arg(long, value_name = "[IP:]PORT", value_parser = address, help_heading = "Processes")]
    pub(super) metrics: Option<SocketAddr>,
    /// Started by `cluster`: say little, and end when standard input does
    #[arg(long, hide = true)]
    pub(super) supervised: bool,
    #[command(flatten)]
    pub(super) broker: BrokerFlags,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let on_loopback = text.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback.or_else(|_| text.parse()).map_err(|_| "expected 9100 or 0.0.0.0:9100".into())
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "NATS")]
pub(super) struct BrokerFlags {
    /// The server, such as nats://host:4222 [default: $NATS_URL, but `cluster` starts its own]
    #[arg(long, value_name = "URL")]
    pub(super) nats: Option<String>,
    /// The space's name: letters, digits, - and _
    #[arg(long, value_name = "NAME", default_value = Settings::DEFAULT_SPACE)]
    pub(super) space: String,
    /// Log in with a .creds file
    #[arg(long, value_name = "FILE")]
    creds: Option<PathBuf>,
    /// Log in with the NKey seed in a file
    #[arg(long, value_name = "FILE", conflicts_with = "creds")]
    nkey: Option<PathBuf>,
    /// Require TLS, and trust the authorities in a PEM file
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<PathBuf>,
    /// Require TLS, and present the certificate in a PEM file
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Servers that keep a new space's data
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u8).range(1..=5))]
    replicas: u8,
}

impl BrokerFlags {
    pub(super) fn settings(&self) -> Result<Settings> {
        let Some(url) = self.nats.clone().or_else(|| env::var(URL_VARIABLE).ok()) else {
            let message = format!("pass --nats <URL>, or set {URL_VARIABLE}\n");
            clap::Error::raw(ErrorKind::MissingRequiredArgument, message).exit()
        };
        let mut settings = Settings::new(url).space(&self.space).replicas(self.replicas.into());
        settings = self.creds.iter().fold(settings, Settings::credentials_file);
        settings = self.tls_ca.iter().fold(settings, Settings::root_certificates);
        if let (Some(certificate), Some(key)) = (&self.tls_cert, &self.tls_key) {
            settings = settings.client_certificate(certificate, key);
        }
        if let Some(path) = self.nkey.clone() {
            let seed = fs::read_to_string(&path);
            settings =
                settings.nkey(seed.map_err(|cause| ClusterError::Read { path, cause })?.trim());
        }
        Ok(settings)
    }

    /// A URL with a login goes in the environment, which other users cannot list.
    pub(super) fn pass_to(&self, child: &mut Command) {
        match &self.nats {
            Some(url) if url.contains('@') => child.env(URL_VARIABLE, url),
            url => child.args(url.iter().flat_map(|url| ["--nats", url])),
        };
        child.arg(format!("--space={}", self.space)).arg(format!("--replicas={}", self.replicas));
        let files = [
            ("--creds", &self.creds),
            ("--nkey", &self.nkey),
            ("--tls-ca", &self.tls_ca),
            ("--tls-cert", &self.tls_cert),
            ("--tls-key", &self.tls_key),
        ];
        for (flag, path) in files {
            child.args(path.iter().flat_map(|path| [flag.as_ref(), path.as_os_str()]));
        }
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub(super) struct ReportFlags {
    /// Write the cells, and at the end what each owns, as JSON Lines; - is standard output
    #[arg(long, value_name = "FILE")]
    pub(super) events: Option<PathBuf>,
    /// Print the summary as one JSON object
    #[arg(long)]
    pub(super) json: bool,
}
