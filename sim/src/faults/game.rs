//! The little game that the cells run, and a record of everywhere that each entity has been.

use rand::Rng;
use rand_pcg::Pcg64;

use super::BOUNDS;
use super::clients::ClientId;

pub(super) type Point = (f32, f32);

pub(super) fn distance(a: Point, b: Point) -> f32 {
    (a.0 - b.0).hypot(a.1 - b.1)
}

/// The host's state of one entity, which travels as its payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Body {
    /// The ticks for which some cell has run it.
    pub(super) age: u32,
    /// One of sixteen directions; from 16 on it stands still.
    pub(super) heading: u16,
    /// Its client's connection. A restored entity gets a new one.
    pub(super) client: ClientId,
}

impl Body {
    pub(super) fn to_bytes(self) -> [u8; 8] {
        let Self { age, heading, client: ClientId(client) } = self;
        (u64::from(age) << 32 | u64::from(client) << 16 | u64::from(heading)).to_le_bytes()
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let bits = u64::from_le_bytes(bytes.try_into().ok()?);
        let client = ClientId((bits >> 16) as u16);
        Some(Self { age: (bits >> 32) as u32, heading: bits as u16, client })
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Visit {
    pub(super) at: Point,
    pub(super) is_jump: bool,
}

#[derive(Debug)]
pub(super) struct Game {
    pub(super) population: usize,
    /// Where entities gather, so that splits keep moving.
    spot: Point,
    /// By key. No entity is ever at the same point twice, so a position dates a ghost.
    trails: Vec<Vec<Visit>>,
}

impl Game {
    pub(super) fn new(rng: &mut Pcg64) -> Self {
        Self { population: rng.random_range(20..50), spot: anywhere(rng), trails: Vec::new() }
    }

    pub(super) fn move_spot(&mut self, rng: &mut Pcg64) {
        self.spot = anywhere(rng);
    }

    fn destination(&self, rng: &mut Pcg64) -> Point {
        if rng.random_bool(0.3) {
            return anywhere(rng);
        }
        (self.spot.0 + rng.random_range(-90.0..90.0), self.spot.1 + rng.random_range(-90.0..90.0))
    }

    /// A new key, and where and how that entity starts.
    pub(super) fn create(&mut self, client: ClientId, rng: &mut Pcg64) -> (u64, Point, Body) {
        let at = self.destination(rng);
        self.trails.push(vec![Visit { at, is_jump: false }]);
        let body = Body { age: 0, heading: rng.random_range(0..20), client };
        (self.trails.len() as u64 - 1, at, body)
    }

    pub(super) fn keys(&self) -> u64 {
        self.trails.len() as u64
    }

    /// Runs an entity for a tick, and gives its new position if it has one.
    pub(super) fn advance(
        &mut self,
        (key, body): (u64, &mut Body),
        (x, y): Point,
        rng: &mut Pcg64,
    ) -> Option<Point> {
        body.age += 1;
        let is_jump = rng.random_ratio(1, 60);
        let at = match body.heading {
            _ if is_jump => self.destination(rng),
            16.. => return None,
            heading => {
                // Basic arithmetic only, so that a seed runs the same on every machine.
                let step = |quarter: u16| f32::from(quarter % 4) * 2.0 - 3.0;
                let mut jitter = || rng.random_range(-0.5..0.5);
                (x + step(heading) + jitter(), y + step(heading / 4) + jitter())
            }
        };
        self.trails[key as usize].push(Visit { at, is_jump });
        Some(at)
    }

    pub(super) fn trail(&self, key: u64) -> &[Visit] {
        &self.trails[key as usize]
    }

    /// The place in its trail at which the entity was at this point.
    pub(super) fn date(&self, key: u64, at: Point) -> Option<usize> {
        self.trail(key).iter().rposition(|visit| visit.at == at)
    }
}

fn anywhere(rng: &mut Pcg64) -> Point {
    (rng.random_range(BOUNDS.min_x..BOUNDS.max_x), rng.random_range(BOUNDS.min_y..BOUNDS.max_y))
}
