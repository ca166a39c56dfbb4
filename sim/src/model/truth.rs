//! The world as plainly as it can be written down.

use std::collections::{BTreeMap, BTreeSet};

use rand_pcg::Pcg64;
use worldcell::{EntityId, Item, PairVisibility, WitnessId};

use super::connection::Connection;
use super::datagram::{ParentLink, Source, State};
use super::op::{Emission, Key, Link, Sizes};
use super::setup::{COINCIDENT, KINDS};
use super::visibility::{Eye, Observer, Pair, Point, Sight, Subject, Traits};

#[derive(Debug)]
pub(super) struct TrueEntity {
    pub(super) key: Key,
    pub(super) at: Point,
    pub(super) velocity: Point,
    /// The ticks that first showed each of its states, ascending.
    pub(super) changes: Vec<u64>,
    /// The last of them that was more than movement.
    pub(super) marked_at: u64,
    /// By detail level. The first is always there.
    pub(super) sizes: [Option<Sizes>; 4],
    pub(super) kind: u8,
    pub(super) curve: Option<u8>,
    pub(super) traits: Traits,
    pub(super) was_ever_retained: bool,
    /// Its parent, and a number that no other link has.
    pub(super) parent: Option<(EntityId, u64)>,
    pub(super) is_attached: bool,
}

impl TrueEntity {
    /// Names its state at a tick.
    pub(super) fn version_at(&self, tick: u64) -> Option<u64> {
        self.changes.iter().rfind(|&&change| change <= tick).copied()
    }

    pub(super) fn mark_changed(&mut self, tick: u64) {
        self.changes.push(tick);
        self.marked_at = tick;
    }

    pub(super) fn sizes_at(&self, level: u8) -> Sizes {
        let mut sizes = self.sizes[..=level.into()].iter().flatten();
        *sizes.next_back().expect("level 0 has sizes")
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PairRules {
    pub(super) visibility: PairVisibility,
    pub(super) boost: Option<f32>,
    pub(super) curve: Option<u8>,
}

/// The last enter or update of a pair that the host sent.
#[derive(Clone, Copy, Debug)]
pub(super) struct LastSent {
    pub(super) tick: u64,
    pub(super) at: Point,
    pub(super) velocity: Point,
    /// The greatest distance that it has counted as since. Any less may be a finer detail level.
    pub(super) farthest: f32,
    /// Whether something besides a change may call for an update, or change when that goes.
    pub(super) is_disturbed: bool,
}

/// An event that a witness was in range of.
#[derive(Clone, Copy, Debug)]
pub(super) struct Heard {
    pub(super) event: Emission,
    pub(super) tick: u64,
    pub(super) is_certain: bool,
    pub(super) is_sent: bool,
}

#[derive(Debug)]
pub(super) struct TrueWitness {
    pub(super) id: WitnessId,
    pub(super) entity: EntityId,
    pub(super) sight: Sight,
    /// By index, each with the entity that it is on.
    pub(super) viewpoints: BTreeMap<u8, (Option<EntityId>, Eye)>,
    pub(super) pairs: BTreeMap<EntityId, PairRules>,
    pub(super) listed: Option<BTreeSet<EntityId>>,
    pub(super) max_retained: u32,
    pub(super) longest_wait_ticks: Option<u32>,
    pub(super) budget_bytes: u32,
    /// All its budgets so far, less all its packets.
    pub(super) unspent_bytes: u64,
    /// The last tick in which its budget was tight or its packet was cut.
    pub(super) hindered_at: u64,
    pub(super) link: Link,
    pub(super) session: u32,
    pub(super) next_packet: u64,
    /// What had been entered, and not left, after the last tick.
    pub(super) view: BTreeMap<EntityId, LastSent>,
    pub(super) ever_entered: BTreeSet<EntityId>,
    /// By the event's id.
    pub(super) heard: BTreeMap<u64, Heard>,
    pub(super) client: Connection,
    /// Its link's own, so that leaving out one witness's calls does not change the others' runs.
    pub(super) rng: Pcg64,
}

#[derive(Debug, Default)]
pub(super) struct Truth {
    pub(super) entities: BTreeMap<EntityId, TrueEntity>,
    /// By key, the latest handle, which may be stale.
    pub(super) handles: BTreeMap<Key, EntityId>,
    /// By kind, its range and its curve.
    pub(super) kinds: [(Option<f32>, u8); KINDS],
    pub(super) links_made: u64,
    /// The events for the next tick, each with its id and its entity.
    pub(super) events: Vec<(u64, Option<EntityId>, Emission)>,
    pub(super) events_made: u64,
}

/// The entities in one tick, in the order of their handles.
#[derive(Debug, Default)]
pub(super) struct Scene {
    pub(super) ids: Vec<EntityId>,
    pub(super) subjects: Vec<Subject>,
    pub(super) curves: Vec<u8>,
}

impl Truth {
    pub(super) fn handle(&self, key: Key) -> EntityId {
        self.handles.get(&key).copied().unwrap_or(EntityId::from_bits(0))
    }

    /// The live entities whose keys are multiples of `stride`.
    pub(super) fn every(&self, stride: Key) -> Vec<EntityId> {
        let chosen = self.entities.iter().filter(|(_, it)| it.key.is_multiple_of(stride));
        chosen.map(|(&id, _)| id).collect()
    }

    pub(super) fn scene(&self) -> Scene {
        let mut scene = Scene { ids: self.entities.keys().copied().collect(), ..Scene::default() };
        for entity in self.entities.values() {
            let (range, curve) = self.kinds[usize::from(entity.kind)];
            scene.curves.push(entity.curve.unwrap_or(curve));
            scene.subjects.push(Subject {
                at: entity.at,
                traits: Traits { range: entity.traits.range.or(range), ..entity.traits },
                parent: entity.parent.and_then(|(parent, _)| scene.index_of(parent)),
                is_attached: entity.is_attached,
            });
        }
        scene
    }

    pub(super) fn state_of(&self, id: EntityId) -> State {
        let entity = &self.entities[&id];
        let link = |(parent, serial)| ParentLink { key: self.entities[&parent].key.into(), serial };
        let version = entity.version_at(u64::MAX).unwrap_or(0);
        State { life: id.to_bits(), version, parent: entity.parent.map(link) }
    }

    /// An entity, then its parent, and so on up.
    pub(super) fn lineage(&self, entity: EntityId) -> impl Iterator<Item = EntityId> + '_ {
        std::iter::successors(Some(entity), |entity| Some(self.entities.get(entity)?.parent?.0))
    }
}

impl Scene {
    pub(super) fn index_of(&self, id: EntityId) -> Option<usize> {
        self.ids.binary_search(&id).ok()
    }

    pub(super) fn curve(&self, witness: &TrueWitness, index: usize) -> u8 {
        witness.pairs.get(&self.ids[index]).and_then(|it| it.curve).unwrap_or(self.curves[index])
    }

    /// A viewpoint, placed where its entity is now.
    pub(super) fn eye(&self, &(on, eye): &(Option<EntityId>, Eye)) -> Eye {
        let index = on.and_then(|on| self.index_of(on));
        Eye { at: index.map_or(eye.at, |index| self.subjects[index].at), ..eye }
    }

    pub(super) fn observer(&self, witness: &TrueWitness) -> Observer<'_> {
        let is_listed = witness.listed.as_ref().map(|_| false);
        let pair =
            |&curve| Pair { is_listed, is_coincident: curve == COINCIDENT, ..Pair::default() };
        let mut pairs: Vec<_> = self.curves.iter().map(pair).collect();
        let mut edit = |id: EntityId, edit: &dyn Fn(&mut Pair)| {
            self.index_of(id).into_iter().for_each(|index| edit(&mut pairs[index]));
        };
        witness.view.keys().for_each(|&id| edit(id, &|pair| pair.in_view = true));
        witness.listed.iter().flatten().for_each(|&id| edit(id, &|it| it.is_listed = Some(true)));
        for (&id, rules) in &witness.pairs {
            edit(id, &|pair| {
                (pair.visibility, pair.boost) = (rules.visibility, rules.boost.unwrap_or(1.0));
                pair.is_coincident = rules.curve.map_or(pair.is_coincident, |it| it == COINCIDENT);
            });
        }
        Observer {
            subjects: &self.subjects,
            own: self.index_of(witness.entity).expect("a witness goes with its entity"),
            sight: witness.sight,
            viewpoints: witness.viewpoints.values().map(|it| self.eye(it)).collect(),
            pairs,
        }
    }
}

impl Source for Truth {
    fn state(&self, item: Item) -> State {
        self.state_of(item.entity())
    }

    fn version_at(&self, item: Item, tick: u64) -> Option<u64> {
        self.entities[&item.entity()].version_at(tick)
    }

    fn child_links(&self, item: Item) -> Vec<u64> {
        let links = self.entities.values().filter_map(|entity| entity.parent);
        links.filter(|&(parent, _)| parent == item.entity()).map(|link| link.1).collect()
    }
}
