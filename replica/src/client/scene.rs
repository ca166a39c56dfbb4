//! Applying records to what a client holds, and noting what they changed.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

use super::decode::{Decoded, Record};
use super::track::{Track, Tracks};
use crate::schema::Schema;

/// A repeated event is recognised among this many.
const REMEMBERED_EVENTS: usize = 1 << 14;

#[derive(Clone, Debug)]
pub(super) enum News {
    Spawned(u64),
    Changed(u64, u64),
    Despawned(u64),
    Event(u64, Range<usize>),
}

/// A datagram's number, its base's, and its tick.
pub(super) type Stamp = (u32, u32, u64);

#[derive(Clone, Debug, Default)]
pub(super) struct Scene {
    pub(super) tracks: Tracks,
    pub(super) shown: usize,
    pub(super) news: Vec<News>,
    serials: BTreeSet<u64>,
    serials_by_age: VecDeque<u64>,
}

impl Scene {
    pub(super) fn clear(&mut self) {
        let Self { tracks, mut news, .. } = std::mem::take(self);
        let shown = tracks.ids.keys().filter(|&&key| tracks.shown(key).is_some());
        news.extend(shown.map(|&key| News::Despawned(key)));
        self.news = news;
    }

    /// Skips a record that no longer fits, as an earlier one removed or replaced its entity.
    pub(super) fn apply(&mut self, schema: &Schema, decoded: &Decoded, stamp: Stamp) {
        let (number, base, tick) = stamp;
        let blob = |range: &Range<usize>| &decoded.bytes[range.clone()];
        for record in &decoded.records {
            match *record {
                Record::Enter { id, key, kind } => {
                    if self.tracks.get(id).is_none_or(|old| (old.key, old.kind) != (key, kind)) {
                        for old in
                            [self.tracks.ids.get(&key).copied(), Some(id)].into_iter().flatten()
                        {
                            self.leave(old, false);
                        }
                        let track = Track::new(key, kind, &schema.layouts[kind], number, tick);
                        self.tracks.insert(id, track);
                    }
                }
                Record::State { id, motion } => {
                    let Some(track) = self.tracks.get_mut(id) else { continue };
                    if !std::mem::replace(&mut track.is_shown, true) {
                        self.shown += 1;
                        self.news.push(News::Spawned(track.key));
                    }
                    let layout = &schema.layouts[track.kind];
                    let sample = track.open(layout.columns.len(), number, base, tick);
                    if let Some(motion) = motion {
                        let has_moved = sample.motion != motion;
                        (sample.motion, sample.motion_tick) = (motion, tick);
                        self.edit(id, layout.position, |_| has_moved);
                    }
                }
                Record::Code { id, field, code } => self.edit(id, 1 << field, |track| {
                    let columns = &schema.layouts[track.kind].columns;
                    let at = track.codes.len() - columns.len() + field;
                    columns.get(field).is_some_and(|column| code <= column.highest_code)
                        && std::mem::replace(&mut track.codes[at], code) != code
                }),
                Record::Bytes { id, field, ref bytes } => self.edit(id, 1 << field, |track| {
                    track.blobs.get_mut(field).is_some_and(|old| old.set(blob(bytes)))
                }),
                Record::Part { id, part, ref bytes } => self.edit(id, 1 << part.field, |track| {
                    track.blobs.get_mut(part.field).is_some_and(|old| old.add(part, blob(bytes)))
                }),
                Record::Owner { id, is_owned } => self.edit(id, 0, |track| {
                    std::mem::replace(&mut track.is_owned, is_owned) != is_owned
                }),
                Record::Leave { id, is_kept } => self.leave(id, is_kept),
                Record::Event { serial, id, ref payload } => {
                    if self.is_new_event(serial) {
                        self.news.push(News::Event(id, payload.clone()));
                    }
                }
            }
        }
    }

    /// Runs `change`, which says whether it made a difference to `fields`.
    fn edit(&mut self, id: u32, fields: u64, change: impl FnOnce(&mut Track) -> bool) {
        let Some(track) = self.tracks.get_mut(id) else { return };
        if change(track) && track.is_shown {
            match self.news.last_mut() {
                Some(News::Spawned(key)) if *key == track.key => {}
                Some(News::Changed(key, earlier)) if *key == track.key => *earlier |= fields,
                _ => self.news.push(News::Changed(track.key, fields)),
            }
        }
    }

    fn leave(&mut self, id: u32, is_kept: bool) {
        if let Some(track) = self.tracks.get_mut(id).filter(|track| track.is_shown) {
            track.is_shown = false;
            self.shown -= 1;
            self.news.push(News::Despawned(track.key));
        }
        if !is_kept {
            self.tracks.remove(id);
        }
    }

    fn is_new_event(&mut self, serial: u64) -> bool {
        let is_new = self.serials.insert(serial);
        if is_new {
            self.serials_by_age.push_back(serial);
            if self.serials_by_age.len() > REMEMBERED_EVENTS {
                self.serials_by_age.pop_front().map(|oldest| self.serials.remove(&oldest));
            }
        }
        is_new
    }
}
