//! A world that is one cell of a larger space.

pub(crate) mod host;
mod hosted;
mod parents;
mod records;
mod reporter;
mod store;
mod witnesses;

use std::sync::Arc;
use std::time::Duration;

use hosted::Hosted;
use reporter::Reporter;

use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::ids::{CellId, EntityId};
use crate::base::limits::MAX_PAYLOAD_BYTES;
use crate::base::offload::Offload;
use crate::handoff::{Answer, Checkpoint, Config, Event, Member, Node, Stats, Status};
use crate::partition::{LoadBounds, Map, Report, VACANT};
use crate::world::{SPARE_KEYS, TickOutput, World};

/// Each id has a share of its own, so that no two cells make up the same key.
const SPARE_KEYS_EACH: u64 = 1 << 31;

/// A [`World`] that runs one part of a space, beside other cells and under a
/// [`Coordinator`](crate::handoff::Coordinator).
///
/// The host spawns, moves and despawns entities through [`world_mut`](Self::world_mut) or the
/// inbox, as in a lone world, and carries this cell's messages. The cell fills the world with
/// read-only ghosts of what other cells own nearby, and says when an entity belongs elsewhere.
#[derive(Debug)]
pub struct Cell {
    hosted: Hosted,
    member: Member,
    reporter: Reporter,
    half: Half,
    /// The host has had the world since it was last scanned.
    may_have_changed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Half {
    Between,
    /// Mid-tick, but the world is not ticking, for want of a lease.
    Idling,
    Ticking,
}

/// Joining, ticking and messages.
impl Cell {
    /// Makes `world` a cell of its space. It joins as soon as its messages are carried.
    ///
    /// An id is used once: a process that restarts takes a new one. From here on, a witness is
    /// refused if its radius, its hysteresis and the offload margin exceed the ghost distance.
    ///
    /// ```
    /// use worldcell::{Cell, CellId, Config, World, handoff};
    ///
    /// let cell = Cell::new(World::new(Config::new())?, CellId(0), handoff::Config::default())?;
    /// assert_eq!(cell.status(), handoff::Status::Joining);
    /// # Ok::<(), worldcell::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a setting is out of its range, a witness sees too far, or the world is in mid-tick, has
    /// logical cells, has made up keys or lacks the streamer that `hold_chunks` needs.
    pub fn new(mut world: World, id: CellId, config: Config) -> Result<Self> {
        let reporter = Reporter::new(&config)?;
        config.check()?;
        if id == VACANT {
            return Err(Error::invalid("a cell's id", id.0.into(), "below 4,294,967,295"));
        }
        if config.hold_chunks {
            world.streamer()?;
        }
        if world.balancer.is_some() {
            return Err(Error::conflict("a world with logical cells cannot be a cell itself"));
        }
        if world.is_mid_tick || world.spare_keys != SPARE_KEYS || world.is_in_cell() {
            return Err(Error::conflict(
                "a world cannot become a cell in mid-tick, a second time, or after making up keys",
            ));
        }
        world.max_reach = config.sight();
        for witness in world.witnesses() {
            world.check_witness(world.interest.settings(witness)?)?;
        }
        let first_serial = u64::from(id.0) << 32;
        world.next_event |= first_serial;
        world.interest.events.iter_mut().for_each(|it| Arc::make_mut(it).serial |= first_serial);
        let first_key = SPARE_KEYS.start + u64::from(id.0) * SPARE_KEYS_EACH;
        world.spare_keys = first_key..first_key + SPARE_KEYS_EACH;
        let member = Member::new(world.space, id, config);
        Ok(Self {
            hosted: Hosted::new(world),
            member,
            reporter,
            half: Half::Between,
            may_have_changed: false,
        })
    }

    /// Its id.
    pub fn id(&self) -> CellId {
        self.member.id()
    }

    /// Whether it may act, at the latest time that it was given.
    pub fn status(&self) -> Status {
        self.member.status()
    }

    /// Moves its clock on and gives the status then. Call it before acting on the entities: after
    /// a long pause, [`status`](Self::status) alone would not know that the lease has run out.
    pub fn advance(&mut self, now: Duration) -> Result<Status> {
        self.member.advance(now).map(|()| self.status())
    }

    /// Its world, ghosts included.
    pub fn world(&self) -> &World {
        &self.hosted.world
    }

    /// Its world, for everything but ticking it, which is refused.
    pub fn world_mut(&mut self) -> &mut World {
        self.may_have_changed = true;
        &mut self.hosted.world
    }

    /// The latest map that it was sent.
    pub fn map(&self) -> Option<&Map> {
        self.member.map()
    }

    /// The load in its latest report.
    pub fn load(&self) -> f32 {
        self.reporter.load()
    }

    /// Its rectangles as of its latest report, if it has made one.
    pub fn load_bounds(&self) -> Option<LoadBounds> {
        self.reporter.bounds
    }

    /// Its counters.
    pub fn stats(&self) -> Stats {
        self.member.stats(self.world().entity_count())
    }

    /// The first half of a tick: the world's own, then the load report, ghosts and offloads.
    ///
    /// Call it whatever the status, since it is what asks for a lease. Without one the world does
    /// not tick, and `output` is left empty. Make the game's changes before it: taking
    /// [`world_mut`](Self::world_mut) between the halves costs another look for changes.
    ///
    /// # Errors
    /// If a tick is under way, or time has gone back.
    pub fn begin_tick(&mut self, now: Duration, output: &mut TickOutput) -> Result<()> {
        if self.half != Half::Between {
            return Err(Error::conflict("begin_tick was called twice without finish_tick"));
        }
        self.member.advance(now)?;
        let Self { hosted, member, reporter, half, may_have_changed } = self;
        *may_have_changed = false;
        if member.status() == Status::Active {
            if let Some(interest) = member.interest() {
                reporter.hold(interest, &mut hosted.world)?;
            }
            hosted.world.first_half(now, output)?;
            *half = Half::Ticking;
        } else {
            output.start(hosted.world.tick_number);
            *half = Half::Idling;
        }
        let report = member.map().map(|map| reporter.scan(member.id(), map, &hosted.world));
        member.tick(report.transpose()?, hosted);
        Ok(())
    }

    /// The second half of a tick, which sees the ghosts and arrivals of every message so far.
    ///
    /// # Errors
    /// If no tick is under way.
    pub fn finish_tick(&mut self, output: &mut TickOutput) -> Result<()> {
        match std::mem::replace(&mut self.half, Half::Between) {
            Half::Between => Err(Error::conflict("finish_tick was called without begin_tick")),
            Half::Idling => Ok(()),
            Half::Ticking => {
                // The world is about to forget which entities were marked as changed.
                self.notice_changes();
                self.member.retire_game_events(&self.hosted);
                self.hosted.note_tick();
                self.hosted.world.second_half(output)
            }
        }
    }

    fn notice_changes(&mut self) {
        if std::mem::take(&mut self.may_have_changed) {
            self.member.scan(&mut self.hosted);
        }
    }

    /// Takes in a message from another cell or the coordinator. Read `now` after receiving it.
    ///
    /// # Errors
    /// If it is damaged, of a newer version or meant for another node, or too many events have not
    /// been polled. It can then be dropped. If the world refuses an entity in it, the rest still
    /// takes effect.
    pub fn handle_message(&mut self, now: Duration, bytes: &[u8]) -> Result<()> {
        self.member.handle_message(now, bytes, &mut self.hosted)
    }

    /// Replaces `bytes` with the next message to send, and says where it goes. Call it until it
    /// gives `None`, after this tick's handoffs, so that each neighbour gets one batch.
    pub fn poll_transmit(&mut self, bytes: &mut Vec<u8>) -> Option<Node> {
        self.notice_changes();
        self.member.poll_transmit(bytes, &mut self.hosted)
    }

    /// The next thing that other cells or the coordinator did to the world.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.member.poll_event()
    }

    /// Says whether it can take on more area. It starts ready.
    pub fn set_ready(&mut self, ready: bool) {
        self.reporter.is_ready = ready;
    }

    /// Reports this load from now on, or with `None` the sum of the entities' loads again.
    pub fn set_measured_load(&mut self, load: Option<f32>) -> Result<()> {
        load.map(|load| Report::default().set_measured_load(load)).transpose()?;
        self.reporter.measured_load = load;
        Ok(())
    }

    /// Asks to leave the space. Keep ticking until the status is [`Status::Dismissed`].
    pub fn retire(&mut self) {
        self.member.retire();
    }
}

/// Ownership and payloads.
impl Cell {
    /// The entities that it owns, with their keys.
    pub fn owned(&self) -> impl Iterator<Item = (EntityId, u64)> + '_ {
        self.listed(false)
    }

    /// The ghosts that it holds, with their keys.
    pub fn ghosts(&self) -> impl Iterator<Item = (EntityId, u64)> + '_ {
        self.listed(true)
    }

    fn listed(&self, ghosts: bool) -> impl Iterator<Item = (EntityId, u64)> + '_ {
        let entities = &self.world().entities;
        let listed =
            entities.slots.iter().filter(move |id| entities.is_ghost(id.index()) == ghosts);
        listed.map(|id| (id, entities.identities[id.index()].key))
    }

    fn live(&self, entity: EntityId) -> Result<EntityId> {
        self.world().entities.slots.resolve(entity).map(|_| entity)
    }

    /// The cell that owns an entity, as far as this one knows. For a ghost whose entity is on its
    /// way here, that is still the sender.
    pub fn owner(&self, entity: EntityId) -> Result<CellId> {
        Ok(self.member.owner(self.live(entity)?))
    }

    /// A number that rises whenever the entity changes owner, for fencing the host's own writes.
    /// It is 0 from a spawn until the next tick.
    pub fn epoch(&self, entity: EntityId) -> Result<u64> {
        Ok(self.member.epoch(self.live(entity)?))
    }

    /// Puts every later spawn here after an [`epoch`](Self::epoch) that another cell gave.
    ///
    /// Call it before using a key again, with the epoch that the key's last entity had when it
    /// despawned. A cell that has been cut off may not have heard of that epoch, and if it dies
    /// before it does, the old despawn keeps the new entity from being restored.
    ///
    /// # Errors
    /// If no cell can have given the epoch.
    pub fn catch_up(&mut self, epoch: u64) -> Result<()> {
        self.member.catch_up(epoch)
    }

    /// The next entity that belongs in another cell. One that is not handed over is offered again
    /// on the next tick.
    pub fn poll_offload(&mut self) -> Option<Offload> {
        self.member.poll_offload(&mut self.hosted)
    }

    /// Hands over an entity that [`poll_offload`](Self::poll_offload) gave, with its payload,
    /// witness and anchor. Its handle stays valid, as a ghost's.
    ///
    /// # Errors
    /// If it is not owned here or not due to leave, this cell has no lease, or its new cell does not
    /// answer or is too old for one of its features.
    pub fn hand_off(&mut self, entity: EntityId) -> Result<()> {
        self.member.hand_off(entity, &mut self.hosted)
    }

    /// Sets the state that goes with an owned entity in handoffs and checkpoints. It is enough to
    /// do so just before either.
    ///
    /// # Errors
    /// If the entity is not owned here, or the bytes are [too many](MAX_PAYLOAD_BYTES).
    pub fn set_payload(&mut self, entity: EntityId, bytes: &[u8]) -> Result<()> {
        self.member.set_payload(entity, checked(bytes)?, &mut self.hosted)
    }

    /// The state that was last set for an entity, here or by its last owner. A ghost's is empty.
    pub fn payload(&self, entity: EntityId) -> Result<&[u8]> {
        Ok(self.member.payload(self.live(entity)?))
    }

    /// Sets what an owned entity's ghosts carry. A change counts as a change of the ghosts.
    pub fn set_ghost_payload(&mut self, entity: EntityId, bytes: &[u8]) -> Result<()> {
        self.member.set_ghost_payload(entity, checked(bytes)?, &mut self.hosted)
    }

    /// The version and bytes of an entity's ghost payload. The version counts its changes.
    pub fn ghost_payload(&self, entity: EntityId) -> Result<(u64, &[u8])> {
        Ok(self.member.ghost_payload(self.live(entity)?))
    }

    /// Sends bytes to whichever cell owns the entity, where they become an [`Event::Message`].
    ///
    /// They follow it through handoffs and arrive at most once. They are lost only with the entity,
    /// with a cell on the way, or at a congested link.
    pub fn send(&mut self, entity: EntityId, bytes: &[u8]) -> Result<()> {
        self.member.send(entity, checked(bytes)?, &mut self.hosted)
    }
}

/// Clients' answers, for a witness that may have been handed over.
impl Cell {
    /// As [`World::acknowledge`], for the witness on the entity with this key. If that has left
    /// this cell, or has yet to arrive, the answer is sent after it.
    ///
    /// # Errors
    /// Only if the world refuses it. An answer for a key that has no witness changes nothing.
    pub fn acknowledge(&mut self, key: u64, packet_number: u64) -> Result<()> {
        self.member.answer(key, Answer::Arrived(packet_number), &mut self.hosted)
    }

    /// As [`World::report_lost`], and sent on like [`acknowledge`](Self::acknowledge).
    pub fn report_lost(&mut self, key: u64, packet_number: u64) -> Result<()> {
        self.member.answer(key, Answer::Lost(packet_number), &mut self.hosted)
    }

    /// The newest packet and a bit for each of the 32 before it, sent on like
    /// [`acknowledge`](Self::acknowledge).
    pub fn acknowledge_window(&mut self, key: u64, newest: u64, earlier: u32) -> Result<()> {
        self.member.answer(key, Answer::Window { newest, earlier }, &mut self.hosted)
    }
}

/// Checkpoints.
impl Cell {
    /// Whether it is time for a [`checkpoint`](Self::checkpoint). Until every cell has stored one,
    /// senders keep their handoffs, and no retirement ends.
    pub fn checkpoint_due(&self) -> bool {
        self.member.checkpoint_due()
    }

    /// Saves what it owns, for the host to store where a coordinator can get it.
    pub fn checkpoint(&mut self) -> Checkpoint {
        self.member.checkpoint(&mut self.hosted)
    }

    /// Says that the checkpoint with this number is safely stored.
    pub fn checkpoint_stored(&mut self, number: u64) -> Result<()> {
        self.member.checkpoint_stored(number)
    }
}

fn checked(payload: &[u8]) -> Result<&[u8]> {
    check::count("bytes in a payload", payload.len(), MAX_PAYLOAD_BYTES).map(|_| payload)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Entity, partition};

    fn cell(id: u32) -> Cell {
        let world = World::new(crate::Config::new()).unwrap();
        Cell::new(world, CellId(id), Config::new(partition::Config::new())).unwrap()
    }

    fn made_up_key(cell: &mut Cell) -> Result<u64> {
        let world = cell.world_mut();
        world.spawn(Entity::at(0.0, 0.0)).and_then(|entity| world.key(entity))
    }

    #[test]
    fn its_world_ticks_only_through_it() {
        let (mut cell, mut output) = (cell(0), TickOutput::new());
        let refusal = cell.world_mut().tick(Duration::ZERO, &mut output).unwrap_err();
        assert!(refusal.to_string().contains("only through its cell"));
        assert_eq!(cell.world_mut().finish_tick(&mut output), Err(refusal));
        assert_eq!(cell.world().tick_number(), 0);
    }

    #[test]
    fn a_cell_that_has_used_its_keys_up_does_not_go_on_into_the_next_ones() {
        let [mut first, mut next] = [u32::MAX - 2, u32::MAX - 1].map(cell);
        first.world_mut().spare_keys.start += SPARE_KEYS_EACH - 1;
        assert_eq!(made_up_key(&mut first).unwrap() + 1, made_up_key(&mut next).unwrap());
        assert!(made_up_key(&mut first).unwrap_err().to_string().contains("no keys left"));
        assert!(first.world_mut().spawn(Entity::at(0.0, 0.0).key(7)).is_ok());
    }
}
