//! Messages on their way out.

use std::sync::Arc;

use async_nats::Subject;
use bytes::Bytes;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

use super::budget::{Budget, Permit};
use crate::broker::Broker;
use crate::error::Error;
use crate::task::Network;

#[derive(Debug)]
enum Outgoing {
    Message(Subject, Bytes, Permit),
    Flush(oneshot::Sender<()>),
}

#[derive(Debug)]
pub(crate) struct Outbox {
    queue: UnboundedSender<Outgoing>,
    budget: Budget,
    broker: Arc<Broker>,
}

impl Outbox {
    pub(crate) fn open(network: &Network, broker: Arc<Broker>) -> Self {
        let (queue, outgoing) = unbounded_channel();
        network.detach(publish(outgoing, broker.clone()));
        Self { queue, budget: Budget::new(broker.settings.queue_bytes), broker }
    }

    pub(crate) fn send(&self, subject: Subject, bytes: &[u8]) {
        if let Some(permit) = self.budget.admit(&subject, bytes.len(), &self.broker) {
            self.queue.send(Outgoing::Message(subject, Bytes::copy_from_slice(bytes), permit)).ok();
        }
    }

    /// Ends once everything queued so far is on the socket or dropped.
    pub(crate) fn flush(&self) -> oneshot::Receiver<()> {
        let (done, flushed) = oneshot::channel();
        self.queue.send(Outgoing::Flush(done)).ok();
        flushed
    }
}

async fn publish(mut queue: UnboundedReceiver<Outgoing>, broker: Arc<Broker>) {
    let counters = &broker.counters;
    while let Some(outgoing) = queue.recv().await {
        // What waited out a reconnection would be stale, and be sent again anyway.
        match (outgoing, broker.is_connected()) {
            (Outgoing::Message(subject, bytes, _permit), true) => {
                let length = bytes.len();
                if let Err(error) = broker.client().publish(subject.clone(), bytes).await {
                    counters.dropped.add(1);
                    // The error's own text has the message's size, so each would count as new.
                    let cause = format!("{} ({} bytes)", error.kind(), broker.max_payload());
                    broker.faults.report(Error::Dropped { subject: subject.to_string(), cause });
                } else {
                    counters.sent.add(1);
                    counters.sent_bytes.add(length);
                }
            }
            (Outgoing::Message(..), false) => counters.dropped.add(1),
            (Outgoing::Flush(done), true) => {
                broker.client().flush().await.ok();
                done.send(()).ok();
            }
            (Outgoing::Flush(_), false) => {}
        }
    }
}
