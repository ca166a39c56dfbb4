//! One witness's turn: visibility, then priority.

use worldcell_kernels::prefetch;

use super::output::{Batch, Parcel};
use super::roster::WitnessState;
use crate::priority::{ComposeScratch, Composer, Draft};
use crate::visibility::{Survey, SurveyScratch, Surveyor};
use crate::worksheet::Worksheet;

/// What one thread works with. Each batch of witnesses borrows one.
#[derive(Debug, Default)]
pub(crate) struct Workbench {
    sheet: Worksheet,
    pub(crate) survey: SurveyScratch,
    compose: ComposeScratch,
}

impl Workbench {
    pub(crate) fn reserve(&mut self, entities: usize, view: usize) {
        self.sheet.marks.fit(entities);
        self.sheet.reserve(view);
        self.survey.reserve(view);
        self.compose.reserve(view);
    }
}

/// What every turn reads.
pub(crate) struct Turns<'a> {
    pub(crate) surveyor: Surveyor<'a>,
    pub(crate) composer: Composer<'a>,
    /// The most pairs that one witness may keep.
    pub(crate) view_limit: usize,
    /// What each seat has become, if the seats were rearranged in this tick.
    pub(crate) moves: Option<&'a [u32]>,
}

impl Turns<'_> {
    pub(crate) fn run(
        &self,
        mut witnesses: &mut [WitnessState],
        bench: &mut Workbench,
        batch: &mut Batch,
    ) {
        while let Some(witness) = witnesses.split_off_first_mut() {
            if let Some(moves) = self.moves {
                witness.schedule.reseat(&mut witness.pairs, moves);
            }
            let may_sleep = witness.is_settled && witness.pairs.len() <= self.view_limit;
            if may_sleep && self.surveyor.is_quiet(&witness.sight, &mut bench.survey) {
                witness.schedule.idle(self.composer.policy, &mut witness.pairs);
            } else {
                self.prefetch(witnesses);
                self.take_turn(witness, witnesses.first(), bench, batch);
                batch.stats.witnesses_visited += 1;
            }
            batch.stats.visible_pairs += witness.pairs.len();
            batch.largest_view = batch.largest_view.max(witness.pairs.len());
        }
    }

    /// Each pointer is followed one turn after it was fetched: a state, its lists, their contents.
    #[inline]
    fn prefetch(&self, later: &[WitnessState]) {
        if let Some(state) = later.get(2) {
            prefetch(state);
        }
        if let Some(state) = later.get(1) {
            state.pairs.pages.iter().step_by(8).take(4).for_each(prefetch);
            prefetch(&self.composer.entities.seating.seats[state.sight.slot as usize]);
            state.schedule.flights.as_deref().into_iter().for_each(prefetch);
        }
    }

    #[inline]
    fn take_turn(
        &self,
        witness: &mut WitnessState,
        next: Option<&WitnessState>,
        bench: &mut Workbench,
        batch: &mut Batch,
    ) {
        let Self { surveyor, composer, view_limit, .. } = self;
        let WitnessState { sight, pairs, schedule, .. } = witness;
        let Workbench { sheet, survey: scratch, compose } = bench;

        let survey = &mut Survey { sight, pairs, sheet, scratch };
        surveyor.measure(
            survey,
            schedule.looks_up_pairs(),
            next.map_or(&[], |next| &next.pairs.pages),
        );
        let lost = composer.settle_answers(schedule, survey.pairs, survey.sheet);
        surveyor.drop_leavers(survey);
        // A processor drops prefetches that come in a burst, so these are spread over the turn.
        next.inspect(|next| next.pairs.baselines.prefetch());
        surveyor.find_candidates(survey);
        let is_capped = surveyor.keep_nearest(survey, *view_limit);
        composer.offer_lost_enters(schedule, survey.pairs, survey.sheet);
        let had_candidates = !survey.sheet.candidates.seats.is_empty();
        composer.favour_coincident(schedule, survey.sheet);
        surveyor.order_families(survey, schedule.budget_bytes);
        surveyor.prefetch_events(survey);
        batch.outbox.prefetch();
        batch.parcels.spare_capacity_mut().iter().take(2).for_each(prefetch);

        let draft =
            &mut Draft { schedule, pairs, sheet, scratch: compose, outbox: &mut batch.outbox };
        let backlog = composer.queue_updates(draft, sight.radius);
        surveyor.name_leavers(scratch, draft.sheet);
        next.inspect(|next| next.schedule.flights.iter().for_each(|flights| flights.prefetch()));
        let composed = composer.compose(draft, backlog);

        witness.is_settled =
            !had_candidates && !is_capped && composed.longest_wait == 0 && schedule.is_clear();
        batch.stats.add_turn(&composed, lost, is_capped);
        batch.parcels.extend(composed.header.map(|header| Parcel {
            witness: witness.id,
            key: witness.key,
            header,
        }));
    }
}
