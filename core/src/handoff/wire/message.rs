//! A message's addresses, and the records in a frame.

use serde::Deserialize;

use super::records::check_counters;
use super::v1::{Body, Clock, Message, Term};
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::format::{Extension, Format};
use crate::base::ids::{CellId, SpaceId};
use crate::base::limits::MAX_MESSAGE_BYTES;
use crate::handoff::node::Node;

/// A message's own record has no extensions yet, so it is written as version 1. Those in its
/// frames are sent only to a node that has agreed on a later version.
pub(crate) const MESSAGE: Format = Format { name: "message", mark: *b"WCHM", version: 2 };

/// The most that a message adds to its segment.
pub(crate) const MESSAGE_OVERHEAD_BYTES: usize = 120;

/// Starts an extension in a frame. No version 1 record starts with this byte.
pub(crate) const EXTENSION_MARK: u8 = 127;

/// A node of a space.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address {
    pub(crate) space: SpaceId,
    pub(crate) node: Node,
}

impl Address {
    pub(crate) fn write(self, to: Node, clock: Clock, term: Term, body: Body, out: &mut Vec<u8>) {
        let id = |node| if let Node::Cell(CellId(id)) = node { Some(id) } else { None };
        let (space, from, to) = (self.space.0, id(self.node), id(to));
        MESSAGE.encode(&Message { space, from, to, clock, term, body }, out);
    }

    /// Reads a message that is meant for this node, and says who sent it.
    pub(crate) fn read(self, bytes: &[u8]) -> Result<(Node, Message<'_>)> {
        check::count("bytes in a message", bytes.len(), MAX_MESSAGE_BYTES)?;
        let message: Message = MESSAGE.decode(bytes)?;
        let node = |id: Option<u32>| id.map_or(Node::Coordinator, |id| Node::Cell(CellId(id)));
        let (from, to) = (node(message.from), node(message.to));
        if message.space != self.space.0 || to != self.node || from == to {
            return Err(Error::conflict(format!(
                "the message is from {from} for {to} of space {}, but this is {} of space {}",
                message.space, self.node, self.space
            )));
        }
        check_counters(MESSAGE, &[message.clock.epoch, message.clock.era, message.term.round])?;
        Ok((from, message))
    }
}

/// One item of a frame.
pub(crate) enum Record<'a, R> {
    Plain(R),
    Extension(Extension<'a>),
}

/// Applies every record of a frame that can be, and gives the first error.
pub(crate) fn apply_records<'a, R: Deserialize<'a>>(
    mut frame: &'a [u8],
    mut apply: impl FnMut(Record<'a, R>) -> Result<()>,
) -> Result<()> {
    let mut outcome = Ok(());
    while let [first, after @ ..] = frame {
        let record;
        (record, frame) = match *first {
            EXTENSION_MARK => {
                MESSAGE.take(after).map(|(it, rest)| (Record::Extension(it), rest))?
            }
            _ => MESSAGE.take(frame).map(|(it, rest)| (Record::Plain(it), rest))?,
        };
        outcome = outcome.and(apply(record));
    }
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::format::append;

    #[test]
    fn the_overhead_covers_the_longest_header() {
        let segment = vec![0u8; 1 << 21];
        let mut carried = Vec::new();
        append(&((u64::MAX, u128::MAX), Some((u64::MAX, true, &segment[..]))), &mut carried);
        let body = Body::Link(postcard::from_bytes(&carried).unwrap());
        let node = Node::Cell(CellId(u32::MAX));
        let clock = Clock { epoch: u64::MAX, era: u64::MAX };
        let term = Term { round: u64::MAX, run: u64::MAX };
        let mut message = Vec::new();
        Address { space: SpaceId(u32::MAX), node }.write(node, clock, term, body, &mut message);
        assert!(message.len() - segment.len() < MESSAGE_OVERHEAD_BYTES);
    }
}
