//! The game events that a cell is about to deliver, and those that it has lately.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::base::ids::CellId;
use crate::interest::EmittedEvent;

#[derive(Debug)]
pub(super) struct RecentEvent {
    pub(super) event: Arc<EmittedEvent>,
    /// Its own cell's clock when it was emitted.
    pub(super) epoch: u64,
    /// The cells that have been sent it, if it is this cell's to send.
    pub(super) sent_to: Option<Vec<CellId>>,
    pub(super) expires_at: u64,
}

impl RecentEvent {
    pub(super) fn new(event: Arc<EmittedEvent>, epoch: u64, sent_to: Option<Vec<CellId>>) -> Self {
        Self { event, epoch, sent_to, expires_at: 0 }
    }
}

#[derive(Debug, Default)]
pub(super) struct RecentEvents {
    /// The same as the world's list for its next tick, but for any that it has only just been given.
    pub(super) coming: Vec<RecentEvent>,
    pub(super) delivered: VecDeque<RecentEvent>,
    /// Counts the world's ticks.
    pub(super) tick: u64,
}
