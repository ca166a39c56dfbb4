//! A cluster's outputs, and what release 0.1 left on a broker.

use std::collections::BTreeMap;
use std::fs;
use std::process::Stdio;
use std::time::Instant;

use serde_json::{Value, json};
use worldcell::handoff::{self, Event};
use worldcell::partition::{self, Map};
use worldcell::{Cell, CellId, Config, EntityId, Rect, SpaceId, TickOutput, World};
use worldcell_nats::{CellNode, CoordinatorNode, Host, Result};

use crate::broker::{Broker, Process, wait_for};
use crate::run::{Run, assert_has, assert_holds, samples, worldcell};

#[test]
#[ignore = "needs nats-server"]
fn a_cluster_ends_with_one_owner_for_each_entity() {
    let run = Run::of("cluster hot-spot --cells 2 --entities 40 --ticks 20 --kill-cell-at 5");
    assert_holds(&run.summary, json!({"entities": 40, "owned": 40, "missing": 0, "doubled": 0}));
    assert!(run.summary["cells_died"].as_u64() >= Some(1));
    assert_has(
        &run.summary,
        "last_tick cells version name ticks warmup visible_pairs ghosts simd threads restored lost \
         handoffs seconds tick_ms/p99 handoff_ms ghost_updates_per_second bytes_per_second",
    );
    let owned = run.events_of("owned");
    let ids = owned.iter().flat_map(|record| record["entities"].as_array().unwrap());
    assert_eq!(ids.filter(|id| id.is_string()).count(), 40);
    assert!(owned.iter().all(|record| record["cell"].is_u64()));
}

#[test]
#[ignore = "needs nats-server"]
fn the_commands_take_up_a_stored_scenario() {
    let broker = Broker::start();
    broker.restore("scenario");
    let command = |name| worldcell(&format!("{name} --nats {} --space scenario", broker.url()));
    let _running =
        ["coordinator", "cell"].map(|name| Process::start(command(name).stderr(Stdio::null())));
    let census = wait_for(|| {
        command("census").arg("--json").output().ok().filter(|output| output.status.success())
    });
    let census: Value = serde_json::from_slice(&census.stdout).unwrap();
    assert_holds(&census, json!({"cells": 1, "owned": 30, "missing": 0, "doubled": 0}));
}

/// The payload of each entity, by key.
#[derive(Default)]
struct Game(BTreeMap<u64, Vec<u8>>);

impl Host for Game {
    fn save(&mut self, _: EntityId, key: u64, payload: &mut Vec<u8>) {
        payload.extend(&self.0[&key]);
    }

    fn handle(&mut self, cell: &mut Cell, event: Event) {
        if let Event::Restored { entity, key, .. } = event {
            self.0.insert(key, cell.payload(entity).unwrap().to_vec());
        }
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_game_comes_back_from_its_bucket() -> Result<()> {
    let broker = Broker::start();
    let connection = broker.restore("game");
    assert_eq!(connection.description()?.unwrap(), b"an island");

    let config = handoff::Config::new(partition::Config::new().ghost_distance(120.0));
    let unused_map = Map::new(SpaceId(0), Rect::new(0.0, 0.0, 1.0, 1.0), 1)?;
    let mut node = CellNode::join(&connection, World::new(Config::new())?, config.clone())?;
    let mut coordinator = CoordinatorNode::start(&connection, unused_map, config)?;
    let mut game = Game::default();
    wait_for(|| {
        coordinator.tick().unwrap();
        node.tick(&mut TickOutput::new(), &mut game).unwrap();
        (game.0.len() == 3).then_some(())
    });
    assert_eq!(game.0, (1..=3).map(|key| (key, vec![key as u8; 500])).collect());
    assert_eq!(node.cell().id(), CellId(1));
    assert_eq!(node.cell().map().unwrap().bounds(), Rect::new(0.0, 0.0, 640.0, 480.0));
    Ok(())
}

#[test]
#[ignore = "needs nats-server"]
fn a_broadcast_is_put_together() -> Result<()> {
    let broker = Broker::start();
    let connection = broker.restore("game");
    let mut news = connection.subscribe("news")?;
    let message = wait_for(|| {
        for number in 0..2 {
            let piece = fs::read(samples().join(format!("broadcast/{number}.wcnt"))).unwrap();
            broker.publish("worldcell.game.topic.news", &piece, "PONG");
        }
        news.next_before(Instant::now())
    });
    assert_eq!(message, b"land ho! ".repeat(200));
    Ok(())
}
