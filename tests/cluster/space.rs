//! A running space of separate processes, and the check that each test ends with.

use std::collections::BTreeSet;
use std::fs::File;

use serde_json::Value;
use worldcell_sim::{Frame, Scenario};

use crate::server::Server;
use crate::support::{Process, SCENARIO, scenario, start, wait_until};

pub(crate) struct Space {
    pub(crate) cells: Vec<Process>,
    pub(crate) coordinator: Process,
    pub(crate) servers: Vec<Server>,
}

impl Space {
    pub(crate) fn start(cells: usize) -> Self {
        Self::on(vec![Server::start()], cells)
    }

    /// Returns once every cell is trading entities and has them in a checkpoint. The coordinator
    /// is told of the first server only, and the cells of one each, in turn.
    pub(crate) fn on(servers: Vec<Server>, cells: usize) -> Self {
        let line = format!("coordinator {} --cells {cells} --checkpoint-every 400", scenario());
        let coordinator = node(&servers[0], &line);
        // Cells that come after the first map is stored must still get its ids.
        coordinator.wait_for_log("leading");
        let cells = servers.iter().cycle().take(cells).map(|it| node(it, "cell")).collect();
        let space = Self { cells, coordinator, servers };
        wait_until("the first tick", || space.cells.iter().all(|it| it.metric("entities") > 0.0));
        if space.cells.len() > 1 {
            space.wait_for_handoffs();
        }
        space.wait_for_checkpoints();
        space
    }

    pub(crate) fn node(&self, line: &str) -> Process {
        node(&self.servers[0], line)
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
        let urls = self.servers.iter().map(Server::url).collect::<Vec<_>>().join(",");
        let lines = start(&format!("census --nats {urls} --events - --json")).json_lines();
        assert_eq!(assert_owned_once(&lines), self.cells.len());
    }
}

fn node(server: &Server, line: &str) -> Process {
    start(&format!("{line} --nats {} --metrics 0", server.url()))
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
