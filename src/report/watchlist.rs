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
    /// Other entities within its radius, in view or not.
    pub(super) in_range: usize,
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
            let in_range = count_in_range(positions.residents(cell_index), placed, view.radius);
            Some(Followed { placed, view, id, cell: &tick.cells[cell_index], in_range })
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
        HEADER_ROWS + self.in_range.min(MAX_ROWS)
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

fn count_in_range(residents: &[Placed], eye: Placed, radius: f32) -> usize {
    let is_near = |other: &&Placed| other.distance_squared(eye.position) <= radius * radius;
    residents.iter().filter(is_near).filter(|other| other.key != eye.key).count()
}
