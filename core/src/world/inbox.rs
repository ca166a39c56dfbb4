//! The way for other threads to feed a world, in which nobody waits for anybody.
//!
//! It is a ring of places, each with a stamp that says whose turn it is. A producer draws a ticket,
//! fills that ticket's place and stamps it. The tick passes over a place that is not stamped yet,
//! and comes back to it next time, so a producer that is stopped in mid-push holds nothing up.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, PoisonError};

use super::command::Command;

/// A bounded queue into one world. Clone it for each thread.
///
/// One thread's commands are carried out in the order that it pushed them. Neither a push nor a
/// tick ever waits for another thread.
#[derive(Clone, Debug)]
pub struct Inbox(Arc<Ring>);

/// The inbox had no room. The command is handed back, to push again after the next tick.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the inbox is full")]
pub struct InboxFull(pub Command);

#[derive(Debug)]
struct Ring {
    places: Box<[Place]>,
    next_ticket: AtomicU64,
    /// Every ticket below this has been served. Only the tick uses it.
    oldest_ticket: AtomicU64,
}

#[derive(Debug)]
struct Place {
    /// Twice the ticket that the place is for, plus one once that ticket's command is in it.
    stamp: AtomicU64,
    /// The stamp lets in one thread at a time, so this lock is never contended. It spares `unsafe`.
    command: Mutex<Option<Command>>,
}

impl Place {
    fn exchange(&self, command: Option<Command>, stamp: u64) -> Option<Command> {
        let mut content = self.command.lock().unwrap_or_else(PoisonError::into_inner);
        let before = std::mem::replace(&mut *content, command);
        drop(content);
        self.stamp.store(stamp, Release);
        before
    }
}

impl Inbox {
    pub(super) fn new(capacity: usize) -> Self {
        let place = |ticket| Place { stamp: AtomicU64::new(2 * ticket), command: Mutex::new(None) };
        let places = (0..capacity as u64).map(place).collect();
        Self(Arc::new(Ring { places, next_ticket: 0.into(), oldest_ticket: 0.into() }))
    }

    /// Queues a command without ever blocking.
    ///
    /// # Errors
    /// If it holds [as many as it can](crate::Config::inbox_commands).
    pub fn push(&self, command: Command) -> Result<(), InboxFull> {
        let Some(ticket) = self.draw_ticket() else { return Err(InboxFull(command)) };
        self.fill(ticket, command);
        Ok(())
    }

    fn place(&self, ticket: u64) -> &Place {
        &self.0.places[(ticket % self.0.places.len() as u64) as usize]
    }

    fn draw_ticket(&self) -> Option<u64> {
        // A stamp that is ahead means that the ticket is gone, and then the exchange fails.
        let next = |ticket: u64| {
            (self.place(ticket).stamp.load(Acquire) >= 2 * ticket).then_some(ticket + 1)
        };
        self.0.next_ticket.fetch_update(AcqRel, Acquire, next).ok()
    }

    fn fill(&self, ticket: u64, command: Command) {
        self.place(ticket).exchange(Some(command), 2 * ticket + 1);
    }

    /// Takes only what was there at the start, so that busy producers cannot hold the tick up.
    pub(super) fn drain(&self, mut take: impl FnMut(Command)) {
        let Ring { places, next_ticket, oldest_ticket } = &*self.0;
        let end = next_ticket.load(Acquire);
        let mut unserved = end;
        for ticket in oldest_ticket.load(Relaxed)..end {
            let place = self.place(ticket);
            match place.stamp.load(Acquire) - 2 * ticket {
                0 => unserved = unserved.min(ticket),
                1 => place
                    .exchange(None, 2 * (ticket + places.len() as u64))
                    .into_iter()
                    .for_each(&mut take),
                _ => {}
            }
        }
        oldest_ticket.store(unserved, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::ids::EntityId;

    #[test]
    fn a_producer_that_stops_in_mid_push_holds_up_neither_the_tick_nor_the_others() {
        let command = |number| Command::despawn(EntityId::from_bits(number));
        let inbox = Inbox::new(4);
        let drained = || {
            let mut commands = Vec::new();
            inbox.drain(|command| commands.push(command));
            commands
        };
        inbox.push(command(1)).unwrap();
        let stopped = inbox.draw_ticket().unwrap();
        inbox.push(command(3)).unwrap();
        assert_eq!(drained(), [1, 3].map(command));
        inbox.push(command(4)).unwrap();
        assert_eq!(drained(), [command(4)]);

        inbox.push(command(5)).unwrap();
        assert_eq!(inbox.push(command(6)), Err(InboxFull(command(6))));
        inbox.fill(stopped, command(2));
        assert_eq!(drained(), [2, 5].map(command));
        (6..10).for_each(|number| inbox.push(command(number)).unwrap());
        assert_eq!(drained(), [6, 7, 8, 9].map(command));
    }
}
