//! All witnesses together: the calls that change them, and their half of the tick.

use std::sync::Arc;

use worldcell_kernels::{LANES, Simd};

use super::context::{Shared, Turn};
use super::delivery::event::EmittedEvent;
use super::packet::Packet;
use super::packet::outbox::{BATCH_WITNESSES, Batch, Extent, Packets};
use super::policy::{Policy, PolicySettings};
use super::settings::WitnessSettings;
use super::sheet::Sheet;
use super::stats::TickStats;
use super::upcoming::Upcoming;
use super::visibility::fair_view_limit;
use super::visibility::sight::Sight;
use super::witness::Pools;
use super::witnesses::Witnesses;
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::executor::Executor;
use crate::base::ids::{GroupId, WitnessId};
use crate::base::limits::MAX_EVENTS;
use crate::base::queue::Queue;
use crate::entities::index::{Index, Usage};
use crate::entities::{Entities, EntitySettings, Identity, Rules, flag};

/// The blocks that all witnesses together may keep only to time the enters that wait.
const QUEUE_BLOCKS: usize = 1 << 21;

#[derive(Debug)]
pub(crate) struct Interest {
    pub(crate) policy: Policy,
    pub(crate) index: Index,
    pub(super) witnesses: Witnesses,
    pub(super) pools: Pools,
    simd: Simd,
    sheets: Queue<Box<Sheet>>,
    /// The last tick that is over.
    pub(super) tick: u64,
    /// The events that the next tick delivers.
    pub(crate) events: Vec<Arc<EmittedEvent>>,
    retired: Vec<Identity>,

    max_pairs: usize,
    /// No fewer than the pairs that there are.
    pub(super) pair_count: usize,
    /// No more than any enter's size; with the budgets, it bounds a tick's new pairs.
    smallest_enter_bytes: u32,
    demands: Vec<u32>,

    // As of the last tick.
    /// By batch.
    pub(super) extents: Vec<Extent>,
    pub(super) rule_edits: u32,
    most_pages: usize,
    usage: Usage,
}

impl Interest {
    pub(crate) fn new(
        settings: &PolicySettings,
        simd: Simd,
        threads: usize,
        max_pairs: usize,
    ) -> Result<Self> {
        let (policy, sheets) = (Policy::new(settings)?, Queue::new(threads));
        (0..threads).for_each(|_| sheets.offer(Box::default()));
        Ok(Self {
            index: Index::new(policy.levels),
            policy,
            witnesses: Witnesses::default(),
            pools: Pools::default(),
            simd,
            sheets,
            tick: 0,
            events: Vec::new(),
            retired: Vec::new(),
            max_pairs,
            pair_count: 0,
            smallest_enter_bytes: u32::MAX,
            demands: Vec::new(),
            extents: Vec::new(),
            rule_edits: 0,
            most_pages: 0,
            usage: Usage::default(),
        })
    }

    pub(crate) fn reserve(&mut self, entities: usize, witnesses: usize, pairs: usize) {
        self.index.reserve(entities);
        self.witnesses.reserve(witnesses);
        // Two lanes in three hold a pair, and a view's last page is half empty.
        self.pools.pages.pages.reserve(pairs / 42 + witnesses.min(pairs) / 2);
    }

    /// Notes the sizes of an entity, which bound the pairs that a tick can add.
    #[inline]
    pub(crate) fn allow_for(&mut self, entity: &EntitySettings) {
        self.smallest_enter_bytes =
            entity.all_sizes().map(|it| it.enter_bytes).fold(self.smallest_enter_bytes, u32::min);
    }

    pub(crate) fn pair_memory_bytes(&self) -> usize {
        self.pools.pages.bytes()
            + self.witnesses.states.iter().map(|it| it.pairs.list_bytes()).sum::<usize>()
    }

    pub(crate) fn witness_ids(&self) -> impl ExactSizeIterator<Item = WitnessId> + '_ {
        self.witnesses.states.iter().map(|state| state.id)
    }

    #[inline]
    pub(crate) fn witness_on(&self, slot: usize) -> Option<WitnessId> {
        self.witnesses.on_entity(slot)
    }

    /// The slot of a witness's entity.
    #[inline]
    pub(crate) fn slot_of(&self, witness: WitnessId) -> Result<usize> {
        Ok(self.witnesses.get(witness)?.slot as usize)
    }

    #[inline]
    pub(crate) fn settings(&self, witness: WitnessId) -> Result<&WitnessSettings> {
        Ok(&self.witnesses.get(witness)?.settings)
    }

    /// Takes checked settings with the same delivery.
    pub(crate) fn set_settings(
        &mut self,
        witness: WitnessId,
        settings: WitnessSettings,
    ) -> Result<()> {
        self.witnesses.set_settings(witness, settings)
    }

    /// Its rules, among which may be some for entities that have despawned.
    #[inline]
    pub(crate) fn sight(&self, witness: WitnessId) -> Result<Option<&Sight>> {
        Ok(self.witnesses.get(witness)?.sight.as_deref())
    }

    /// Changes anything but its groups.
    pub(crate) fn edit_sight<R>(
        &mut self,
        witness: WitnessId,
        edit: impl FnOnce(&mut Sight) -> R,
    ) -> Result<R> {
        self.witnesses.edit_sight(witness, edit)
    }

    pub(crate) fn set_member(
        &mut self,
        witness: WitnessId,
        group: GroupId,
        is_member: bool,
    ) -> Result<()> {
        self.witnesses.set_member(witness, group, is_member)
    }

    pub(crate) fn add_witness(
        &mut self,
        entity: Identity,
        settings: WitnessSettings,
    ) -> Result<WitnessId> {
        let id = self.witnesses.insert(entity, settings, self.tick)?;
        let state = self.witnesses.wake(id)?;
        if state.flights.is_some() || self.policy.bands.is_some() {
            state.pairs.keep_links(&self.pools.pages);
        }
        Ok(id)
    }

    pub(crate) fn remove_witness(&mut self, witness: WitnessId) -> Result<()> {
        self.witnesses.remove(witness).map(|mut state| state.forget_client(&self.pools))
    }

    pub(crate) fn move_witness(&mut self, witness: WitnessId, entity: Identity) -> Result<()> {
        if self.slot_of(witness)? == entity.id.index() {
            return Ok(());
        }
        let before = self.witnesses.set_entity(witness, entity)?;
        // The client must learn which of the two is its own now.
        for slot in [before, entity.id.index()].into_iter().filter(|_| self.policy.sends_updates) {
            self.witnesses.wake(witness)?.resend(
                self.index.seats.seat(slot),
                self.tick,
                &self.pools,
            );
        }
        Ok(())
    }

    /// Starts a witness again with a client that knows nothing: by default in the next session.
    pub(crate) fn start_session(
        &mut self,
        witness: WitnessId,
        session: Option<u32>,
        first_packet: u64,
    ) -> Result<()> {
        let state = self.witnesses.wake(witness)?;
        state.forget_client(&self.pools);
        state.session = session.unwrap_or(state.session.wrapping_add(1));
        state.next_packet = state.next_packet.max(first_packet.min(u64::MAX / 2));
        Ok(())
    }

    #[inline]
    pub(crate) fn answer(&mut self, witness: WitnessId, number: u64, arrived: bool) -> Result<()> {
        self.witnesses.wake(witness).map(|state| state.answer(number, arrived))
    }

    pub(crate) fn answer_window(
        &mut self,
        witness: WitnessId,
        newest: u64,
        earlier: u32,
    ) -> Result<()> {
        let state = self.witnesses.wake(witness)?;
        // A window that ends at a packet not yet sent says nothing of those before.
        if let Some(flights) = state.flights.as_mut().filter(|_| newest < state.next_packet) {
            flights.answer_window(newest, earlier);
        }
        Ok(())
    }

    /// Takes back all but the first `sent` items of a packet. `source` is as in the latest `run`.
    pub(crate) fn take_back(
        &mut self,
        source: (u64, u64),
        packet: &Packet,
        sent: usize,
    ) -> Result<()> {
        check::count("items sent", sent, packet.item_count())?;
        let state = self.witnesses.wake(packet.witness())?;
        if packet.packets.source != source || !state.is_open {
            return Err(Error::conflict(format!(
                "packet {} is from an earlier tick, another world or before a reset, or was already reported",
                packet.number()
            )));
        }
        state.take_back(packet, sent, &self.pools);
        Ok(())
    }

    pub(crate) fn add_event(&mut self, event: Arc<EmittedEvent>) -> Result<()> {
        check::count("events in one tick", self.events.len() + 1, MAX_EVENTS)?;
        self.events.push(event);
        Ok(())
    }

    /// Offers an event of an earlier tick to one witness, which takes it if it is in range.
    pub(crate) fn offer_event(
        &mut self,
        witness: WitnessId,
        event: &Arc<EmittedEvent>,
        entities: &Entities,
    ) -> Result<()> {
        let state = self.witnesses.wake(witness)?;
        let lens = state.lens(entities.position(state.slot as usize));
        let is_refused = state.offer(event, &lens, entities, self.tick + 1);
        check::count("events for one witness", MAX_EVENTS + usize::from(is_refused), MAX_EVENTS)
            .map(drop)
    }

    /// Finds who sees whom, and fills `packets`. `source` is the world's serial and the tick's number.
    pub(crate) fn run(
        &mut self,
        executor: &Executor,
        (entities, rules): (&mut Entities, &mut Rules),
        source @ (_, tick): (u64, u64),
        (packets, stats): (&mut Packets, &mut TickStats),
    ) {
        self.tick = tick;
        rules.unlist_despawned(entities);
        self.retired.clear();
        let despawned = entities.despawned.iter().map(|&slot| slot as usize);
        let retired = despawned.filter(|&slot| entities.flags[slot] & flag::RETAINED != 0);
        self.retired.extend(retired.map(|slot| entities.identities[slot]));

        self.witnesses.keep_sorted(entities);
        self.usage.radius = if self.witnesses.states.is_empty() {
            WitnessSettings::DEFAULT.radius
        } else {
            self.witnesses.typical_radius
        };
        self.index.update(entities, rules, self.policy.curves.traits(), (tick, self.usage));
        self.witnesses.note_jumps(self.index.share_that_jumped(), entities);
        packets.prepare(source, self.witnesses.states.len(), &self.index.seats);
        self.take_turns(executor, entities, rules, &mut packets.batches);
        packets.sum_up(stats);
        self.learn_from(&packets.batches);

        self.pair_count = stats.visible_pairs;
        self.events.clear();
        self.witnesses.end_tick();
        self.pools.pages.restock();
        self.pools.loads.restock();
        self.pools.leaves.restock();
        rules.forget_despawned(entities);
        self.rule_edits = rules.edits;
        entities.end_tick(self.index.runs_with_news());
    }

    fn take_turns(
        &mut self,
        executor: &Executor,
        entities: &Entities,
        rules: &Rules,
        batches: &mut [Batch],
    ) {
        // Every thread's sheet is sized alike, so that none grows on meeting a large view first.
        let (clusters, pages) =
            (self.index.cluster_capacity(), (2 * self.most_pages).min(self.most_pages + 256) + 8);
        (0..self.sheets.len())
            .for_each(|_| self.sheets.lend(|sheet| sheet.reserve(clusters, pages)));
        let may_pass_cap = self.most_pairs() > self.max_pairs as u64;
        let (witnesses, sheets) = (&mut self.witnesses.states, &self.sheets);
        let mut shared = Shared {
            simd: self.simd,
            tick: self.tick,
            policy: &self.policy,
            entities,
            rules,
            index: &self.index,
            seats: &self.index.seats,
            pools: &self.pools,
            events: &self.events,
            retired: &self.retired,
            view_limit: usize::MAX,
            queue_limit: (QUEUE_BLOCKS.min(self.max_pairs / LANES) / witnesses.len().max(1))
                .max(LANES / 2),
        };
        let with_sheet = |work: &mut dyn FnMut(&mut Sheet)| {
            sheets.lend(|sheet| {
                sheet.blocks.marks.resize(clusters, [0; LANES]);
                work(sheet);
            });
        };
        if may_pass_cap {
            executor.for_each_batch(witnesses, BATCH_WITNESSES, batches, |witnesses, batch| {
                with_sheet(&mut |sheet| {
                    for witness in &mut *witnesses {
                        let lens = witness.lens(entities.position(witness.slot as usize));
                        let demand = Turn {
                            shared: &shared,
                            witness,
                            lens,
                            lookout: 0,
                            sheet,
                            batch,
                            upcoming: Upcoming::default(),
                        }
                        .demand();
                        batch.demands.push(demand);
                    }
                });
            });
            self.demands.clear();
            batches.iter_mut().for_each(|batch| self.demands.append(&mut batch.demands));
            shared.view_limit = fair_view_limit(&mut self.demands, self.max_pairs);
        }
        executor.for_each_batch(witnesses, BATCH_WITNESSES, batches, |witnesses, batch| {
            with_sheet(&mut |sheet| shared.take_turns(witnesses, sheet, batch));
        });
    }

    /// No fewer than the pairs that there can be after this tick.
    fn most_pairs(&self) -> u64 {
        let witnesses = self.witnesses.states.len() as u64;
        let returns = self.index.seats.needs.retention.then_some(self.policy.return_bytes);
        let smallest = self.smallest_enter_bytes.min(returns.unwrap_or(u32::MAX));
        let affordable = self.witnesses.total_budget_bytes.checked_div(smallest.into());
        let most_enters = affordable.map_or(u64::MAX, |enters| enters + witnesses);
        most_enters.saturating_add(self.pair_count as u64).min(witnesses * self.index.len() as u64)
    }

    fn learn_from(&mut self, batches: &[Batch]) {
        self.extents.clear();
        self.extents.extend(batches.iter().map(|batch| batch.extent));
        self.most_pages =
            batches.iter().map(|batch| batch.most_pages).fold(self.most_pages, usize::max);
        let sum = |count: fn(&Batch) -> usize| batches.iter().map(count).sum::<usize>();
        (self.usage.pairs, self.usage.looks) =
            (sum(|batch| batch.pairs_visited), sum(|batch| batch.blocks_visited));
    }
}
