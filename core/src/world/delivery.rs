//! What the host reports back about packets.

use super::World;
use super::packet::Packet;
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::ids::WitnessId;

/// Delivery.
impl World {
    /// Says that only the first `items` of a packet were sent, counting leaves, enters and updates
    /// in that order. The rest keep their places for the next tick.
    ///
    /// Call it at most once a packet, before the next tick. It is not needed if all were sent.
    pub fn report_sent(&mut self, packet: &Packet, items: usize) -> Result<()> {
        check::count("items sent", items, packet.item_count())?;
        let is_current = packet.output.source == (self.serial, self.tick_number);
        let witness = self.roster.wake(packet.witness())?;
        if !is_current || witness.schedule.closed_below > packet.number() {
            return Err(Error::conflict(format!(
                "packet {} is from an earlier tick, another world or before a reset, or was already reported",
                packet.number()
            )));
        }
        let (sent, unsent) = packet.contents.split_at(items);
        witness.schedule.take_back(&mut witness.pairs, &packet.parcel.header, sent, unsent);
        Ok(())
    }

    /// Says that a witness's client has received and applied a packet.
    ///
    /// Answers may be late, repeated or out of order. One for a packet that is unknown or already
    /// settled, or on a reliable link, changes nothing.
    pub fn acknowledge(&mut self, witness: WitnessId, packet_number: u64) -> Result<()> {
        self.answer(witness, packet_number, true)
    }

    /// Says that a packet did not arrive, so that its items are sent again without waiting for the
    /// timeout. It is as harmless as [`World::acknowledge`].
    pub fn report_lost(&mut self, witness: WitnessId, packet_number: u64) -> Result<()> {
        self.answer(witness, packet_number, false)
    }

    fn answer(&mut self, witness: WitnessId, packet_number: u64, arrived: bool) -> Result<()> {
        self.roster.wake(witness)?.schedule.answer(packet_number, arrived);
        Ok(())
    }

    /// Starts a witness again for a client that has reconnected and knows nothing. Its view is
    /// sent afresh, and answers to earlier packets are void. Its settings stay.
    pub fn reset_witness(&mut self, witness: WitnessId) -> Result<()> {
        let witness = self.roster.wake(witness)?;
        witness.schedule.reset(&mut witness.pairs, &self.pool);
        Ok(())
    }
}
