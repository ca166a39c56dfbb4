//! Choosing updates with a priority accumulator and a partial sort, over views that come for free.

use worldcell_sim::{Frame, Scenario};

use crate::support::entities::{Curves, Entities, Witnesses, distance_squared, typical_reach};
use crate::support::outbox::{Kind, Outbox, Sender, Sent, Sink};
use crate::support::race::Contender;

/// One witness's accumulators. A pair is given both by its place in the view and by its entity.
pub(crate) trait Accumulators: Default {
    fn advance(&mut self, place: usize, entity: u32, gain: f32) -> f32;
    fn reset(&mut self, place: usize, entity: u32, tick: u32);
}

/// The fastest plain form: one float a pair, beside the view.
#[derive(Default)]
pub(crate) struct Dense(Vec<f32>);

impl Accumulators for Dense {
    fn advance(&mut self, place: usize, _entity: u32, gain: f32) -> f32 {
        if place == self.0.len() {
            self.0.push(0.0);
        }
        self.0[place] += gain;
        self.0[place]
    }

    fn reset(&mut self, place: usize, _entity: u32, _tick: u32) {
        self.0[place] = 0.0;
    }
}

/// naia's own accumulator, driven as its send loop drives it.
#[cfg(feature = "bench-naia")]
#[derive(Default)]
pub(crate) struct Naia(naia_shared::UserPriorityState<u32>);

#[cfg(feature = "bench-naia")]
impl Accumulators for Naia {
    fn advance(&mut self, _place: usize, entity: u32, gain: f32) -> f32 {
        self.0.advance(entity, gain)
    }

    fn reset(&mut self, _place: usize, entity: u32, tick: u32) {
        self.0.reset_after_send(&entity, tick);
    }
}

/// Views are fixed by [`freeze_views`](Self::freeze_views); the entities in them go on moving.
pub(crate) struct Selection<A> {
    entities: Entities,
    witnesses: Witnesses<(Vec<u32>, A)>,
    curves: Curves,
    reach: f32,
    smallest_update: u32,
    /// Inverted priority bits above the place in the view, so that ascending order is best first.
    ranked: Vec<u64>,
    outbox: Outbox,
}

impl<A: Accumulators> Selection<A> {
    pub(crate) fn new(scenario: &Scenario) -> Self {
        Self {
            entities: Entities::default(),
            witnesses: Witnesses::default(),
            curves: Curves::of(scenario),
            reach: typical_reach(scenario),
            smallest_update: scenario.interest.update_bytes.low,
            ranked: Vec::new(),
            outbox: Outbox::default(),
        }
    }

    /// Takes the views that worldcell has now, so that both rank the same number of pairs.
    pub(crate) fn freeze_views(&mut self, view_of: impl Fn(u32) -> Vec<u32>) {
        let index_of: rustc_hash::FxHashMap<u32, u32> =
            self.entities.alive().map(|(index, entity)| (entity.key, index)).collect();
        self.witnesses.in_spatial_order(
            |_| [0.0; 2],
            self.reach,
            |witness, _, (view, _)| {
                let keys = view_of(witness);
                view.extend(keys.iter().filter_map(|key| index_of.get(key)));
            },
        );
    }
}

impl<A: Accumulators> Contender for Selection<A> {
    fn apply(&mut self, frame: &Frame) {
        self.entities.apply(frame);
        if self.entities.tick == 1 {
            self.witnesses.apply(frame);
        }
    }

    fn tick(&mut self) {
        let Self { entities, witnesses, curves, ranked, outbox, .. } = self;
        outbox.clear();
        witnesses.in_spatial_order(
            |index| entities.position(index),
            self.reach,
            |witness, view, (seen, accumulators)| {
                let witness = &entities.all[witness as usize];
                ranked.clear();
                ranked.extend(seen.iter().enumerate().map(|(place, &index)| {
                    let entity = &entities.all[index as usize];
                    let squared = distance_squared(witness.at, entity.at);
                    let gain = 1.0 / curves.delta(entity.curve, squared, view.radius);
                    u64::from(!accumulators.advance(place, index, gain).to_bits()) << 32
                        | place as u64
                }));

                let most = (view.budget_bytes / self.smallest_update) as usize;
                if most < ranked.len() {
                    ranked.select_nth_unstable(most);
                    ranked.truncate(most);
                }
                ranked.sort_unstable();

                let mut room = view.budget_bytes;
                for place in ranked.iter().map(|&rank| rank as u32 as usize) {
                    let entity = &entities.all[seen[place] as usize];
                    let Some(left) = room.checked_sub(entity.update_bytes.into()) else { break };
                    room = left;
                    accumulators.reset(place, seen[place], entities.tick);
                    outbox.push(entity.key);
                }
                outbox.label(witness.key, Kind::Update);
            },
        );
    }

    fn read(&self) -> u64 {
        self.outbox.sum_of_keys()
    }
}

impl<A> Sender for Selection<A> {
    fn sent(&self) -> impl Iterator<Item = Sent> {
        self.outbox.iter()
    }
}
