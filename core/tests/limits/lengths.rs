//! A length field that lies costs no memory, even under a right checksum.

use std::time::Duration;

use worldcell::handoff::{Checkpoint, Coordinator, Node};
use worldcell::limits::MAX_MESSAGE_BYTES;
use worldcell::partition::{Map, Report};
use worldcell::*;

use crate::support::*;

/// A mark, a version, the body's length and the body's CRC-32.
const HEADER_BYTES: usize = 14;
const MOST_BYTES: u64 = 1 << 20;

/// Gives `read` the bytes with each one in turn replaced by a huge number, and sealed again.
#[track_caller]
fn lie_everywhere(honest: &[u8], mut read: impl FnMut(&[u8]) -> Result<()>) {
    let mut overstated = honest.to_vec();
    overstated[6..10].fill(0xff);
    let (result, bytes) = with_peak_bytes(|| read(&overstated));
    assert!(matches!(result, Err(Error::Format { fault: FormatFault::Truncated, .. })));
    assert!(bytes <= MOST_BYTES);

    // 2²⁸ − 1 and 2⁶³ − 1, as postcard writes them.
    for lie in [3, 8].map(|long| [vec![0xff; long], vec![0x7f]].concat()) {
        for at in HEADER_BYTES..honest.len() {
            let body = [&honest[HEADER_BYTES..at], &lie, &honest[at + 1..]].concat();
            let seal = [body.len() as u32, crc32fast::hash(&body)].map(u32::to_le_bytes);
            let forged = [&honest[..6], seal.as_flattened(), &body].concat();
            let (_, bytes) = with_peak_bytes(|| read(&forged));
            assert!(bytes <= MOST_BYTES, "a lie at byte {at} took {bytes} bytes");
        }
    }
}

/// Two cells that each hold a ghost of the other's witness.
struct Space {
    coordinator: Coordinator,
    cells: [Cell; 2],
}

impl Space {
    fn new() -> Self {
        let cells = [(0, -1.0), (1, 1.0)].map(|(id, x)| {
            let world = World::new(Config::new().inbox_commands(1)).unwrap();
            let mut cell = Cell::new(world, CellId(id), protocol()).unwrap();
            let entity = spawn(cell.world_mut(), x);
            cell.world_mut().add_witness(Witness::on(entity)).unwrap();
            cell
        });
        Self { coordinator: Coordinator::new(map(2).unwrap(), protocol(), 0).unwrap(), cells }
    }

    /// Runs a few ticks, or stops short of delivering the message with this number.
    fn run(&mut self, stop_at: usize) -> Option<(Node, Duration, Vec<u8>)> {
        let (mut output, mut bytes, mut numbers) = (TickOutput::new(), Vec::new(), 0..);
        for now in (0..4).map(|tick| Duration::from_millis(100 * tick)) {
            self.coordinator.tick(now).unwrap();
            for cell in &mut self.cells {
                cell.begin_tick(now, &mut output).unwrap();
                cell.finish_tick(&mut output).unwrap();
            }
            while let Some(to) = self.poll_transmit(&mut bytes) {
                if numbers.next() == Some(stop_at) {
                    return Some((to, now, bytes));
                }
                self.deliver(to, now, &bytes).unwrap();
            }
        }
        None
    }

    fn poll_transmit(&mut self, bytes: &mut Vec<u8>) -> Option<Node> {
        let from_cell = self.cells.iter_mut().find_map(|cell| cell.poll_transmit(bytes));
        from_cell.or_else(|| self.coordinator.poll_transmit(bytes))
    }

    fn deliver(&mut self, to: Node, now: Duration, bytes: &[u8]) -> Result<()> {
        match to {
            Node::Cell(CellId(id)) => self.cells[id as usize].handle_message(now, bytes),
            Node::Coordinator => self.coordinator.handle_message(now, bytes),
        }
    }
}

#[test]
fn a_lying_length_in_a_stored_format_costs_no_memory() {
    let mut space = Space::new();
    space.run(usize::MAX);
    let Space { coordinator, cells: [cell, _] } = &mut space;
    assert_eq!((cell.owned().count(), cell.ghosts().count()), (1, 1));

    lie_everywhere(&coordinator.map().to_bytes(), |bytes| Map::from_bytes(bytes).map(drop));
    lie_everywhere(&Report::new().to_bytes(), |bytes| Report::from_bytes(bytes).map(drop));
    lie_everywhere(cell.checkpoint().as_bytes(), |bytes| Checkpoint::from_bytes(bytes).map(drop));
    lie_everywhere(&coordinator.save(), |bytes| {
        Coordinator::restore(bytes, protocol(), 1).map(drop)
    });
}

#[test]
fn a_lying_length_in_a_message_costs_no_memory() {
    let mut number = 0;
    while let Some((to, now, honest)) = Space::new().run(number) {
        // Each lie meets a space that is waiting for just this message.
        lie_everywhere(&honest, |bytes| {
            let mut space = Space::new();
            space.run(number);
            space.deliver(to, now, bytes)
        });
        number += 1;
    }
    assert!(number > 10);

    let (mut space, long) = (Space::new(), vec![0; MAX_MESSAGE_BYTES + 1]);
    for to in [Node::Coordinator, Node::Cell(CellId(0))] {
        refused("bytes in a message", || space.deliver(to, Duration::ZERO, &long));
    }
}
