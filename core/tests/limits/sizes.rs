//! Each limit itself is accepted, and one more is refused before anything is allocated for it.

use worldcell::handoff::Coordinator;
use worldcell::limits::*;
use worldcell::streaming::{Anchor, Streamer};
use worldcell::*;

use crate::support::*;

#[test]
fn settings_work_up_to_their_limits() {
    type Setting = fn(usize) -> Result<()>;
    fn start(config: Config) -> Result<()> {
        World::new(config).map(drop)
    }
    fn stream(config: streaming::Config) -> Result<()> {
        Streamer::new(config).map(drop)
    }
    let radius = MAX_CHUNK_RADIUS as usize;
    let settings: [(&str, usize, Setting); _] = [
        ("pairs", MAX_PAIRS, |pairs| start(Config::new().max_pairs(pairs))),
        ("window", MAX_DELTA as usize, |window| start(Config::new().window(window as f32))),
        ("100,000", MAX_DELTA as usize, |delta| Curve::new(1.0, delta as f32).map(drop)),
        ("ack_timeout", MAX_ACK_TIMEOUT_TICKS as usize, |ticks| {
            start(Config::new().ack_timeout_ticks(ticks as u32))
        }),
        ("detail levels", MAX_DETAIL_LEVELS, |levels| {
            start(Config::new().detail_levels(&[1.0, 2.0, 3.0, 4.0][..levels - 1], 0.0))
        }),
        ("cells", MAX_CELLS, |cells| map(cells).map(drop)),
        ("tracked chunks", MAX_CHUNKS, |most| stream(streaming::Config::new().max_chunks(most))),
        ("radius", radius, |radius| {
            stream(streaming::Config::new().load_radius(radius as u32).unload_radius(radius as u32))
        }),
        ("prefetch radius", radius, |radius| {
            stream(streaming::Config::new().prefetch_radius(radius as u32))
        }),
        ("bytes in a message", MAX_MESSAGE_BYTES, |bytes| {
            Coordinator::new(map(1)?, protocol().max_message_bytes(bytes), 0).map(drop)
        }),
        ("bytes in a queue", MAX_QUEUE_BYTES, |bytes| {
            Coordinator::new(map(1)?, protocol().max_queue_bytes(bytes), 0).map(drop)
        }),
    ];
    for (cause, limit, set) in settings {
        assert_eq!(set(limit), Ok(()), "{cause}");
        refused(cause, || set(limit + 1));
    }
}

#[test]
fn a_huge_request_is_refused_before_allocating() {
    for huge in [1 << 32, usize::MAX] {
        refused("cells", || map(huge));
        refused("threads", || Executor::with_threads(huge));
        refused("inbox commands", || World::new(Config::new().inbox_commands(huge)));
        refused("entities", || World::new(Config::new().reserve(huge, 0, 0)));
        refused("witnesses", || World::new(Config::new().reserve(0, huge, 0)));
        refused("pairs", || World::new(Config::new().reserve(0, 0, huge)));
    }
    let mut streamer = Streamer::new(streaming::Config::new().chunk_size(MIN_CHUNK_SIZE)).unwrap();
    refused("weight", || streamer.add_anchor(Anchor::new().weight(1e9)));
    refused("tracked chunks", || streamer.add_region(Rect::new(-1e7, -1e7, 1e7, 1e7)));
}

#[test]
fn what_one_entity_or_witness_can_have_is_limited() {
    let mut cell = Cell::new(world(), CellId(0), protocol()).unwrap();
    let world = cell.world_mut();
    let entity = spawn(world, 0.0);
    let witness = world.add_witness(Witness::on(entity)).unwrap();

    world.set_update_bytes(entity, MAX_UPDATE_BYTES).unwrap();
    refused("bytes in an update", || world.set_update_bytes(entity, MAX_UPDATE_BYTES + 1));
    world.set_load(entity, MAX_ENTITY_LOAD).unwrap();
    refused("load", || world.set_load(entity, MAX_ENTITY_LOAD.next_up()));
    world.set_longest_wait_ticks(witness, Some(MAX_WAIT_TICKS)).unwrap();
    refused("longest_wait", || world.set_longest_wait_ticks(witness, Some(MAX_WAIT_TICKS + 1)));

    for group in (0..MAX_GROUPS_EACH as _).map(GroupId) {
        world.set_visible_to_group(entity, group, true).unwrap();
        world.set_group_member(witness, group, true).unwrap();
    }
    let one_more = GroupId(MAX_GROUPS_EACH as _);
    refused("groups", || world.set_visible_to_group(entity, one_more, true));
    refused("groups", || world.set_group_member(witness, one_more, true));

    let bytes = vec![0; MAX_PAYLOAD_BYTES + 1];
    cell.set_payload(entity, &bytes[1..]).unwrap();
    refused("bytes in a payload", || cell.set_payload(entity, &bytes));
    refused("bytes in a payload", || cell.set_ghost_payload(entity, &bytes));
    refused("bytes in a payload", || cell.send(entity, &bytes));
}

#[test]
#[ignore = "takes gigabytes; see docs/reliability.md"]
fn a_world_holds_the_most_entities_and_witnesses() {
    const SIDE: usize = 4096;
    let mut world = world();
    let at = |index: usize| Entity::at((index % SIDE) as f32, (index / SIDE) as f32);
    let entities: Vec<_> = (0..MAX_ENTITIES).map(|index| world.spawn(at(index)).unwrap()).collect();
    refused("entities", || world.spawn(at(0)));
    // The last slots have the largest indices that a pair must hold.
    for &entity in entities.iter().rev().take(MAX_WITNESSES) {
        world.add_witness(Witness::on(entity).radius(1.0)).unwrap();
    }
    refused("witnesses", || world.add_witness(Witness::on(entities[0]).radius(1.0)));

    let has = |x: usize, y: usize| x < SIDE && y * SIDE + x < MAX_ENTITIES;
    let neighbours = |index: usize| {
        let (x, y) = (index % SIDE, index / SIDE);
        [x > 0, y > 0, has(x + 1, y), has(x, y + 1)].into_iter().filter(|&has| has).count()
    };
    let pairs: usize = (MAX_ENTITIES - MAX_WITNESSES..MAX_ENTITIES).map(neighbours).sum();
    assert_eq!(tick(&mut world).visible_pairs, pairs);
}

#[test]
#[ignore = "takes seconds; see docs/reliability.md"]
fn a_streamer_holds_the_most_anchors_and_regions() {
    let config = streaming::Config::new().load_radius(0).unload_radius(0);
    let (mut streamer, spot) = (Streamer::new(config).unwrap(), Rect::new(1.0, 1.0, 2.0, 2.0));
    for _ in 0..MAX_ANCHORS {
        streamer.add_anchor(Anchor::new()).unwrap();
    }
    refused("anchors", || streamer.add_anchor(Anchor::new()));
    for _ in 0..MAX_REGIONS {
        streamer.add_region(spot).unwrap();
    }
    refused("regions", || streamer.add_region(spot));

    let mut output = streaming::Output::new();
    streamer.tick(std::time::Duration::ZERO, &mut output).unwrap();
    assert_eq!(output.requests().len(), 1);
}
