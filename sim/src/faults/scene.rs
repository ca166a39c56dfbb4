//! Entities as cells hold them, matched with the game's record so that brute force can judge views.

use worldcell::limits::MAX_PARENT_DEPTH;
use worldcell::{Cell, EntityId};

use super::game::{Game, LifeId, WitnessSettings, read_index};
use super::promise::{Breach, Checked, Promise, ensure};
use crate::model::datagram::{ParentLink, State};
use crate::model::visibility::{Observer, Pair, Subject, lineage};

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
        let settings = settings_of(cell, entity, game)?;
        let (life, named) = (game.settings[settings].life, game.settings[settings].parent);
        let step = game.lives[life].path.iter().rposition(|step| step.at == [x, y, 0.0]);
        let Some(step) = step.filter(|_| game.lives[life].key == key) else {
            let detail = format!("cell {id} has {key} at ({x}, {y}), where it never was");
            return Err(Breach(Promise::IntactDelivery, detail));
        };

        let parent = world.parent(entity)?;
        if let Some(parent) = parent {
            let actual = game.settings[settings_of(cell, parent, game)?].life;
            let (parent, named) = (game.lives[actual].key, named.map(|(life, _)| life));
            let detail = format_args!(
                "in cell {id}, {key} has parent {parent} (life {actual}), not life {named:?}"
            );
            ensure(named == Some(actual), Promise::LastingRules, detail)?;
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
                ensure(game.may_be_cut(life, parent), promise, detail)?;
            }
            let parent = named.filter(|_| has_parent).and_then(|parent| indices[parent]);
            let at = game.lives[life].path[step].at;
            subjects.push(Subject { at, traits: settings.traits, parent });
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

    /// The witness on the entity at `own`, with these entities in view so far.
    pub(super) fn observer(
        &self,
        own: usize,
        witness: &WitnessSettings,
        view: impl Iterator<Item = LifeId>,
    ) -> Observer<'_> {
        let mut pairs = vec![Pair::default(); self.subjects.len()];
        view.filter_map(|life| self.indices[life]).for_each(|index| pairs[index].in_view = true);
        for (&life, &visibility) in &witness.pairs {
            self.indices[life].into_iter().for_each(|index| pairs[index].visibility = visibility);
        }
        Observer { subjects: &self.subjects, own, sight: witness.sight, pairs }
    }

    /// Whether the entity's place in a view depends on a rule that a despawn may have ended or,
    /// unless `are_links_final`, on a parent that this cell may still be waiting for.
    pub(super) fn is_in_doubt(
        &self,
        index: usize,
        witness: &WitnessSettings,
        are_links_final: bool,
    ) -> bool {
        lineage(&self.subjects, index).map(|index| self.snapshots[index]).any(|it| {
            let is_unlinked = !it.has_parent && self.game.settings[it.settings].parent.is_some();
            is_unlinked && !are_links_final
                || self.game.lives[it.life].was_despawned && witness.pairs.contains_key(&it.life)
        })
    }
}
