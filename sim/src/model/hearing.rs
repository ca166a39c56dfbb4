//! Which events a witness is sent, and how often.

use worldcell::{Packet, PairVisibility};

use super::mismatch::{Mismatch, ensure};
use super::op::Link;
use super::review::Review;
use super::setup::AMPLE_BYTES;
use super::truth::{Heard, TrueWitness};

/// An event with this lifetime outlasts any run.
pub(super) const LASTING_TICKS: u32 = 32_767;

/// Notes the tick's events that the witness is in range of.
pub(super) fn listen(review: &Review, witness: &mut TrueWitness) {
    let observer = &review.observer;
    for &(id, on, event) in &review.truth.events {
        let mut eyes = observer.viewpoints.iter().copied().chain([observer.circle()]);
        let is_near = eyes.any(|eye| {
            observer.sight.distance_squared(eye.at, event.at) <= event.radius * event.radius
        });
        let rules = on.and_then(|on| witness.pairs.get(&on));
        let is_hidden = rules.is_some_and(|rules| rules.visibility == PairVisibility::Hidden);
        // An event names its entity by key, so the rule of the key's next entity may decide.
        let is_certain = event.on.map(|key| review.truth.handle(key)) == on;
        if is_near && event.layers & observer.sight.layers != 0 && !(is_hidden && is_certain) {
            witness
                .heard
                .insert(id, Heard { event, tick: review.tick, is_certain, is_sent: false });
        }
    }
}

pub(super) fn check(review: &Review, witness: &mut TrueWitness) -> Result<(), Mismatch> {
    let before = review.packet.map_or(0, |it| it.item_count() - it.events().len());
    let mut offered = Vec::new();
    for (place, item) in (before..).zip(review.packet.iter().flat_map(Packet::events)) {
        let id = item.id();
        let Some(heard) = witness.heard.get_mut(&id) else {
            return Err(Mismatch(format!("event {id} is not for this witness")));
        };
        let is_intact = item.bytes() == heard.event.bytes && item.payload() == id.to_le_bytes();
        ensure!(is_intact, "event {id} has changed");
        let end = heard.tick + u64::from(heard.event.lifetime_ticks);
        ensure!(review.tick < end, "event {id} has outlived its time: {heard:?}");
        let may_repeat = heard.event.is_reliable && witness.link != Link::Reliable;
        ensure!(!offered.contains(&id) && (may_repeat || !heard.is_sent), "event {id} is repeated");
        heard.is_sent |= place < review.most_items;
        if place >= review.most_items && !may_repeat {
            // The host did not send it, so it starts to wait afresh.
            heard.tick = review.tick;
        }
        offered.push(id);
    }
    witness.heard.retain(|_, it| review.tick < it.tick + u64::from(it.event.lifetime_ticks));
    let is_owed = |(id, it): &(&u64, &Heard)| it.is_certain && !it.is_sent && !offered.contains(id);
    let waiting =
        witness.heard.iter().find(is_owed).filter(|_| witness.budget_bytes >= AMPLE_BYTES);
    ensure!(waiting.is_none(), "an event is not sent: {waiting:?}");
    Ok(())
}

/// Checks that a client at rest has had every lasting event that could not be lost.
pub(super) fn check_all_arrived(witness: &TrueWitness) -> Result<(), Mismatch> {
    for (&id, heard @ Heard { event, .. }) in &witness.heard {
        let must_arrive = event.is_reliable || witness.link == Link::Reliable;
        let is_done =
            if must_arrive { witness.client.mirror.has_applied(id) } else { heard.is_sent };
        let is_owed = heard.is_certain && event.lifetime_ticks == LASTING_TICKS;
        ensure!(is_done || !is_owed, "event {id} never arrived: {heard:?}");
    }
    Ok(())
}
