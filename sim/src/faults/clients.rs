//! One client, and the checks on its witness's view from tick to tick and from cell to cell.
//!
//! A cell may be behind, so a client may hear of things late. But its view must be what brute force
//! gives for the states that the cell holds, and those must never be older than it has seen.

use std::collections::{BTreeMap, BTreeSet};

use rand::Rng;
use rand_pcg::Pcg64;
use worldcell::{CellId, Packet, PairVisibility};

use super::game::{LifeId, WitnessSettings};
use super::past_views::PastViews;
use super::promise::{Breach, Checked, Promise, ensure};
use super::scene::{Scene, Snapshot};
use crate::model::LinkFaults;
use crate::model::connection::Connection;
use crate::model::visibility::{Eye, Observer, Pair, Sight, Subject, Verdict};

/// A leave that a jump or a despawn caused.
#[derive(Clone, Copy, Debug)]
struct Exit {
    /// The step that was the jump; past the end of the path for a despawn.
    step: usize,
    /// The witness's handoffs until then.
    handoffs: u32,
}

/// Where a witness was in its latest tick, and how it saw.
#[derive(Debug)]
struct Look {
    from: Snapshot,
    sight: Sight,
    viewpoints: Vec<Eye>,
}

/// What a client and its witness have agreed on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Options {
    pub(super) is_lossy: bool,
    pub(super) has_early_updates: bool,
    pub(super) keeps_baselines: bool,
}

#[derive(Debug)]
pub(super) struct Client {
    pub(super) connection: Connection,
    pub(super) faults: LinkFaults,
    pub(super) options: Options,
    pub(super) past: PastViews,
    /// The id of the first event that was emitted after it connected.
    pub(super) first_event: usize,
    /// The ids of the events that it has been sent in this session.
    pub(super) sent_events: BTreeSet<usize>,
    /// The session of its latest packet.
    session: u32,
    /// Whether its witness has been restored since its latest packet.
    awaits_session: bool,
    /// The number of forgetful takeovers before it connected.
    pub(super) generation: u64,
    pub(super) handoffs: u32,
    /// What that was at its latest tick.
    handoffs_served: u32,
    /// The last tick in which its witness arrived in a cell.
    pub(super) travelled_at: u32,
    /// The cell that last handed its witness over.
    pub(super) previous_cell: Option<CellId>,
    next_number: u64,
    /// The witness's view after its latest tick, in whichever cell.
    view: BTreeMap<LifeId, Snapshot>,
    last_look: Option<Look>,
    exits: BTreeMap<LifeId, Exit>,
}

impl Client {
    pub(super) fn new(
        options: Options,
        (generation, first_event): (u64, usize),
        rng: &mut Pcg64,
    ) -> Self {
        let faults = LinkFaults {
            loss: [0.0, 0.1, 0.3][rng.random_range(0..3)],
            repeat: 0.1,
            shortest_delay_ticks: 0,
            jitter_ticks: [0, 2, 4, 10][rng.random_range(0..4)],
        };
        Self {
            connection: Connection::new(rng.random(), options.has_early_updates),
            options,
            past: PastViews::default(),
            first_event,
            sent_events: BTreeSet::new(),
            session: 0,
            awaits_session: false,
            faults: if options.is_lossy { faults } else { LinkFaults::default() },
            generation,
            handoffs: 0,
            handoffs_served: 0,
            travelled_at: 0,
            previous_cell: None,
            next_number: 0,
            view: BTreeMap::new(),
            last_look: None,
            exits: BTreeMap::new(),
        }
    }

    /// Its witness has been restored, with an empty view.
    pub(super) fn restart(&mut self) {
        self.awaits_session = self.next_number > 0;
        self.sent_events.clear();
        self.past = PastViews::default();
        self.view.clear();
        self.exits.clear();
    }

    /// Numbers only rise, and the session changes with a restore and at no other time.
    pub(super) fn check_header(&mut self, packet: &Packet, has_sessions: bool) -> Checked {
        let (key, number, session) = (packet.witness_key(), packet.number(), packet.session());
        let next = std::mem::replace(&mut self.next_number, number + 1);
        let detail = format_args!("{key} sends packet {number} after {next} packets");
        ensure(number >= next, Promise::UsablePackets, detail)?;
        let is_new = std::mem::replace(&mut self.session, session) != session;
        let is_right =
            std::mem::take(&mut self.awaits_session) == is_new || next == 0 || !has_sessions;
        let detail = format_args!("{key} sends packet {number} in session {session}");
        ensure(is_right, Promise::UsablePackets, detail)
    }

    /// Checks the view of the witness on the entity at `own` after a tick, and the keys that left.
    pub(super) fn check_view(
        &mut self,
        scene: &Scene,
        (own, witness): (usize, &WitnessSettings),
        (view, leaves): (&[usize], &[u64]),
        may_go_back: bool,
    ) -> Checked {
        let observer = scene.observer(own, witness, self.view.keys().copied());
        let wanted = scene.wanted(&observer, witness, false);
        let breach = |promise, life: LifeId, fault: &str| {
            let (witness, key) = (scene.key(own), scene.game.lives[life].key);
            let now = scene.index_of(life).map(|it| (scene.snapshots[it], scene.subjects[it]));
            let (eye, sight) = (scene.subjects[own].at, observer.sight);
            Err(Breach(
                promise,
                format!("for {witness}, {key} {fault}: {now:?}, from {eye:?} with {sight:?}"),
            ))
        };
        // News of a jump or despawn is passed to the witness's next cell, but not always beyond.
        let skipped_a_cell =
            self.handoffs > std::mem::replace(&mut self.handoffs_served, self.handoffs) + 1;
        let is_disturbed = |seen: &Snapshot| {
            let life = &scene.game.lives[seen.life];
            may_go_back || seen.step < life.disturbed_before || skipped_a_cell && life.was_despawned
        };

        // Between two looks a cell may drop a ghost that is out of sight as the witness saw at the
        // first, from any step that it has taken since.
        let last_look = self.last_look.take();
        let was_out_of_sight = |seen: &Snapshot, now: Option<Snapshot>| {
            let Some(Look { from, sight, viewpoints }) = &last_look else { return false };
            let own_now = scene.snapshots[own];
            let end = if own_now.life == from.life { own_now.step } else { 0 };
            (from.step..=end.max(from.step)).any(|step| {
                let at = scene.game.lives[from.life].path[step].at;
                let subjects = &[Subject { at, ..scene.subjects[own] }];
                let (sight, viewpoints) = (*sight, viewpoints.clone());
                let then = Observer { subjects, own: 0, sight, viewpoints, pairs: Vec::new() };
                first_step_out(scene, &then, witness, seen, now).is_some()
            })
        };

        let has_left = |it: Option<usize>| it.is_some_and(|it| leaves.contains(&scene.key(it)));
        let mut interrupted = Vec::new();
        for (&life, seen) in &self.view {
            let index = scene.index_of(life);
            if let Some(now) = index.map(|index| scene.snapshots[index])
                && (now.step < seen.step || now.settings < seen.settings)
                && !is_disturbed(seen)
            {
                return breach(Promise::SteadyViews, life, "went back in time");
            }
            let record = &scene.game.lives[life];
            let stays = index.is_some_and(|it| view.contains(&it)) && !leaves.contains(&record.key);
            if stays {
                continue;
            }
            let (now, handoffs) = (index.map(|index| scene.snapshots[index]), self.handoffs);
            if is_disturbed(seen) {
                interrupted.push(life);
                continue;
            }
            let step_out = first_step_out(scene, &observer, witness, seen, now);
            interrupted.extend(step_out.map(|_| life));
            match (step_out, index) {
                (Some(step), _) if step > seen.step && record.path[step].is_jump => {
                    self.exits.insert(life, Exit { step, handoffs });
                }
                (None, None) if record.was_despawned => {
                    self.exits.insert(life, Exit { step: usize::MAX, handoffs });
                }
                (None, _) if was_out_of_sight(seen, now) => {}
                (None, None) => {
                    return breach(Promise::SteadyViews, life, "vanished, though always in sight");
                }
                // A child goes with its parent, whose own leave is judged.
                (None, Some(it)) if has_left(scene.subjects[it].parent) => {}
                (None, Some(it)) if wanted[it] == Verdict::Yes => {
                    return breach(Promise::SteadyViews, life, "left, though it belongs in view");
                }
                _ => {}
            }
        }

        // One that has been out of sight may be a new ghost by now, with no hysteresis under a cap.
        let is_wanted_instead = |index: usize| {
            let kept = self.view.keys().copied().filter(|life| !interrupted.contains(life));
            scene.wanted(&scene.observer(own, witness, kept), witness, false)[index] != Verdict::No
        };
        for &index in view {
            let now = scene.snapshots[index];
            if wanted[index] == Verdict::No && !is_wanted_instead(index) {
                let is_hidden = observer.pairs[index].visibility == PairVisibility::Hidden;
                let fault =
                    if is_hidden { "is hidden, but in view" } else { "is in view for no reason" };
                return breach(Promise::LastingRules, now.life, fault);
            }
            let exit = self.exits.remove(&now.life).filter(|it| self.handoffs <= it.handoffs + 1);
            if exit.is_some_and(|exit| now.step < exit.step) && !is_disturbed(&now) {
                return breach(
                    Promise::SteadyViews,
                    now.life,
                    "came back as it was before it left",
                );
            }
        }
        let Observer { sight, viewpoints, .. } = observer;
        self.last_look = Some(Look { from: scene.snapshots[own], sight, viewpoints });
        self.view =
            view.iter().map(|&it| (scene.snapshots[it].life, scene.snapshots[it])).collect();
        Ok(())
    }
}

/// The first step at which the entity may have been out of sight, from when it was seen until the
/// state that the cell holds now, if it holds one.
fn first_step_out(
    scene: &Scene,
    observer: &Observer,
    witness: &WitnessSettings,
    seen: &Snapshot,
    now: Option<Snapshot>,
) -> Option<usize> {
    let (path, settings) = (&scene.game.lives[seen.life].path, &scene.game.settings);
    let (last_step, last_settings) =
        now.map_or((path.len() - 1, settings.len() - 1), |now| (now.step, now.settings));
    let settings = settings[seen.settings..=last_settings].iter().filter(|it| it.life == seen.life);
    let pair = Pair { in_view: true, ..scene.pair(witness, seen.life) };
    (seen.step..=last_step).find(|&step| {
        settings.clone().any(|settings| {
            let subject = Subject {
                at: path[step].at,
                traits: settings.traits,
                parent: None,
                is_attached: false,
            };
            observer.has_reason(&subject, pair).allows(false)
        })
    })
}
