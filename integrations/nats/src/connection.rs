//! One process's link to the broker, and the thread that serves it.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Client, Event, Subject};
use bytes::Bytes;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::error::{Error, Result};
use crate::metrics::{self, Board};
use crate::names::Names;
use crate::post::{Counters, Inbox, Job, Outbox, Task};
use crate::settings::{self, Settings};
use crate::store::{DESCRIPTION, Store};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long dropping something waits for its last words to leave.
pub(crate) const PARTING_TIMEOUT: Duration = Duration::from_secs(2);
const MIN_PAYLOAD_BYTES: usize = 1024;
/// A lost message is sent again whole, so larger ones would not pay.
const MAX_MESSAGE_BYTES: usize = 64 << 10;

/// A link to one space on a NATS server with JetStream. It reconnects by itself, for ever.
///
/// Clones share it. Calls that say "waits" block for a round trip or a few, and are for start-up
/// and shutdown; no other call touches the network.
#[derive(Clone)]
pub struct Connection(Arc<Shared>);

struct Shared {
    settings: Settings,
    names: Names,
    client: Client,
    max_message_bytes: usize,
    outbox: Arc<Outbox>,
    store: Store,
    counters: Arc<Counters>,
    board: Arc<Board>,
    description: OnceLock<Bytes>,
    network: Network,
}

/// A connection's totals since it was opened.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Traffic {
    /// Messages sent.
    pub sent: u64,
    /// Their payloads' bytes.
    pub sent_bytes: u64,
    /// Messages received.
    pub received: u64,
    /// Their payloads' bytes.
    pub received_bytes: u64,
    /// Messages dropped at a full queue, or for want of a server.
    pub dropped: u64,
    /// Messages dropped as malformed, of another version or meant for another space.
    pub refused: u64,
    /// Times that the server was lost.
    pub disconnections: u64,
    /// JetStream reads and writes that failed.
    pub store_failures: u64,
}

impl Connection {
    /// Connects, and opens the space's bucket, creating it if need be. Waits.
    pub fn open(settings: &Settings) -> Result<Self> {
        settings.check()?;
        let (names, counters) = (Names::new(&settings.space)?, Arc::<Counters>::default());
        let network = Network::start()?;
        let opening = (settings.clone(), names.bucket(), counters.clone());
        let (client, store, outbox) = network.wait(async move {
            let (settings, bucket, counters) = opening;
            let client = connect(&settings, counters.clone()).await?;
            let store = Store::open(client.clone(), bucket, settings.replicas, counters.clone());
            let outbox = Outbox::open(client.clone(), settings.queue_bytes, counters);
            Ok::<_, Error>((client, store.await?, Arc::new(outbox)))
        })?;
        Ok(Self(Arc::new(Shared {
            settings: settings.clone(),
            names,
            max_message_bytes: client.max_payload().min(MAX_MESSAGE_BYTES),
            client,
            outbox,
            store,
            counters,
            board: Arc::default(),
            description: OnceLock::new(),
            network,
        })))
    }

    /// Whether it has a server now.
    pub fn is_connected(&self) -> bool {
        self.0.client.connection_state() == State::Connected
    }

    /// Its counters.
    pub fn traffic(&self) -> Traffic {
        self.0.counters.traffic()
    }

    /// Serves Prometheus metrics of this connection and its nodes at `/metrics`, without
    /// authentication, and gives the address: port 0 picks a free one.
    pub fn serve_metrics(&self, address: SocketAddr) -> Result<SocketAddr> {
        let Shared { names, client, counters, board, .. } = &*self.0;
        let source = metrics::Source {
            space: names.space().into(),
            client: client.clone(),
            counters: counters.clone(),
            board: board.clone(),
        };
        self.wait(metrics::serve(address, source))
            .map_err(|cause| Error::Metrics { address, cause })
    }

    /// Gives a new space a description, in any form, and returns the one that the space has from
    /// now on: the first ever offered. It lets processes agree on their settings. Waits.
    pub fn describe(&self, description: &[u8]) -> Result<Vec<u8>> {
        let (store, offered) = (self.store(), Bytes::copy_from_slice(description));
        let in_force = self.wait(async move { store.get_or_set(DESCRIPTION, offered).await })?;
        self.0.description.get_or_init(|| in_force.clone().into());
        Ok(in_force)
    }

    /// The space's description: `None` in a new space, and empty if a coordinator started without
    /// one. Waits.
    pub fn description(&self) -> Result<Option<Vec<u8>>> {
        let store = self.store();
        self.wait(async move { store.get(DESCRIPTION).await })
    }

    /// Deletes all that is stored of the space: its description, map and checkpoints. Stop its
    /// processes first. Waits.
    pub fn delete_space(&self) -> Result<()> {
        let store = self.store();
        self.wait(async move { store.delete_bucket().await })
    }

    pub(crate) fn inbox(&self, subject: Subject) -> Result<Inbox> {
        let Shared { settings, client, counters, network, .. } = &*self.0;
        let client = client.clone();
        let subscribe = async move { timeout(CONNECT_TIMEOUT, client.subscribe(subject)).await };
        let cause = match self.wait(subscribe) {
            Ok(Ok(subscriber)) => {
                let (bytes, counters) = (settings.queue_bytes, counters.clone());
                return Ok(Inbox::open(&network.runtime, subscriber, bytes, counters));
            }
            Ok(Err(error)) => error.to_string(),
            Err(error) => error.to_string(),
        };
        Err(Error::Connect { servers: settings::list(&settings.servers()?), cause })
    }

    pub(crate) fn wait<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> T {
        self.0.network.wait(work)
    }

    pub(crate) fn start<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Job<T> {
        Job::start(&self.0.network.runtime, work)
    }

    pub(crate) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) -> Task {
        Task::spawn(&self.0.network.runtime, work)
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub(crate) fn names(&self) -> &Names {
        &self.0.names
    }

    pub(crate) fn max_message_bytes(&self) -> usize {
        self.0.max_message_bytes
    }

    pub(crate) fn outbox(&self) -> &Outbox {
        &self.0.outbox
    }

    pub(crate) fn store(&self) -> Store {
        self.0.store.clone()
    }

    pub(crate) fn counters(&self) -> &Counters {
        &self.0.counters
    }

    pub(crate) fn board(&self) -> &Arc<Board> {
        &self.0.board
    }

    /// What [`describe`](Self::describe) returned, if it was called.
    pub(crate) fn known_description(&self) -> Option<Bytes> {
        self.0.description.get().cloned()
    }
}

impl Counters {
    pub(crate) fn traffic(&self) -> Traffic {
        Traffic {
            sent: self.sent.get(),
            sent_bytes: self.sent_bytes.get(),
            received: self.received.get(),
            received_bytes: self.received_bytes.get(),
            dropped: self.dropped.get(),
            refused: self.refused.get(),
            disconnections: self.disconnections.get(),
            store_failures: self.store_failures.get(),
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let outbox = self.outbox.clone();
        self.network.wait(async move { timeout(PARTING_TIMEOUT, outbox.flush()).await.ok() });
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Connection").field(&self.0.settings).finish()
    }
}

async fn connect(settings: &Settings, counters: Arc<Counters>) -> Result<Client> {
    let servers = settings.servers()?;
    let failure = |cause: String| Error::Connect { servers: settings::list(&servers), cause };
    let options = (settings.options().await?)
        .name(format!("worldcell {}", settings.space))
        // The client's own queues count messages, and are kept short so that ours set the bound.
        .client_capacity(64)
        .subscription_capacity(4096)
        .ping_interval(Duration::from_secs(5))
        .reconnect_delay_callback(|tries| {
            Duration::from_millis(tries.clamp(1, 11) as u64 * 50 - 50)
        })
        .event_callback(move |event| {
            match event {
                Event::Disconnected => counters.disconnections.add(1),
                Event::SlowConsumer(_) => counters.dropped.add(1),
                _ => {}
            }
            async {}
        });
    let client = (timeout(CONNECT_TIMEOUT, options.connect(&servers[..])).await)
        .map_err(|_| failure("it does not answer".into()))?
        .map_err(|error| failure(error.to_string()))?;
    if client.max_payload() < MIN_PAYLOAD_BYTES {
        return Err(Error::invalid("the server's max_payload", "at least 1024 bytes"));
    }
    Ok(client)
}

/// The thread, which runs until this is dropped.
struct Network {
    runtime: Handle,
    _stop: oneshot::Sender<()>,
}

impl Network {
    fn start() -> Result<Self> {
        let (_stop, stopped) = oneshot::channel();
        let (started, runtime) = mpsc::channel();
        // The runtime is made and dropped there, since the host's thread may be in one of its own.
        let serve = move || match Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => {
                started.send(Ok(runtime.handle().clone())).ok();
                runtime.block_on(stopped).ok();
            }
            Err(error) => _ = started.send(Err(error)),
        };
        thread::Builder::new().name("worldcell-nats".into()).spawn(serve).map_err(Error::Thread)?;
        Ok(Self {
            runtime: runtime
                .recv()
                .expect("the thread reports how it started")
                .map_err(Error::Thread)?,
            _stop,
        })
    }

    fn wait<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> T {
        Job::start(&self.runtime, work).wait()
    }
}

/// A number that no other call, here or in another process, is likely to give. Never 0.
pub(crate) fn random() -> u64 {
    RandomState::new().hash_one(()).max(1)
}
