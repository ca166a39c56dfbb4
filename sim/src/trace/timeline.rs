//! Rows to ticks. Nothing here grows with the number of ticks, only with the number of rows.

use super::error::TraceError;
use super::rows::{Pose, Table, TableRow};
use super::time::Step;
use crate::MAX_TICKS;

/// Where an entity is on a tick on which it has a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Keyframe {
    pub(super) tick: u32,
    pub(super) entity: u32,
    pub(super) pose: Pose,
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
    pub(super) keyframes: Vec<Keyframe>,
    /// Entities, by last tick.
    pub(super) departures: Vec<u32>,
}

impl Timeline {
    pub(super) fn new(table: Table, step: Option<Step>) -> Result<Self, TraceError> {
        let span = table.span();
        let Table { rows, ids, .. } = table;
        let ticks = match step {
            Some(step) => step.ticks_in(span).saturating_add(1),
            None => rows.chunk_by(|a, b| a.time == b.time).count() as u128,
        };
        if ticks > u128::from(MAX_TICKS) {
            return Err(TraceError::TooManyTicks(ticks));
        }
        let (entities, keyframes) = keyframes_by_tick(&rows, ids, step);
        drop(rows);
        Ok(Self::renumbered(entities, keyframes))
    }

    fn renumbered(entities: Vec<Lifetime>, mut keyframes: Vec<Keyframe>) -> Self {
        let mut entities: Vec<(Lifetime, usize)> = entities.into_iter().zip(0..).collect();
        // Shorter first puts integers in numeric order.
        entities.sort_unstable_by(|(a, _), (b, _)| {
            (a.first_tick, a.id.len(), &a.id).cmp(&(b.first_tick, b.id.len(), &b.id))
        });
        let mut new_numbers = vec![0; entities.len()];
        for (new, &(_, old)) in entities.iter().enumerate() {
            new_numbers[old] = new as u32;
        }
        for tick in keyframes.chunk_by_mut(|a, b| a.tick == b.tick) {
            tick.iter_mut()
                .for_each(|keyframe| keyframe.entity = new_numbers[keyframe.entity as usize]);
            tick.sort_unstable_by_key(|keyframe| keyframe.entity);
        }
        let entities: Vec<Lifetime> = entities.into_iter().map(|(entity, _)| entity).collect();
        let mut departures: Vec<u32> = (0..entities.len() as u32).collect();
        departures.sort_by_key(|&entity| entities[entity as usize].last_tick);
        Self { entities, keyframes, departures }
    }
}

/// Keeps each entity's latest row of each tick. `rows` are sorted.
fn keyframes_by_tick(
    rows: &[TableRow],
    ids: Vec<Box<str>>,
    step: Option<Step>,
) -> (Vec<Lifetime>, Vec<Keyframe>) {
    let lifetime = |id| Lifetime { id, first_tick: 0, last_tick: 0, arrival: 0 };
    let mut entities: Vec<Lifetime> = ids.into_iter().map(lifetime).collect();
    let mut latest_keyframe: Vec<Option<u32>> = vec![None; entities.len()];
    let mut keyframes: Vec<Keyframe> = Vec::new();
    let mut arrivals = Vec::with_capacity(entities.len());
    for (moment, same_time) in rows.chunk_by(|a, b| a.time == b.time).enumerate() {
        let elapsed = same_time[0].time - rows[0].time;
        let tick = step.map_or(moment as u32, |step| step.ticks_in(elapsed) as u32);
        for &TableRow { line, entity, pose, .. } in same_time {
            let (lifetime, keyframe) =
                (&mut entities[entity as usize], Keyframe { tick, entity, pose });
            let latest = &mut latest_keyframe[entity as usize];
            if latest.is_none() {
                lifetime.first_tick = tick;
                arrivals.push((moment, line, entity));
            }
            match *latest {
                Some(index) if lifetime.last_tick == tick => keyframes[index as usize] = keyframe,
                _ => {
                    *latest = Some(keyframes.len() as u32);
                    keyframes.push(keyframe);
                }
            }
            lifetime.last_tick = tick;
        }
    }
    arrivals.sort_unstable();
    for (arrival, (_, _, entity)) in arrivals.into_iter().enumerate() {
        entities[entity as usize].arrival = arrival as u32;
    }
    keyframes.shrink_to_fit();
    (entities, keyframes)
}
