//! Running a scenario: placing its entities and moving them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use worldcell::limits::MAX_COORDINATE;

use super::herd::Herd;
use super::motion::Body;
use super::settings::Interest;
use super::{Scenario, ScenarioError};
use crate::frame::{Despawn, Emission, Frame, Spawn, Teleport, Turn, View};

impl Scenario {
    /// Starts generating.
    ///
    /// # Errors
    /// If a field is out of range. Nothing has been allocated by then.
    pub fn frames(&self) -> Result<Frames, ScenarioError> {
        self.check()?;
        Ok(Frames::new(self))
    }
}

/// A scenario's endless run of frames. The first spawns every entity, with its index as its key.
/// An entity that despawns is replaced in the same frame, under the same index.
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
    /// The indices of those that move by themselves, ascending.
    movers: Vec<u32>,
    /// The indices of those that are carried, each after its carrier.
    carried: Vec<u32>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Walker {
    /// Before the herd's drift.
    body: Body,
    /// The middle of the square that it roams in.
    home: [f32; 2],
    position: [f32; 2],
    z: f32,
    facing: [f32; 2],
    key: u64,
    spawned_at: u64,
    /// The tick of its last spawn or teleport.
    placed_at: u64,
    herd: u16,
    /// Its number within the herd.
    rank: u32,
    carrier: Option<u32>,
    curve: Option<u16>,
    moves: bool,
}

impl Frames {
    fn new(scenario: &Scenario) -> Self {
        let mut herds: Vec<Herd> =
            (0..scenario.groups.len()).map(|number| Herd::new(scenario, number)).collect();
        let mut walkers = deal(&mut herds, scenario.entities());
        let carried = link(&mut herds, &mut walkers);
        let moves = |index: &u32| {
            let walker = &walkers[*index as usize];
            walker.carrier.is_none() && (walker.moves || herds[usize::from(walker.herd)].drifts())
        };
        Self {
            tick: 0,
            next_key: walkers.len() as u64,
            witnesses: scenario.witness_count(),
            load: scenario.cells.load_of_each(walkers.len()),
            interest: scenario.interest.clone(),
            movers: (0..walkers.len() as u32).filter(moves).collect(),
            carried,
            walkers,
            herds,
        }
    }

    /// Replaces what `frame` holds with the next tick's changes.
    pub fn fill(&mut self, frame: &mut Frame) {
        frame.clear();
        if self.tick == 0 {
            self.spawn_all(frame);
        } else {
            (0..self.herds.len()).for_each(|herd| self.drift_and_relocate(herd, frame));
            self.walk(frame);
            (0..self.carried.len()).for_each(|at| self.follow_carrier(self.carried[at], frame));
            (0..self.herds.len()).for_each(|herd| self.emit(herd, frame));
        }
        self.tick += 1;
    }

    /// Herd by herd, as one may start at the members of an earlier one.
    fn spawn_all(&mut self, frame: &mut Frame) {
        frame.spawns.resize(self.walkers.len(), Spawn::default());
        for herd in 0..self.herds.len() {
            for index in self.herds[herd].members.clone() {
                frame.spawns[index as usize] = self.spawn(index, index.into());
            }
        }
    }

    fn drift_and_relocate(&mut self, number: usize, frame: &mut Frame) {
        let herd = &mut self.herds[number];
        herd.drift();

        let size = herd.members.len();
        if let Some(lifetime) = herd.group.lifetime_ticks {
            let first = (self.tick % u64::from(lifetime)) as usize;
            for rank in (first..size).step_by(lifetime as usize) {
                self.respawn(self.herds[number].members[rank], frame);
            }
            return;
        }
        let respawns = portion(size as f64 * herd.group.respawns, self.tick - 1);
        let teleports = portion(size as f64 * herd.group.teleports, self.tick - 1);
        for drawn in 0..(respawns + teleports).min(size) {
            let index = self.herds[number].draw(drawn);
            if drawn < respawns { self.respawn(index, frame) } else { self.teleport(index, frame) }
        }
    }

    fn walk(&mut self, frame: &mut Frame) {
        for &index in &self.movers {
            let walker = &mut self.walkers[index as usize];
            let herd = &self.herds[usize::from(walker.herd)];
            let rests = walker.moves && herd.rests(walker.rank, self.tick);
            if walker.placed_at == self.tick || (rests && !herd.drifts()) {
                continue;
            }
            if !rests {
                walker.body.step(herd.walls_round(walker.home));
            }
            walker.position = herd.position_of(walker.body);
            frame.moves.push(index, walker.position[0], walker.position[1]);
            if herd.aims && index < self.witnesses {
                let facing = [0, 1].map(|i| walker.facing[i].copysign(walker.body.velocity[i]));
                walker.turn_to(facing, index, frame);
            }
        }
    }

    fn follow_carrier(&mut self, index: u32, frame: &mut Frame) {
        let carrier = self.carrier_of(index).expect("it is carried");
        if carrier.spawned_at == self.tick {
            return self.respawn(index, frame);
        }
        if carrier.placed_at == self.tick {
            return self.teleport(index, frame);
        }
        let walker = &mut self.walkers[index as usize];
        if walker.position != carrier.position {
            walker.position = carrier.position;
            frame.moves.push(index, carrier.position[0], carrier.position[1]);
        }
        if self.herds[usize::from(walker.herd)].aims && index < self.witnesses {
            let facing = [0, 1].map(|i| carrier.facing[i].copysign(carrier.body.velocity[i]));
            walker.turn_to(facing, index, frame);
        }
        // So that whatever it carries in turn faces the same way.
        walker.body.velocity = carrier.body.velocity;
    }

    fn emit(&mut self, number: usize, frame: &mut Frame) {
        let Herd { group, members, random, .. } = &mut self.herds[number];
        let Some(events) = &group.events else { return };
        for _ in 0..portion(members.len() as f64 * events.rate, self.tick - 1) {
            let index = members[random.below(members.len())];
            frame.events.push(Emission { index, group: number as u16 });
        }
    }

    fn respawn(&mut self, index: u32, frame: &mut Frame) {
        frame.despawns.push(Despawn { index, key: self.walkers[index as usize].key });
        frame.spawns.push(self.spawn(index, self.next_key));
        self.next_key += 1;
    }

    fn teleport(&mut self, index: u32, frame: &mut Frame) {
        let old_z = self.walkers[index as usize].z;
        self.place(index);
        let Walker { position: [x, y], z, facing, herd, .. } = self.walkers[index as usize];
        frame.teleports.push(Teleport { index, x, y });
        if z != old_z {
            frame.heights.push((index, z));
        }
        if self.herds[usize::from(herd)].aims && index < self.witnesses {
            frame.turns.push(Turn { index, group: herd, facing });
        }
    }

    fn spawn(&mut self, index: u32, key: u64) -> Spawn {
        self.place(index);
        let walker = &mut self.walkers[index as usize];
        let herd = &mut self.herds[usize::from(walker.herd)];
        (walker.key, walker.spawned_at) = (key, self.tick);

        // Drawn for everyone, so that the number of witnesses does not change the movement.
        let radius = herd.random.between(herd.radius.low, herd.radius.high);
        let Interest { hysteresis, budget, update_bytes: sizes, enter_bytes, .. } = self.interest;
        let size_count = u64::from(sizes.high - sizes.low) + 1;
        Spawn {
            index,
            key,
            x: walker.position[0],
            y: walker.position[1],
            z: walker.z,
            facing: walker.facing,
            update_bytes: sizes.low + (u64::from(index) % size_count) as u32,
            enter_bytes,
            load: self.load,
            curve: walker.curve,
            group: walker.herd,
            party: herd.group.party.map(|size| walker.rank / size),
            carrier: walker.carrier,
            view: (index < self.witnesses).then_some(View {
                radius,
                hysteresis,
                budget_bytes: herd.group.budget.unwrap_or(budget),
            }),
        }
    }

    /// Gives an entity a fresh position, height and heading.
    fn place(&mut self, index: u32) {
        let (mut walker, carrier) = (self.walkers[index as usize], self.carrier_of(index));
        let herd = &mut self.herds[usize::from(walker.herd)];
        let origin = carrier.or_else(|| {
            let pick = (!herd.origins.is_empty()).then(|| herd.random.below(herd.origins.len()));
            Some(self.walkers[herd.origins[pick?] as usize])
        });
        let [home, position] = origin.map_or_else(|| herd.somewhere(), |it| [it.position; 2]);
        let speed = if walker.moves { herd.group.speed } else { 0.0 };
        let direction = herd.random.direction();
        let velocity = direction.map(|part| (part * f64::from(speed)) as f32);
        (walker.home, walker.body) = (home, Body { position, velocity });
        walker.position = herd.position_of(walker.body);
        walker.facing = direction.map(|part| part as f32);
        if let Some(Walker { facing, body, .. }) = carrier {
            walker.facing = [0, 1].map(|i| facing[i].copysign(body.velocity[i]));
            walker.body.velocity = body.velocity;
        }
        let z = origin.map_or(0.0, |it| it.z) + herd.height();
        (walker.z, walker.placed_at) = (z.clamp(-MAX_COORDINATE, MAX_COORDINATE), self.tick);
        self.walkers[index as usize] = walker;
    }

    fn carrier_of(&self, index: u32) -> Option<Walker> {
        Some(self.walkers[self.walkers[index as usize].carrier? as usize])
    }
}

impl Walker {
    fn turn_to(&mut self, facing: [f32; 2], index: u32, frame: &mut Frame) {
        if self.facing != facing {
            self.facing = facing;
            frame.turns.push(Turn { index, group: self.herd, facing });
        }
    }
}

/// Hands out indices to whichever herd has the smallest share of its members so far, so that the
/// first entities, which are the witnesses, are a fair sample. Herds without witnesses come last.
fn deal(herds: &mut [Herd], entities: u32) -> Vec<Walker> {
    let mut walkers = Vec::with_capacity(entities as usize);
    let first_turn = |(number, herd): (usize, &Herd)| Reverse((!herd.group.witnesses, 0, number));
    let mut turns: BinaryHeap<_> = herds.iter().enumerate().map(first_turn).collect();
    while let Some(Reverse((is_late, _, number))) = turns.pop() {
        let Herd { group, members, curves, .. } = &mut herds[number];
        let (dealt, size) = (members.len() as u64, u64::from(group.entities));
        if dealt < size {
            let takes_turns = group.moving_ticks.is_some() && group.moving > 0.0;
            members.push(walkers.len() as u32);
            walkers.push(Walker {
                herd: number as u16,
                rank: dealt as u32,
                curve: curves[dealt as usize % curves.len()],
                moves: group.speed > 0.0 && (takes_turns || portion(group.moving, dealt) > 0),
                ..Walker::default()
            });
            turns.push(Reverse((is_late, ((dealt + 1) << 32) / size, number)));
        }
    }
    walkers
}

/// Finds the entities that each herd starts at or is carried by. Gives those that are carried.
fn link(herds: &mut [Herd], walkers: &mut [Walker]) -> Vec<u32> {
    let mut carried = Vec::new();
    for number in 0..herds.len() {
        let (earlier, [herd, ..]) = herds.split_at_mut(number) else { continue };
        let members_named = |name: Option<&String>| {
            let named =
                earlier.iter().filter(|it| name.is_some() && it.group.name.as_ref() == name);
            Vec::from_iter(named.flat_map(|it| &it.members).copied())
        };
        herd.origins = members_named(herd.group.start_at.as_ref());
        let carriers = members_named(herd.group.carriers());
        for (&index, &carrier) in herd.members.iter().zip(carriers.iter().cycle()) {
            walkers[index as usize].carrier = Some(carrier);
            carried.push(index);
        }
    }
    carried
}

/// Whole numbers that average `rate` over successive turns.
fn portion(rate: f64, turn: u64) -> usize {
    ((rate * (turn + 1) as f64) as u64 - (rate * turn as f64) as u64) as usize
}
