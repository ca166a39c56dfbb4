//! Running a scenario: placing its entities and moving them.

use std::array;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::dice::Dice;
use super::{Group, Interest, Scenario};
use crate::frame::{Despawn, Frame, Spawn, Teleport, View};

/// A scenario's endless run of frames. The first spawns every entity, with its index as its key.
#[derive(Clone, Debug)]
pub struct Frames {
    tick: u64,
    next_key: u64,
    witnesses: u32,
    load: f32,
    interest: Interest,
    herds: Vec<Herd>,
    /// By index.
    walkers: Vec<Walker>,
}

/// A group, under way.
#[derive(Clone, Debug)]
struct Herd {
    group: Group,
    dice: Dice,
    walls: Walls,
    towns: Vec<[f32; 2]>,
    curves: Vec<Option<u16>>,
    radius: [f32; 2],
    /// Indices, in the order that the last draw left them.
    members: Vec<u32>,
    /// How far the group has drifted, and how far it may.
    offset: Body,
    offset_walls: Walls,
    bounds: Walls,
}

#[derive(Clone, Copy, Debug, Default)]
struct Walker {
    /// Before the herd's drift.
    body: Body,
    /// The middle of the square that it roams in.
    home: [f32; 2],
    key: u64,
    /// The tick of its last spawn or teleport.
    placed_at: u64,
    herd: u16,
    curve: Option<u16>,
    moves: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Body {
    position: [f32; 2],
    velocity: [f32; 2],
}

#[derive(Clone, Copy, Debug)]
struct Walls {
    low: [f32; 2],
    high: [f32; 2],
}

impl Frames {
    pub(super) fn new(scenario: &Scenario) -> Self {
        let mut herds: Vec<Herd> =
            (0..scenario.groups.len()).map(|number| Herd::new(scenario, number)).collect();
        Self {
            tick: 0,
            next_key: 0,
            witnesses: scenario.witnesses,
            load: scenario.cells.load_of_each(scenario.entities() as usize),
            interest: scenario.interest.clone(),
            walkers: deal(&mut herds, scenario.entities()),
            herds,
        }
    }

    /// Replaces what `frame` holds with the next tick's changes.
    pub fn fill(&mut self, frame: &mut Frame) {
        frame.clear();
        if self.tick == 0 {
            frame.spawns.extend((0..self.walkers.len() as u32).map(|index| self.spawn(index)));
        } else {
            for herd in 0..self.herds.len() {
                self.drift_and_relocate(herd, frame);
            }
            self.walk(frame);
        }
        self.tick += 1;
    }

    fn drift_and_relocate(&mut self, number: usize, frame: &mut Frame) {
        let herd = &mut self.herds[number];
        herd.offset.step(herd.offset_walls);

        let size = herd.members.len();
        let respawns = portion(size as f64 * herd.group.respawns, self.tick - 1);
        let teleports = portion(size as f64 * herd.group.teleports, self.tick - 1);
        for drawn in 0..(respawns + teleports).min(size) {
            let index = self.herds[number].draw(drawn);
            if drawn < respawns {
                frame.despawns.push(Despawn { index, key: self.walkers[index as usize].key });
                frame.spawns.push(self.spawn(index));
            } else {
                let [x, y] = self.place(index);
                frame.teleports.push(Teleport { index, x, y });
            }
        }
    }

    fn walk(&mut self, frame: &mut Frame) {
        for (index, walker) in (0..).zip(&mut self.walkers) {
            let herd = &self.herds[usize::from(walker.herd)];
            if walker.placed_at < self.tick && (walker.moves || herd.drifts()) {
                walker.body.step(herd.walls_round(walker.home));
                let [x, y] = herd.position_of(walker.body);
                frame.moves.push(index, x, y);
            }
        }
    }

    fn spawn(&mut self, index: u32) -> Spawn {
        let [x, y] = self.place(index);
        let walker = &mut self.walkers[index as usize];
        let herd = &mut self.herds[usize::from(walker.herd)];
        walker.key = self.next_key;
        self.next_key += 1;

        // Drawn for everyone, so that the number of witnesses does not change the movement.
        let radius = herd.dice.between(herd.radius[0], herd.radius[1]);
        let Interest { hysteresis, budget, update_bytes: sizes, enter_bytes, .. } = self.interest;
        let size_count = u64::from(sizes.high - sizes.low) + 1;
        Spawn {
            index,
            key: walker.key,
            x,
            y,
            update_bytes: sizes.low + (u64::from(index) % size_count) as u32,
            enter_bytes,
            load: self.load,
            curve: walker.curve,
            view: (index < self.witnesses).then_some(View {
                radius,
                hysteresis,
                budget_bytes: herd.group.budget.unwrap_or(budget),
            }),
        }
    }

    /// Gives an entity a fresh position and heading.
    fn place(&mut self, index: u32) -> [f32; 2] {
        let walker = &mut self.walkers[index as usize];
        let herd = &mut self.herds[usize::from(walker.herd)];
        let speed = if walker.moves { herd.group.speed } else { 0.0 };
        walker.home = herd.somewhere();
        // Anywhere in its square, so that the crowd is as dense at the start as it will stay.
        let position = match herd.group.roam {
            Some(_) => herd.walls_round(walker.home).anywhere(&mut herd.dice),
            None => walker.home,
        };
        walker.body = Body { position, velocity: herd.dice.heading(speed) };
        walker.placed_at = self.tick;
        herd.position_of(walker.body)
    }
}

/// Hands out indices to whichever herd has the smallest share of its members so far, so that the
/// first entities, which are the witnesses, are a fair sample and include every group.
fn deal(herds: &mut [Herd], entities: u32) -> Vec<Walker> {
    let mut walkers = Vec::with_capacity(entities as usize);
    let mut turns: BinaryHeap<_> = (0..herds.len()).map(|number| Reverse((0, number))).collect();
    while let Some(Reverse((_, number))) = turns.pop() {
        let herd = &mut herds[number];
        let (dealt, size) = (herd.members.len() as u64, u64::from(herd.group.entities));
        if dealt < size {
            herd.members.push(walkers.len() as u32);
            walkers.push(Walker {
                herd: number as u16,
                curve: herd.curves[dealt as usize % herd.curves.len()],
                moves: herd.group.speed > 0.0 && portion(herd.group.moving, dealt) > 0,
                ..Walker::default()
            });
            turns.push(Reverse((((dealt + 1) << 32) / size, number)));
        }
    }
    walkers
}

/// Whole numbers that average `rate` over successive turns.
fn portion(rate: f64, turn: u64) -> usize {
    ((rate * (turn + 1) as f64) as u64 - (rate * turn as f64) as u64) as usize
}

impl Herd {
    fn new(scenario: &Scenario, number: usize) -> Self {
        let group = &scenario.groups[number];
        let (walls, bounds) = (Walls::new(scenario.area_of(group)), Walls::new(scenario.bounds));
        let mut dice = Dice::new(scenario.seed, number as u64);
        let mut towns = group.towns_at.clone();
        towns.extend((0..group.towns.min(group.entities)).map(|_| walls.anywhere(&mut dice)));
        let mut curves: Vec<_> =
            group.curves.iter().map(|name| scenario.curve_named(name)).collect();
        if curves.is_empty() {
            curves.push(None);
        }
        let radius = scenario.radius_of(group);
        Self {
            group: group.clone(),
            dice,
            walls,
            towns,
            curves,
            radius: [radius.low, radius.high],
            members: Vec::with_capacity(group.entities as usize),
            offset: Body { position: [0.0; 2], velocity: group.drift },
            offset_walls: Walls {
                low: array::from_fn(|axis| bounds.low[axis] - walls.low[axis]),
                high: array::from_fn(|axis| bounds.high[axis] - walls.high[axis]),
            },
            bounds,
        }
    }

    fn drifts(&self) -> bool {
        self.group.drift != [0.0; 2]
    }

    fn position_of(&self, body: Body) -> [f32; 2] {
        if !self.drifts() {
            return body.position;
        }
        self.bounds.clamp(array::from_fn(|axis| body.position[axis] + self.offset.position[axis]))
    }

    fn walls_round(&self, home: [f32; 2]) -> Walls {
        let Some(roam) = self.group.roam else { return self.walls };
        let corner = |offset: f32| self.walls.clamp(home.map(|middle| middle + offset));
        Walls { low: corner(-roam), high: corner(roam) }
    }

    /// The spread of homes that, with the roaming round them, gives a town its `sigma`.
    fn sigma_of_homes(&self) -> f32 {
        let Group { sigma, roam, .. } = self.group;
        roam.map_or(sigma, |roam| (sigma * sigma - roam * roam / 3.0).max(0.0).sqrt())
    }

    fn somewhere(&mut self) -> [f32; 2] {
        if self.towns.is_empty() {
            return self.walls.anywhere(&mut self.dice);
        }
        let position = self.towns[self.dice.below(self.towns.len())];
        // A step out from the centre folds a town that overlaps a wall, and leaves no pile on it.
        let mut body = Body { position, velocity: self.dice.gaussian(self.sigma_of_homes()) };
        body.step(self.walls);
        body.position
    }

    /// A member other than the `drawn` already drawn this tick: one step of a Fisher–Yates shuffle.
    fn draw(&mut self, drawn: usize) -> u32 {
        let pick = drawn + self.dice.below(self.members.len() - drawn);
        self.members.swap(drawn, pick);
        self.members[drawn]
    }
}

impl Body {
    fn step(&mut self, walls: Walls) {
        for axis in 0..2 {
            let ahead = self.position[axis] + self.velocity[axis];
            let allowed = ahead.max(walls.low[axis]).min(walls.high[axis]);
            if allowed != ahead {
                self.velocity[axis] = -self.velocity[axis];
            }
            self.position[axis] = allowed - (ahead - allowed);
        }
        // A step longer than the room is wide would bounce out through the far wall.
        self.position = walls.clamp(self.position);
    }
}

impl Walls {
    fn new([x0, y0, x1, y1]: [f32; 4]) -> Self {
        Self { low: [x0, y0], high: [x1, y1] }
    }

    fn clamp(self, point: [f32; 2]) -> [f32; 2] {
        array::from_fn(|axis| point[axis].max(self.low[axis]).min(self.high[axis]))
    }

    fn anywhere(self, dice: &mut Dice) -> [f32; 2] {
        array::from_fn(|axis| dice.between(self.low[axis], self.high[axis]))
    }
}
