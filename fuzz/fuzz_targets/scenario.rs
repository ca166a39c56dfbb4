//! Any text as a scenario file. One that is accepted must scale, and give sound frames.
#![no_main]

use worldcell_fuzz::Population;
use worldcell_sim::{Frame, Scenario};

const MOST_ENTITIES: u32 = 60;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let mut scenario = match Scenario::read(file) {
        Ok(scenario) => scenario,
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    let before = scenario.entities();
    if scenario.set_cells(1 + file.len() as u32 % 7).is_err() {
        assert_eq!(scenario.entities(), before);
    }
    if scenario.entities() > MOST_ENTITIES {
        let entities = 1 + scenario.entities() % MOST_ENTITIES;
        let Ok(()) = scenario.set_entities(entities) else { return };
        assert_eq!(scenario.entities(), entities);
    }

    let mut frames = scenario.frames().expect("reading and scaling have checked it");
    let (mut frame, mut population) = (Frame::default(), Population::default());
    for _ in 0..6 {
        frames.fill(&mut frame);
        population.apply(&frame);
        assert_eq!(population.alive(), scenario.entities() as usize);
    }
});
