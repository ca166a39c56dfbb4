//! What the types can do, and the limits that may only widen.

use std::fmt::{Debug, Display};
use std::hash::Hash;

use worldcell::{handoff, limits, partition, streaming};

macro_rules! all_are {
    ([$($bounds:tt)*] $($type:ty),* $(,)?) => {
        const _: () = {
            const fn check<T: $($bounds)*>() {}
            $(check::<$type>();)*
        };
    };
}

all_are!([Debug + Send]
    worldcell::World, worldcell::Cell, streaming::Streamer, partition::Controller,
    partition::Scanner, handoff::Coordinator,
);
all_are!([Debug + Clone + Send + Sync]
    worldcell::Config, worldcell::Executor, worldcell::Inbox, worldcell::TickOutput,
    worldcell::Packet<'static>, streaming::Config, streaming::Output, partition::Config,
    partition::Elastic, partition::Columns<'static>, handoff::Config,
);
all_are!([Debug + Clone + PartialEq + Send + Sync]
    worldcell::Command, worldcell::Rejection, partition::Map, partition::Plan, partition::Report,
    handoff::Checkpoint, handoff::Event, handoff::CoordinatorEvent,
);
all_are!([Debug + Copy + PartialEq + Send + Sync]
    worldcell::Entity, worldcell::Witness, worldcell::Curve, worldcell::Delivery, worldcell::Item,
    worldcell::Explanation, worldcell::Reason, worldcell::PairVisibility, worldcell::Offload,
    worldcell::TickStats, worldcell::Rect, worldcell::Axis, worldcell::Simd,
    streaming::Anchor, streaming::Request, streaming::Completion, streaming::Event,
    streaming::Coverage, streaming::Stats, partition::Decision, partition::Forecast,
    partition::LoadBounds, partition::Split, partition::Offload, partition::Advice,
    handoff::Stats, handoff::Status,
);
all_are!([Debug + Copy + Ord + Hash + Send + Sync]
    worldcell::EntityId, worldcell::WitnessId, worldcell::SpaceId, worldcell::CellId,
    worldcell::GroupId, worldcell::CurveId, streaming::AnchorId, streaming::RegionId,
    streaming::Ticket, streaming::Chunk, streaming::Band, partition::SplitId, handoff::Node,
);
all_are!([Default]
    worldcell::Config, streaming::Config, partition::Config, handoff::Config, partition::Plan,
    partition::Report, worldcell::TickStats, streaming::Stats, handoff::Stats,
);
all_are!([Display] worldcell::SpaceId, worldcell::CellId, partition::Objective, partition::Constraint);
all_are!([std::error::Error + Clone + PartialEq + Send + Sync + 'static]
    worldcell::Error, worldcell::FormatFault, worldcell::InboxFull,
);

const _: () = {
    assert!(limits::MAX_ENTITIES >= 16_777_215usize);
    assert!(limits::MAX_WITNESSES >= 1usize << 20);
    assert!(limits::MAX_CELLS >= 4096usize);
    assert!(limits::MAX_SPLIT_DEPTH >= 64usize);
    assert!(limits::MAX_ENTITY_LOAD >= 1000f32);
    assert!(limits::MAX_CELL_LOAD >= 1e12f32);
    assert!(limits::MAX_REPORT_BYTES >= 16_384usize);
    assert!(limits::MAX_COORDINATE >= 1e7f32);
    assert!(limits::MAX_DISTANCE >= 3e7f32);
    assert!(limits::MAX_CHUNK_RADIUS >= 256u32);
    assert!(limits::MIN_CHUNK_SIZE <= 0.01f32);
    assert!(limits::MAX_CHUNKS >= 1usize << 27);
    assert!(limits::MAX_CHUNK_CLAIMS >= 1usize << 28);
    assert!(limits::MAX_ANCHORS >= 1usize << 21);
    assert!(limits::MAX_REGIONS >= 1usize << 20);
    assert!(limits::MAX_THREADS >= 1024usize);
    assert!(limits::MAX_PAIRS >= 4_294_967_295usize);
    assert!(limits::MAX_INBOX_COMMANDS >= 1usize << 24);
    assert!(limits::MAX_CURVES >= 65_535usize);
    assert!(limits::MAX_DELTA >= 100_000f32);
    assert!(limits::MAX_UPDATE_BYTES >= 65_535u32);
    assert!(limits::MAX_DETAIL_LEVELS >= 4usize);
    assert!(limits::MAX_ACK_TIMEOUT_TICKS >= 127u32);
    assert!(limits::MAX_WAIT_TICKS >= 32_767u32);
    assert!(limits::MAX_GROUPS_EACH >= 256usize);
    assert!(limits::MAX_PARENT_DEPTH >= 16usize);
    assert!(limits::MAX_MESSAGE_BYTES >= 16usize << 20);
    assert!(limits::MAX_QUEUE_BYTES >= 64usize << 20);
    assert!(limits::MAX_PAYLOAD_BYTES >= 1usize << 20);
    assert!(limits::MAX_PENDING_EVENTS >= 1usize << 20);
};
