//! What names an entity that is not in this world at the moment.
//!
//! Only a cell has any. It is kept here so that a host's later call overrides it.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::base::ids::{EntityId, WitnessId};
use crate::interest::{PairPriority, PairVisibility, Viewpoint};

/// Names an entity in any cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reference {
    pub(crate) key: u64,
    /// Tells apart the entities that have had the key. It is 0 if unknown.
    pub(crate) spawn_epoch: u64,
}

/// A child's link to its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ParentLink {
    pub(crate) parent: Reference,
    pub(crate) is_attached: bool,
}

/// One thing that the host has said about a witness and an entity.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rule {
    Visibility(PairVisibility),
    Priority(PairPriority),
    /// The entity is in the witness's listed view.
    Listed,
    /// The viewpoint with this index is on the entity.
    Viewpoint(u8, Viewpoint),
}

#[derive(Debug, Default)]
pub(crate) struct Unresolved {
    /// By child, with how long it has waited. Each of these children is withheld.
    pub(crate) parents: BTreeMap<EntityId, (ParentLink, Duration)>,
    pub(crate) rules: BTreeMap<WitnessId, Vec<(Reference, Rule)>>,
}

impl Unresolved {
    pub(crate) fn rules_of(&self, witness: WitnessId) -> &[(Reference, Rule)] {
        self.rules.get(&witness).map_or(&[], Vec::as_slice)
    }

    /// Drops those of a witness's rules that the host has replaced.
    pub(super) fn cancel(&mut self, witness: WitnessId, is_replaced: impl Fn(&Rule) -> bool) {
        if let Some(rules) = self.rules.get_mut(&witness) {
            rules.retain(|(_, rule)| !is_replaced(rule));
        }
    }
}
