//! The entity table of the designs that worldcell is compared with.

use worldcell_sim::{Frame, Scenario, View};

#[derive(Clone, Copy, Default)]
pub struct Entity {
    pub at: [f32; 2],
    /// Keys count up from 0 in scenarios and traces, so the other designs get away with 32 bits.
    pub key: u32,
    pub changed_tick: u32,
    pub update_bytes: u8,
    pub enter_bytes: u8,
    /// Into [`Curves`].
    pub curve: u16,
    pub alive: bool,
}

/// Entities by index.
#[derive(Default)]
pub struct Entities {
    pub all: Vec<Entity>,
    /// Counts frames, from 1.
    pub tick: u32,
}

impl Entities {
    pub fn apply(&mut self, frame: &Frame) {
        self.tick += 1;
        for despawn in &frame.despawns {
            self.all[despawn.index as usize].alive = false;
        }
        for spawn in &frame.spawns {
            *slot(&mut self.all, spawn.index) = Entity {
                at: [spawn.x, spawn.y],
                key: spawn.key.try_into().unwrap(),
                changed_tick: self.tick,
                update_bytes: spawn.update_bytes.try_into().unwrap(),
                enter_bytes: spawn.enter_bytes.try_into().unwrap(),
                curve: spawn.curve.map_or(0, |curve| curve + 1),
                alive: true,
            };
        }
        for (index, x, y) in new_positions(frame) {
            let entity = &mut self.all[index as usize];
            if entity.at != [x, y] {
                (entity.at, entity.changed_tick) = ([x, y], self.tick);
            }
        }
    }

    pub fn position(&self, index: u32) -> [f32; 2] {
        self.all[index as usize].at
    }

    pub fn alive(&self) -> impl Iterator<Item = (u32, &Entity)> {
        (0..).zip(&self.all).filter(|(_, entity)| entity.alive)
    }
}

pub fn new_positions(frame: &Frame) -> impl Iterator<Item = (u32, f32, f32)> {
    frame.teleports.iter().map(|jump| (jump.index, jump.x, jump.y)).chain(frame.moves.iter())
}

/// The item at `index`, after growing the table to hold it.
pub fn slot<T: Default>(table: &mut Vec<T>, index: u32) -> &mut T {
    if table.len() <= index as usize {
        table.resize_with(index as usize + 1, T::default);
    }
    &mut table[index as usize]
}

/// Witnesses by their entity's index, each with a design's own state `S`.
#[derive(Default)]
pub struct Witnesses<S> {
    slots: Vec<Option<(View, S)>>,
    order: Vec<([i32; 2], u32)>,
}

impl<S: Default> Witnesses<S> {
    pub fn apply(&mut self, frame: &Frame) {
        for despawn in &frame.despawns {
            if let Some(witness) = self.slots.get_mut(despawn.index as usize) {
                *witness = None;
            }
        }
        for spawn in &frame.spawns {
            if let Some(view) = spawn.view {
                *slot(&mut self.slots, spawn.index) = Some((view, S::default()));
            }
        }
    }

    /// Row by row of squares of side `square`, so that neighbours share cached data. Gives indices.
    pub fn in_spatial_order(
        &mut self,
        position: impl Fn(u32) -> [f32; 2],
        square: f32,
        mut visit: impl FnMut(u32, View, &mut S),
    ) {
        self.order.clear();
        for (index, _) in (0..).zip(&self.slots).filter(|(_, slot)| slot.is_some()) {
            let [x, y] = position(index);
            self.order.push(([(y / square) as i32, (x / square) as i32], index));
        }
        self.order.sort_unstable();
        for &(_, index) in &self.order {
            if let Some((view, state)) = &mut self.slots[index as usize] {
                visit(index, *view, state);
            }
        }
    }
}

/// The default curve, then the scenario's named ones.
pub struct Curves(Vec<(f32, f32, Option<f32>)>);

impl Curves {
    pub fn of(scenario: &Scenario) -> Self {
        let [min, max] = scenario.interest.curve;
        let named = scenario.curves.iter().map(|curve| (curve.min, curve.max, curve.range));
        Self([(min, max, None)].into_iter().chain(named).collect())
    }

    pub fn delta(&self, curve: u16, distance_squared: f32, radius: f32) -> f32 {
        let (min, max, range) = self.0[usize::from(curve)];
        min + (max - min) * (distance_squared.sqrt() / range.unwrap_or(radius)).min(1.0)
    }
}

pub fn distance_squared(from: [f32; 2], to: [f32; 2]) -> f32 {
    let [dx, dy] = [to[0] - from[0], to[1] - from[1]];
    dx * dx + dy * dy
}

/// The distance at which a typical witness of the scenario loses sight of an entity.
pub fn typical_reach(scenario: &Scenario) -> f32 {
    let radii = scenario.groups.iter().map(|group| {
        let radius = group.radius.unwrap_or(scenario.interest.radius);
        (radius.low + radius.high) / 2.0 * group.entities as f32
    });
    radii.sum::<f32>() / scenario.entities() as f32 + scenario.interest.hysteresis
}
