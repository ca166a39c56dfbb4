use worldcell::Witness;
use worldcell::handoff::Node;

use crate::space::*;

#[test]
fn a_warm_tick_of_moving_ghosts_allocates_nothing_in_a_cell() {
    let mut space = Space::new(2, config().checkpoint_every(None));
    let crowds = [(0, -40.0), (1, 40.0)].map(|(at, x)| {
        let keys = (0..200).map(|index| 2 * index + at as u64);
        let crowd: Vec<_> = keys.map(|key| space.spawn(at, key, x, 0.0)).collect();
        space.cell(at).world_mut().add_witness(Witness::on(crowd[0]).radius(85.0)).unwrap();
        (crowd, x)
    });
    let Space { hosts, coordinator, now, .. } = &mut space;
    let mut bytes = Vec::with_capacity(1 << 16);
    let mut tick = |y| {
        *now += TICK;
        coordinator.tick(*now).unwrap();
        while let Some(Node::Cell(to)) = coordinator.poll_transmit(&mut bytes) {
            hosts[to.0 as usize].cell.handle_message(*now, &bytes).unwrap();
        }
        allocation_counter::measure(|| {
            for (at, (crowd, x)) in crowds.iter().enumerate() {
                let Host { cell, output, .. } = &mut hosts[at];
                cell.world_mut().set_positions(crowd, &[*x; 200], &[y; 200]).unwrap();
                cell.begin_tick(*now, output).and_then(|()| cell.finish_tick(output)).unwrap();
                while let Some(to) = hosts[at].cell.poll_transmit(&mut bytes) {
                    match to {
                        Node::Cell(_) => hosts[1 - at].cell.handle_message(*now, &bytes).unwrap(),
                        Node::Coordinator => allocation_counter::opt_out(|| {
                            coordinator.handle_message(*now, &bytes).unwrap();
                        }),
                    }
                }
            }
        })
    };
    // The warm-up takes versions past 127, where they become a byte longer.
    let counts: Vec<_> = (0..200).map(|step| tick(step as f32).count_total).collect();
    assert_eq!(counts[150..], [0; 50]);
    assert!(hosts.iter().all(|host| host.cell.stats().ghost_updates_sent > 190 * 200));
}
