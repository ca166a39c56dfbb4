//! Every call of `worldcell-nats`. They need a broker, so this is compiled and not run.

#![allow(dead_code)]

use std::fmt::Debug;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use worldcell::handoff::{Coordinator, CoordinatorEvent, Event, Status};
use worldcell::{Cell, CellId, Config, EntityId, TickOutput, World};
use worldcell_nats::{
    CellNode, Connection, CoordinatorNode, Error, Host, Notice, Result, Settings, Subscription,
    Traffic,
};

use crate::space::{config, halves};

struct Game;

impl Host for Game {
    fn save(&mut self, _: EntityId, _key: u64, _payload: &mut Vec<u8>) {}
    fn handed_off(&mut self, _: EntityId, _key: u64) {}
    fn handle(&mut self, _: &mut Cell, _: Event) {}
}

struct LeastGame;

impl Host for LeastGame {
    fn save(&mut self, _: EntityId, _key: u64, _payload: &mut Vec<u8>) {}
    fn handle(&mut self, _: &mut Cell, _: Event) {}
}

fn connect(url: &str, metrics: SocketAddr) -> Result<Connection> {
    let settings = Settings::new(url)
        .space(Settings::DEFAULT_SPACE)
        .token("token")
        .user_and_password("user", String::from("password"))
        .nkey("seed")
        .credentials_file("user.creds")
        .root_certificates("authority.pem")
        .client_certificate("certificate.pem", "key.pem")
        .replicas(3usize)
        .queue_bytes(1usize << 20)
        .takeover_after(Duration::from_secs(1));
    let connection = Connection::open(&settings.clone())?;
    let _: (bool, SocketAddr) = (connection.is_connected(), connection.serve_metrics(metrics)?);
    let _: (Vec<u8>, Option<Vec<u8>>) = (connection.describe(b"isle")?, connection.description()?);
    let Traffic { sent, sent_bytes, received, received_bytes, dropped, .. } = connection.traffic();
    let Traffic { refused, disconnections, store_failures, .. } = Traffic::default();
    let _: [u64; 5] = [sent, sent_bytes, received, received_bytes, dropped];
    let _: [u64; 3] = [refused, disconnections, store_failures];
    Ok(connection.clone())
}

fn broadcast(connection: &Connection) -> Result<()> {
    let mut chat: Subscription = connection.subscribe("chat")?;
    connection.publish("chat", b"hello")?;
    let _: Option<Vec<u8>> = chat.next_before(Instant::now());
    chat.count_refusal();
    connection.delete_space()
}

fn run_cell(connection: &Connection) -> Result<()> {
    let mut node = CellNode::join(connection, World::new(Config::new())?, config())?;
    let _: (Status, &Cell) = (node.wait_until(Instant::now(), &mut Game)?, node.cell());
    node.tick(&mut TickOutput::new(), &mut LeastGame)?;
    node.cell_mut().retire();
    node.shut_down(&mut Game)
}

fn run_coordinator(connection: &Connection) -> Result<()> {
    let mut node = CoordinatorNode::start(connection, halves(), config())?;
    node.wait_until(Instant::now())?;
    node.tick()?;
    let _: Option<&Coordinator> = node.coordinator();
    node.coordinator_mut().map(Coordinator::balance).transpose()?;
    match node.poll_notice() {
        Some(Notice::Leading | Notice::StandingBy) => {}
        Some(Notice::Space(CoordinatorEvent::Died { .. })) => {}
        Some(Notice::UnreadableCheckpoint { cell: CellId(_), error, .. }) => return Err(error),
        _ => {}
    }
    Ok(())
}

fn describe(error: &Error) -> String {
    match error {
        Error::Invalid { what, expected, .. } => format!("{what} {expected}"),
        Error::Connect { servers, cause, .. } => format!("{servers} {cause}"),
        Error::Store { action, cause, .. } => format!("{action} {cause}"),
        Error::Damaged { key, .. } => key.clone(),
        Error::NewerVersion { key, found, .. } => format!("{key} {found}"),
        Error::Metrics { address, cause, .. } => format!("{} {}", address.port(), cause.kind()),
        Error::Thread(cause) => cause.kind().to_string(),
        Error::Engine(worldcell::Error::Conflict { reason, .. }) => reason.clone(),
        other => other.to_string(),
    }
}

fn cross_threads(
    connection: Connection,
    owned: (CellNode, CoordinatorNode, Subscription, Notice, Settings),
    error: Error,
) -> (impl Debug + Send + Sync, impl Debug + Send, impl std::error::Error + Send + Sync) {
    (connection, owned, error)
}
