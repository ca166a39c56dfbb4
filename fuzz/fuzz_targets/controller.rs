//! The controller's rules, under any reports and operator calls.
#![no_main]

use worldcell_fuzz::{Input, Space};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = &mut Input(bytes);
    let Ok(mut space) = Space::any_map(input).and_then(|map| Space::new(map, input)) else {
        return;
    };
    while !input.is_empty() {
        space.step(input);
    }
});
