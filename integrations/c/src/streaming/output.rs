//! Requests, their answers, and events.

use worldcell::streaming::{
    self, Band, Chunk, Completion, Event, EventKind, Output, Request, RequestKind, Ticket,
};

use crate::abi::{Array, Failure, Outcome, Record, call, create, free, wc_status};
use crate::wc_streaming_output;

/// Names one request. It goes stale once the request is answered.
pub type wc_ticket = u64;

/// A chunk: `floor(position / chunk_size)` on each axis. This struct never grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct wc_chunk {
    /// The column.
    pub x: i32,
    /// The row.
    pub y: i32,
}

impl From<Chunk> for wc_chunk {
    fn from(Chunk { x, y }: Chunk) -> Self {
        Self { x, y }
    }
}

impl From<wc_chunk> for Chunk {
    fn from(chunk: wc_chunk) -> Self {
        Self::new(chunk.x, chunk.y)
    }
}

/// What the host is asked to do with a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_request_kind {
    /// Something that has no value of its own. Answer that it failed.
    Other = 0,
    /// Bring it into memory.
    Load = 1,
    /// Write it out, and leave it in memory.
    Save = 2,
    /// Free it. It has no unsaved changes.
    Unload = 3,
}

impl From<RequestKind> for wc_request_kind {
    fn from(kind: RequestKind) -> Self {
        match kind {
            RequestKind::Load => Self::Load,
            RequestKind::Save => Self::Save,
            RequestKind::Unload => Self::Unload,
            _ => Self::Other,
        }
    }
}

/// How urgent a load is. A chunk's ring is its distance in chunks from the nearest anchor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_band {
    /// It is not a load that waits.
    None = 0,
    /// Ring 0: an anchor stands in it.
    Immediate = 1,
    /// Ring 1.
    High = 2,
    /// Rings 2 to 4, and chunks that a region holds.
    Normal = 3,
    /// Ring 5 and beyond.
    Low = 4,
    /// Nobody wants it yet, but it lies ahead of a moving anchor.
    Prefetch = 5,
}

impl From<Option<Band>> for wc_band {
    fn from(band: Option<Band>) -> Self {
        match band {
            Some(Band::Immediate) => Self::Immediate,
            Some(Band::High) => Self::High,
            Some(Band::Normal) => Self::Normal,
            Some(Band::Low) => Self::Low,
            Some(Band::Prefetch) => Self::Prefetch,
            _ => Self::None,
        }
    }
}

/// One piece of I/O for the host.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_chunk_request {
    /// The ticket to answer with.
    pub ticket: wc_ticket,
    /// The chunk to work on.
    pub chunk: wc_chunk,
    /// What to do.
    pub kind: wc_request_kind,
    /// How urgent it is, if it is a load.
    pub band: wc_band,
}

impl Record for wc_chunk_request {}

impl From<&Request> for wc_chunk_request {
    fn from(request: &Request) -> Self {
        Self {
            ticket: request.ticket().to_bits(),
            chunk: request.chunk().into(),
            kind: request.kind().into(),
            band: request.band().into(),
        }
    }
}

/// How a request ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_outcome {
    /// It succeeded.
    Done = 0,
    /// It failed, and the chunk is as it was before.
    Failed = 1,
}

pub(crate) fn completion(ticket: wc_ticket, outcome: u32) -> Outcome<Completion> {
    let outcome = match outcome {
        0 => streaming::Outcome::Done,
        1 => streaming::Outcome::Failed,
        other => return Err(Failure::bad_enum("wc_outcome", other)),
    };
    Ok(Completion::new(Ticket::from_bits(ticket), outcome))
}

/// What happened to a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_chunk_event_kind {
    /// Something that has no value of its own.
    Other = 0,
    /// It is ready for use.
    Loaded = 1,
    /// It is gone.
    Unloaded = 2,
    /// The host reported that a request failed.
    Failed = 3,
    /// The host did not answer a request in time.
    TimedOut = 4,
}

/// Something that happened to a chunk since the previous tick.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_chunk_event {
    /// The chunk.
    pub chunk: wc_chunk,
    /// What happened to it.
    pub kind: wc_chunk_event_kind,
    /// The kind of request that succeeded, failed or timed out.
    pub request: wc_request_kind,
}

impl Record for wc_chunk_event {}

impl From<&Event> for wc_chunk_event {
    fn from(event: &Event) -> Self {
        let (kind, request) = match event.kind() {
            EventKind::Loaded => (wc_chunk_event_kind::Loaded, wc_request_kind::Load),
            EventKind::Unloaded => (wc_chunk_event_kind::Unloaded, wc_request_kind::Unload),
            EventKind::Failed(request) => (wc_chunk_event_kind::Failed, request.into()),
            EventKind::TimedOut(request) => (wc_chunk_event_kind::TimedOut, request.into()),
            _ => (wc_chunk_event_kind::Other, wc_request_kind::Other),
        };
        Self { chunk: event.chunk().into(), kind, request }
    }
}

/// Makes an empty output for `wc_streamer_tick`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_streaming_output_new(
    output: Option<&mut *mut wc_streaming_output>,
) -> wc_status {
    create(output, || Ok(Output::new()))
}

/// Frees a streamer's output.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_streaming_output_free(
    output: Option<&mut wc_streaming_output>,
) -> wc_status {
    free(output)
}

/// Lists the loads to start, in order, and then the saves and unloads.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_streaming_output_requests(
    output: Option<&wc_streaming_output>,
    requests: *mut wc_chunk_request,
    size: usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(output, |output| {
        Array::of_records(requests, size, capacity, count)?
            .fill(output.requests().iter().map(Into::into))
    })
}

/// Lists the events, oldest first. They all came before this tick's requests.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_streaming_output_events(
    output: Option<&wc_streaming_output>,
    events: *mut wc_chunk_event,
    size: usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(output, |output| {
        Array::of_records(events, size, capacity, count)?
            .fill(output.events().iter().map(Into::into))
    })
}
