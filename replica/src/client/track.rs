//! A client's copy of one entity: its recent states, and the long values that are on their way.

use std::collections::{BTreeMap, VecDeque};

use crate::schema::Layout;
use crate::wire::{Motion, Part};

/// States are kept for this long, to interpolate between.
const HISTORY_TICKS: u64 = 32;

/// The state that one datagram left.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sample {
    pub(super) number: u32,
    pub(super) tick: u64,
    pub(super) motion: Motion,
    /// Earlier than `tick` if that datagram had only other fields.
    pub(super) motion_tick: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Blob {
    pub(super) bytes: Vec<u8>,
    assembly: Option<Box<Assembly>>,
}

/// It holds only what has arrived, so a claimed length costs no memory.
#[derive(Clone, Debug, Default)]
struct Assembly {
    transfer: u32,
    front: Vec<u8>,
    later: BTreeMap<u32, Vec<u8>>,
    held_bytes: usize,
}

impl Blob {
    /// Says whether the value differs from the old one.
    pub(super) fn set(&mut self, bytes: &[u8]) -> bool {
        self.assembly = None;
        let differs = self.bytes != bytes;
        bytes.clone_into(&mut self.bytes);
        differs
    }

    /// Says whether this completes a value that differs from the old one.
    pub(super) fn add(&mut self, part: Part, bytes: &[u8]) -> bool {
        self.assembly.take_if(|assembly| assembly.transfer != part.transfer);
        let new = || Box::new(Assembly { transfer: part.transfer, ..Assembly::default() });
        let assembly = self.assembly.get_or_insert_with(new);
        assembly.held_bytes += bytes.len();
        assembly.later.insert(part.offset, bytes.to_vec());
        while let Some(next) = assembly.later.remove(&(assembly.front.len() as u32)) {
            assembly.front.extend(next);
        }
        // No byte arrives twice, so this is the end even of parts that do not fit together.
        match self.assembly.take_if(|assembly| assembly.held_bytes >= part.total as usize) {
            Some(whole) if whole.front.len() == part.total as usize => self.set(&whole.front),
            _ => false,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Track {
    pub(super) key: u64,
    pub(super) kind: usize,
    pub(super) is_shown: bool,
    pub(super) is_owned: bool,
    /// Oldest first, and never empty.
    pub(super) samples: VecDeque<Sample>,
    /// A code for each field of each sample.
    pub(super) codes: VecDeque<u64>,
    /// By field, or empty for a kind without bytes.
    pub(super) blobs: Vec<Blob>,
}

impl Track {
    pub(super) fn new(key: u64, kind: usize, layout: &Layout, number: u32, tick: u64) -> Self {
        let blobs = if layout.blobs == 0 { 0 } else { layout.columns.len() };
        Self {
            key,
            kind,
            is_shown: false,
            is_owned: false,
            samples: [Sample { number, tick, ..Sample::default() }].into(),
            codes: layout.columns.iter().map(|column| column.default_code).collect(),
            blobs: vec![Blob::default(); blobs],
        }
    }

    pub(super) fn newest(&self) -> &Sample {
        &self.samples[self.samples.len() - 1]
    }

    /// The state as of a base.
    pub(super) fn as_of(&self, base: u32) -> Option<&Sample> {
        self.samples.iter().rfind(|sample| sample.number <= base)
    }

    /// Makes the newest sample that of this datagram, and forgets those that are of no more use.
    pub(super) fn open(&mut self, fields: usize, number: u32, base: u32, tick: u64) -> &mut Sample {
        if self.newest().number != number {
            let is_past = |next: &Sample| next.number <= base && next.tick + HISTORY_TICKS <= tick;
            while self.samples.get(1).is_some_and(is_past) {
                self.samples.pop_front();
                self.codes.drain(..fields);
            }
            self.samples.push_back(Sample { number, tick, ..*self.newest() });
            (0..fields).for_each(|_| self.codes.push_back(self.codes[self.codes.len() - fields]));
        }
        let last = self.samples.len() - 1;
        &mut self.samples[last]
    }
}

/// Every entity that a client holds, shown or not.
#[derive(Clone, Debug, Default)]
pub(super) struct Tracks {
    by_id: Vec<Option<Box<Track>>>,
    pub(super) ids: BTreeMap<u64, u32>,
}

impl Tracks {
    pub(super) fn get(&self, id: u32) -> Option<&Track> {
        self.by_id.get(id as usize)?.as_deref()
    }

    pub(super) fn get_mut(&mut self, id: u32) -> Option<&mut Track> {
        self.by_id.get_mut(id as usize)?.as_deref_mut()
    }

    pub(super) fn shown(&self, key: u64) -> Option<&Track> {
        self.get(*self.ids.get(&key)?).filter(|track| track.is_shown)
    }

    /// Its id and its key must be free.
    pub(super) fn insert(&mut self, id: u32, track: Track) {
        self.by_id.resize(self.by_id.len().max(id as usize + 1), None);
        self.ids.insert(track.key, id);
        self.by_id[id as usize] = Some(Box::new(track));
    }

    pub(super) fn remove(&mut self, id: u32) {
        if let Some(track) = self.by_id.get_mut(id as usize).and_then(Option::take) {
            self.ids.remove(&track.key);
        }
    }
}
