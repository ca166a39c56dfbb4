//! The protocol's counters have 64 bits, and one that is too high to be honest is refused.

use worldcell::handoff::Coordinator;

use crate::space::*;

/// A saved state whose term, edition, era and epoch are these. They follow each other in the body,
/// with the run as the second field.
fn saved_with(saved: &[u8], [term, edition, era, epoch]: [u64; 4]) -> Vec<u8> {
    let (_, rest) = postcard::take_from_bytes::<[u64; 5]>(&saved[HEADER_BYTES..]).unwrap();
    let counters = postcard::to_allocvec(&[term, 0, edition, era, epoch]).unwrap();
    with_body(saved, &[&counters, rest].concat())
}

#[test]
fn handoffs_and_recovery_carry_on_across_the_wrap_of_any_narrower_counter() {
    for bits in [16, 31, 32, 53, 61] {
        let (mut space, wrap) = (Space::new(2, config()), 1 << bits);
        let saved = saved_with(&space.coordinator.save(), [wrap - 1, wrap - 2, wrap - 2, wrap - 2]);
        space.coordinator = Coordinator::restore(&saved, config(), 2).unwrap();
        space.run(2 * LEASE_TICKS);

        space.spawn(0, 7, -10.0, 0.0);
        let mut epochs = Vec::new();
        for (x, owner) in [(-20.0, 0), (20.0, 1), (-20.0, 0)] {
            space.walk(7, x, 0.0);
            space.run(30);
            assert_eq!(space.owners(7), [owner], "{bits} bits");
            epochs.push(space.hosts[owner].cell.epoch(space.find(owner, 7).unwrap()).unwrap());
        }
        space.hosts[0].is_running = false;
        space.run(2 * LEASE_TICKS);
        assert_eq!(space.owners(7), [1], "{bits} bits");
        epochs.push(space.hosts[1].cell.epoch(space.find(1, 7).unwrap()).unwrap());

        assert!(epochs.is_sorted_by(|a, b| a < b), "{epochs:?}");
        assert_eq!(epochs[..2], [wrap - 1, wrap]);
        assert!(space.coordinator.revision() > wrap);
    }
}

#[test]
fn a_counter_that_could_overflow_is_refused() {
    let saved = Space::new(1, config()).coordinator.save();
    for at in 0..4 {
        let counters = std::array::from_fn(|index| if index == at { 1 << 62 } else { 1 });
        let error = Coordinator::restore(&saved_with(&saved, counters), config(), 2).unwrap_err();
        assert!(error.to_string().contains("a counter is impossibly high"), "{error}");
    }
}
