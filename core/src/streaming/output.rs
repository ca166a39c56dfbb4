//! What passes between the streamer and the host: requests and events out, completions in.

use super::grid::Chunk;
use super::order::Band;
use crate::base::handle::handle;

handle! {
    /// Names one [`Request`]. It goes stale once the request is answered.
    Ticket, "ticket"
}

/// What the host is asked to do with a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RequestKind {
    /// Bring it into memory.
    Load,
    /// Write it out, and leave it in memory.
    Save,
    /// Free it. It has no unsaved changes.
    Unload,
}

/// One piece of I/O for the host, which answers it with [`done`](Self::done) or
/// [`failed`](Self::failed).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    pub(super) ticket: Ticket,
    pub(super) chunk: Chunk,
    pub(super) kind: RequestKind,
    pub(super) band: Band,
}

impl Request {
    /// The ticket to answer with.
    pub const fn ticket(self) -> Ticket {
        self.ticket
    }

    /// The chunk to work on.
    pub const fn chunk(self) -> Chunk {
        self.chunk
    }

    /// What to do.
    pub const fn kind(self) -> RequestKind {
        self.kind
    }

    /// How urgent it is, if it is a load.
    pub fn band(self) -> Option<Band> {
        (self.kind == RequestKind::Load).then_some(self.band)
    }

    /// The answer that says it succeeded.
    pub const fn done(self) -> Completion {
        Completion::new(self.ticket, Outcome::Done)
    }

    /// The answer that says it failed.
    pub const fn failed(self) -> Completion {
        Completion::new(self.ticket, Outcome::Failed)
    }
}

/// How a request ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// It succeeded.
    Done,
    /// It failed, and the chunk is as it was before.
    Failed,
}

/// The answer to a request: a plain value that any thread can make and send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "pass it to `Streamer::complete` or to the world's inbox"]
pub struct Completion {
    ticket: Ticket,
    outcome: Outcome,
}

impl Completion {
    /// The answer for a ticket.
    pub const fn new(ticket: Ticket, outcome: Outcome) -> Self {
        Self { ticket, outcome }
    }

    /// The request's ticket.
    pub const fn ticket(self) -> Ticket {
        self.ticket
    }

    /// How the request ended.
    pub const fn outcome(self) -> Outcome {
        self.outcome
    }
}

/// What happened to a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EventKind {
    /// It is ready for use.
    Loaded,
    /// It is gone.
    Unloaded,
    /// The host reported that a request failed.
    Failed(RequestKind),
    /// The host did not answer a request in time.
    TimedOut(RequestKind),
}

/// Something that happened to a chunk since the previous tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    pub(super) chunk: Chunk,
    pub(super) kind: EventKind,
}

impl Event {
    /// The chunk.
    pub const fn chunk(self) -> Chunk {
        self.chunk
    }

    /// What happened to it.
    pub const fn kind(self) -> EventKind {
        self.kind
    }
}

/// What one tick of a streamer gives. Reuse it, and ticks stop allocating.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub(super) requests: Vec<Request>,
    pub(super) events: Vec<Event>,
}

impl Output {
    /// An empty buffer.
    pub fn new() -> Self {
        Self::default()
    }

    /// The loads to start, in order, and then the saves and unloads.
    pub fn requests(&self) -> &[Request] {
        &self.requests
    }

    /// The events, oldest first. They all came before this tick's requests.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// Empties it, and keeps its memory.
    pub fn clear(&mut self) {
        self.requests.clear();
        self.events.clear();
    }
}
