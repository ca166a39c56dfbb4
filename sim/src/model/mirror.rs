//! A client's copy of its view. It follows the manual's rules, and fails on a packet that a real
//! client could not apply.

use std::collections::{BTreeMap, BTreeSet};

use super::datagram::{Datagram, Record, Sent, State};
use super::mismatch::{Mismatch, ensure};

#[derive(Debug)]
struct Replica {
    latest: Sent,
    /// Every version received since it entered, each with its detail level.
    versions: Vec<(u64, u8)>,
}

impl Replica {
    fn has_had(&self, version: u64, detail: u8) -> bool {
        self.versions.iter().any(|held| held.0 == version && held.1 <= detail)
    }

    fn take(&mut self, sent: Sent) {
        self.latest = sent;
        self.versions.push((sent.state.version, sent.detail));
    }
}

#[derive(Debug, Default)]
pub(crate) struct Mirror {
    /// Whether updates may come for entities that it lacks.
    pub(super) has_early_updates: bool,
    session: u32,
    next_number: u64,
    shown: BTreeMap<u64, Replica>,
    retained: BTreeMap<u64, Replica>,
    /// The ids of the events that it has applied, by serial and on their own.
    events: BTreeMap<u64, u64>,
    event_ids: BTreeSet<u64>,
}

impl Mirror {
    pub(crate) fn session(&self) -> u32 {
        self.session
    }

    /// The entities that it shows, by key.
    pub(crate) fn states(&self) -> impl Iterator<Item = (u64, State)> {
        self.shown.iter().map(|(&key, replica)| (key, replica.latest.state))
    }

    /// The entities that it keeps out of view, by key.
    pub(crate) fn retained(&self) -> impl Iterator<Item = (u64, State)> {
        self.retained.iter().map(|(&key, replica)| (key, replica.latest.state))
    }

    /// Whether it has had an entity's latest state in this much detail, and knows if it is its own.
    pub(crate) fn shows_as(&self, key: u64, detail: u8, is_own: bool) -> bool {
        self.shown.get(&key).is_some_and(|replica| {
            replica.has_had(replica.latest.state.version, detail) && replica.latest.is_own == is_own
        })
    }

    pub(crate) fn has_applied(&self, event_id: u64) -> bool {
        self.event_ids.contains(&event_id)
    }

    /// Says whether the datagram was applied. One that is older than the newest is dropped.
    pub(crate) fn receive(&mut self, datagram: &Datagram) -> Result<bool, Mismatch> {
        if datagram.number < self.next_number {
            return Ok(false);
        }
        self.next_number = datagram.number + 1;
        if std::mem::replace(&mut self.session, datagram.session) != datagram.session {
            self.shown.clear();
            self.retained.clear();
        }
        for (key, record) in &datagram.records {
            self.apply(*key, record, datagram.witness_key).map_err(|Mismatch(fault)| {
                let Datagram { number, witness_key, .. } = datagram;
                Mismatch(format!("in packet {number} for {witness_key}, {key} {fault}"))
            })?;
        }
        Ok(true)
    }

    fn apply(&mut self, key: u64, record: &Record, own_key: u64) -> Result<(), Mismatch> {
        let sent = match *record {
            Record::Event { id } => {
                let first = self.events.insert(key, id);
                let is_new = self.event_ids.insert(id);
                ensure!(
                    first == (!is_new).then_some(id),
                    "is the serial of event {id} and {first:?}"
                );
                return Ok(());
            }
            Record::Leave { ref child_links, is_retained } => {
                let copy = self.shown.remove(&key).or(self.retained.remove(&key));
                self.retained.extend(copy.filter(|_| is_retained).map(|copy| (key, copy)));
                let is_tied =
                    |state: State| state.parent.is_some_and(|it| child_links.contains(&it.serial));
                let child = self.states().find(|&(_, state)| key != own_key && is_tied(state));
                ensure!(child.is_none(), "leaves before its child {child:?}");
                return Ok(());
            }
            Record::Enter(sent) => {
                self.retained.remove(&key);
                let versions = vec![(sent.state.version, sent.detail)];
                self.shown.insert(key, Replica { latest: sent, versions });
                sent
            }
            Record::Return(sent) => {
                let copy = self.retained.remove(&key).or(self.shown.remove(&key));
                let is_good = |it: &Replica| {
                    it.latest.state == sent.state && it.has_had(sent.state.version, sent.detail)
                };
                ensure!(copy.as_ref().is_some_and(is_good), "returns as {sent:?}, from {copy:?}");
                self.shown.extend(copy.map(|copy| (key, Replica { latest: sent, ..copy })));
                sent
            }
            Record::Update { sent, baseline } => {
                // An early update may meet a copy from before, whose new parent has yet to come.
                let is_early = self.has_early_updates && baseline.is_none();
                let is_ahead = is_early && !self.has_parent(sent, own_key);
                let replica = self.shown.get_mut(&key).filter(|_| !is_ahead);
                let Some(replica) = replica.filter(|it| it.latest.state.life == sent.state.life)
                else {
                    ensure!(is_early, "is updated, but never entered");
                    return Ok(());
                };
                let is_held =
                    |base: Option<u64>| base.is_some_and(|it| replica.has_had(it, sent.detail));
                ensure!(
                    baseline.is_none_or(is_held),
                    "has baseline {baseline:?}, unlike {replica:?}"
                );
                replica.take(sent);
                sent
            }
        };
        ensure!(self.has_parent(sent, own_key), "comes before its parent: {sent:?}");
        Ok(())
    }

    fn has_parent(&self, sent: Sent, own_key: u64) -> bool {
        sent.state.parent.is_none_or(|it| it.key == own_key || self.shown.contains_key(&it.key))
    }
}
