//! What one witness sees, and who sees one entity.

use worldcell_kernels::Bounds;

use super::engine::Interest;
use super::packet::outbox::BATCH_WITNESSES;
use super::witness::WitnessState;
use crate::base::error::Result;
use crate::base::ids::WitnessId;
use crate::entities::index::{Seat, Tag};
use crate::entities::{Entities, Rules, flag};

impl Interest {
    /// The slots in a witness's view. Some may have been emptied since the last tick.
    pub(crate) fn view(&self, witness: WitnessId) -> Result<impl Iterator<Item = usize> + '_> {
        let pairs = &self.witnesses.get(witness)?.pairs;
        Ok(pairs.lanes(|page| page.seen).map(|lane| self.index.seats.slot(pairs.seat(lane))))
    }

    /// Replaces `found` with the witnesses that have an entity in view, in the order of their handles.
    pub(crate) fn find_viewers(
        &self,
        slot: usize,
        entities: &Entities,
        rules: &Rules,
        found: &mut Vec<WitnessId>,
    ) {
        let (seats, witnesses) = (&self.index.seats, &self.witnesses);
        let seat = seats.seat(slot);
        found.clear();
        let mut ask =
            |witness: &WitnessState| found.extend(witness.find_pair(seat).map(|_| witness.id));
        let by_id = |id: &WitnessId| witnesses.get(*id).ok();
        // The ties that made it visible in the last tick are no longer known.
        let is_untied = entities.flags[slot] & flag::REVIEW != 0
            || seats.has(Tag::Attached, seat) && rules.edits != self.rule_edits;
        if is_untied {
            witnesses.states.iter().for_each(&mut ask);
        } else if seat != Seat::NONE {
            witnesses.far_sighted.iter().filter_map(by_id).for_each(&mut ask);
            rules.walk_attached(rules.family_root(slot), &mut |member| {
                self.witnesses_near(seats.seat(member)).for_each(&mut ask);
                let groups =
                    rules.groups(member).iter().filter_map(|group| witnesses.members.get(group));
                groups.flatten().filter_map(by_id).for_each(&mut ask);
                true
            });
        }
        found.sort_unstable();
        found.dedup();
    }

    /// Those that the last tick may have found a seat's entity within the circle of.
    fn witnesses_near(&self, seat: Seat) -> impl Iterator<Item = &WitnessState> {
        let (seats, [x, y, _]) = (&self.index.seats, self.index.seats.position(seat));
        let condition = seats.condition(seat);
        let bounds =
            Bounds { appeal: condition.appeal, range: condition.range, ..Bounds::at(x, y) };
        let batches = self.witnesses.states.chunks(BATCH_WITNESSES).zip(&self.extents);
        let near = batches.filter(move |(_, extent)| {
            bounds.is_in_reach(&extent.centres, extent.radius, extent.hysteresis)
        });
        near.flat_map(move |(batch, extent)| {
            batch.iter().filter(move |witness| {
                let [x, y, _] = seats.position(seats.seat(witness.slot as usize));
                bounds.is_in_reach(&Bounds::at(x, y), extent.radius, extent.hysteresis)
            })
        })
    }
}
