//! Plays a timeline as frames.

use super::timeline::{Keyframe, Timeline};
use crate::frame::{Despawn, Frame, Spawn};

/// A [`Trace`](crate::Trace) being played.
#[derive(Clone, Debug)]
pub struct TraceFrames<'a> {
    timeline: &'a Timeline,
    /// Those of the latest frame.
    played: &'a [Keyframe],
    /// Those still to come, like `departures`.
    keyframes: &'a [Keyframe],
    departures: &'a [u32],
    template: Spawn,
    witnesses: usize,
    tick: u32,
}

impl<'a> TraceFrames<'a> {
    pub(super) fn new(timeline: &'a Timeline, template: Spawn, witnesses: usize) -> Self {
        let Timeline { keyframes, departures, .. } = timeline;
        Self { timeline, played: &[], keyframes, departures, template, witnesses, tick: 0 }
    }

    /// Overwrites `frame` with the next tick. The tick after the last despawns whoever is left.
    pub fn fill(&mut self, frame: &mut Frame) {
        frame.clear();
        let entities = &self.timeline.entities;
        while let [index, rest @ ..] = self.departures
            && entities[*index as usize].last_tick < self.tick
        {
            frame.despawns.push(Despawn { index: *index, key: (*index).into() });
            self.departures = rest;
        }
        let due = self.keyframes.iter().take_while(|keyframe| keyframe.tick == self.tick).count();
        (self.played, self.keyframes) = self.keyframes.split_at(due);
        for &Keyframe { tick, entity: index, pose } in self.played {
            let (entity, x, y) = (&entities[index as usize], pose.x, pose.y);
            if entity.first_tick == tick {
                let view =
                    self.template.view.filter(|_| (entity.arrival as usize) < self.witnesses);
                frame.spawns.push(Spawn { index, key: index.into(), x, y, view, ..self.template });
            } else {
                frame.moves.push(index, x, y);
            }
        }
        self.tick = self.tick.saturating_add(1);
    }

    /// `(index, height, facing in degrees)` of each entity that the latest frame spawned or moved.
    pub fn poses(&self) -> impl Iterator<Item = (u32, f32, f32)> {
        self.played.iter().map(|key| (key.entity, key.pose.height, key.pose.facing_degrees))
    }
}
