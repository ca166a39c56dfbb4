//! A group, under way: where its members may go, and the random numbers that place them.

use std::array;

use super::Scenario;
use super::group::Group;
use super::motion::{Body, Walls};
use super::random::Random;
use super::settings::Span;

#[derive(Clone, Debug)]
pub(super) struct Herd {
    pub(super) group: Group,
    pub(super) random: Random,
    pub(super) curves: Vec<Option<u16>>,
    pub(super) radius: Span<f32>,
    /// Whether its witnesses have a cone, which turns with them.
    pub(super) aims: bool,
    /// Indices, in the order that the last draw left them.
    pub(super) members: Vec<u32>,
    /// The indices of the entities that its members start at.
    pub(super) origins: Vec<u32>,
    walls: Walls,
    towns: Vec<[f32; 2]>,
    /// How far the group has drifted, and how far it may.
    offset: Body,
    offset_walls: Walls,
    bounds: Walls,
}

impl Herd {
    pub(super) fn new(scenario: &Scenario, number: usize) -> Self {
        let group = &scenario.groups[number];
        let (walls, bounds) = (Walls::new(scenario.area_of(group)), Walls::new(scenario.bounds));
        let mut random = Random::new(scenario.seed, number as u64);
        let mut towns = group.towns_at.clone();
        towns.extend((0..group.towns.min(group.entities)).map(|_| walls.anywhere(&mut random)));
        let mut curves: Vec<_> =
            group.curves.iter().map(|name| scenario.curve_named(name)).collect();
        if curves.is_empty() {
            curves.push(None);
        }
        Self {
            group: group.clone(),
            random,
            curves,
            radius: scenario.radius_of(group),
            aims: scenario.viewpoints_of(group).any(|viewpoint| viewpoint.cone.is_some()),
            members: Vec::with_capacity(group.entities as usize),
            origins: Vec::new(),
            walls,
            towns,
            offset: Body { position: [0.0; 2], velocity: group.drift },
            offset_walls: Walls {
                low: array::from_fn(|axis| bounds.low[axis] - walls.low[axis]),
                high: array::from_fn(|axis| bounds.high[axis] - walls.high[axis]),
            },
            bounds,
        }
    }

    pub(super) fn drifts(&self) -> bool {
        self.group.drift != [0.0; 2]
    }

    pub(super) fn drift(&mut self) {
        self.offset.step(self.offset_walls);
    }

    /// Where a member is, once the drift is added.
    pub(super) fn position_of(&self, body: Body) -> [f32; 2] {
        if !self.drifts() {
            return body.position;
        }
        self.bounds.clamp(array::from_fn(|axis| body.position[axis] + self.offset.position[axis]))
    }

    /// Whether the member of this rank, which is one that can move, stands still on this tick.
    pub(super) fn rests(&self, rank: u32, tick: u64) -> bool {
        let Some(moving_ticks) = self.group.moving_ticks else { return false };
        let period = (f64::from(moving_ticks) / self.group.moving).round().min(1e9) as u64;
        let phase = u64::from(rank) * period / self.members.len() as u64;
        (tick + phase) % period >= moving_ticks.into()
    }

    /// The walls of the member that has this home.
    pub(super) fn walls_round(&self, home: [f32; 2]) -> Walls {
        let Some(roam) = self.group.roam else { return self.walls };
        let corner = |offset: f32| self.walls.clamp(home.map(|middle| middle + offset));
        Walls { low: corner(-roam), high: corner(roam) }
    }

    /// A member's home, and its first position.
    pub(super) fn somewhere(&mut self) -> [[f32; 2]; 2] {
        let home = self.home();
        // Anywhere in its square, so that the crowd is as dense at the start as it will stay.
        match self.group.roam {
            Some(_) => [home, self.walls_round(home).anywhere(&mut self.random)],
            None => [home; 2],
        }
    }

    pub(super) fn height(&mut self) -> f32 {
        let Span { low, high } = self.group.height;
        match self.group.floors {
            _ if low == high => low,
            None => self.random.between(low, high),
            Some(floors) => {
                let floor = self.random.below(floors as usize) as f32;
                (low + (high - low) * floor / (floors - 1).max(1) as f32).min(high)
            }
        }
    }

    /// A member other than the `drawn` already drawn this tick: one step of a Fisher–Yates shuffle.
    pub(super) fn draw(&mut self, drawn: usize) -> u32 {
        let pick = drawn + self.random.below(self.members.len() - drawn);
        self.members.swap(drawn, pick);
        self.members[drawn]
    }

    fn home(&mut self) -> [f32; 2] {
        if self.towns.is_empty() {
            return self.walls.anywhere(&mut self.random);
        }
        // Roaming adds its own variance, so the homes take less for the town to have its sigma.
        let Group { sigma, roam, .. } = self.group;
        let sigma = roam.map_or(sigma, |roam| (sigma * sigma - roam * roam / 3.0).max(0.0).sqrt());
        let position = self.towns[self.random.below(self.towns.len())];
        // A step out from the centre folds a town that overlaps a wall, and leaves no pile on it.
        let mut body = Body { position, velocity: self.random.gaussian(sigma) };
        body.step(self.walls);
        body.position
    }
}
