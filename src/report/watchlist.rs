//! Chooses the witnesses whose views the page can show.
//!
//! A witness is followed over one unbroken span of ticks, so that it does not come and go as the
//! page plays. Only one with a model client can be, since staleness is the client's.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;
use worldcell::WitnessId;
use worldcell_sim::{CellTick, Tick, View};

use super::positions::{Placed, Positions};
use super::sampling::{MAX_ROWS, clipped_id, scatter};
use super::viewpoints::{Sited, viewpoints_of};
use crate::session::Session;

/// The longest list that the page offers, however many witnesses come and go.
const MAX_FOLLOWED_IN_ALL: usize = 2_000;
/// A view's cost besides its rows, in rows.
const HEADER_ROWS: usize = 12;

pub(super) struct Watchlist {
    row_allowance: usize,
    /// By scattered key, so that the first few come from all over the world.
    candidates: BTreeMap<u64, (u64, View)>,
    /// Longest followed first.
    followed: Vec<(u64, View)>,
    /// The first and last snapshot tick of everyone who was ever followed, by key.
    spans: BTreeMap<u64, [u64; 2]>,
}

/// A followed witness on one tick.
pub(super) struct Followed<'a> {
    pub(super) placed: Placed,
    pub(super) view: View,
    pub(super) id: WitnessId,
    pub(super) cell: &'a CellTick<'a>,
    pub(super) viewpoints: Vec<Sited>,
    in_view: usize,
    pub(super) waiting_to_enter: usize,
}

#[derive(Serialize)]
pub(super) struct Watched<'a> {
    key: u64,
    id: Cow<'a, str>,
    ticks: [u64; 2],
}

impl Watchlist {
    pub(super) fn new(row_allowance: usize) -> Self {
        let (candidates, followed, spans) = Default::default();
        Self { row_allowance, candidates, followed, spans }
    }

    pub(super) fn advance(&mut self, tick: &Tick<'_>) {
        for despawn in &tick.frame.despawns {
            self.candidates.remove(&scatter(despawn.key));
        }
        for spawn in tick.frame.spawns.iter().filter(|spawn| tick.quality.follows(spawn.key)) {
            self.candidates.extend(spawn.view.map(|view| (scatter(spawn.key), (spawn.key, view))));
        }
    }

    /// Lets go of the newest witnesses if the views have outgrown their allowance by half, and
    /// takes on more while it lasts. One is always followed.
    pub(super) fn follow<'a>(
        &mut self,
        tick: &'a Tick<'a>,
        positions: &Positions,
    ) -> Vec<Followed<'a>> {
        let homes = homes(tick);
        let find = |&(key, view): &(u64, View)| {
            let &(cell_index, id, placed) = homes.get(&key)?;
            let cell = &tick.cells[cell_index];
            let (viewpoints, in_view) =
                (viewpoints_of(cell.world, id), cell.world.view(id).ok()?.count());
            let found =
                Followed { placed, view, id, cell, viewpoints, in_view, waiting_to_enter: 0 };
            let waiting_to_enter = count_waiting(&found, positions.residents(cell_index));
            Some(Followed { waiting_to_enter, ..found })
        };
        let mut found: Vec<_> = self.followed.iter().filter_map(find).collect();
        let mut rows: usize = found.iter().map(Followed::rows).sum();
        while found.len() > 1 && rows > self.row_allowance * 3 / 2 {
            rows -= found.pop().map_or(0, |newest| newest.rows());
        }

        let held = found.len();
        let vacancies = MAX_FOLLOWED_IN_ALL - self.spans.len();
        for one in self.candidates.values().filter_map(find).take(vacancies) {
            rows += one.rows();
            if rows > self.row_allowance && !found.is_empty() {
                break;
            }
            found.push(one);
        }
        for newcomer in &found[held..] {
            self.candidates.remove(&scatter(newcomer.placed.key));
        }

        self.followed = found.iter().map(|one| (one.placed.key, one.view)).collect();
        for &(key, _) in &self.followed {
            self.spans.entry(key).or_insert([tick.number; 2])[1] = tick.number;
        }
        found
    }

    pub(super) fn history<'a>(&self, session: &'a Session) -> Vec<Watched<'a>> {
        let watched = |(&key, &ticks)| Watched { key, id: clipped_id(session, key), ticks };
        self.spans.iter().map(watched).collect()
    }
}

impl Followed<'_> {
    fn rows(&self) -> usize {
        HEADER_ROWS + (self.in_view + self.waiting_to_enter).min(MAX_ROWS)
    }
}

/// Where each witness with a model client lives: its cell's index, its handle there and its entity.
fn homes(tick: &Tick<'_>) -> BTreeMap<u64, (usize, WitnessId, Placed)> {
    let mut homes = BTreeMap::new();
    for (cell_index, CellTick { world, .. }) in tick.cells.iter().enumerate() {
        for witness in world.witnesses() {
            let placed = world.entity_of(witness).ok().and_then(|entity| Placed::of(world, entity));
            if let Some(placed) = placed.filter(|placed| tick.quality.follows(placed.key)) {
                homes.insert(placed.key, (cell_index, witness, placed));
            }
        }
    }
    homes
}

/// The entities within a circle or viewpoint's reach that belong in the view and are not in it yet.
fn count_waiting(witness: &Followed<'_>, residents: &[Placed]) -> usize {
    let Followed { placed, view, id, cell, viewpoints, .. } = witness;
    let circles = viewpoints.iter().map(|it| (it.position, it.viewpoint.radius));
    let circles: Vec<_> = circles.chain([(placed.position, view.radius)]).collect();
    let is_near = |other: &&Placed| {
        circles.iter().any(|&(centre, radius)| other.distance_squared(centre) <= radius * radius)
    };
    let near = residents.iter().filter(is_near);
    let explained = near.filter_map(|other| cell.world.explain(*id, other.entity).ok());
    explained.filter(|it| it.reason.is_visible() && !it.in_view && !it.capped).count()
}
