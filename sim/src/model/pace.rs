//! When updates go on a reliable link: none without a cause, and with budget to spare none late.

use std::collections::BTreeSet;

use worldcell::{EntityId, Item};

use super::mismatch::{Mismatch, ensure};
use super::op::Link;
use super::review::Review;
use super::setup::{self, AMPLE_BYTES, BY_ERROR, EXTRAPOLATION_TICKS, PRECISION, WINDOW};
use super::truth::{LastSent, TrueEntity, TrueWitness};
use super::visibility::{length_squared, offset};

/// The least and the most that a pair's delta may be.
pub(super) fn delta(review: &Review, witness: &TrueWitness, index: usize) -> [f32; 2] {
    let (curve, observer) = (review.scene.curve(witness, index), &review.observer);
    let deltas = observer.smallest(index, |eye, distance| {
        let distance = if index == observer.own { 0.0 } else { distance };
        setup::delta(curve, distance, eye.radius) / eye.boost
    });
    deltas.map(|delta| delta / observer.pairs[index].boost)
}

/// How far the client's picture of an entity is from the truth.
fn error(entity: &TrueEntity, sent: &LastSent, tick: u64) -> f32 {
    let age = (tick - sent.tick).min(EXTRAPOLATION_TICKS.into()) as f32;
    let shown = [0, 1, 2].map(|axis| sent.at[axis] + sent.velocity[axis] * age);
    length_squared(offset(shown, entity.at)).sqrt()
}

pub(super) fn check(review: &Review, witness: &TrueWitness) -> Result<(), Mismatch> {
    if witness.link != Link::Reliable {
        return Ok(());
    }
    let (tick, wanted) = (review.tick, review.observer.wanted());
    let updated: BTreeSet<_> = review.updates().map(Item::entity).collect();
    for (id, sent) in &witness.view {
        let Some(index) = review.scene.index_of(*id).filter(|&it| !wanted[it].allows(false)) else {
            continue;
        };
        let entity = &review.truth.entities[id];
        let changes = &entity.changes[entity.changes.partition_point(|&it| it <= sent.tick)..];
        let may_be_finer =
            !review.detail_edges.is_empty() && review.observer.nearness(index)[0] < sent.farthest;
        let has_other_cause = sent.is_disturbed || may_be_finer;
        let goes_by_error = review.scene.curve(witness, index) == BY_ERROR
            && witness.pairs.get(id).is_none_or(|rules| rules.curve.is_none())
            && index != review.observer.own
            && entity.marked_at <= sent.tick
            && changes.last() == Some(&tick);
        let is_predicted = goes_by_error && error(entity, sent, tick) < PRECISION * 0.99;
        let is_wrong = goes_by_error && error(entity, sent, tick) > PRECISION * 1.01;

        let fault = if updated.contains(id) {
            let is_needless =
                changes.is_empty() || is_predicted && witness.longest_wait_ticks.is_none();
            (is_needless && !has_other_cause).then_some("is sent for no reason")
        } else if let Some(&first) = changes.first()
            && witness.budget_bytes >= AMPLE_BYTES
            && entity.parent.is_none_or(|(parent, _)| witness.view.contains_key(&parent))
        {
            let due = (delta(review, witness, index)[1] / WINDOW) as u64 + 2;
            let is_late = is_wrong && !sent.is_disturbed
                || !goes_by_error && tick > sent.tick.max(witness.hindered_at) + due
                || witness.longest_wait_ticks.is_some_and(|it| tick + 1 >= first + u64::from(it));
            is_late.then_some("is overdue")
        } else {
            None
        };
        ensure!(fault.is_none(), "{} {fault:?} since {sent:?}", review.describe(index));
    }
    Ok(())
}

/// Notes what the host has really sent. `view` is the world's, once it has been told of that.
pub(super) fn record(
    review: &Review,
    witness: &mut TrueWitness,
    view: &[EntityId],
) -> Result<(), Mismatch> {
    let leaves = review.packet.map_or(0, |packet| packet.leaves().len());
    let is_cut = review.packet.is_some_and(|packet| packet.item_count() > review.most_items);
    if is_cut || witness.budget_bytes < AMPLE_BYTES {
        witness.hindered_at = review.tick;
    }
    let items = review.enters().chain(review.updates()).map(Item::entity);
    let sent: BTreeSet<_> = items.take(review.most_items.saturating_sub(leaves)).collect();
    let mut before = std::mem::take(&mut witness.view);
    for &id in view {
        let (entity, index) = (&review.truth.entities[&id], review.index_of(id)?);
        let [least, most] = review.observer.nearness(index);
        let last = match before.remove(&id) {
            _ if sent.contains(&id) => LastSent {
                tick: review.tick,
                at: entity.at,
                velocity: entity.velocity,
                farthest: most,
                is_disturbed: false,
            },
            Some(last) => LastSent {
                farthest: most.max(last.farthest),
                is_disturbed: last.is_disturbed
                    || !review.detail_edges.is_empty() && least < last.farthest,
                ..last
            },
            None => return Err(Mismatch(format!("{} was never sent", review.describe(index)))),
        };
        witness.view.insert(id, last);
    }
    let lost = sent.iter().find(|id| !witness.view.contains_key(id));
    ensure!(lost.is_none(), "{lost:?} was sent, and is taken back");
    Ok(())
}
