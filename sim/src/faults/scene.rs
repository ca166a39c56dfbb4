//! Entities as cells hold them, matched with the game's record so that brute force can judge views.

use worldcell::limits::MAX_PARENT_DEPTH;
use worldcell::{Cell, EntityId, PairVisibility};

use super::game::{Game, LifeId, WitnessSettings, read_index};
use super::promise::{Breach, Checked, Promise, ensure};
use crate::model::datagram::{ParentLink, State};
use crate::model::visibility::{Eye, Observer, Pair, Subject, Verdict, family_root, lineage};

/// Which state of which entity a cell holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Snapshot {
    pub(super) life: LifeId,
    /// An index into its path.
    pub(super) step: usize,
    /// An index into [`Game::settings`].
    pub(super) settings: usize,
    /// Whether the cell has linked it to the parent that those settings name.
    pub(super) has_parent: bool,
}

impl Snapshot {
    pub(super) fn take(cell: &Cell, entity: EntityId, game: &Game) -> Checked<Self> {
        let (world, id) = (cell.world(), cell.id());
        let (key, (x, y)) = (world.key(entity)?, world.position(entity)?);
        let at = [x, y, world.height(entity)?];
        let settings = settings_of(cell, entity, game)?;
        let (life, named) = (game.settings[settings].life, game.settings[settings].parent);
        let step = game.lives[life].path.iter().rposition(|step| step.at == at);
        let Some(step) = step.filter(|_| game.lives[life].key == key) else {
            let detail = format!("cell {id} has {key} at {at:?}, where it never was");
            return Err(Breach(Promise::IntactDelivery, detail));
        };

        let is_right = world.velocity(entity)? == game.lives[life].path[step].velocity;
        let detail = format_args!("cell {id} has {key} at {at:?} with another step's velocity");
        ensure(is_right, Promise::IntactDelivery, detail)?;

        let parent = world.parent(entity)?;
        if let Some(parent) = parent {
            let actual = game.settings[settings_of(cell, parent, game)?].life;
            let (parent, named) = (game.lives[actual].key, named.map(|(life, _)| life));
            let detail = format_args!(
                "in cell {id}, {key} has parent {parent} (life {actual}), not life {named:?}"
            );
            ensure(named == Some(actual), Promise::LastingRules, detail)?;
            let is_right = world.is_attached(entity)? == game.settings[settings].is_attached;
            let detail = format_args!("in cell {id}, {key} has the wrong kind of tie to {parent}");
            ensure(is_right, Promise::LastingRules, detail)?;
        }
        Ok(Self { life, step, settings, has_parent: parent.is_some() })
    }

    pub(super) fn version(self) -> u64 {
        (self.settings as u64) << 32 | self.step as u64
    }

    pub(super) fn state(self, game: &Game) -> State {
        let link = |(life, serial): (LifeId, u64)| ParentLink { key: game.lives[life].key, serial };
        let parent = game.settings[self.settings].parent.filter(|_| self.has_parent).map(link);
        State { life: self.life as u64, version: self.version(), parent }
    }
}

/// The index of the settings that an entity's ghost payload names.
pub(super) fn settings_of(cell: &Cell, entity: EntityId, game: &Game) -> Checked<usize> {
    let bytes = cell.ghost_payload(entity)?.1;
    read_index(bytes).filter(|&index| index < game.settings.len()).ok_or_else(|| {
        Breach(Promise::IntactDelivery, format!("no host set the ghost payload {bytes:?}"))
    })
}

/// Some entities, in one order in both lists.
pub(super) struct Scene<'a> {
    pub(super) game: &'a Game,
    pub(super) snapshots: Vec<Snapshot>,
    pub(super) subjects: Vec<Subject>,
    /// By life, its index in the lists.
    indices: Vec<Option<usize>>,
}

impl<'a> Scene<'a> {
    /// Fails if the parents form a cycle, or if a link is missing for no reason.
    pub(super) fn new(snapshots: Vec<Snapshot>, game: &'a Game, promise: Promise) -> Checked<Self> {
        let mut indices = vec![None; game.lives.len()];
        snapshots.iter().enumerate().for_each(|(index, it)| indices[it.life] = Some(index));
        let mut subjects = Vec::with_capacity(snapshots.len());
        for &Snapshot { life, step, settings, has_parent } in &snapshots {
            let (settings, key) = (&game.settings[settings], game.lives[life].key);
            let named = settings.parent.map(|(parent, _)| parent);
            if let Some(parent) = named.filter(|&it| !has_parent && indices[it].is_some()) {
                let detail = format_args!("{key} has lost its parent {}", game.lives[parent].key);
                // The ghost of a parent that died unsaved may outlast its child's wait for it.
                let is_given_up =
                    game.lives[life].was_parent_cleared && game.lives[parent].is_ownerless;
                ensure(is_given_up || game.may_be_cut(life, parent), promise, detail)?;
            }
            let parent = named.filter(|_| has_parent).and_then(|parent| indices[parent]);
            let at = game.lives[life].path[step].at;
            subjects.push(Subject {
                at,
                traits: settings.traits,
                parent,
                is_attached: settings.is_attached,
            });
        }
        for (index, snapshot) in snapshots.iter().enumerate() {
            let ends = lineage(&subjects, index).nth(MAX_PARENT_DEPTH + 1).is_none();
            let key = game.lives[snapshot.life].key;
            ensure(ends, promise, format_args!("the parents of {key} form a cycle"))?;
        }
        Ok(Self { game, snapshots, subjects, indices })
    }

    pub(super) fn index_of(&self, life: LifeId) -> Option<usize> {
        self.indices[life]
    }

    pub(super) fn key(&self, index: usize) -> u64 {
        self.game.lives[self.snapshots[index].life].key
    }

    pub(super) fn pair(&self, witness: &WitnessSettings, life: LifeId) -> Pair {
        Pair {
            visibility: witness.pairs.get(&life).copied().unwrap_or_default(),
            is_listed: witness.listed.as_ref().map(|listed| listed.contains(&life)),
            ..Pair::default()
        }
    }

    /// Those of a witness's viewpoints that are at a point or on one of these entities.
    pub(super) fn viewpoints(&self, witness: &WitnessSettings) -> impl Iterator<Item = Eye> {
        witness.viewpoints.values().filter_map(|&(on, eye)| match on {
            Some(life) => Some(Eye { at: self.subjects[self.indices[life]?].at, ..eye }),
            None => Some(eye),
        })
    }

    /// The witness on the entity at `own`, with these entities in view so far.
    pub(super) fn observer(
        &self,
        own: usize,
        witness: &WitnessSettings,
        view: impl Iterator<Item = LifeId>,
    ) -> Observer<'_> {
        let mut pairs: Vec<_> =
            self.snapshots.iter().map(|it| self.pair(witness, it.life)).collect();
        view.filter_map(|life| self.indices[life]).for_each(|index| pairs[index].in_view = true);
        let viewpoints = self.viewpoints(witness).collect();
        Observer { subjects: &self.subjects, own, sight: witness.sight, viewpoints, pairs }
    }

    /// Whether an entity is here, though a despawn that was undone may have ended its rules.
    pub(super) fn is_revived(&self, life: LifeId) -> bool {
        self.game.lives[life].was_despawned && self.indices[life].is_some()
    }

    /// Who is in the view once every enter has been sent. That is left open where it depends on a
    /// rule that a despawn may have ended or, unless `are_links_final`, on a parent that this cell
    /// may still be waiting for.
    pub(super) fn wanted(
        &self,
        observer: &Observer,
        witness: &WitnessSettings,
        are_links_final: bool,
    ) -> Vec<Verdict> {
        let mut wanted = observer.belonging();
        let is_open = |it: &Snapshot| {
            !it.has_parent && self.game.settings[it.settings].parent.is_some() && !are_links_final
                || self.is_revived(it.life) && witness.named().any(|life| life == it.life)
        };
        let follows_revived = witness.followed().any(|life| self.is_revived(life));
        let mut open_families = vec![follows_revived; wanted.len()];
        for (index, _) in self.snapshots.iter().enumerate().filter(|(_, it)| is_open(it)) {
            open_families[family_root(&self.subjects, index)] = true;
        }
        for (index, wanted) in wanted.iter_mut().enumerate() {
            let is_hidden = observer.pairs[index].visibility == PairVisibility::Hidden
                && !self.is_revived(self.snapshots[index].life);
            let mut line = lineage(&self.subjects, index);
            if !is_hidden && line.any(|it| open_families[family_root(&self.subjects, it)]) {
                *wanted = Verdict::Maybe;
            }
        }
        // What is left open may rank anywhere under a cap.
        match witness.sight.max_entities.is_some() && open_families.contains(&true) {
            true => wanted.into_iter().map(|it| it.min(Verdict::Maybe)).collect(),
            false => observer.cap(wanted),
        }
    }
}
