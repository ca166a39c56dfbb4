//! The coordinator's lease, which is one key: who holds it (8 bytes), for how many milliseconds
//! (4 bytes), then the state that it last saved.
//!
//! The holder rewrites the key four times a lease. A standby that sees the same revision for a
//! whole lease, by its own clock, swaps itself in. Since the lease and the map change in one
//! compare-and-swap, a deposed coordinator cannot save over its successor.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use tokio::time::{sleep, sleep_until, timeout};
use worldcell::CellId;

use crate::connection::{Connection, PARTING_TIMEOUT, random};
use crate::error::{Error, Result};
use crate::post::Task;
use crate::store::{DESCRIPTION, NEXT_CELL, SEAT, Slot, Store};

/// The holder after one has stepped down.
const NOBODY: u64 = 0;

/// What the host's thread and the network's tell each other. It is never locked across a wait.
#[derive(Debug, Default)]
pub(crate) struct Standing {
    held_until: Option<Instant>,
    /// Set when another has held the seat: what it saved, which may be nothing.
    pub(crate) inheritance: Option<Bytes>,
    /// This process's latest state, and the highest id that it knows to be taken.
    pub(crate) to_save: Option<(Bytes, Option<CellId>)>,
    pub(crate) failure: Option<Error>,
}

impl Standing {
    pub(crate) fn is_held(&self) -> bool {
        self.held_until.is_some_and(|until| Instant::now() < until)
    }
}

#[derive(Debug)]
pub(crate) struct Seat {
    claimant: Claimant,
    renewal: Option<Task>,
    connection: Connection,
}

#[derive(Clone, Debug)]
struct Claimant {
    id: u64,
    lease: Duration,
    store: Store,
    description: Bytes,
    standing: Arc<Mutex<Standing>>,
    /// Another's revision, and since when it has been there.
    watched: Option<(u64, Instant)>,
    /// Ids up to this one are known to be counted as taken.
    counted: Option<CellId>,
}

/// What the key holds.
struct Entry {
    holder: u64,
    lease: Duration,
    state: Bytes,
}

impl Entry {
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

impl Seat {
    /// Keeps trying for the seat, and then keeps it, until dropped.
    pub(crate) fn claim(connection: &Connection) -> Result<Self> {
        let description = connection.known_description();
        let claimant = Claimant {
            id: random(),
            lease: connection.settings().takeover_after,
            store: connection.store(),
            description: description
                .map_or_else(|| connection.describe(&[]).map(Into::into), Ok)?,
            standing: Arc::default(),
            watched: None,
            counted: None,
        };
        let renewal = Some(connection.spawn(claimant.clone().run()));
        Ok(Self { claimant, renewal, connection: connection.clone() })
    }

    pub(crate) fn standing(&self) -> MutexGuard<'_, Standing> {
        self.claimant.standing()
    }
}

impl Drop for Seat {
    /// Steps down, so that a standby need not wait.
    fn drop(&mut self) {
        self.renewal = None;
        if self.standing().is_held() {
            let claimant = self.claimant.clone();
            self.connection
                .wait(async move { timeout(PARTING_TIMEOUT, claimant.leave()).await.ok() });
        }
    }
}

impl Claimant {
    fn standing(&self) -> MutexGuard<'_, Standing> {
        self.standing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn run(mut self) {
        loop {
            let renew_at = Instant::now() + self.lease / 4;
            // A request that was under way when the server went is never answered.
            match timeout(self.lease, self.try_for_seat()).await {
                Ok(Ok(true)) => sleep_until(renew_at.into()).await,
                Ok(Ok(false)) => sleep(self.lease / 16).await,
                Ok(Err(error @ Error::NewerVersion { .. })) => {
                    return self.standing().failure = Some(error);
                }
                // The holder could not renew either, and gets a whole lease to do so.
                Ok(Err(_)) | Err(_) => {
                    self.watched = None;
                    sleep(self.lease / 16).await;
                }
            }
        }
    }

    /// Says whether it holds the seat.
    async fn try_for_seat(&mut self) -> Result<bool> {
        let slot = self.store.look(SEAT).await?;
        let found = self.read(&slot).await?;
        match &found {
            // The space is new, or the server has lost its data.
            None => {
                self.store.get_or_set(DESCRIPTION, self.description.clone()).await?;
                self.counted = None;
            }
            Some(entry) if entry.holder == self.id => {}
            Some(Entry { holder, lease, state }) => {
                *self.standing() = Standing { inheritance: Some(state.clone()), ..<_>::default() };
                let watched = self.watched.filter(|&(revision, _)| revision == slot.revision);
                let (_, since) =
                    *self.watched.insert(watched.unwrap_or((slot.revision, Instant::now())));
                if *holder != NOBODY && since.elapsed() < *lease {
                    return Ok(false);
                }
            }
        }
        let asked_at = Instant::now();
        let is_held = self.write(&slot, self.id, found).await?;
        if is_held {
            // The rest of the lease is a margin for clocks that run at different rates.
            self.standing().held_until = Some(asked_at + self.lease * 7 / 8);
            self.count_taken_ids().await?;
        }
        Ok(is_held)
    }

    /// A damaged value counts as a stranger's that saved nothing.
    async fn read(&self, slot: &Slot) -> Result<Option<Entry>> {
        let stranger = || Entry { holder: !self.id | 1, lease: self.lease, state: Bytes::new() };
        match self.store.read(slot).await {
            Err(Error::Damaged { .. }) => Ok(Some(stranger())),
            value => Ok(value?.map(|value| Entry::parse(&value).unwrap_or_else(stranger))),
        }
    }

    async fn write(&self, slot: &Slot, holder: u64, found: Option<Entry>) -> Result<bool> {
        let own = self.standing().to_save.as_ref().map(|(state, _)| state.clone());
        let is_renewal = found.as_ref().is_some_and(|entry| entry.holder == self.id);
        let state = own.or(found.map(|entry| entry.state)).unwrap_or_default();
        let entry = Entry { holder, lease: self.lease, state }.to_bytes();
        if is_renewal {
            self.store.swap(slot, entry).await
        } else {
            self.store.seize(slot, entry).await
        }
    }

    /// Repairs the counter of ids, should the server have lost writes to it.
    async fn count_taken_ids(&mut self) -> Result<()> {
        let taken = self.standing().to_save.as_ref().and_then(|&(_, taken)| taken);
        if let Some(CellId(last)) = taken.filter(|_| taken > self.counted) {
            self.store.count(NEXT_CELL, |next| next.max(last.saturating_add(1))).await?;
            self.counted = taken;
        }
        Ok(())
    }

    async fn leave(&self) -> Result<()> {
        loop {
            let slot = self.store.look(SEAT).await?;
            let own = self.read(&slot).await?.filter(|entry| entry.holder == self.id);
            // A last renewal may still be on its way.
            if own.is_none() || self.write(&slot, NOBODY, own).await? {
                return Ok(());
            }
        }
    }
}
