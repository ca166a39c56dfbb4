//! A running space of separate processes, and the check that each test ends with.

use std::collections::BTreeSet;
use std::fs::File;

use serde_json::Value;
use worldcell_sim::{Frame, Scenario};

use crate::server::Server;
use crate::support::{Process, wait_until, worldcell};

/// Tests run in the package's folder.
pub(crate) const SCENARIO: &str = "tests/cluster/restless.toml";

pub(crate) struct Space {
    pub(crate) cells: Vec<Process>,
    pub(crate) coordinator: Process,
    pub(crate) server: Server,
}

impl Space {
    /// Returns once every cell is trading entities and has them in a checkpoint.
    pub(crate) fn start(cells: usize) -> Self {
        let server = Server::start();
        let line = format!("coordinator {SCENARIO} --cells {cells} --checkpoint-every 400");
        let mut space = Self { coordinator: node(&server, &line), cells: Vec::new(), server };
        // Cells that come after the first map is stored must still get its ids.
        space.coordinator.wait_for_log("leading");
        space.cells = (0..cells).map(|_| space.node("cell")).collect();
        wait_until("the first tick", || space.cells.iter().all(|it| it.metric("entities") > 0.0));
        if cells > 1 {
            space.wait_for_handoffs();
        }
        space.wait_for_checkpoints();
        space
    }

    pub(crate) fn node(&self, line: &str) -> Process {
        node(&self.server, line)
    }

    pub(crate) fn wait_for_handoffs(&self) {
        self.cells.iter().for_each(|cell| cell.wait_for_more("handoffs_received_total", 3.0));
    }

    pub(crate) fn wait_for_checkpoints(&self) {
        self.cells.iter().for_each(|cell| cell.wait_for_more("checkpoints_total", 1.0));
    }

    pub(crate) fn restored(&self) -> f64 {
        self.cells.iter().map(|cell| cell.metric("restored_total")).sum()
    }

    #[track_caller]
    pub(crate) fn assert_each_entity_is_owned_once(&self) {
        let line = format!("census --nats {} --events - --json", self.server.url());
        let lines = Process::start(&mut worldcell(&line)).json_lines();
        assert_eq!(assert_owned_once(&lines), self.cells.len());
    }
}

fn node(server: &Server, line: &str) -> Process {
    Process::start(&mut worldcell(&format!("{line} --nats {} --metrics 0", server.url())))
}

/// Compares what the cells say that they own with who is alive when the scenario is played here,
/// and gives the number of cells. The last line is the summary.
#[track_caller]
pub(crate) fn assert_owned_once(lines: &[Value]) -> usize {
    let mut frames = Scenario::read(File::open(SCENARIO).unwrap()).unwrap().frames().unwrap();
    let (mut frame, mut alive) = (Frame::default(), BTreeSet::new());
    for _ in 0..=lines.last().unwrap()["last_tick"].as_u64().unwrap() {
        frames.fill(&mut frame);
        frame.despawns.iter().for_each(|despawn| _ = alive.remove(&despawn.key));
        alive.extend(frame.spawns.iter().map(|spawn| spawn.key));
    }
    let records: Vec<_> = lines.iter().filter(|line| line["kind"] == "owned").collect();
    let ids = records.iter().flat_map(|record| record["entities"].as_array().unwrap());
    let mut owned: Vec<u64> = ids.map(|id| id.as_str().unwrap().parse().unwrap()).collect();
    owned.sort_unstable();
    assert_eq!(owned, Vec::from_iter(alive));
    records.len()
}
