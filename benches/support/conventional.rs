//! The conventional design: a hash grid, and for each witness a hash map of pairs and a binary heap.
//!
//! It follows worldcell's rules for views, priority and budgets, and is meant to be as fast as this
//! design can plainly be: witnesses go in spatial order, each map is swept once in memory order, a
//! table of marks spares the grid query its lookups, the heap holds only one packet's worth, and
//! buffers are reused.

use rustc_hash::FxHashMap;
use worldcell_sim::{Frame, Scenario, View};

use super::entities::{Curves, Entities, Entity, Witnesses, distance_squared, typical_reach};
use super::hash_grid::HashGrid;
use super::outbox::{Kind, Outbox, Sender, Sent, Sink};
use super::policy::{DueTimes, Policy};
use super::race::Contender;
use super::shortlist::Shortlist;

pub struct Conventional<P = DueTimes, S = Outbox> {
    entities: Entities,
    witnesses: Witnesses<Client<P>>,
    reach: f32,
    grid: HashGrid,
    packer: Packer<S>,
}

#[derive(Default)]
struct Client<P> {
    /// By the entity's index.
    pairs: FxHashMap<u32, Pair>,
    policy: P,
    /// What the enters' share could not use last tick, for want of room for one more.
    enter_credit: u32,
}

struct Pair {
    key: u32,
    number: f32,
    sent_tick: u32,
}

/// Fills one witness's packet after another.
struct Packer<S> {
    curves: Curves,
    window: f32,
    leave_bytes: u32,
    /// What is left of the present packet's budget.
    room: u32,
    /// By index: equal to `mark` if the present witness is that entity or has it in view.
    marks: Vec<u32>,
    mark: u32,
    enters: Shortlist,
    updates: Shortlist,
    outbox: S,
}

impl<P: Policy, S: Sink> Conventional<P, S> {
    pub fn new(scenario: &Scenario) -> Self {
        let reach = typical_reach(scenario);
        // Smaller cells fit the disc better, which pays for their lookups only if they are full.
        let density = f64::from(scenario.entities()) / scenario.bounds().area();
        let dense = density * f64::from(reach * reach) > 100.0;
        Self {
            entities: Entities::default(),
            witnesses: Witnesses::default(),
            reach,
            grid: HashGrid::new(if dense { reach / 2.0 } else { reach }),
            packer: Packer {
                curves: Curves::of(scenario),
                window: scenario.interest.window,
                leave_bytes: scenario.interest.leave_bytes,
                room: 0,
                marks: Vec::new(),
                mark: 0,
                enters: Shortlist::default(),
                updates: Shortlist::default(),
                outbox: S::default(),
            },
        }
    }

    /// The number of pairs, and the heap memory that the witnesses hold for them.
    pub fn into_pairs_and_bytes(mut self) -> (usize, usize) {
        let mut pairs = 0;
        self.witnesses.in_spatial_order(
            |_| [0.0; 2],
            self.reach,
            |_, _, client| {
                pairs += client.pairs.len();
            },
        );
        (pairs, super::bytes_freed_by_dropping(self.witnesses))
    }
}

impl<P: Policy, S: Sink> Contender for Conventional<P, S> {
    fn apply(&mut self, frame: &Frame) {
        self.entities.apply(frame);
        self.witnesses.apply(frame);
    }

    fn tick(&mut self) {
        let Self { entities, witnesses, grid, packer, .. } = self;
        grid.refill(entities.alive().map(|(index, entity)| (index, entity.at)));
        packer.marks.resize(entities.all.len(), 0);
        packer.outbox.clear();
        witnesses.in_spatial_order(
            |index| entities.position(index),
            self.reach,
            |index, view, client| {
                let witness = &entities.all[index as usize];
                packer.room = view.budget_bytes;
                packer.mark += 1;
                packer.marks[index as usize] = packer.mark;

                packer.sweep(entities, witness, view, client);
                packer.outbox.label(witness.key, Kind::Leave);
                packer.find_enters(entities, grid, witness.at, view.radius);
                packer.send_enters(entities, view.radius, client);
                packer.outbox.label(witness.key, Kind::Enter);
                packer.send_updates(entities, witness.at, view.radius, client);
                packer.outbox.label(witness.key, Kind::Update);
            },
        );
    }

    fn read(&self) -> u64 {
        self.packer.outbox.sum_of_keys()
    }
}

impl<P> Sender for Conventional<P> {
    fn sent(&self) -> impl Iterator<Item = Sent> {
        self.packer.outbox.iter()
    }
}

impl<S: Sink> Packer<S> {
    /// Sends the leaves that fit, marks the pairs that stay and ranks those that want an update.
    fn sweep<P: Policy>(
        &mut self,
        entities: &Entities,
        witness: &Entity,
        view: View,
        client: &mut Client<P>,
    ) {
        let reach = view.radius + view.hysteresis;
        self.updates.begin(self.room);
        client.pairs.retain(|&index, pair| {
            let entity = &entities.all[index as usize];
            let squared = distance_squared(witness.at, entity.at);
            if entity.alive && entity.key == pair.key && squared <= reach * reach {
                let delta = || self.curves.delta(entity.curve, squared, view.radius);
                let changed = entity.changed_tick > pair.sent_tick;
                if let Some(rank) =
                    client.policy.rank(&mut pair.number, delta, changed, self.window)
                {
                    self.updates.offer(rank, index, entity.update_bytes);
                }
            } else if self.room >= self.leave_bytes {
                self.room -= self.leave_bytes;
                self.outbox.push(pair.key);
                return false;
            }
            self.marks[index as usize] = self.mark;
            true
        });
    }

    fn find_enters(&mut self, entities: &Entities, grid: &HashGrid, from: [f32; 2], radius: f32) {
        self.enters.begin(self.room);
        let (marks, mark) = (&self.marks[..], self.mark);
        let enters = &mut self.enters;
        grid.around(from, radius, move |index, at| {
            // Marked entities count as far away: one rare branch in place of two random ones.
            let squared = distance_squared(from, at);
            let known = u32::from(marks[index as usize] == mark) << 31;
            if squared.to_bits() | known <= (radius * radius).to_bits() {
                enters.offer(squared, index, entities.all[index as usize].enter_bytes);
            }
        });
    }

    /// Enters get half of the room, and whatever the updates do not need.
    fn send_enters<P: Policy>(&mut self, entities: &Entities, radius: f32, client: &mut Client<P>) {
        let unneeded = self.room.saturating_sub(self.updates.bytes());
        let share = (self.room / 2 + client.enter_credit).max(unneeded).min(self.room);
        let (left, unsent) = self.enters.take(share, |squared, index| {
            let Entity { key, curve, .. } = entities.all[index as usize];
            let number = client.policy.entered(|| self.curves.delta(curve, squared, radius));
            client.pairs.insert(index, Pair { key, number, sent_tick: entities.tick });
            self.outbox.push(key);
        });
        client.enter_credit = if unsent.is_some() { left } else { 0 };
        self.room -= share - left;
    }

    fn send_updates<P: Policy>(
        &mut self,
        entities: &Entities,
        from: [f32; 2],
        radius: f32,
        client: &mut Client<P>,
    ) {
        let (_, unsent) = self.updates.take(self.room, |rank, index| {
            let pair = client.pairs.get_mut(&index).expect("the sweep kept it");
            let delta = || {
                let entity = &entities.all[index as usize];
                self.curves.delta(entity.curve, distance_squared(from, entity.at), radius)
            };
            (pair.number, pair.sent_tick) = (client.policy.sent(rank, delta), entities.tick);
            self.outbox.push(pair.key);
        });
        client.policy.finish(unsent, self.window);
    }
}
