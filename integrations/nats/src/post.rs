//! Core NATS messages, through bounded queues between the host's thread and the network's.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Instant;

use async_nats::connection::State;
use async_nats::{Client, Subject, Subscriber};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::runtime::Handle;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::AbortHandle;

use crate::queue::{Budget, Ticket};

#[derive(Debug, Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    pub(crate) fn add(&self, count: usize) {
        self.0.fetch_add(count as u64, Relaxed);
    }

    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Counters {
    pub(crate) sent: Counter,
    pub(crate) sent_bytes: Counter,
    pub(crate) received: Counter,
    pub(crate) received_bytes: Counter,
    pub(crate) dropped: Counter,
    pub(crate) refused: Counter,
    pub(crate) disconnections: Counter,
    pub(crate) store_failures: Counter,
}

/// A background task that ends with its owner.
#[derive(Debug)]
pub(crate) struct Task(Option<AbortHandle>);

impl Task {
    pub(crate) fn spawn(runtime: &Handle, work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(Some(runtime.spawn(work).abort_handle()))
    }

    /// Lets it run to its end.
    pub(crate) fn detach(mut self) {
        self.0 = None;
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.iter().for_each(AbortHandle::abort);
    }
}

/// Background work whose result the host's thread picks up. Dropping it cancels it.
#[derive(Debug)]
pub(crate) struct Job<T> {
    result: mpsc::Receiver<T>,
    _task: Task,
}

impl<T: Send + 'static> Job<T> {
    pub(crate) fn start(runtime: &Handle, work: impl Future<Output = T> + Send + 'static) -> Self {
        let (done, result) = mpsc::channel();
        Self { result, _task: Task::spawn(runtime, async move { _ = done.send(work.await) }) }
    }

    pub(crate) fn poll(&self) -> Option<T> {
        self.result.try_recv().ok()
    }

    pub(crate) fn wait(self) -> T {
        self.result.recv().expect("the network thread outlives its connection")
    }
}

#[derive(Debug)]
enum Outgoing {
    Message(Subject, Bytes, Ticket),
    Flush(tokio::sync::oneshot::Sender<()>),
}

#[derive(Debug)]
pub(crate) struct Outbox {
    queue: UnboundedSender<Outgoing>,
    budget: Budget,
    counters: Arc<Counters>,
}

impl Outbox {
    /// Must be called on the runtime.
    pub(crate) fn open(client: Client, queue_bytes: usize, counters: Arc<Counters>) -> Self {
        let (queue, outgoing) = unbounded_channel();
        tokio::spawn(publish(outgoing, client, counters.clone()));
        Self { queue, budget: Budget::new(queue_bytes), counters }
    }

    pub(crate) fn send(&self, subject: Subject, bytes: &[u8]) {
        let message = |ticket| Outgoing::Message(subject, Bytes::copy_from_slice(bytes), ticket);
        if self.budget.admit(bytes.len()).is_none_or(|it| self.queue.send(message(it)).is_err()) {
            self.counters.dropped.add(1);
        }
    }

    /// Ends once everything queued so far is on the socket or dropped.
    pub(crate) async fn flush(&self) {
        let (done, wait) = tokio::sync::oneshot::channel();
        self.queue.send(Outgoing::Flush(done)).ok();
        wait.await.ok();
    }
}

async fn publish(mut queue: UnboundedReceiver<Outgoing>, client: Client, counters: Arc<Counters>) {
    while let Some(outgoing) = queue.recv().await {
        // What waited out a reconnection would be stale, and be sent again anyway.
        let is_connected = client.connection_state() == State::Connected;
        match outgoing {
            Outgoing::Message(subject, bytes, _ticket) => {
                let length = bytes.len();
                if is_connected && client.publish(subject, bytes).await.is_ok() {
                    counters.sent.add(1);
                    counters.sent_bytes.add(length);
                } else {
                    counters.dropped.add(1);
                }
            }
            Outgoing::Flush(done) if is_connected => {
                client.flush().await.ok();
                done.send(()).ok();
            }
            Outgoing::Flush(_) => {}
        }
    }
}

/// The messages of one subject.
#[derive(Debug)]
pub(crate) struct Inbox {
    queue: mpsc::Receiver<(Bytes, Instant, Ticket)>,
    /// A message that was looked at, but came after the deadline.
    late: Option<(Bytes, Instant, Ticket)>,
    _pump: Task,
}

impl Inbox {
    pub(crate) fn open(
        runtime: &Handle,
        mut subscriber: Subscriber,
        queue_bytes: usize,
        counters: Arc<Counters>,
    ) -> Self {
        let (sender, queue) = mpsc::channel();
        let budget = Budget::new(queue_bytes);
        let pump = async move {
            while let Some(message) = subscriber.next().await {
                counters.received.add(1);
                counters.received_bytes.add(message.payload.len());
                match budget.admit(message.payload.len()) {
                    Some(ticket) => _ = sender.send((message.payload, Instant::now(), ticket)),
                    None => counters.dropped.add(1),
                }
            }
        };
        Self { queue, late: None, _pump: Task::spawn(runtime, pump) }
    }

    /// The next message that has arrived by the deadline, which it waits for. Leaving later ones
    /// in the queue means that no flood can hold a caller's loop for ever.
    pub(crate) fn next_before(&mut self, deadline: Instant) -> Option<Bytes> {
        let patience = deadline.saturating_duration_since(Instant::now());
        self.late = self.late.take().or_else(|| self.queue.recv_timeout(patience).ok());
        self.late.take_if(|(_, arrived, _)| *arrived <= deadline).map(|(bytes, ..)| bytes)
    }
}
