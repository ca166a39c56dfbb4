//! What the host reports back about packets.

use super::state::World;
use crate::base::error::Result;
use crate::base::ids::WitnessId;
use crate::interest::Packet;

/// Delivery. Answers may be late, repeated or out of order. One for a packet that is unknown or
/// already settled, or on a reliable link, changes nothing.
impl World {
    /// Says that only the first `items` of a packet were sent, counting leaves, enters, updates and
    /// events in that order. The rest keep their places for the next tick. It is not needed if all
    /// were sent.
    ///
    /// # Errors
    /// If the packet has fewer items, is not from the latest tick, or was reported already.
    pub fn report_sent(&mut self, packet: &Packet, items: usize) -> Result<()> {
        self.interest.take_back((self.serial, self.tick_number), packet, items)
    }

    /// Says that a witness's client has received and applied a packet.
    #[inline]
    pub fn acknowledge(&mut self, witness: WitnessId, packet_number: u64) -> Result<()> {
        self.interest.answer(witness, packet_number, true)
    }

    /// Takes an answer as games send it: the newest packet that the client has applied, and in bit
    /// `n` of `earlier` whether it applied the one `n + 1` before. A clear bit marks a loss.
    ///
    /// ```
    /// # use worldcell::*;
    /// # let mut world = World::new(Config::new())?;
    /// # let player = world.spawn(Entity::at(0.0, 0.0))?;
    /// let witness = world.add_witness(Witness::on(player).delivery(Delivery::Acknowledged))?;
    /// world.acknowledge_window(witness, 2, 0b10)?; // 0 and 2 arrived, and 1 did not.
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn acknowledge_window(
        &mut self,
        witness: WitnessId,
        newest: u64,
        earlier: u32,
    ) -> Result<()> {
        self.interest.answer_window(witness, newest, earlier)
    }

    /// Says that a packet did not arrive, so that its items are sent again without waiting for the
    /// timeout.
    #[inline]
    pub fn report_lost(&mut self, witness: WitnessId, packet_number: u64) -> Result<()> {
        self.interest.answer(witness, packet_number, false)
    }

    /// Starts a witness again, in a new [session](Packet::session), for a client that has reconnected
    /// and knows nothing. Its view is sent afresh, and answers to earlier packets are void. Its
    /// settings stay.
    pub fn reset_witness(&mut self, witness: WitnessId) -> Result<()> {
        self.interest.start_session(witness, None, 0)
    }
}
