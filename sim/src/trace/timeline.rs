//! Rows to ticks. Nothing here grows with the number of ticks, only with the number of rows.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use super::rows::{Row, Table};
use super::time::{Step, TimeKind, UNITS_PER_SECOND};
use super::{TraceError, Warning};
use crate::MAX_TICKS;

/// Where an entity is on a tick on which it has a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sample {
    pub(super) tick: u32,
    pub(super) entity: u32,
    pub(super) x: f32,
    pub(super) y: f32,
}

#[derive(Clone, Debug)]
pub(super) struct Lifetime {
    pub(super) id: Box<str>,
    pub(super) first_tick: u32,
    pub(super) last_tick: u32,
    /// How many entities appeared before it; among those of one time, the file's order decides.
    pub(super) arrival: u32,
}

/// Entities are numbered by first tick and then by id, so that the order of rows does not matter.
#[derive(Clone, Debug)]
pub(super) struct Timeline {
    pub(super) entities: Vec<Lifetime>,
    /// By tick, then by entity.
    pub(super) samples: Vec<Sample>,
    /// Entities, by last tick.
    pub(super) departures: Vec<u32>,
}

impl Timeline {
    pub(super) fn new(
        table: Table,
        step: Option<Step>,
    ) -> Result<(Self, Vec<Warning>), TraceError> {
        let Table { mut rows, ids, time_kind, mut warnings } = table;
        rows.sort_unstable_by_key(|row| (row.time, row.entity, row.line));
        let span = rows.last().zip(rows.first()).map_or(0, |(last, first)| last.time - first.time);
        let ticks = match step {
            Some(step) => step.ticks_in(span).saturating_add(1),
            None => rows.chunk_by(|a, b| a.time == b.time).count() as u128,
        };
        if ticks > u128::from(MAX_TICKS) {
            return Err(TraceError::TooManyTicks(ticks));
        }
        warnings.extend(duplicate_rows(&rows));
        warnings.extend(lookalike_ids(&ids));
        if time_kind == TimeKind::TimeOfDay && span > 12 * 3600 * UNITS_PER_SECOND {
            warnings.push(Warning::MayCrossMidnight);
        }
        let (entities, samples) = sample_by_tick(&rows, ids, step);
        drop(rows);
        Ok((Self::renumbered(entities, samples), warnings))
    }

    fn renumbered(entities: Vec<Lifetime>, mut samples: Vec<Sample>) -> Self {
        let mut entities: Vec<(Lifetime, usize)> = entities.into_iter().zip(0..).collect();
        // Shorter first puts integers in numeric order.
        entities.sort_unstable_by(|(a, _), (b, _)| {
            (a.first_tick, a.id.len(), &a.id).cmp(&(b.first_tick, b.id.len(), &b.id))
        });
        let mut new_numbers = vec![0; entities.len()];
        for (new, &(_, old)) in entities.iter().enumerate() {
            new_numbers[old] = new as u32;
        }
        for tick in samples.chunk_by_mut(|a, b| a.tick == b.tick) {
            tick.iter_mut().for_each(|sample| sample.entity = new_numbers[sample.entity as usize]);
            tick.sort_unstable_by_key(|sample| sample.entity);
        }
        let entities: Vec<Lifetime> = entities.into_iter().map(|(entity, _)| entity).collect();
        let mut departures: Vec<u32> = (0..entities.len() as u32).collect();
        departures.sort_by_key(|&entity| entities[entity as usize].last_tick);
        Self { entities, samples, departures }
    }
}

/// Keeps each entity's latest row of each tick. `rows` are sorted.
fn sample_by_tick(
    rows: &[Row],
    ids: Vec<Box<str>>,
    step: Option<Step>,
) -> (Vec<Lifetime>, Vec<Sample>) {
    let lifetime = |id| Lifetime { id, first_tick: 0, last_tick: 0, arrival: 0 };
    let mut entities: Vec<Lifetime> = ids.into_iter().map(lifetime).collect();
    let mut latest_sample: Vec<Option<u32>> = vec![None; entities.len()];
    let mut samples: Vec<Sample> = Vec::new();
    let mut arrivals = Vec::with_capacity(entities.len());
    for (moment, same_time) in rows.chunk_by(|a, b| a.time == b.time).enumerate() {
        let elapsed = same_time[0].time - rows[0].time;
        let tick = step.map_or(moment as u32, |step| step.ticks_in(elapsed) as u32);
        for &Row { line, entity, x, y, .. } in same_time {
            let (lifetime, sample) =
                (&mut entities[entity as usize], Sample { tick, entity, x, y });
            let latest = &mut latest_sample[entity as usize];
            if latest.is_none() {
                lifetime.first_tick = tick;
                arrivals.push((moment, line, entity));
            }
            match *latest {
                Some(index) if lifetime.last_tick == tick => samples[index as usize] = sample,
                _ => {
                    *latest = Some(samples.len() as u32);
                    samples.push(sample);
                }
            }
            lifetime.last_tick = tick;
        }
    }
    arrivals.sort_unstable();
    for (arrival, (_, _, entity)) in arrivals.into_iter().enumerate() {
        entities[entity as usize].arrival = arrival as u32;
    }
    samples.shrink_to_fit();
    (entities, samples)
}

fn duplicate_rows(sorted: &[Row]) -> Option<Warning> {
    let mut pairs =
        sorted.array_windows().filter(|[a, b]| (a.time, a.entity) == (b.time, b.entity));
    let [earlier, later] = pairs.next()?;
    let count = 1 + pairs.count() as u64;
    Some(Warning::DuplicateRows { count, lines: [earlier.line, later.line] })
}

/// Finds a pair such as `Bob` and `bob`, `007` and `7`, or `1.5` and `1.50`.
fn lookalike_ids(ids: &[Box<str>]) -> Option<Warning> {
    let mut seen = FxHashMap::default();
    ids.iter().find_map(|id| {
        let bare = id.trim_start_matches('0');
        let bare = if bare.contains('.') { bare.trim_end_matches('0') } else { bare };
        match seen.entry(
            bare.trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect::<String>(),
        ) {
            Entry::Vacant(entry) => {
                entry.insert(id);
                None
            }
            Entry::Occupied(first) => {
                Some(Warning::LookalikeIds(first.get().to_string(), id.to_string()))
            }
        }
    })
}
