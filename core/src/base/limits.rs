//! The largest sizes that are accepted. A later release may raise one, but never lowers it.

/// Entities in one world, ghosts included.
pub const MAX_ENTITIES: usize = (1 << 24) - 1;

/// Witnesses in one world.
pub const MAX_WITNESSES: usize = 1 << 20;

/// Cells in one space.
pub const MAX_CELLS: usize = 4096;

/// Splits between the root of a space's tree and any one cell.
pub const MAX_SPLIT_DEPTH: usize = 64;

/// The load of one entity or ghost, where 1.0 is a fully busy process.
pub const MAX_ENTITY_LOAD: f32 = 1000.0;

/// The load of one cell.
pub const MAX_CELL_LOAD: f32 = 1e12;

/// A cell's report, as bytes.
pub const MAX_REPORT_BYTES: usize = 16 * 1024;

/// The magnitude of a coordinate.
pub const MAX_COORDINATE: f32 = 1e7;

/// Any radius, margin or other distance. It reaches from corner to corner of the largest world.
pub const MAX_DISTANCE: f32 = 3e7;

/// The load, unload and prefetch radii, and the radius that one anchor wants, in chunks.
pub const MAX_CHUNK_RADIUS: u32 = 256;

/// The smallest side of a chunk. A later release may only lower this one.
pub const MIN_CHUNK_SIZE: f32 = 0.01;

/// Chunks that one streamer can be set to track.
pub const MAX_CHUNKS: usize = 1 << 27;

/// The chunks that each anchor of one streamer can keep, summed over its anchors.
pub const MAX_CHUNK_CLAIMS: usize = 1 << 28;

/// Anchors in one streamer.
pub const MAX_ANCHORS: usize = 1 << 21;

/// Regions in one streamer.
pub const MAX_REGIONS: usize = 1 << 20;

/// Threads in an [`Executor`](crate::Executor)'s own pool.
pub const MAX_THREADS: usize = 1024;

/// The cap on visible pairs that a world may be given, and the pairs that it may reserve.
pub const MAX_PAIRS: usize = u32::MAX as usize;

/// Commands that an inbox may hold.
pub const MAX_INBOX_COMMANDS: usize = 1 << 24;

/// Curves that can be added to a world, besides the default.
pub const MAX_CURVES: usize = 65_535;

/// A curve's delta, and the window.
pub const MAX_DELTA: f32 = 100_000.0;

/// The size of one entity's update.
pub const MAX_UPDATE_BYTES: u32 = 65_535;

/// Detail levels, which is one more than the thresholds between them.
pub const MAX_DETAIL_LEVELS: usize = 4;

/// Ticks that a packet may go unanswered before it counts as lost.
pub const MAX_ACK_TIMEOUT_TICKS: u32 = 127;

/// A witness's longest wait, and an event's lifetime.
pub const MAX_WAIT_TICKS: u32 = 32_767;

/// Groups that one witness is in, or that one entity is visible to.
pub const MAX_GROUPS_EACH: usize = 256;

/// Ancestors of one entity.
pub const MAX_PARENT_DEPTH: usize = 16;

/// A witness's height scale.
pub const MAX_HEIGHT_SCALE: f32 = 1e6;

/// Viewpoints of one witness, besides its own circle.
pub const MAX_VIEWPOINTS: usize = 8;

/// Entities that one client may be told to retain.
pub const MAX_RETAINED: usize = 1 << 20;

/// Events emitted in one tick, or waiting for one witness.
pub const MAX_EVENTS: usize = 1 << 16;

/// An event's payload.
pub const MAX_EVENT_PAYLOAD_BYTES: usize = 65_535;

/// One message between cells, or between a cell and its coordinator.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// What may be set to wait for one neighbouring cell.
pub const MAX_QUEUE_BYTES: usize = 64 << 20;

/// An entity's payload, its ghost payload, or what is sent to its owner.
pub const MAX_PAYLOAD_BYTES: usize = 1 << 20;

/// Events that a cell's host has not polled. Past it, the cell takes no more messages in.
pub const MAX_PENDING_EVENTS: usize = 1 << 20;
