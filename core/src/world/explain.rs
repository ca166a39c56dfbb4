//! Questions about who sees what, and why.

use std::fmt;

use worldcell_kernels::Disc;

use super::World;
use super::roster::WitnessState;
use crate::base::error::Result;
use crate::base::ids::{EntityId, WitnessId};
use crate::entities::curve_of;
use crate::pairs::Word;
use crate::priority::CurveId;
use crate::visibility::Reason;

/// How one entity stands with one witness. It prints as a sentence.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// Whether its enter has been sent and no tick has yet taken it out of view.
    pub in_view: bool,
    /// Whether the client is known to have it.
    pub confirmed: bool,
    /// Why it belongs in the view or does not, as things stand now. If it belongs and is not in
    /// view, its enter waits for the next tick, for budget or for room under the cap on pairs.
    pub reason: Reason,
    /// Its distance from the witness.
    pub distance: f32,
    /// The curve in effect for the pair.
    pub curve: CurveId,
    /// The pair's boost.
    pub boost: f32,
    /// The curve at this distance, divided by the boost.
    pub delta: f32,
    /// Ticks that its oldest unsent change has waited; 0 if there is none.
    pub wait_ticks: u32,
    /// Its detail level, if it is in view.
    pub detail: Option<u8>,
}

/// Questions.
impl World {
    /// The entities in a witness's view, in no particular order.
    pub fn view(&self, witness: WitnessId) -> Result<impl Iterator<Item = EntityId> + '_> {
        let pairs = self.roster.get(witness)?.pairs.iter();
        Ok(pairs
            .filter_map(|pair| self.entities.slots.handle_at(self.entities.slot(pair.word.seat()))))
    }

    /// The witnesses that have an entity in view. It searches every view, so it is for tools and rare events.
    pub fn viewers(&self, entity: EntityId) -> Result<impl Iterator<Item = WitnessId> + '_> {
        let seat = self.entities.seat(self.entities.slots.resolve(entity)?);
        let sees = move |witness: &&WitnessState| witness.pairs.position(seat).is_some();
        Ok(self.roster.states.iter().filter(sees).map(|witness| witness.id))
    }

    /// Says why an entity is or is not in a witness's view, and how urgent it is.
    pub fn explain(&self, witness: WitnessId, entity: EntityId) -> Result<Explanation> {
        let (witness, slot) = (self.roster.get(witness)?, self.entities.slots.resolve(entity)?);
        let pair =
            witness.pairs.position(self.entities.seat(slot)).map(|index| witness.pairs.get(index));
        let change = witness.schedule.overrides.get(&entity).copied().unwrap_or_default();
        let curve = change.curve.unwrap_or(CurveId(curve_of(self.entities.traits[slot])));
        let distance = self.distance_squared(witness, slot).sqrt();
        Ok(Explanation {
            in_view: pair.is_some(),
            confirmed: pair.is_some_and(|pair| !pair.word.has(Word::UNCONFIRMED)),
            reason: self.reason(witness, slot),
            distance,
            curve,
            boost: change.boost,
            delta: self.policy.curves.delta(curve, distance, witness.sight.radius) / change.boost,
            wait_ticks: pair.map_or(0, |pair| pair.wait as u32),
            detail: pair.map(|pair| pair.word.detail() as u8),
        })
    }

    fn reason(&self, witness: &WitnessState, slot: usize) -> Reason {
        let (distance_squared, in_view) = (
            self.distance_squared(witness, slot),
            witness.pairs.position(self.entities.seat(slot)).is_some(),
        );
        let reason =
            witness.sight.reason(&self.entities, &self.rules, slot, distance_squared, in_view);
        let parent = self
            .rules
            .parent(slot)
            .filter(|&parent| reason.is_visible() && self.entities.is_live(parent));
        match parent.map(|parent| self.reason(witness, parent)) {
            Some(of_parent) if !of_parent.is_visible() && of_parent != Reason::OwnEntity => {
                Reason::ParentUnseen
            }
            _ => reason,
        }
    }

    fn distance_squared(&self, witness: &WitnessState, slot: usize) -> f32 {
        let (xs, ys, own) = (&self.entities.xs, &self.entities.ys, witness.sight.slot as usize);
        Disc { x: xs[own], y: ys[own], radius_squared: 0.0 }.distance_squared(xs[slot], ys[slot])
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = match (self.in_view, self.reason.is_visible()) {
            (true, true) if self.confirmed => "in view",
            (true, true) => "entering, not yet acknowledged",
            (true, false) => "leaving",
            (false, true) => "waiting to enter",
            (false, false) => "not in view",
        };
        write!(
            f,
            "{state}: {}, at distance {:.1}; delta {:.2}",
            self.reason, self.distance, self.delta
        )?;
        match self.wait_ticks {
            0 => Ok(()),
            ticks => {
                write!(f, "; a change has waited {ticks} tick{}", if ticks == 1 { "" } else { "s" })
            }
        }
    }
}
