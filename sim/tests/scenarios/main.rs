//! Scenario files, and the frames that they generate.

mod built_in;
mod files;
mod movement;

use worldcell_sim::{Frame, Scenario};

fn built_in(name: &str) -> Scenario {
    Scenario::built_in(name).unwrap()
}

fn scaled(name: &str, entities: u32) -> Scenario {
    let mut scenario = built_in(name);
    scenario.set_entities(entities).unwrap();
    scenario
}

fn run(scenario: &Scenario, ticks: usize) -> Vec<Frame> {
    let mut frames = scenario.frames().unwrap();
    let mut run = vec![Frame::default(); ticks];
    run.iter_mut().for_each(|frame| frames.fill(frame));
    run
}
