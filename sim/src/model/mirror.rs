//! A client's copy of its view. It follows the manual's rules, and fails on a packet that a real
//! client could not apply.

use std::collections::BTreeMap;

use super::datagram::{Datagram, Record, State};
use super::mismatch::{Mismatch, ensure};

#[derive(Debug)]
struct Replica {
    state: State,
    /// Every version received since it entered.
    versions: Vec<u64>,
}

#[derive(Debug, Default)]
pub(crate) struct Mirror {
    session: u32,
    next_number: u64,
    shown: BTreeMap<u64, Replica>,
}

impl Mirror {
    /// The entities that it shows, by key.
    pub(crate) fn states(&self) -> impl Iterator<Item = (u64, State)> {
        self.shown.iter().map(|(&key, replica)| (key, replica.state))
    }

    pub(crate) fn forget(&mut self) {
        self.shown.clear();
    }

    /// Says whether the datagram was applied. One that is older than the newest is dropped.
    pub(crate) fn receive(&mut self, datagram: &Datagram) -> Result<bool, Mismatch> {
        if datagram.number < self.next_number {
            return Ok(false);
        }
        self.next_number = datagram.number + 1;
        if std::mem::replace(&mut self.session, datagram.session) != datagram.session {
            self.forget();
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
        if let Record::Enter(state) | Record::Update { state, .. } = record
            && let Some(parent) = state.parent.filter(|parent| parent.key != own_key)
        {
            ensure!(self.shown.contains_key(&parent.key), "comes before its parent {}", parent.key);
        }
        match *record {
            Record::Leave { ref child_links } => {
                self.shown.remove(&key);
                let is_tied =
                    |state: State| state.parent.is_some_and(|it| child_links.contains(&it.serial));
                let child = self.states().find(|&(_, state)| key != own_key && is_tied(state));
                ensure!(child.is_none(), "leaves before its child {child:?}");
            }
            Record::Enter(state) => {
                self.shown.insert(key, Replica { state, versions: vec![state.version] });
            }
            Record::Update { state, baseline } => {
                let replica = self.shown.get_mut(&key).filter(|it| it.state.life == state.life);
                let Some(replica) = replica else {
                    return Err(Mismatch("is updated, but never entered".into()));
                };
                let is_held =
                    |base: Option<u64>| base.is_some_and(|it| replica.versions.contains(&it));
                ensure!(baseline.is_none_or(is_held), "has a baseline that the client never had");
                replica.state = state;
                replica.versions.push(state.version);
            }
        }
        Ok(())
    }
}
