//! The NATS client: connecting, leaving a server that has gone silent, and hearing its errors.

use std::future;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{
    Client, ClientError, ConnectErrorKind, ConnectOptions, Event, ReconnectToServer, Server,
    ServerAddr, ServerError,
};
use tokio::sync::{broadcast, watch};
use tokio::time::{Instant, timeout, timeout_at};

use crate::error::{Error, Result};
use crate::faults::Faults;
use crate::settings::{self, Settings};
use crate::task::lock;
use crate::timings::{self, DEFAULT_LEASE, PARTING_TIMEOUT, START_PATIENCE};
use crate::traffic::Counters;

pub(crate) const MIN_PAYLOAD_BYTES: usize = 1024;
/// A lost message is sent again whole, so larger ones would not pay.
const MAX_MESSAGE_BYTES: usize = 64 << 10;
/// No bound in practice. `Inbox` empties the client's queue at once, and counts bytes instead.
const SUBSCRIPTION_CAPACITY: usize = 1 << 28;

/// The client, with what it reports to.
#[derive(Debug)]
pub(crate) struct Broker {
    pub(crate) settings: Settings,
    pub(crate) counters: Arc<Counters>,
    pub(crate) faults: Arc<Faults>,
    /// A client's timings are fixed, so another lease takes another client.
    client: watch::Sender<Client>,
    /// The shortest lease of the connection's nodes so far.
    lease: Mutex<Option<Duration>>,
    interruptions: broadcast::Sender<Interruption>,
}

/// Why an answer will never come.
#[derive(Clone, Debug)]
pub(crate) enum Interruption {
    Disconnected,
    /// What the server said.
    Refused(String),
}

impl Broker {
    pub(crate) async fn connect(settings: Settings) -> Result<Self> {
        let listener = Listener {
            servers: settings::list(&settings.servers()?),
            counters: Arc::default(),
            faults: Arc::default(),
            interruptions: broadcast::Sender::new(256),
        };
        let client = watch::Sender::new(connect(&settings, DEFAULT_LEASE, &listener).await?);
        let Listener { counters, faults, interruptions, .. } = listener;
        Ok(Self { settings, counters, faults, client, lease: Mutex::new(None), interruptions })
    }

    /// Takes its timings from a node's lease, unless another node's is shorter.
    pub(crate) async fn adopt_lease(&self, lease: Duration) -> Result<()> {
        let earlier = *lock(&self.lease);
        let lease = earlier.map_or(lease, |earlier| earlier.min(lease));
        if lease != self.lease() {
            let listener = Listener {
                servers: settings::list(&self.settings.servers()?),
                counters: self.counters.clone(),
                faults: self.faults.clone(),
                interruptions: self.interruptions.clone(),
            };
            let client = connect(&self.settings, lease, &listener).await?;
            timeout(PARTING_TIMEOUT, self.client.send_replace(client).flush()).await.ok();
        }
        *lock(&self.lease) = Some(lease);
        Ok(())
    }

    pub(crate) fn lease(&self) -> Duration {
        lock(&self.lease).unwrap_or(DEFAULT_LEASE)
    }

    pub(crate) fn client(&self) -> Client {
        self.client.borrow().clone()
    }

    pub(crate) fn watch_client(&self) -> watch::Receiver<Client> {
        self.client.subscribe()
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.client.borrow().connection_state() == State::Connected
    }

    /// Read it for each use: an account's own limit arrives after the handshake, and can change.
    pub(crate) fn max_payload(&self) -> usize {
        self.client.borrow().max_payload()
    }

    pub(crate) fn max_message_bytes(&self) -> usize {
        self.max_payload().clamp(MIN_PAYLOAD_BYTES, MAX_MESSAGE_BYTES)
    }

    pub(crate) fn report_bad_message(&self, error: worldcell::Error) {
        self.counters.refused.add(1);
        self.faults.report(error.into());
    }

    /// Runs `work`, unless the server is lost first or sends an error that `concerns` it. Such
    /// errors are not replies, so work that only waited would learn nothing but a timeout.
    pub(crate) async fn unless_interrupted<T>(
        &self,
        concerns: impl Fn(&str) -> bool,
        work: impl Future<Output = T>,
    ) -> Result<T, Interruption> {
        let (mut interruptions, mut work) = (self.interruptions.subscribe(), pin!(work));
        if !self.is_connected() {
            return Err(Interruption::Disconnected);
        }
        loop {
            tokio::select! {
                biased;
                interruption = interruptions.recv() => match interruption {
                    Ok(Interruption::Refused(words)) if !concerns(&words) => {}
                    Ok(interruption) => return Err(interruption),
                    Err(_lagged) => {}
                },
                outcome = &mut work => return Ok(outcome),
            }
        }
    }
}

/// Hears the client's events.
#[derive(Clone)]
struct Listener {
    servers: String,
    counters: Arc<Counters>,
    faults: Arc<Faults>,
    interruptions: broadcast::Sender<Interruption>,
}

impl Listener {
    fn hear(&self, event: Event) {
        match event {
            Event::Disconnected => {
                self.counters.disconnections.add(1);
                self.interruptions.send(Interruption::Disconnected).ok();
            }
            Event::ServerError(error) => {
                let cause = match error {
                    ServerError::Other(words) => words,
                    other => other.to_string(),
                };
                self.interruptions.send(Interruption::Refused(cause.clone())).ok();
                self.faults.report(Error::Refused { cause });
            }
            // A server that is merely absent shows in `is_connected`.
            Event::ClientError(ClientError::Other(cause))
                if cause != ConnectErrorKind::Io.to_string() =>
            {
                self.faults.report(self.failure(cause));
            }
            _ => {}
        }
    }

    fn failure(&self, cause: String) -> Error {
        Error::Connect { servers: self.servers.clone(), cause }
    }
}

/// Where a handshake is slower than the lease allows for, it keeps the time that one needs.
async fn connect(settings: &Settings, lease: Duration, listener: &Listener) -> Result<Client> {
    let (servers, deadline) = (settings.servers()?, Instant::now() + START_PATIENCE);
    let mut handshake_timeout = timings::handshake_timeout(lease);
    loop {
        let options = options(settings, listener.clone())?
            .ping_interval(timings::ping_interval(lease))
            .connection_timeout(handshake_timeout);
        match timeout_at(deadline, options.connect(&servers[..])).await {
            Ok(Ok(client)) => return Ok(client),
            Ok(Err(error)) if error.kind() == ConnectErrorKind::TimedOut => handshake_timeout *= 2,
            Ok(Err(error)) => return Err(listener.failure(error.to_string())),
            Err(_) => return Err(listener.failure("it does not answer".into())),
        }
    }
}

fn options(settings: &Settings, listener: Listener) -> Result<ConnectOptions> {
    let last_tried = Mutex::new(None);
    Ok((settings.options()?)
        .name(format!("worldcell {}", settings.space))
        // The client's queue counts messages, and is kept short so that `Outbox` sets the bound.
        .client_capacity(64)
        .subscription_capacity(SUBSCRIPTION_CAPACITY)
        .request_timeout(None)
        .reconnect_delay_callback(|tries| {
            Duration::from_millis(tries.clamp(1, 11) as u64 * 50 - 50)
        })
        .reconnect_to_server_callback(move |servers, _| {
            let addr = next_server(&servers, &mut lock(&last_tried));
            future::ready(addr.map(|addr| ReconnectToServer { addr, delay: None }))
        })
        .event_callback(move |event| {
            listener.hear(event);
            future::ready(())
        }))
}

/// Takes the servers in turn, so the one that was just lost comes last: a frozen one accepts the
/// connection and wastes a handshake's time. The first connection is the client's random choice.
fn next_server(servers: &[Server], last_tried: &mut Option<ServerAddr>) -> Option<ServerAddr> {
    let last = servers.iter().position(|server| Some(&server.addr) == last_tried.as_ref());
    let last = last.or_else(|| servers.iter().position(|server| server.did_connect))?;
    Some(last_tried.insert(servers[(last + 1) % servers.len()].addr.clone()).clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_server_that_was_lost_is_tried_last() {
        let mut servers = [1, 2, 3].map(|port| Server {
            addr: format!("127.0.0.1:{port}").parse().unwrap(),
            failed_attempts: 0,
            did_connect: false,
            is_discovered: false,
            last_error: None,
        });
        let mut last = None;
        assert_eq!(next_server(&servers, &mut last), None);
        servers[1].did_connect = true;
        assert_eq!(
            [(); 4].map(|()| next_server(&servers, &mut last).unwrap().port()),
            [3, 1, 2, 3]
        );
    }
}
