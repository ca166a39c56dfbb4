//! The conventional design for a real game's world: heights, ranges, appeal, cones, parties,
//! attachment and lossy links.
//!
//! It adds the obvious to [`Conventional`](super::conventional::Conventional): a grid for each
//! class of range, no indexing again of a class in which nothing has changed, and a list of the
//! items of each packet in flight.

use std::collections::VecDeque;
use std::mem;

use rustc_hash::FxHashMap;
use worldcell_sim::{Frame, Link, Scenario, View};

use super::entities::{Curves, Witnesses, typical_reach};
use super::game_entities::{Entity, GameEntities};
use super::outbox::{Kind, Outbox, Sender, Sent, Sink};
use super::policy::{DueTimes, Policy};
use super::race::Contender;
use super::shortlist::Shortlist;
use super::sight::Sight;

pub struct ConventionalGame<P = DueTimes, S = Outbox> {
    entities: GameEntities,
    witnesses: Witnesses<Client<P>>,
    reach: f32,
    packer: Packer<S>,
}

#[derive(Default)]
struct Client<P> {
    /// By the entity's index.
    pairs: FxHashMap<u32, Pair>,
    policy: P,
    enter_credit: u32,
    /// The keys of leaves that were lost.
    owed_leaves: Vec<u32>,
    /// The items of unanswered packets, oldest first.
    in_flight: VecDeque<Flight>,
}

struct Pair {
    key: u32,
    number: f32,
    sent_tick: u32,
    /// The tick of the newest state that the client is known to hold, or 0 before the enter is.
    baseline: u32,
}

#[derive(Clone, Copy)]
struct Flight {
    tick: u32,
    kind: Kind,
    index: u32,
    key: u32,
}

/// Fills one witness's packet after another.
struct Packer<S> {
    curves: Curves,
    window: f32,
    leave_bytes: u32,
    link: Option<Link>,
    room: u32,
    /// By index: equal to `mark` if the present witness is that entity, or has found it.
    marks: Vec<u32>,
    mark: u32,
    enters: Shortlist,
    updates: Shortlist,
    outbox: S,
}

impl<P: Policy, S: Sink> ConventionalGame<P, S> {
    pub fn new(scenario: &Scenario) -> Self {
        Self {
            entities: GameEntities::new(scenario),
            witnesses: Witnesses::default(),
            reach: typical_reach(scenario),
            packer: Packer {
                curves: Curves::of(scenario),
                window: scenario.interest.window,
                leave_bytes: scenario.interest.leave_bytes,
                link: scenario.link(),
                room: 0,
                marks: Vec::new(),
                mark: 0,
                enters: Shortlist::default(),
                updates: Shortlist::default(),
                outbox: S::default(),
            },
        }
    }
}

impl<P: Policy, S: Sink> Contender for ConventionalGame<P, S> {
    fn apply(&mut self, frame: &Frame) {
        self.entities.apply(frame);
        self.witnesses.apply(frame);
    }

    fn tick(&mut self) {
        let Self { entities, witnesses, packer, .. } = self;
        entities.refill_grids();
        packer.marks.resize(entities.all.len(), 0);
        packer.outbox.clear();
        let position = |index: u32| entities.all[index as usize].ground();
        witnesses.in_spatial_order(position, self.reach, |index, view: View, client| {
            let (sight, key) =
                (Sight::new(entities, index, view), entities.all[index as usize].key);
            packer.room = view.budget_bytes;
            packer.mark += 1;
            packer.marks[index as usize] = packer.mark;

            packer.take_answers(entities.tick, key, client);
            packer.sweep(entities, &sight, client);
            packer.outbox.label(key, Kind::Leave);
            packer.find_enters(entities, &sight);
            packer.send_enters(entities, &sight, client);
            packer.outbox.label(key, Kind::Enter);
            packer.send_updates(entities, &sight, client);
            packer.outbox.label(key, Kind::Update);
        });
    }

    fn read(&self) -> u64 {
        self.packer.outbox.sum_of_keys()
    }
}

impl<P> Sender for ConventionalGame<P> {
    fn sent(&self) -> impl Iterator<Item = Sent> {
        self.packer.outbox.iter()
    }
}

impl<S: Sink> Packer<S> {
    /// Settles the packet that was sent a round trip ago.
    fn take_answers<P>(&self, tick: u32, witness_key: u32, client: &mut Client<P>) {
        let Some(link) = self.link else { return };
        let sent_at = tick.saturating_sub(link.round_trip_ticks());
        let is_lost = link.loses(witness_key.into(), sent_at.into());
        while let Some(flight) = client.in_flight.pop_front_if(|flight| flight.tick <= sent_at) {
            let Flight { kind, index, key, .. } = flight;
            if kind == Kind::Leave {
                client.owed_leaves.extend(is_lost.then_some(key));
            } else if let Some(pair) = client.pairs.get_mut(&index).filter(|pair| pair.key == key) {
                match (is_lost, kind) {
                    (false, _) => pair.baseline = sent_at,
                    (true, Kind::Enter) => _ = client.pairs.remove(&index),
                    (true, _) if pair.sent_tick == sent_at => pair.sent_tick = pair.baseline,
                    (true, _) => {}
                }
            }
        }
    }

    fn send(&mut self, flight: Flight, in_flight: &mut VecDeque<Flight>) {
        self.outbox.push(flight.key);
        if self.link.is_some() {
            in_flight.push_back(flight);
        }
    }

    /// Sends the leaves that fit, marks the pairs that stay and ranks those that want an update.
    fn sweep<P: Policy>(&mut self, entities: &GameEntities, sight: &Sight, client: &mut Client<P>) {
        let Client { pairs, policy, owed_leaves, in_flight, .. } = client;
        let leave = |key| Flight { tick: entities.tick, kind: Kind::Leave, index: 0, key };
        while let Some(key) = owed_leaves.pop_if(|_| self.room >= self.leave_bytes) {
            self.room -= self.leave_bytes;
            self.send(leave(key), in_flight);
        }
        self.updates.begin(self.room);
        pairs.retain(|&index, pair| {
            let entity = &entities.all[index as usize];
            if entity.key == pair.key && sight.keeps(entities, entity) {
                let delta = || sight.delta(&self.curves, entities, entity);
                let changed = entity.changed_tick > pair.sent_tick && pair.baseline > 0;
                // Most of a view is scenery, which is not worth a square root.
                if changed
                    && let Some(rank) = policy.rank(&mut pair.number, delta, true, self.window)
                {
                    self.updates.offer(rank, index, entity.update_bytes);
                }
            } else if self.room >= self.leave_bytes {
                self.room -= self.leave_bytes;
                self.send(leave(pair.key), in_flight);
                return false;
            }
            self.marks[index as usize] = self.mark;
            true
        });
    }

    fn find_enters(&mut self, entities: &GameEntities, sight: &Sight) {
        self.enters.begin(self.room);
        let Self { marks, mark, enters, .. } = self;
        sight.find(entities, marks, *mark, |marks, index| {
            // A family enters together, and each member ranks just behind the one before it.
            let mut rank = sight.distance_squared(entities.all[index as usize].at);
            for &member in entities.family_of(&index) {
                if mem::replace(&mut marks[member as usize], *mark) != *mark {
                    enters.offer(rank, member, entities.all[member as usize].enter_bytes);
                    rank = rank.next_up();
                }
            }
        });
    }

    /// Enters get half of the room, and whatever the updates do not need.
    fn send_enters<P: Policy>(
        &mut self,
        entities: &GameEntities,
        sight: &Sight,
        client: &mut Client<P>,
    ) {
        let unneeded = self.room.saturating_sub(self.updates.bytes());
        let share = (self.room / 2 + client.enter_credit).max(unneeded).min(self.room);
        let (mut enters, tick) = (mem::take(&mut self.enters), entities.tick);
        let (left, unsent) = enters.take(share, |_, index| {
            let entity @ &Entity { key, .. } = &entities.all[index as usize];
            let number = client.policy.entered(|| sight.delta(&self.curves, entities, entity));
            let baseline = if self.link.is_some() { 0 } else { tick };
            client.pairs.insert(index, Pair { key, number, sent_tick: tick, baseline });
            self.send(Flight { tick, kind: Kind::Enter, index, key }, &mut client.in_flight);
        });
        self.enters = enters;
        client.enter_credit = if unsent.is_some() { left } else { 0 };
        self.room -= share - left;
    }

    fn send_updates<P: Policy>(
        &mut self,
        entities: &GameEntities,
        sight: &Sight,
        client: &mut Client<P>,
    ) {
        let (mut updates, tick) = (mem::take(&mut self.updates), entities.tick);
        let (_, unsent) = updates.take(self.room, |rank, index| {
            let pair = client.pairs.get_mut(&index).expect("the sweep kept it");
            let delta = || sight.delta(&self.curves, entities, &entities.all[index as usize]);
            (pair.number, pair.sent_tick) = (client.policy.sent(rank, delta), tick);
            let flight = Flight { tick, kind: Kind::Update, index, key: pair.key };
            self.send(flight, &mut client.in_flight);
        });
        self.updates = updates;
        client.policy.finish(unsent, self.window);
    }
}
