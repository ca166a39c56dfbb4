//! Why one entity is or is not in one witness's view, worked out the plain way.

use std::fmt;

use worldcell_kernels::Lens;

use super::engine::Interest;
use super::visibility::reason::Reason;
use super::visibility::sight::{PairVisibility, bar};
use super::witness::WitnessState;
use crate::base::error::Result;
use crate::base::ids::{CurveId, WitnessId};
use crate::entities::index::Seats;
use crate::entities::{Entities, Rules};

/// How one entity stands with one witness. It prints as a sentence.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// Whether its enter has been sent and no tick has yet taken it out of view.
    pub in_view: bool,
    /// Whether the client is known to have it.
    pub confirmed: bool,
    /// Whether it is out of view, and the client has been told to keep its copy.
    pub retained: bool,
    /// Whether it belongs in the view, but the last tick cut it to keep within a cap.
    pub capped: bool,
    /// Why it belongs in the view or does not, as things stand now. If it belongs and is not in
    /// view, its enter waits for the next tick, for budget or for room under a cap.
    pub reason: Reason,
    /// Its distance from the witness's entity, with the height scaled.
    pub distance: f32,
    /// The curve in effect for the pair.
    pub curve: CurveId,
    /// The pair's boost.
    pub boost: f32,
    /// The smallest delta that the witness's circle or a viewpoint gives, divided by the boosts.
    pub delta: f32,
    /// Ticks that its enter or its oldest unsent change has waited; 0 if there is none.
    pub wait_ticks: u32,
    /// Its detail level, if it is in view.
    pub detail: Option<u8>,
}

/// One witness, and the entities as they are now.
struct Judge<'a> {
    witness: &'a WitnessState,
    lens: Lens,
    entities: &'a Entities,
    rules: &'a Rules,
    seats: &'a Seats,
}

impl Interest {
    pub(crate) fn explain(
        &self,
        witness: WitnessId,
        slot: usize,
        entities: &Entities,
        rules: &Rules,
    ) -> Result<Explanation> {
        let (witness, seats, curves) =
            (self.witnesses.get(witness)?, &self.index.seats, &self.policy.curves);
        let lens = witness.lens(entities.position(witness.slot as usize));
        let judge = Judge { witness, lens, entities, rules, seats };
        let (identity, at, reason) =
            (entities.identities[slot], entities.position(slot), judge.reason(slot));
        let lane = witness.pairs.find(seats.seat(slot));
        let pair = lane.map(|lane| witness.pairs.get(lane)).filter(|pair| pair.is_seen);
        let queued_at = lane.and_then(|lane| witness.pairs.queued_at(lane));

        let priority = witness
            .sight
            .as_ref()
            .and_then(|it| it.priorities.get(&identity.id))
            .copied()
            .unwrap_or_default();
        let curve = priority.curve.unwrap_or(entities.curve(slot));
        let delta = |lens: &Lens| match reason {
            _ if slot == witness.slot as usize => curves.coincident_delta(),
            _ => curves.delta(curve, lens.distance_squared(at).sqrt(), lens.radius),
        };
        let is_listed = witness.sight.as_ref().is_some_and(|sight| sight.listed.is_some());
        let seeing = witness
            .viewpoints(&lens, entities)
            .filter(|(_, lens, _)| !is_listed && judge.reaches(lens, slot, pair.is_some()));
        let kept = witness.extras.as_ref().and_then(|extras| extras.retained.get(&identity.key));
        Ok(Explanation {
            in_view: pair.is_some(),
            confirmed: pair.is_some_and(|pair| !pair.is_unconfirmed),
            retained: pair.is_none() && kept.is_some_and(|kept| kept.entity == identity.id),
            capped: witness.is_capped
                && reason.is_visible()
                && pair.is_none()
                && queued_at.is_none(),
            reason,
            distance: lens.distance_squared(at).sqrt(),
            curve,
            boost: priority.boost,
            delta: seeing.map(|(_, lens, boost)| delta(&lens) / boost).fold(delta(&lens), f32::min)
                / priority.boost,
            wait_ticks: match queued_at {
                Some(since) => {
                    (self.tick as u32).wrapping_sub(since).saturating_add(1).min(i16::MAX as u32)
                }
                None => pair.map_or(0, |pair| pair.wait as u32),
            },
            detail: pair.map(|pair| pair.levels.level()),
        })
    }
}

impl Judge<'_> {
    fn reason(&self, slot: usize) -> Reason {
        let own = self.witness.slot as usize;
        let mut reason = self.own_reason(slot);
        if matches!(reason, Reason::OutOfRange | Reason::Unlisted) && self.is_carried_along(slot) {
            reason = Reason::Attached;
        }
        let parent = self
            .rules
            .parent(slot)
            .filter(|&parent| parent != own && self.entities.is_live(parent));
        match parent {
            Some(parent) if reason.is_visible() && !self.reason(parent).is_visible() => {
                Reason::ParentUnseen
            }
            _ => reason,
        }
    }

    fn is_allowed(&self, slot: usize) -> bool {
        slot == self.witness.slot as usize
            || self.entities.is_live(slot)
                && bar(self.witness.sight.as_deref(), self.lens.layers, self.entities, slot)
                    .is_none()
    }

    /// Whether its attached family has a reason, and nothing above it in that family is barred.
    fn is_carried_along(&self, slot: usize) -> bool {
        let live_carrier =
            |&slot: &usize| self.rules.carrier(slot).filter(|&it| self.entities.is_live(it));
        let line = |slot: usize| std::iter::successors(Some(slot), live_carrier);
        let root = line(slot).last().unwrap_or(slot);
        let mut has_reason = line(self.witness.slot as usize).last() == Some(root);
        self.rules.walk_attached(root, &mut |member| {
            let is_allowed = self.is_allowed(member);
            has_reason |= is_allowed && self.own_reason(member).is_visible();
            is_allowed
        });
        has_reason && line(slot).all(|slot| self.is_allowed(slot))
    }

    fn reaches(&self, lens: &Lens, slot: usize, is_seen: bool) -> bool {
        let (appeal, range) = self.entities.reach(slot);
        lens.reaches(self.entities.position(slot), appeal, range, is_seen)
    }

    /// The verdict on a live entity, leaving its family aside.
    fn own_reason(&self, slot: usize) -> Reason {
        let Self { witness, lens, entities, .. } = self;
        let (sight, id, is_own) =
            (witness.sight.as_deref(), entities.identities[slot].id, slot == witness.slot as usize);
        match sight.and_then(|sight| sight.visibilities.get(&id)) {
            _ if is_own && !witness.settings.sees_own_entity => return Reason::OwnEntity,
            Some(PairVisibility::Hidden) => return Reason::Hidden,
            _ if is_own => return Reason::Own,
            Some(_) => return Reason::AlwaysVisibleToWitness,
            None => {}
        }
        if let Some(listed) = sight.and_then(|sight| sight.listed.as_ref()) {
            return if listed.binary_search(&id).is_ok() {
                Reason::Listed
            } else {
                Reason::Unlisted
            };
        } else if let Some(reason) = bar(sight, lens.layers, entities, slot) {
            return reason;
        }
        let is_seen = witness.find_pair(self.seats.seat(slot)).is_some();
        let in_group = |group: &&_| sight.is_some_and(|sight| sight.groups.contains(group));
        let viewpoint = || {
            witness
                .viewpoints(lens, entities)
                .find(|(_, lens, _)| self.reaches(lens, slot, is_seen))
        };
        if lens.reaches(entities.position(slot), 0.0, entities.range(slot), false) {
            Reason::InRange
        } else if entities.settings[slot].always_visible {
            Reason::AlwaysVisible
        } else if let Some(&group) = self.rules.groups(slot).iter().find(in_group) {
            Reason::Group(group)
        } else if self.reaches(lens, slot, false) {
            Reason::Appeal
        } else if let Some((index, ..)) = viewpoint() {
            Reason::Viewpoint(index)
        } else if is_seen && self.reaches(lens, slot, true) {
            Reason::WithinHysteresis
        } else {
            Reason::OutOfRange
        }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = match (self.in_view, self.reason.is_visible()) {
            (true, true) if self.confirmed => "in view",
            (true, true) => "entering, not yet acknowledged",
            (true, false) => "leaving",
            (false, true) if self.capped => "kept out by a cap",
            (false, true) => "waiting to enter",
            (false, false) if self.retained => "not in view, but retained",
            (false, false) => "not in view",
        };
        write!(
            f,
            "{state}: {}, at distance {:.1}; delta {:.2}",
            self.reason, self.distance, self.delta
        )?;
        let what = if self.in_view { "a change" } else { "its enter" };
        match self.wait_ticks {
            0 => Ok(()),
            1 => write!(f, "; {what} has waited 1 tick"),
            ticks => write!(f, "; {what} has waited {ticks} ticks"),
        }
    }
}
