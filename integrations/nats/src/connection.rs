//! One process's link to a space.

use std::fmt;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};

use async_nats::Subject;
use bytes::Bytes;
use tokio::time::timeout;
use worldcell::handoff::Config;

use crate::broker::{Broker, MIN_PAYLOAD_BYTES};
use crate::bucket::{Bucket, retry};
use crate::error::{Error, Result};
use crate::metrics::{self, Metrics};
use crate::names::Names;
use crate::queues::{Inbox, Outbox};
use crate::settings::Settings;
use crate::store::{DESCRIPTION, Store};
use crate::task::Network;
use crate::timings::PARTING_TIMEOUT;
use crate::traffic::Traffic;

/// A link to one space on a NATS server with JetStream. It reconnects by itself, for ever.
///
/// Clones share it. Calls that say "waits" are for start-up and shutdown: they block for a few round
/// trips, or for up to 20 s while a cluster elects a leader. No other call touches the network.
///
/// ```no_run
/// use worldcell_nats::{Connection, Settings};
///
/// let connection = Connection::open(&Settings::new("nats://127.0.0.1:4222").space("isle"))?;
/// // In every tick:
/// while let Some(fault) = connection.poll_fault() {
///     eprintln!("{fault}");
/// }
/// # Ok::<(), worldcell_nats::Error>(())
/// ```
#[derive(Clone)]
pub struct Connection(Arc<Shared>);

struct Shared {
    names: Names,
    broker: Arc<Broker>,
    outbox: Outbox,
    store: Store,
    metrics: Arc<Metrics>,
    description: OnceLock<Bytes>,
    network: Network,
}

impl Connection {
    /// Connects, and opens the space's bucket, creating it if need be. Waits.
    ///
    /// # Errors
    ///
    /// If a setting is not allowed, no server lets it in, or JetStream is off or refuses it.
    pub fn open(settings: &Settings) -> Result<Self> {
        settings.check()?;
        let (names, network) = (Names::new(&settings.space)?, Network::start()?);
        let broker = Arc::new(network.wait(Broker::connect(settings.clone()))?);
        let store = Store { bucket: Bucket::new(broker.clone(), names.bucket()) };
        let opening = store.clone();
        let opened = network.wait(async move {
            retry(|| async { opening.look(DESCRIPTION).await.map(Some) }).await
        });
        // Only after a round trip is the account's own limit known.
        if broker.max_payload() < MIN_PAYLOAD_BYTES {
            return Err(Error::invalid("the server's max_payload", "at least 1024 bytes"));
        }
        // A request may have timed out because of something that the server objected to.
        opened.map_err(|error| match error.is_transient() {
            true => broker.faults.poll().unwrap_or(error),
            false => error,
        })?;
        Ok(Self(Arc::new(Shared {
            outbox: Outbox::open(&network, broker.clone()),
            metrics: Arc::new(Metrics::new(broker.clone())),
            names,
            broker,
            store,
            description: OnceLock::new(),
            network,
        })))
    }

    /// Whether it has a server now.
    pub fn is_connected(&self) -> bool {
        self.0.broker.is_connected()
    }

    /// Its counters.
    pub fn traffic(&self) -> Traffic {
        self.0.broker.counters.traffic()
    }

    /// The next thing that went wrong in the background, such as a checkpoint that was not stored,
    /// an error from the server, a message that a node refused, or a full queue. Drain it after
    /// each tick, and log what it gives.
    ///
    /// The nodes go on and try again. A fault that lasts is repeated every 10 s, and only the
    /// latest 64 are kept.
    pub fn poll_fault(&self) -> Option<Error> {
        self.0.broker.faults.poll()
    }

    /// Serves Prometheus metrics of this connection and its nodes at `/metrics`, without
    /// authentication, and gives the address: port 0 picks a free one.
    ///
    /// # Errors
    ///
    /// If the address cannot be listened on.
    pub fn serve_metrics(&self, address: SocketAddr) -> Result<SocketAddr> {
        let served = self.network().wait(metrics::serve(address, self.0.metrics.clone()));
        served.map_err(|cause| Error::Metrics { address, cause })
    }

    /// Gives a new space a description, in any form, and returns the one that the space has from
    /// now on: the first ever offered. It lets processes agree on their settings. Waits.
    ///
    /// # Errors
    ///
    /// If JetStream fails, or the stored description is damaged.
    pub fn describe(&self, description: &[u8]) -> Result<Vec<u8>> {
        let offered = Bytes::copy_from_slice(description);
        let in_force =
            self.with_store(|store| async move { store.get_or_set(DESCRIPTION, offered).await })?;
        self.0.description.get_or_init(|| in_force.clone().into());
        Ok(in_force)
    }

    /// The space's description: `None` in a new space, and empty if a coordinator started without
    /// one. Waits.
    ///
    /// # Errors
    ///
    /// If JetStream fails, or the stored description is damaged.
    pub fn description(&self) -> Result<Option<Vec<u8>>> {
        self.with_store(|store| async move {
            retry(|| async { store.get(DESCRIPTION).await.map(Some) }).await
        })
    }

    /// Deletes all that is stored of the space: its description, map and checkpoints. Stop its
    /// processes first. Waits.
    ///
    /// # Errors
    ///
    /// If JetStream fails.
    pub fn delete_space(&self) -> Result<()> {
        self.with_store(|store| async move {
            retry(|| async { store.bucket.delete().await.map(Some) }).await
        })
    }

    /// Fits the connection's timings to a node's lease, and the node's messages to the server.
    pub(crate) fn agree_with(&self, config: Config) -> Config {
        let (broker, lease) = (self.0.broker.clone(), config.lease_time());
        // Read first: a new client does not know the account's limit at once.
        let config = config.max_message_bytes(broker.max_message_bytes());
        // The present client still works, as where an account has no connection to spare.
        if let Err(error) = self.network().wait(async move { broker.adopt_lease(lease).await }) {
            self.0.broker.faults.report(error);
        }
        config
    }

    pub(crate) fn inbox(&self, subject: Subject) -> Result<Inbox> {
        let store = self.store();
        let round_trip = async move { _ = store.look(DESCRIPTION).await };
        Inbox::open(self.network(), &self.0.broker, subject, round_trip)
    }

    /// Waits for work on the store.
    pub(crate) fn with_store<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &self,
        work: impl FnOnce(Store) -> F,
    ) -> T {
        self.network().wait(work(self.store()))
    }

    pub(crate) fn network(&self) -> &Network {
        &self.0.network
    }

    pub(crate) fn broker(&self) -> &Broker {
        &self.0.broker
    }

    pub(crate) fn names(&self) -> &Names {
        &self.0.names
    }

    pub(crate) fn outbox(&self) -> &Outbox {
        &self.0.outbox
    }

    pub(crate) fn store(&self) -> Store {
        self.0.store.clone()
    }

    pub(crate) fn metrics(&self) -> &Arc<Metrics> {
        &self.0.metrics
    }

    /// What [`describe`](Self::describe) returned, if it was called.
    pub(crate) fn known_description(&self) -> Option<Bytes> {
        self.0.description.get().cloned()
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let flushed = self.outbox.flush();
        self.network.wait(async move { timeout(PARTING_TIMEOUT, flushed).await.ok() });
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Connection").field(&self.0.broker.settings).finish()
    }
}
