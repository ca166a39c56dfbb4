//! Plays a timeline as frames.

use std::mem;

use super::timeline::{Keyframe, Timeline};
use crate::frame::{Despawn, Frame, Spawn, Turn};

/// A [`Trace`](crate::Trace) being played.
#[derive(Clone, Debug)]
pub struct TraceFrames<'a> {
    timeline: &'a Timeline,
    /// By index: the latest height, and facing in degrees.
    last_seen: Vec<[f32; 2]>,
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
        let last_seen = vec![[0.0; 2]; timeline.entities.len()];
        Self { timeline, last_seen, keyframes, departures, template, witnesses, tick: 0 }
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
        let (played, rest) = self.keyframes.split_at(due);
        self.keyframes = rest;
        for &Keyframe { tick, entity: index, pose } in played {
            let (entity, x, y, z) = (&entities[index as usize], pose.x, pose.y, pose.height);
            let view = self.template.view.filter(|_| (entity.arrival as usize) < self.witnesses);
            let facing = || {
                let (sin, cos) = libm::sincos(f64::from(pose.facing_degrees).to_radians());
                [cos as f32, sin as f32]
            };
            let before = &mut self.last_seen[index as usize];
            let [old_z, old_degrees] = mem::replace(before, [z, pose.facing_degrees]);
            if entity.first_tick == tick {
                let (key, facing) = (index.into(), facing());
                frame.spawns.push(Spawn { index, key, x, y, z, facing, view, ..self.template });
                continue;
            }
            frame.moves.push(index, x, y);
            if z != old_z {
                frame.heights.push((index, z));
            }
            if pose.facing_degrees != old_degrees && view.is_some() {
                frame.turns.push(Turn { index, group: self.template.group, facing: facing() });
            }
        }
        self.tick = self.tick.saturating_add(1);
    }
}
