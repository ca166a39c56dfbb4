//! What each followed witness sees on one tick, what it was sent, and what its client lacks.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;
use worldcell::Reason;
use worldcell_sim::{Belief, Outgoing, Tick};

use super::losses::Losses;
use super::positions::{Placed, Points};
use super::sampling::{Grid, MAX_ROWS, clipped_id};
use super::viewpoints::ViewpointPicture;
use super::watchlist::Followed;
use crate::json::Short;
use crate::session::Session;

// A row's flags, as `page/rows.js` reads them.
const IN_VIEW: u8 = 1;
const ENTER: u8 = 2;
const UPDATE: u8 = 4;
const LEAVE: u8 = 8;
/// The latest packet about it, this tick's or an earlier one, was lost.
const LOST: u8 = 16;

#[derive(Serialize)]
pub(super) struct Views<'a> {
    /// Every entity that is in any of the views, by ascending key.
    seen: Seen<'a>,
    views: Vec<ViewPicture>,
}

#[derive(Serialize)]
struct Seen<'a> {
    id: Vec<Cow<'a, str>>,
    #[serde(flatten)]
    positions: Points,
    /// The places in these columns of those that have despawned.
    gone: Vec<usize>,
}

#[derive(Serialize)]
struct ViewPicture {
    key: u64,
    cell: u32,
    position: [i64; 2],
    radius: Short,
    hysteresis: Short,
    viewpoints: Vec<ViewpointPicture>,
    budget: u32,
    bytes: u32,
    lost: bool,
    counts: Counts,
    rows: Columns,
}

/// These count all rows, listed or not.
#[derive(Serialize)]
struct Counts {
    rows: usize,
    in_view: usize,
    waiting_to_enter: usize,
    enters: usize,
    updates: usize,
    leaves: usize,
}

#[derive(Default, Serialize)]
struct Columns {
    /// From each row's place in [`Seen`] to the next one's, starting at 0. Small numbers pack well.
    step: Vec<usize>,
    flags: Vec<u8>,
    /// -1 where the client does not hold the entity.
    staleness: Vec<i64>,
    /// From the true position to the client's, for the stale rows alone.
    error_x: Vec<i64>,
    error_y: Vec<i64>,
    /// The rows that are in view for another reason than the witness's radius, by that reason.
    reasons: BTreeMap<String, Vec<usize>>,
}

#[derive(Default)]
struct ViewRow {
    flags: u8,
    /// `None` after a despawn.
    placed: Option<Placed>,
    belief: Option<Belief>,
    reason: Option<Reason>,
}

/// By entity key.
type Rows = BTreeMap<u64, ViewRow>;

impl<'a> Views<'a> {
    pub(super) fn picture(
        tick: &Tick<'_>,
        followed: &[Followed<'_>],
        losses: &Losses,
        session: &'a Session,
        grid: Grid,
    ) -> Self {
        let packets = tick.sent.iter().filter(|packet| tick.quality.follows(packet.witness_key));
        let packets: BTreeMap<_, _> = packets.map(|sent| (sent.witness_key, sent)).collect();
        let (mut views, mut listings) = (Vec::new(), Vec::new());
        for witness in followed {
            let packet = packets.get(&witness.placed.key).copied();
            let rows = gather(tick, witness, packet, losses);
            views.push(ViewPicture::new(witness, packet, &rows, grid));
            listings.push(shorten(rows, witness.placed.position));
        }

        let mut seen: Vec<_> =
            listings.iter().flatten().map(|(&key, it)| (key, it.placed)).collect();
        // One cell may have dropped a ghost that another still places.
        seen.sort_unstable_by_key(|&(key, placed)| (key, placed.is_none()));
        seen.dedup_by_key(|&mut (key, _)| key);
        for (view, rows) in views.iter_mut().zip(&listings) {
            view.rows = Columns::new(rows, &seen, grid);
        }
        let positions = seen.iter().map(|(_, placed)| placed.map_or([0.0; 2], |it| it.position));
        let seen = Seen {
            id: seen.iter().map(|&(key, _)| clipped_id(session, key)).collect(),
            positions: Points::new(positions, grid),
            gone: (0..seen.len()).filter(|&place| seen[place].1.is_none()).collect(),
        };
        Self { seen, views }
    }
}

/// Whatever is in the server's view, in this tick's packet or in the client's hands.
fn gather(
    tick: &Tick<'_>,
    witness: &Followed<'_>,
    packet: Option<&Outgoing<'_>>,
    losses: &Losses,
) -> Rows {
    let world = witness.cell.world;
    let mut rows = Rows::new();
    let mut flag = |key, flag| rows.entry(key).or_default().flags |= flag;
    let view = world.view(witness.id).into_iter().flatten();
    view.filter_map(|entity| world.key(entity).ok()).for_each(|key| flag(key, IN_VIEW));
    if let Some(packet) = packet {
        packet.enters().for_each(|item| flag(item.key(), ENTER));
        packet.updates().for_each(|item| flag(item.key(), UPDATE));
        packet.leaves().for_each(|item| flag(item.key(), LEAVE));
    }
    for belief in tick.quality.beliefs(witness.placed.key) {
        rows.entry(belief.key).or_default().belief = Some(belief);
    }
    for (&key, row) in &mut rows {
        row.flags |= if losses.has(witness.placed.key, key) { LOST } else { 0 };
        row.placed = world.entity_by_key(key).and_then(|entity| Placed::of(world, entity));
        let in_view = row.placed.filter(|_| row.flags & IN_VIEW != 0);
        let explanation = in_view.and_then(|it| world.explain(witness.id, it.entity).ok());
        row.reason = explanation.map(|it| it.reason).filter(|&reason| {
            reason.is_visible() && !matches!(reason, Reason::InRange | Reason::WithinHysteresis)
        });
    }
    rows
}

/// Keeps what was sent, and then the nearest.
fn shorten(rows: Rows, eye: [f32; 2]) -> Rows {
    if rows.len() <= MAX_ROWS {
        return rows;
    }
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_cached_key(|(_, row)| {
        let distance = row.placed.map_or(f32::INFINITY, |placed| placed.distance_squared(eye));
        (row.flags & (ENTER | UPDATE | LEAVE) == 0, distance.to_bits())
    });
    rows.into_iter().take(MAX_ROWS).collect()
}

impl ViewPicture {
    fn new(witness: &Followed<'_>, packet: Option<&Outgoing<'_>>, rows: &Rows, grid: Grid) -> Self {
        let Followed { placed: eye, view, .. } = *witness;
        let flagged = |flag| rows.values().filter(move |row| row.flags & flag != 0);
        Self {
            key: eye.key,
            cell: witness.cell.id.0,
            position: eye.position.map(|coordinate| grid.steps(coordinate)),
            radius: Short(view.radius),
            hysteresis: Short(view.hysteresis),
            viewpoints: witness.viewpoints.iter().map(|it| it.picture(grid)).collect(),
            budget: view.budget_bytes,
            bytes: packet.map_or(0, |packet| packet.bytes),
            lost: packet.is_some_and(|packet| packet.is_lost),
            counts: Counts {
                rows: rows.len(),
                in_view: flagged(IN_VIEW).count(),
                waiting_to_enter: witness.waiting_to_enter,
                enters: flagged(ENTER).count(),
                updates: flagged(UPDATE).count(),
                leaves: flagged(LEAVE).count(),
            },
            rows: Columns::default(),
        }
    }
}

impl Columns {
    fn new(rows: &Rows, seen: &[(u64, Option<Placed>)], grid: Grid) -> Self {
        let (mut columns, mut place) = (Self::default(), 0);
        for (&key, row) in rows {
            let step = seen[place..].partition_point(|&(other, _)| other < key);
            place += step;
            if let Some(reason) = row.reason {
                columns.reasons.entry(reason.to_string()).or_default().push(columns.step.len());
            }
            columns.step.push(step);
            columns.flags.push(row.flags);
            columns.staleness.push(row.belief.map_or(-1, |belief| belief.staleness_ticks as i64));
            if let Some(belief) = row.belief.filter(|belief| belief.staleness_ticks > 0) {
                let truth = seen[place].1.map_or(belief.position, |placed| placed.position);
                columns.error_x.push(grid.steps(belief.position[0] - truth[0]));
                columns.error_y.push(grid.steps(belief.position[1] - truth[1]));
            }
        }
        columns
    }
}
