//! What brute force allows of one witness's view and packet.

use std::collections::BTreeSet;

use worldcell::{EntityId, Item, Packet, World};

use super::truth::Truth;
use super::{AMPLE_BYTES, LEAVE_BYTES, Mismatch, ensure};

pub(super) fn check(
    world: &World,
    truth: &mut Truth,
    index: usize,
    packet: Option<Packet>,
) -> Result<(), Mismatch> {
    let (witness, tick) = (&truth.witnesses[index], world.tick_number());
    let (view, wanted) = (world.view(witness.id)?.collect::<BTreeSet<_>>(), truth.wanted(witness));
    let enters: Vec<EntityId> = packet.iter().flat_map(Packet::enters).map(Item::entity).collect();
    let updates: Vec<EntityId> =
        packet.iter().flat_map(Packet::updates).map(Item::entity).collect();
    let leaves: Vec<EntityId> = packet.iter().flat_map(Packet::leaves).map(Item::entity).collect();

    let expected = &(&witness.view & &wanted) | &enters.iter().copied().collect();
    ensure!(view == expected, "tick {tick}: the view is {view:?}, not {expected:?}");
    ensure!(world.view(witness.id)?.count() == view.len(), "tick {tick}: a pair is doubled");
    ensure!(view.is_subset(&wanted), "tick {tick}: {:?} must not be seen", &view - &wanted);
    if witness.budget_bytes >= AMPLE_BYTES {
        // On a lossy link a child waits for its parent to be acknowledged.
        let may_wait =
            |id: &&EntityId| witness.is_acknowledged && truth.entities[id].parent.is_some();
        if let Some(&missing) = wanted.difference(&view).find(|id| !may_wait(id)) {
            let explained = world.explain(witness.id, missing)?;
            return Err(Mismatch(format!(
                "tick {tick}: {:?} is {explained}",
                truth.entities[&missing]
            )));
        }
    }
    for &entity in truth.entities.keys().skip(tick as usize % 8).step_by(8) {
        let explained = world.explain(witness.id, entity)?;
        let agrees = explained.in_view == view.contains(&entity)
            && (!explained.in_view || explained.reason.is_visible());
        ensure!(agrees, "tick {tick}: {entity:?} is explained as {explained}");
    }

    let sent: BTreeSet<_> = enters.iter().chain(&updates).copied().collect();
    ensure!(sent.len() == enters.len() + updates.len(), "tick {tick}: an entity is sent twice");
    ensure!(sent.is_subset(&view), "tick {tick}: {:?} is sent but not in view", &sent - &view);
    ensure!(
        leaves.iter().all(|id| witness.ever_entered.contains(id)),
        "tick {tick}: a stranger leaves"
    );

    let sizes = (leaves.iter().map(|_| LEAVE_BYTES))
        .chain(enters.iter().map(|id| truth.entities[id].enter_bytes))
        .chain(updates.iter().map(|id| truth.entities[id].update_bytes));
    let (bytes, has_oversized) =
        (sizes.clone().sum::<u32>(), sizes.max() > Some(witness.budget_bytes));
    ensure!(
        bytes == packet.map_or(0, |packet| packet.bytes()),
        "tick {tick}: the size is not {bytes}"
    );
    ensure!(
        bytes <= witness.budget_bytes || has_oversized,
        "tick {tick}: {bytes} bytes is over budget"
    );
    let unspent = witness.unspent_bytes + u64::from(witness.budget_bytes);
    ensure!(u64::from(bytes) <= unspent, "tick {tick}: {bytes} bytes were never saved up");
    let is_nearest_first = enters.iter().map(|&id| truth.distance_squared(witness, id)).is_sorted();
    ensure!(
        is_nearest_first || has_oversized || truth.has_reordered_enters,
        "tick {tick}: enters are out of order"
    );

    let witness = &mut truth.witnesses[index];
    witness.unspent_bytes = unspent - u64::from(bytes);
    witness.ever_entered.extend(enters);
    Ok(())
}
