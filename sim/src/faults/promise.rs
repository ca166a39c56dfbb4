//! What the simulator checks, and how it reports a failure.

use std::fmt;

use crate::model::Mismatch;

/// A promise of the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Promise {
    /// No key has two acting owners, and each new owner of an entity has a newer epoch.
    OneOwner,
    /// An entity only disappears if it is despawned, or dies with a cell that never saved it. Then
    /// it is reported, if word of its spawn had time to reach a coordinator that survived.
    NothingLost,
    /// A despawned entity only returns if its cell died before saving the despawn.
    NothingRevived,
    /// What is handed over, or sent to an entity, arrives unchanged and at most once.
    IntactDelivery,
    /// The cells tile the space.
    Tiling,
    /// No client sees an entity leave, enter or go back in time because of a handoff.
    SteadyViews,
    /// A rule or a parent holds until the host changes it or the entity that it names despawns,
    /// and never passes to another entity with the same key.
    LastingRules,
    /// A client that follows the manual can apply every packet, and packet numbers only rise.
    UsablePackets,
    /// An event reaches a client unchanged and once, unless it is reliable and may have been lost.
    EventsOnce,
    /// Once faults stop, owners, ghosts, parents, chunks and clients' mirrors all become right.
    Convergence,
    /// No call that follows the rules is refused.
    NoRefusal,
}

/// A broken promise, and the seed that breaks it again.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("seed {seed}, tick {tick}: {promise:?} is broken: {detail}")]
#[non_exhaustive]
pub struct Violation {
    /// The run's seed.
    pub seed: u64,
    /// When it was noticed.
    pub tick: u32,
    /// What was promised.
    pub promise: Promise,
    /// What happened.
    pub detail: String,
}

#[derive(Debug)]
pub(super) struct Breach(pub(super) Promise, pub(super) String);

pub(super) type Checked<T = ()> = Result<T, Breach>;

impl From<worldcell::Error> for Breach {
    fn from(error: worldcell::Error) -> Self {
        Self(Promise::NoRefusal, error.to_string())
    }
}

impl From<Mismatch> for Breach {
    fn from(mismatch: Mismatch) -> Self {
        Self(Promise::UsablePackets, mismatch.to_string())
    }
}

pub(super) fn ensure(holds: bool, promise: Promise, detail: fmt::Arguments) -> Checked {
    if holds { Ok(()) } else { Err(Breach(promise, detail.to_string())) }
}
