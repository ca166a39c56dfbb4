//! The host's own broadcasts within a space, split to fit the server's maximum payload.
//!
//! | Bytes | Field of a piece |
//! |---|---|
//! | 4 | `WCNT` |
//! | 2 | The version, little-endian like the rest |
//! | 8 | A random number that the pieces of one message share |
//! | 4 | This piece's offset |
//! | 4 | The message's length |

use std::collections::VecDeque;
use std::time::Instant;

use crate::connection::Connection;
use crate::error::{Error, Result};
use crate::queues::Inbox;
use crate::task::random;

const MARK_AND_VERSION: [u8; 6] = *b"WCNT\x01\x00";
const HEADER_BYTES: usize = 22;
const MAX_BROADCAST_BYTES: usize = 16 << 20;
/// Unfinished messages beyond either limit are given up, oldest first.
const MAX_UNFINISHED: usize = 1024;
const MAX_UNFINISHED_BYTES: usize = 4 * MAX_BROADCAST_BYTES;

impl Connection {
    /// Sends up to 16 MiB to every subscriber to a topic of this space, without waiting. Each gets
    /// it whole or not at all. A topic is named like a space.
    ///
    /// # Errors
    ///
    /// If the name is not allowed, or the message is too long.
    pub fn publish(&self, topic: &str, message: &[u8]) -> Result<()> {
        let subject = self.names().topic(topic)?;
        if message.len() > MAX_BROADCAST_BYTES {
            return Err(Error::invalid("a broadcast", "at most 16 MiB"));
        }
        for piece in split(message, random(), self.broker().max_message_bytes()) {
            self.outbox().send(subject.clone(), &piece);
        }
        Ok(())
    }

    /// Starts to queue what is published to a topic of this space. Waits.
    ///
    /// # Errors
    ///
    /// If the name is not allowed, or the server refuses the subscription.
    pub fn subscribe(&self, topic: &str) -> Result<Subscription> {
        let inbox = self.inbox(self.names().topic(topic)?)?;
        Ok(Subscription { inbox, pieces: Pieces::default(), connection: self.clone() })
    }
}

/// The messages of one topic, from [`Connection::subscribe`].
#[derive(Debug)]
pub struct Subscription {
    inbox: Inbox,
    pieces: Pieces,
    connection: Connection,
}

impl Subscription {
    /// The next message that arrives by the deadline. With one in the past it does not wait.
    pub fn next_before(&mut self, deadline: Instant) -> Option<Vec<u8>> {
        loop {
            match self.pieces.add(&self.inbox.next_before(deadline)?) {
                Ok(Some(message)) => return Some(message),
                Ok(None) => {}
                Err(BadPiece) => self.count_refusal(),
            }
        }
    }

    /// Adds a message that the host could not use to [`Traffic::refused`](crate::Traffic::refused).
    pub fn count_refusal(&self) {
        self.connection.broker().counters.refused.add(1);
    }
}

fn split(message: &[u8], id: u64, max_bytes: usize) -> impl Iterator<Item = Vec<u8>> {
    let (length, room) = (message.len(), max_bytes - HEADER_BYTES);
    (0..length.max(1)).step_by(room).map(move |offset| {
        let place = [offset as u32, length as u32].map(u32::to_le_bytes);
        let body = &message[offset..length.min(offset + room)];
        [&MARK_AND_VERSION[..], &id.to_le_bytes(), place.as_flattened(), body].concat()
    })
}

/// A piece that is malformed, of another version, or after one that was lost.
#[derive(Debug, PartialEq)]
struct BadPiece;

#[derive(Debug, Default)]
struct Pieces {
    unfinished: VecDeque<([u8; 8], Vec<u8>)>,
    bytes: usize,
}

impl Pieces {
    /// NATS keeps one publisher's order, so a piece either continues its message or ruins it.
    fn add(&mut self, piece: &[u8]) -> Result<Option<Vec<u8>>, BadPiece> {
        let (id, offset, length, body) = parse(piece).ok_or(BadPiece)?;
        let place = self.unfinished.iter().position(|(other, _)| *other == id);
        let mut message = place.map(|place| self.remove(place)).unwrap_or_default();
        if message.len() != offset || offset + body.len() > length.min(MAX_BROADCAST_BYTES) {
            return Err(BadPiece);
        }
        message.extend_from_slice(body);
        if message.len() == length {
            return Ok(Some(message));
        }
        self.bytes += message.len();
        self.unfinished.push_back((id, message));
        while self.unfinished.len() > MAX_UNFINISHED || self.bytes > MAX_UNFINISHED_BYTES {
            self.remove(0);
        }
        Ok(None)
    }

    fn remove(&mut self, place: usize) -> Vec<u8> {
        let (_, message) = self.unfinished.remove(place).unwrap_or_default();
        self.bytes -= message.len();
        message
    }
}

fn parse(piece: &[u8]) -> Option<([u8; 8], usize, usize, &[u8])> {
    let (&id, rest) = piece.strip_prefix(&MARK_AND_VERSION)?.split_first_chunk()?;
    let (&offset, rest) = rest.split_first_chunk()?;
    let (&length, body) = rest.split_first_chunk()?;
    Some((id, u32::from_le_bytes(offset) as usize, u32::from_le_bytes(length) as usize, body))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interleaved_messages_of_any_length_arrive_whole() {
        for length in 0..40 {
            let (first, second): (Vec<u8>, Vec<u8>) = (0..length).map(|at| (at, !at)).unzip();
            let (mut pieces, mut whole) = (Pieces::default(), Vec::new());
            for (a, b) in split(&first, 1, 32).zip(split(&second, 2, 32)) {
                assert!(a.len() <= 32);
                whole.extend([pieces.add(&a).unwrap(), pieces.add(&b).unwrap()]);
            }
            assert_eq!(whole.into_iter().flatten().collect::<Vec<_>>(), [first, second]);
            assert_eq!(pieces.bytes, 0);
        }
    }

    #[test]
    fn a_gap_or_another_version_is_refused() {
        let mut parts: Vec<_> = split(&[7; 30], 1, 32).collect();
        let mut pieces = Pieces::default();
        assert_eq!(pieces.add(&parts[0]), Ok(None));
        assert_eq!(pieces.add(&parts[2]), Err(BadPiece));
        parts[0][4] = 2;
        assert_eq!(pieces.add(&parts[0]), Err(BadPiece));
    }

    #[test]
    fn messages_that_never_end_do_not_pile_up() {
        let mut pieces = Pieces::default();
        for id in 0..3 * MAX_UNFINISHED as u64 {
            pieces.add(&split(&[7; 30], id, 32).next().unwrap()).unwrap();
        }
        assert_eq!((pieces.unfinished.len(), pieces.bytes), (MAX_UNFINISHED, 10 * MAX_UNFINISHED));
    }
}
