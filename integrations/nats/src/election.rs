//! The coordinator's lease, which is one key: who holds it (8 bytes), for how many milliseconds
//! (4 bytes), then the state that it last saved.
//!
//! The holder rewrites the key four times a lease. A standby that sees the same revision for a
//! whole lease, by its own clock, swaps itself in. Since the lease and the map change in one
//! compare-and-swap, a deposed coordinator cannot save over its successor.

use std::mem;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

// Unlike the standard one, it runs on through a suspend.
use boot_time::Instant;
use bytes::Bytes;
use tokio::time::{sleep, timeout};
use worldcell::CellId;

use crate::connection::Connection;
use crate::error::{Error, Result};
use crate::store::{DESCRIPTION, Entry, LEADER, PartSet, Store};
use crate::task::{Task, lock, random};
use crate::timings::PARTING_TIMEOUT;

/// The holder after one has stepped down.
const NOBODY: u64 = 0;

/// What the host's thread and the network's tell each other. It is never locked across a wait.
#[derive(Debug, Default)]
pub(crate) struct Leadership {
    held_until: Option<Instant>,
    /// Set when another has held the lease: what it saved, which may be nothing.
    pub(crate) rivals_state: Option<Bytes>,
    /// This process's latest state, and the highest id that it knows to be taken.
    pub(crate) to_save: Option<(Bytes, Option<CellId>)>,
    pub(crate) failure: Option<Error>,
}

impl Leadership {
    pub(crate) fn is_held(&self) -> bool {
        self.held_until.is_some_and(|until| Instant::now() < until)
    }
}

/// Tries for the lease, and then keeps it, until dropped.
#[derive(Debug)]
pub(crate) struct Election {
    candidate: Candidate,
    renewal: Option<Task>,
    connection: Connection,
}

#[derive(Clone, Debug)]
struct Candidate {
    id: u64,
    lease: Duration,
    store: Store,
    description: Bytes,
    leadership: Arc<Mutex<Leadership>>,
    /// Another's revision, and since when it has been there.
    watched: Option<(u64, Instant)>,
    /// Ids up to this one are known to be counted as taken.
    reserved: Option<CellId>,
    /// `Alternate` only after a write that is known to have succeeded.
    next_part_set: PartSet,
}

/// What the key holds.
struct Record {
    holder: u64,
    lease: Duration,
    state: Bytes,
}

impl Record {
    fn parse(value: &[u8]) -> Option<Self> {
        let (&holder, rest) = value.split_first_chunk()?;
        let (&millis, state) = rest.split_first_chunk()?;
        let lease = Duration::from_millis(u32::from_le_bytes(millis).into());
        Some(Self { holder: u64::from_le_bytes(holder), lease, state: state.to_vec().into() })
    }

    fn to_bytes(&self) -> Bytes {
        let millis = self.lease.as_millis() as u32;
        [&self.holder.to_le_bytes()[..], &millis.to_le_bytes(), &self.state].concat().into()
    }
}

impl Election {
    pub(crate) fn enter(connection: &Connection, lease: Duration) -> Result<Self> {
        let description = connection.known_description();
        let candidate = Candidate {
            id: random(),
            lease,
            store: connection.store(),
            description: description
                .map_or_else(|| connection.describe(&[]).map(Into::into), Ok)?,
            leadership: Arc::default(),
            watched: None,
            reserved: None,
            next_part_set: PartSet::Fresh,
        };
        let renewal = Some(connection.network().spawn(candidate.clone().run()));
        Ok(Self { candidate, renewal, connection: connection.clone() })
    }

    pub(crate) fn leadership(&self) -> MutexGuard<'_, Leadership> {
        self.candidate.leadership()
    }
}

impl Drop for Election {
    /// Steps down, so that a standby need not wait.
    fn drop(&mut self) {
        self.renewal = None;
        if self.leadership().is_held() {
            let step_down = self.candidate.clone().step_down();
            self.connection
                .network()
                .wait(async { timeout(PARTING_TIMEOUT, step_down).await.ok() });
        }
    }
}

impl Candidate {
    fn leadership(&self) -> MutexGuard<'_, Leadership> {
        lock(&self.leadership)
    }

    async fn run(mut self) {
        loop {
            let began = Instant::now();
            // An answer that took longer than the lease would be of no use.
            let outcome = timeout(self.lease, self.try_for_lease()).await.unwrap_or_else(|_| {
                let cause = format!("it did not answer within {:?}", self.lease);
                Err(Error::Store { action: "settle who leads".into(), cause, is_transient: true })
            });
            match outcome {
                Ok(true) => sleep((self.lease / 4).saturating_sub(began.elapsed())).await,
                Ok(false) => sleep(self.lease / 16).await,
                Err(error @ Error::NewerVersion { .. }) => {
                    return self.leadership().failure = Some(error);
                }
                // The holder could not renew either, and gets a whole lease to do so.
                Err(error) => {
                    self.store.bucket.broker.faults.report(error);
                    self.watched = None;
                    sleep(self.lease / 16).await;
                }
            }
        }
    }

    /// Says whether it holds the lease.
    async fn try_for_lease(&mut self) -> Result<bool> {
        let entry = self.store.look(LEADER).await?;
        let found = self.read(&entry).await?;
        match &found {
            // The space is new, or the server has lost its data.
            None => {
                self.store.get_or_set(DESCRIPTION, self.description.clone()).await?;
                (self.reserved, self.next_part_set) = (None, PartSet::Fresh);
            }
            Some(record) if record.holder == self.id => {}
            Some(Record { holder, lease, state }) => {
                *self.leadership() =
                    Leadership { rivals_state: Some(state.clone()), ..<_>::default() };
                self.next_part_set = PartSet::Fresh;
                let watched = self.watched.filter(|&(revision, _)| revision == entry.revision);
                let (_, since) =
                    *self.watched.insert(watched.unwrap_or((entry.revision, Instant::now())));
                if *holder != NOBODY && since.elapsed() < *lease {
                    return Ok(false);
                }
            }
        }
        let asked_at = Instant::now();
        let is_held = self.write(&entry, self.id, found).await?;
        if is_held {
            // The rest of the lease is a margin for clocks that run at different rates.
            self.leadership().held_until = Some(asked_at + self.lease * 7 / 8);
            self.reserve_taken_ids().await?;
        }
        Ok(is_held)
    }

    /// A damaged value counts as a stranger's that saved nothing.
    async fn read(&self, entry: &Entry) -> Result<Option<Record>> {
        let stranger = || Record { holder: !self.id | 1, lease: self.lease, state: Bytes::new() };
        match self.store.read(entry).await {
            Err(Error::Damaged { .. }) => Ok(Some(stranger())),
            value => Ok(value?.map(|value| Record::parse(&value).unwrap_or_else(stranger))),
        }
    }

    async fn write(&mut self, entry: &Entry, holder: u64, found: Option<Record>) -> Result<bool> {
        let own = self.leadership().to_save.as_ref().map(|(state, _)| state.clone());
        let state = own.or(found.map(|record| record.state)).unwrap_or_default();
        let record = Record { holder, lease: self.lease, state }.to_bytes();
        let part_set = mem::replace(&mut self.next_part_set, PartSet::Fresh);
        let is_written = self.store.swap(entry, record, part_set).await?;
        if is_written {
            self.next_part_set = PartSet::Alternate;
        }
        Ok(is_written)
    }

    /// Repairs the counter of ids, should the server have lost writes to it.
    async fn reserve_taken_ids(&mut self) -> Result<()> {
        let taken = self.leadership().to_save.as_ref().and_then(|&(_, taken)| taken);
        if let Some(last) = taken.filter(|_| taken > self.reserved)
            && self.store.reserve_ids(last).await?
        {
            self.reserved = taken;
        }
        Ok(())
    }

    async fn step_down(mut self) -> Result<()> {
        loop {
            let entry = self.store.look(LEADER).await?;
            let own = self.read(&entry).await?.filter(|record| record.holder == self.id);
            // A last renewal may still be on its way.
            if own.is_none() || self.write(&entry, NOBODY, own).await? {
                return Ok(());
            }
        }
    }
}
