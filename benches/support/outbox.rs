//! What the designs that worldcell is compared with output.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Leave,
    Enter,
    Update,
}

/// One item of a packet, by key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sent {
    pub witness: u32,
    pub kind: Kind,
    pub entity: u32,
}

/// A design whose output can be listed, outside the timing.
pub trait Sender {
    /// What the last tick sent, each witness's items together.
    fn sent(&self) -> impl Iterator<Item = Sent>;
}

/// Where a design puts the keys that it sends.
pub trait Sink: Default {
    fn clear(&mut self);
    fn push(&mut self, key: u32);
    /// Says whose and what the keys since the last call were.
    fn label(&mut self, witness_key: u32, kind: Kind);
    fn sum_of_keys(&self) -> u64;
}

/// Keeps a tick's packets, each one's keys in one run.
#[derive(Default)]
pub struct Outbox {
    keys: Vec<u32>,
    /// Witness, kind, and where the run ends.
    runs: Vec<(u32, Kind, usize)>,
}

impl Outbox {
    pub fn iter(&self) -> impl Iterator<Item = Sent> {
        let mut start = 0;
        self.runs.iter().flat_map(move |&(witness, kind, end)| {
            let keys = &self.keys[std::mem::replace(&mut start, end)..end];
            keys.iter().map(move |&entity| Sent { witness, kind, entity })
        })
    }
}

impl Sink for Outbox {
    fn clear(&mut self) {
        self.keys.clear();
        self.runs.clear();
    }

    fn push(&mut self, key: u32) {
        self.keys.push(key);
    }

    fn label(&mut self, witness_key: u32, kind: Kind) {
        self.runs.push((witness_key, kind, self.keys.len()));
    }

    fn sum_of_keys(&self) -> u64 {
        self.keys.iter().map(|&key| u64::from(key)).sum()
    }
}

/// Keeps no packets: each key is used the moment that it is chosen.
#[derive(Default)]
pub struct RunningSum(u64);

impl Sink for RunningSum {
    fn clear(&mut self) {
        self.0 = 0;
    }

    fn push(&mut self, key: u32) {
        self.0 += u64::from(key);
    }

    fn label(&mut self, _witness_key: u32, _kind: Kind) {}

    fn sum_of_keys(&self) -> u64 {
        self.0
    }
}
