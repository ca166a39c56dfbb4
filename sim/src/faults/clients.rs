//! One client, and the checks on its witness's view from tick to tick and from cell to cell.
//!
//! A cell may be behind, so a client may hear of things late. But its view must be what brute force
//! gives for the states that the cell holds, and those must never be older than it has seen.

use std::collections::BTreeMap;

use rand::Rng;
use rand_pcg::Pcg64;
use worldcell::{CellId, PairVisibility};

use super::game::{LifeId, WitnessSettings};
use super::promise::{Breach, Checked, Promise, ensure};
use super::scene::{Scene, Snapshot};
use crate::model::LinkFaults;
use crate::model::connection::Connection;
use crate::model::visibility::{Observer, Pair, Subject};

/// A leave that a jump or a despawn caused.
#[derive(Clone, Copy, Debug)]
struct Exit {
    /// The step that was the jump; past the end of the path for a despawn.
    step: usize,
    /// The witness's handoffs until then.
    handoffs: u32,
}

#[derive(Debug)]
pub(super) struct Client {
    pub(super) connection: Connection,
    pub(super) faults: LinkFaults,
    /// The number of forgetful takeovers before it connected.
    pub(super) generation: u64,
    pub(super) handoffs: u32,
    /// The cell that last handed its witness over.
    pub(super) previous_cell: Option<CellId>,
    pub(super) session: u32,
    next_number: u64,
    /// The witness's view after its latest tick, in whichever cell.
    view: BTreeMap<LifeId, Snapshot>,
    exits: BTreeMap<LifeId, Exit>,
}

impl Client {
    pub(super) fn new(is_lossy: bool, generation: u64, rng: &mut Pcg64) -> Self {
        let faults = LinkFaults {
            loss: [0.0, 0.1, 0.3][rng.random_range(0..3)],
            repeat: 0.1,
            longest_delay_ticks: [0, 2, 4, 10][rng.random_range(0..4)],
        };
        Self {
            connection: Connection::default(),
            faults: if is_lossy { faults } else { LinkFaults::default() },
            generation,
            handoffs: 0,
            previous_cell: None,
            session: 0,
            next_number: 0,
            view: BTreeMap::new(),
            exits: BTreeMap::new(),
        }
    }

    /// Its witness has been restored, with an empty view.
    pub(super) fn restart(&mut self) {
        self.session += 1;
        self.connection.reconnect();
        self.view.clear();
        self.exits.clear();
    }

    pub(super) fn check_number(&mut self, witness_key: u64, number: u64) -> Checked {
        let next = std::mem::replace(&mut self.next_number, number + 1);
        let detail = format_args!("{witness_key} sends packet {number} after {next} packets");
        ensure(number >= next, Promise::UsablePackets, detail)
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
        let wanted = observer.wanted();
        let breach = |promise, life: LifeId, fault: &str| {
            let (witness, key) = (scene.key(own), scene.game.lives[life].key);
            let now = scene.index_of(life).map(|it| (scene.snapshots[it], scene.subjects[it]));
            let (eye, sight) = (scene.subjects[own].at, observer.sight);
            Err(Breach(
                promise,
                format!("for {witness}, {key} {fault}: {now:?}, from {eye:?} with {sight:?}"),
            ))
        };
        let is_disturbed = |seen: &Snapshot| {
            may_go_back || seen.step < scene.game.lives[seen.life].disturbed_before
        };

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
            if stays || is_disturbed(seen) {
                continue;
            }
            let (now, handoffs) = (index.map(|index| scene.snapshots[index]), self.handoffs);
            match (first_step_out(scene, &observer, witness, seen, now), index) {
                (Some(step), _) if step > seen.step && record.path[step].is_jump => {
                    self.exits.insert(life, Exit { step, handoffs });
                }
                (None, None) if record.was_despawned => {
                    self.exits.insert(life, Exit { step: usize::MAX, handoffs });
                }
                (None, None) => {
                    return breach(Promise::SteadyViews, life, "vanished, though always in sight");
                }
                (None, Some(it)) if wanted[it] && !scene.is_in_doubt(it, witness, false) => {
                    return breach(Promise::SteadyViews, life, "left, though it belongs in view");
                }
                _ => {}
            }
        }

        for &index in view {
            let now = scene.snapshots[index];
            if !wanted[index] && !scene.is_in_doubt(index, witness, false) {
                let is_hidden = observer.pairs[index].visibility == PairVisibility::Hidden;
                let fault =
                    if is_hidden { "is hidden, but in view" } else { "is in view for no reason" };
                return breach(Promise::LastingRules, now.life, fault);
            }
            // News of a jump or despawn is passed to the witness's next cell, but not always beyond.
            let exit = self.exits.remove(&now.life).filter(|it| self.handoffs <= it.handoffs + 1);
            if exit.is_some_and(|exit| now.step < exit.step) && !is_disturbed(&now) {
                return breach(
                    Promise::SteadyViews,
                    now.life,
                    "came back as it was before it left",
                );
            }
        }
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
    let visibility = witness.pairs.get(&seen.life).copied().unwrap_or_default();
    (seen.step..=last_step).find(|&step| {
        settings.clone().any(|settings| {
            let subject = Subject { at: path[step].at, traits: settings.traits, parent: None };
            !observer.has_reason(&subject, Pair { visibility, in_view: true })
        })
    })
}
