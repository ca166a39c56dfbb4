//! How well clients know the world: model clients, compared with the truth on every tick.
//!
//! Nothing here knows the engine, so any scheduler can be measured by the same rule.

mod band;
mod truth;

use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use band::Band;
pub use truth::Shown;

use self::band::BandRecorder;
use self::truth::{State, Truth, apart};
use crate::Frame;

/// The number of equal distance bands.
pub const BANDS: usize = 4;

/// Measures staleness and position error by distance.
///
/// On each tick call [`advance`](Self::advance), then [`write`](Self::write) for each packet and
/// [`deliver`](Self::deliver) for each that arrives, or else [`show`](Self::show) for each client,
/// then [`measure`](Self::measure).
#[derive(Debug)]
pub struct Quality {
    truth: Truth,
    /// By the key of the witness's entity.
    clients: FxHashMap<u64, Client>,
    share: f64,
    witnesses_seen: u64,
    witnesses_followed: u64,
    band_width: f32,
    bands: [BandRecorder; BANDS],
}

#[derive(Debug)]
struct Client {
    index: u32,
    known: FxHashMap<u64, Rc<State>>,
}

/// A packet's contents, as they were when it was sent.
#[derive(Debug)]
pub struct ModelPacket {
    witness: u64,
    leaves: Vec<u64>,
    enters: Vec<Rc<State>>,
    updates: Vec<Rc<State>>,
}

impl Quality {
    /// Bands divide `radius`; the last takes in everything beyond it too. `share` of the witnesses
    /// get a model client, the first always among them.
    pub fn new(radius: f32, share: f64) -> Self {
        Self {
            truth: Truth::default(),
            clients: FxHashMap::default(),
            share,
            witnesses_seen: 0,
            witnesses_followed: 0,
            band_width: radius / BANDS as f32,
            bands: std::array::from_fn(|_| BandRecorder::new(radius)),
        }
    }

    /// A share that keeps measuring cheap: everyone in a small world, else about 50 witnesses.
    pub fn affordable_share(witnesses: usize, entities: usize) -> f64 {
        let small = witnesses.saturating_mul(entities) <= 250_000;
        if small { 1.0 } else { (50.0 / witnesses as f64).min(1.0) }
    }

    /// Starts the next tick.
    pub fn advance(&mut self, frame: &Frame) {
        self.truth.advance(frame);
        for despawn in &frame.despawns {
            self.clients.remove(&despawn.key);
        }
        for spawn in frame.spawns.iter().filter(|spawn| spawn.view.is_some()) {
            // Golden-ratio steps spread the sample evenly, where a stride could hit one group only.
            const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
            if (self.witnesses_seen as f64 * GOLDEN_RATIO).fract() <= self.share {
                let client = Client { index: spawn.index, known: FxHashMap::default() };
                self.clients.insert(spawn.key, client);
                self.witnesses_followed += 1;
            }
            self.witnesses_seen += 1;
        }
    }

    /// Whether the witness on the entity with this key has a model client.
    pub fn follows(&self, witness: u64) -> bool {
        self.clients.contains_key(&witness)
    }

    /// Takes down what a packet says now, or nothing if its witness is not followed.
    /// All are entity keys.
    pub fn write(
        &mut self,
        witness: u64,
        leaves: impl IntoIterator<Item = u64>,
        enters: impl IntoIterator<Item = u64>,
        updates: impl IntoIterator<Item = u64>,
    ) -> Option<ModelPacket> {
        self.follows(witness).then(|| ModelPacket {
            witness,
            leaves: leaves.into_iter().collect(),
            enters: enters.into_iter().filter_map(|key| self.truth.state(key)).collect(),
            updates: updates.into_iter().filter_map(|key| self.truth.state(key)).collect(),
        })
    }

    /// Hands a packet to its client, which ignores updates of entities that it does not hold.
    /// A client's packets must arrive in order.
    pub fn deliver(&mut self, packet: ModelPacket) {
        let Some(Client { known, .. }) = self.clients.get_mut(&packet.witness) else { return };
        for key in packet.leaves {
            known.remove(&key);
        }
        known.extend(packet.enters.into_iter().map(|state| (state.key, state)));
        for state in packet.updates {
            known.entry(state.key).and_modify(|held| *held = state);
        }
    }

    /// Replaces what a client holds with what a real one shows. An entity that has changed since
    /// its newest state is stale for as long as it has been more than `tolerance` off, or for that
    /// state's age if that is less.
    pub fn show(&mut self, witness: u64, shown: impl IntoIterator<Item = Shown>, tolerance: f32) {
        let Some(Client { known, .. }) = self.clients.get_mut(&witness) else { return };
        let judge = |it: Shown| {
            let before = known.get(&it.key).map(Rc::as_ref);
            (it.key, Rc::new(self.truth.judge(it, before, tolerance)))
        };
        *known = shown.into_iter().map(judge).collect();
    }

    /// Records, for each living entity that each client holds, how far behind the client is.
    pub fn measure(&mut self) {
        // The records are integer counts, so the maps' order does not show in them.
        for (&witness, client) in &self.clients {
            let Some(eye) = self.truth.position(client.index, witness) else { continue };
            for state in client.known.values() {
                let Some(position) = self.truth.position(state.index, state.key) else { continue };
                let band = ((apart(eye, position) / self.band_width) as usize).min(BANDS - 1);
                self.bands[band]
                    .record(self.truth.staleness(state), apart(state.position, position));
            }
        }
    }

    /// What one client holds, in no particular order; nothing if the witness is not followed.
    pub fn beliefs(&self, witness: u64) -> impl Iterator<Item = Belief> {
        let known = self.clients.get(&witness).into_iter().flat_map(|client| client.known.values());
        known.map(|state| Belief {
            key: state.key,
            position: [state.position[0], state.position[1]],
            staleness_ticks: self.truth.staleness(state),
        })
    }

    /// How many witnesses have had a model client, and how many there have been in all.
    pub fn sample(&self) -> (u64, u64) {
        (self.witnesses_followed, self.witnesses_seen)
    }

    /// The measurements so far, nearest band first.
    pub fn bands(&self) -> [Band; BANDS] {
        let edge = |band: usize| band as f32 * self.band_width;
        std::array::from_fn(|band| {
            self.bands[band].band(edge(band), (band + 1 < BANDS).then(|| edge(band + 1)))
        })
    }

    /// The measurements so far, at any distance.
    pub fn overall(&self) -> Band {
        let [nearest, others @ ..] = &self.bands;
        others.iter().fold(nearest.clone(), BandRecorder::merged).band(0.0, None)
    }
}

/// What a client holds of one entity.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Belief {
    /// The entity's key.
    pub key: u64,
    /// Where the client takes it to be, on the ground.
    pub position: [f32; 2],
    /// See [`Band::staleness_ticks`].
    pub staleness_ticks: u64,
}
