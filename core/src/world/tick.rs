//! The tick, in its two halves.

use std::time::Duration;

use super::World;
use super::output::TickOutput;
use super::turn::{Turns, Workbench};
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::priority::Composer;
use crate::seating::SEATS_PER_JOB;
use crate::visibility::{Surveyor, fair_view_limit};

/// Witnesses that share an output buffer, and that one thread takes at a time.
const BATCH_WITNESSES: usize = 64;

/// The tick.
impl World {
    /// Runs a whole tick, and replaces the contents of `output`.
    ///
    /// `now` is the time since any start that the host likes. It may stand still, but not go back.
    pub fn tick(&mut self, now: Duration, output: &mut TickOutput) -> Result<()> {
        self.begin_tick(now, output)?;
        self.finish_tick(output)
    }

    /// The first half of a tick: drains the inbox, streams chunks and balances cells.
    ///
    /// Changes made before [`World::finish_tick`] still reach clients in this tick.
    pub fn begin_tick(&mut self, now: Duration, output: &mut TickOutput) -> Result<()> {
        self.check_alone()?;
        self.first_half(now, output)
    }

    /// The second half of a tick: finds who sees whom, and selects what to send.
    pub fn finish_tick(&mut self, output: &mut TickOutput) -> Result<()> {
        self.check_alone()?;
        self.second_half(output)
    }

    /// A tick that went round its cell would run without a lease, and hide changes from ghosts.
    fn check_alone(&self) -> Result<()> {
        if self.is_in_cell() {
            return Err(Error::conflict("a cell's world is ticked only through its cell"));
        }
        Ok(())
    }

    pub(crate) fn first_half(&mut self, now: Duration, output: &mut TickOutput) -> Result<()> {
        if self.is_mid_tick {
            return Err(Error::conflict("begin_tick was called twice without finish_tick"));
        }
        self.now = check::time(self.now, now)?;
        self.is_mid_tick = true;
        self.tick_number += 1;
        output.start(self.tick_number);
        self.drain_inbox(output);
        self.stream_chunks(output)?;
        self.balancer.as_mut().map_or(Ok(()), |balancer| balancer.balance(&self.entities, output))
    }

    pub(crate) fn second_half(&mut self, output: &mut TickOutput) -> Result<()> {
        if !std::mem::take(&mut self.is_mid_tick) {
            return Err(Error::conflict("finish_tick was called without begin_tick"));
        }
        self.rules.unlist_despawned(&mut self.entities);
        self.roster.keep_sorted(&self.entities);
        let is_small =
            self.roster.states.len() <= BATCH_WITNESSES && self.entities.xs.len() < SEATS_PER_JOB;
        if is_small {
            self.run_parallel_phases(output);
        } else {
            self.executor.clone().enter(|| self.run_parallel_phases(output));
        }

        output.sum_up(self);
        self.pair_count = output.stats().visible_pairs;
        self.largest_view = self.largest_view.max(output.largest_view());
        self.pool.restock();
        self.rules.forget_despawned(&self.entities);
        self.entities.end_tick();
        Ok(())
    }

    fn run_parallel_phases(&mut self, output: &mut TickOutput) {
        let (row_height, news) = (self.row_height(), self.entities.count_news());
        let is_reseated = self.scene.reseat(&self.executor, news, &mut self.entities);
        output.prepare(self, self.roster.states.len().div_ceil(BATCH_WITNESSES), is_reseated);
        self.scene.update(&self.executor, self.simd, row_height, news, &self.entities, &self.rules);
        self.prepare_workbenches();
        let view_limit = self.view_limit();
        self.take_turns(view_limit, is_reseated, output);
    }

    /// Lower rows fit a disc more tightly, which pays once a disc holds many entities.
    fn row_height(&self) -> f32 {
        let is_dense = self.pair_count > 200 * self.roster.states.len();
        self.roster.typical_radius * if is_dense { 0.5 } else { 1.0 }
    }

    /// Sizes every thread's scratch space alike, so that none grows on meeting a large view first.
    fn prepare_workbenches(&mut self) {
        for _ in 0..self.workbenches.len() {
            self.workbenches
                .lend(|bench| bench.reserve(self.scene.len(), 2 * self.largest_view + 256));
        }
    }

    /// The view size that keeps the world within its cap on pairs.
    fn view_limit(&mut self) -> usize {
        let witnesses = self.roster.states.len() as u64;
        let affordable =
            self.roster.total_budget_bytes.checked_div(self.smallest_enter_bytes.into());
        let most_enters = affordable.map_or(u64::MAX, |enters| enters + witnesses);
        let most_pairs = most_enters
            .saturating_add(self.pair_count as u64)
            .min(witnesses * self.scene.len() as u64);
        if most_pairs <= self.max_pairs as u64 {
            return usize::MAX;
        }
        let surveyor = Surveyor {
            simd: self.simd,
            scene: &self.scene,
            entities: &self.entities,
            rules: &self.rules,
        };
        self.demands.resize(self.roster.states.len(), 0);
        self.executor.for_each_chunk(&mut self.demands, BATCH_WITNESSES, |first, demands| {
            self.workbenches.lend(|bench| {
                for (demand, witness) in demands.iter_mut().zip(&self.roster.states[first..]) {
                    *demand = surveyor.demand(&witness.sight, &mut bench.survey);
                }
            });
        });
        fair_view_limit(&mut self.demands, self.max_pairs)
    }

    fn take_turns(&mut self, view_limit: usize, is_reseated: bool, output: &mut TickOutput) {
        let (simd, scene, entities) = (self.simd, &self.scene, &self.entities);
        let turns = Turns {
            surveyor: Surveyor { simd, scene, entities, rules: &self.rules },
            composer: Composer {
                simd,
                tick: self.tick_number,
                policy: &self.policy,
                entities,
                records: &scene.records,
                pool: &self.pool,
            },
            view_limit,
            moves: is_reseated.then_some(&entities.seating.moves),
        };
        let witnesses = &mut self.roster.states;
        self.executor.for_each_batch(
            witnesses,
            BATCH_WITNESSES,
            output.batches_mut(),
            |witnesses, batch| {
                self.workbenches.lend(|bench: &mut Box<Workbench>| {
                    bench.reserve(scene.len(), 0);
                    turns.run(witnesses, bench, batch);
                });
            },
        );
    }

    /// The number of the latest tick. The first is 1.
    pub fn tick_number(&self) -> u64 {
        self.tick_number
    }
}
