//! The client: datagrams in, mirrors and an acknowledgement out.

mod decode;
mod mirror;
mod scene;
mod track;

use std::collections::VecDeque;

use decode::{Decoded, Decoder};
pub use mirror::Mirror;
use scene::{News, Scene};

use crate::error::{Error, Result};
use crate::schema::Schema;
use crate::wire::{Acknowledgement, Address, Context, Header, Reader, Writer, checksum_after};

/// The clock jumps when it is this many ticks off. Else it makes up a tenth a datagram.
const CLOCK_JUMP_TICKS: f64 = 16.0;

/// One thing that a datagram did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change<'a> {
    /// An entity came into view.
    #[non_exhaustive]
    Spawned {
        /// Its key.
        key: u64,
    },
    /// An entity has new values, or this client has gained or lost it as its owner.
    #[non_exhaustive]
    Changed {
        /// Its key.
        key: u64,
        /// Bit `n` is set if field `n` changed.
        fields: u64,
    },
    /// An entity went out of view or ended.
    #[non_exhaustive]
    Despawned {
        /// Its key.
        key: u64,
    },
    /// The server emitted an event in range. Each is given once, except that one from just before
    /// a cell's crash may come again after the restore.
    #[non_exhaustive]
    Event {
        /// The id that the game gave it.
        id: u64,
        /// Its payload.
        payload: &'a [u8],
    },
}

/// Keeps a [`Mirror`] of each entity in one witness's view.
///
/// Pass it every datagram from the server, and send its [acknowledgement](Self::acknowledgement)
/// back about once a tick. The same client goes on through handoffs, restores and reconnects.
#[derive(Clone, Debug)]
pub struct Client {
    schema: Schema,
    scene: Scene,
    decoded: Decoded,
    status: Acknowledgement,
    status_bytes: Writer,
    /// The context after each applied datagram from the newest base on.
    contexts: VecDeque<(u32, Context)>,
    clock: f64,
    clock_lag: f64,
}

impl Client {
    /// A client that knows nothing yet.
    pub fn new(schema: &Schema) -> Self {
        let (status, mut status_bytes) = (Acknowledgement::default(), Writer::default());
        status.write(&mut status_bytes);
        Self {
            schema: schema.clone(),
            scene: Scene::default(),
            decoded: Decoded::default(),
            status,
            status_bytes,
            contexts: VecDeque::new(),
            clock: 0.0,
            clock_lag: 0.0,
        }
    }

    /// Applies a datagram, and says whether it did. One that is repeated or was overtaken is
    /// ignored, and the server makes up for it.
    ///
    /// # Errors
    ///
    /// If it is corrupt, or of another version or schema. The client is then as it was.
    pub fn receive(&mut self, datagram: &[u8]) -> Result<bool> {
        self.scene.news.clear();
        let mut input = Reader::new(datagram);
        let header = Header::read(&mut input, self.status.newest)?;
        let Some((status, mut context)) = self.place(&header)? else { return Ok(false) };
        context.tick = header.tick(context.tick)?;
        let is_new_session = status.tag != self.status.tag;
        let nothing = track::Tracks::default();
        let decoder = Decoder {
            schema: &self.schema,
            tracks: if is_new_session { &nothing } else { &self.scene.tracks },
            input,
            context,
            base: status.base,
            coarseness: header.coarseness,
            decoded: &mut self.decoded,
        };
        let context = decoder.run()?;
        if is_new_session {
            self.scene.clear();
            self.contexts.clear();
        } else if context.tick <= self.tick() {
            return Err(Error::Corrupt { reason: "the tick goes back" });
        }
        self.scene.apply(&self.schema, &self.decoded, (status.newest, status.base, context.tick));
        while self.contexts.pop_front_if(|(number, _)| *number < status.base).is_some() {}
        self.contexts.push_back((status.newest, context));
        self.status = status;
        self.status_bytes.rewind(0);
        status.write(&mut self.status_bytes);
        self.follow(context.tick, is_new_session);
        Ok(true)
    }

    /// The status after a datagram, and the context that it starts from; `None` if it is of no use.
    fn place(&mut self, header: &Header) -> Result<Option<(Acknowledgement, Context)>> {
        let mut status = self.status;
        let (number, context) = match header.address {
            Address::Opening { fingerprint, .. } if fingerprint != self.schema.fingerprint() => {
                return Err(Error::Fingerprint {
                    ours: self.schema.fingerprint(),
                    theirs: fingerprint,
                });
            }
            Address::Opening { session, .. } => {
                if status.newest == 0 || session > status.session {
                    status = Acknowledgement {
                        session,
                        tag: (status.tag + 1) % 4,
                        ..Default::default()
                    };
                }
                let is_open = session == status.session && status.base == 0;
                (header.lead, is_open.then(|| Context::new(session.start_tick)))
            }
            Address::Running { tag, number } => {
                if status.newest == 0 {
                    // It was meant for a client before this one, whose tag the next must not be.
                    self.status.tag = tag;
                }
                let base = number.checked_sub(header.lead).filter(|_| tag == status.tag);
                let base = self.contexts.iter().find(|&&(applied, _)| Some(applied) == base);
                (number, base.map(|&(_, context)| context))
            }
        };
        Ok(context.filter(|_| number > status.newest).map(|context| {
            status.applied = status.applied.unbounded_shl(number - status.newest) | 1;
            status.checksum = checksum_after(status.checksum, number);
            (Acknowledgement { newest: number, base: number - header.lead, ..status }, context)
        }))
    }

    /// The bytes for `Server::receive`, at most 40 and mostly about 8. Each covers all that is
    /// unanswered, so any may be lost. Send it before the first datagram too, and while none comes.
    pub fn acknowledgement(&self) -> &[u8] {
        self.status_bytes.bytes()
    }

    /// What the last call of [`receive`](Self::receive) did, in order.
    pub fn changes(&self) -> impl ExactSizeIterator<Item = Change<'_>> {
        self.scene.news.iter().map(|news| match *news {
            News::Spawned(key) => Change::Spawned { key },
            News::Changed(key, fields) => Change::Changed { key, fields },
            News::Despawned(key) => Change::Despawned { key },
            News::Event(id, ref payload) => {
                Change::Event { id, payload: &self.decoded.bytes[payload.clone()] }
            }
        })
    }

    /// The entity with this key, if it is in view.
    pub fn entity(&self, key: u64) -> Option<Mirror<'_>> {
        self.scene.tracks.shown(key).map(|track| self.mirror(track))
    }

    /// The entities in view, by rising key.
    pub fn entities(&self) -> impl Iterator<Item = Mirror<'_>> {
        let tracks = &self.scene.tracks;
        let held = tracks.ids.values().filter_map(|&id| tracks.get(id));
        held.filter(|track| track.is_shown).map(|track| self.mirror(track))
    }

    fn mirror<'a>(&'a self, track: &'a track::Track) -> Mirror<'a> {
        Mirror { layout: &self.schema.layouts[track.kind], track, tracks: &self.scene.tracks }
    }

    /// The number of entities in view.
    pub fn len(&self) -> usize {
        self.scene.shown
    }

    /// Whether no entity is in view.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The server's tick of the newest datagram, or 0 before the first. It is the world's tick
    /// number, and runs on through handoffs.
    pub fn tick(&self) -> u64 {
        self.contexts.back().map_or(0, |(_, context)| context.tick)
    }

    /// Moves the client's clock on by a frame's time, in ticks, and gives it: a smooth estimate of
    /// the tick of a datagram that would arrive now.
    ///
    /// Call it before the frame's datagrams. Draw [`Mirror::at`] this tick to extrapolate, or a few
    /// ticks earlier to interpolate.
    pub fn advance(&mut self, elapsed_ticks: f64) -> f64 {
        let elapsed = if elapsed_ticks.is_finite() { elapsed_ticks.max(0.0) } else { 0.0 };
        let correction = self.clock_lag.clamp(-elapsed / 4.0, elapsed / 4.0);
        self.clock_lag -= correction;
        self.clock += elapsed + correction;
        self.clock
    }

    fn follow(&mut self, tick: u64, is_new_session: bool) {
        let lag = tick as f64 - self.clock;
        if is_new_session || lag.abs() > CLOCK_JUMP_TICKS {
            (self.clock, self.clock_lag) = (tick as f64, 0.0);
        } else {
            self.clock_lag = lag / 10.0;
        }
    }
}
