//! The decoders of maps and reports. A damaged map that is accepted must be fit to balance.
#![no_main]

use worldcell::partition::{Map, Report};
use worldcell_fuzz::{Input, Space, check_map, damage};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // As they are, the bytes try the envelope itself.
    Map::from_bytes(bytes).ok();
    Report::from_bytes(bytes).ok();

    let input = &mut Input(bytes);
    let Ok(mut map) = Space::any_map(input) else { return };
    while !input.is_empty() {
        let mut stored = map.to_bytes();
        damage(&mut stored, input);
        let Ok(read) = Map::from_bytes(&stored) else { return };
        check_map(&read);
        // Only a forged count of changes comes near the limit, past which a map is not read back.
        if read.version() > u64::MAX / 4 {
            return;
        }
        let Ok(mut space) = Space::new(read, input) else { return };
        (0..input.below(16)).for_each(|_| space.step(input));
        map = space.map().clone();
    }
});
