//! Messages on their way out.

use worldcell::handoff::Node;

use crate::abi::{Outcome, Record, some};

/// In place of a cell, where a message is for the coordinator.
pub const WC_COORDINATOR: crate::wc_cell_id = 0xFFFF_FFFF;

/// A message for the host to carry, over any transport, however lossy.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_transmit {
    /// The message. It is lent until the sender is next polled for one.
    pub bytes: *const u8,
    /// Its length.
    pub length: usize,
    /// The cell that it is for, or `WC_COORDINATOR`.
    pub to: crate::wc_cell_id,
    /// Always 0.
    pub reserved: u32,
}

impl Record for wc_transmit {}

impl wc_transmit {
    pub(super) fn new(to: Option<Node>, bytes: &[u8]) -> Outcome<Self> {
        let to = match some(to)? {
            Node::Coordinator => WC_COORDINATOR,
            Node::Cell(cell) => cell.0,
        };
        Ok(Self { bytes: bytes.as_ptr(), length: bytes.len(), to, reserved: 0 })
    }
}
