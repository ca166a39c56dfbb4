//! The messages of one subject, on their way in.

use std::sync::{Arc, mpsc};
use std::time::Instant;

use async_nats::{Client, Subject, Subscriber};
use futures_util::StreamExt;
use tokio::sync::watch;
use tokio::task::coop::unconstrained;

use super::budget::{Budget, Permit};
use crate::broker::{Broker, Interruption};
use crate::error::{Error, Result};
use crate::task::{Network, Task};

#[derive(Debug)]
struct Arrival {
    bytes: Vec<u8>,
    at: Instant,
    _permit: Permit,
}

#[derive(Debug)]
pub(crate) struct Inbox {
    queue: mpsc::Receiver<Arrival>,
    /// A message that was looked at, but came after the deadline.
    late: Option<Arrival>,
    _pump: Task,
}

impl Inbox {
    /// A server answers a subscription only to refuse it, so this waits for `round_trip`, which is
    /// any later request.
    pub(crate) fn open(
        network: &Network,
        broker: &Arc<Broker>,
        subject: Subject,
        round_trip: impl Future<Output = ()> + Send + 'static,
    ) -> Result<Self> {
        let (sender, queue) = mpsc::channel();
        let pump = Pump { subject, broker: broker.clone(), clients: broker.watch_client(), sender };
        let (pump, subscriber) = network.wait(async move {
            let mut subscriber = None;
            let subscribe = async {
                subscriber = pump.subscribe().await;
                round_trip.await;
            };
            let quoted = format!("Subscription to \"{}\"", pump.subject);
            let concerns = |words: &str| words.contains(&quoted) || is_subscription_limit(words);
            match pump.broker.unless_interrupted(concerns, subscribe).await {
                Err(Interruption::Refused(cause)) => Err(Error::Refused { cause }),
                _ => Ok((pump, subscriber)),
            }
        })?;
        // Tokio would stop it after 128 messages, while the client delivers all that it has read.
        Ok(Self { queue, late: None, _pump: network.spawn(unconstrained(pump.run(subscriber))) })
    }

    /// The next message that has arrived by the deadline, which it waits for. Leaving later ones
    /// in the queue means that no flood can hold a caller's loop for ever.
    pub(crate) fn next_before(&mut self, deadline: Instant) -> Option<Vec<u8>> {
        let patience = deadline.saturating_duration_since(Instant::now());
        self.late = self.late.take().or_else(|| self.queue.recv_timeout(patience).ok());
        self.late.take_if(|arrival| arrival.at <= deadline).map(|arrival| arrival.bytes)
    }
}

fn is_subscription_limit(words: &str) -> bool {
    words.eq_ignore_ascii_case("maximum subscriptions exceeded")
}

/// Moves messages from the client's queue to the inbox's.
struct Pump {
    subject: Subject,
    broker: Arc<Broker>,
    clients: watch::Receiver<Client>,
    sender: mpsc::Sender<Arrival>,
}

impl Pump {
    /// Fails only on a closed client or a malformed subject, which cannot be.
    async fn subscribe(&self) -> Option<Subscriber> {
        self.broker.client().subscribe(self.subject.clone()).await.ok()
    }

    async fn run(mut self, mut subscriber: Option<Subscriber>) {
        let budget = Budget::new(self.broker.settings.queue_bytes);
        if subscriber.is_none() {
            subscriber = self.subscribe().await;
        }
        while let Some(messages) = &mut subscriber {
            tokio::select! {
                biased;
                Some(message) = messages.next() => self.deliver(&message.payload, &budget),
                _ = self.clients.changed() => subscriber = self.subscribe().await,
            }
        }
    }

    /// Copies the payload, since the client's slice keeps a whole read buffer alive.
    fn deliver(&self, payload: &[u8], budget: &Budget) {
        self.broker.counters.received.add(1);
        self.broker.counters.received_bytes.add(payload.len());
        if let Some(_permit) = budget.admit(&self.subject, payload.len(), &self.broker) {
            self.sender.send(Arrival { bytes: payload.into(), at: Instant::now(), _permit }).ok();
        }
    }
}
