//! A reliable, ordered stream of frames to one other node, over a transport that is neither.
//!
//! A frame is the records queued since the last one. It is cut into numbered segments that fit a
//! message, and the receiver applies it whole or not at all.

use std::collections::VecDeque;
use std::time::Duration;

use serde::Serialize;

use super::config::Config;
use super::wire::{Ack, EXTENSION_MARK, LinkMessage, MESSAGE, MESSAGE_OVERHEAD_BYTES, Segment};
use crate::base::error::Result;
use crate::base::format::{self, Tag};

/// Segments in flight: one for each bit of [`Ack::later`].
const WINDOW: usize = u128::BITS as usize;
/// Segments that are sent again to a node that has gone silent.
const PROBE_WINDOW: usize = 2;
const SPARE_BUFFERS: usize = 8;
/// Long lists are cut into frames of about this size.
const LIST_FRAME_BYTES: usize = 1 << 20;
pub(super) const MAX_FRAME_BYTES: usize = 256 << 20;

#[derive(Debug)]
struct Outbound {
    bytes: Vec<u8>,
    ends_frame: bool,
    /// When it was first sent, and when last.
    sent: Option<(Duration, Duration)>,
    arrived: bool,
}

#[derive(Debug)]
struct Inbound {
    bytes: Vec<u8>,
    ends_frame: bool,
}

#[derive(Debug)]
pub(super) struct Link {
    segment_bytes: usize,
    max_queue_bytes: usize,
    resend_after: Duration,
    stall_time: Duration,
    open_frame: Vec<u8>,
    outbound: VecDeque<Outbound>,
    /// The number of `outbound`'s first segment.
    acknowledged: u64,
    outbound_bytes: usize,
    inbound: VecDeque<Option<Inbound>>,
    /// The number of `inbound`'s first segment.
    expected: u64,
    partial_frame: Vec<u8>,
    owes_ack: bool,
    last_heard: Duration,
    spare: Vec<Vec<u8>>,
}

impl Link {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            segment_bytes: config.max_message_bytes - MESSAGE_OVERHEAD_BYTES,
            max_queue_bytes: config.max_queue_bytes,
            resend_after: config.resend_after,
            stall_time: config.stall_time(),
            open_frame: Vec::new(),
            outbound: VecDeque::new(),
            acknowledged: 0,
            outbound_bytes: 0,
            inbound: VecDeque::new(),
            expected: 0,
            partial_frame: Vec::new(),
            owes_ack: false,
            last_heard: Duration::ZERO,
            spare: Vec::new(),
        }
    }

    /// Adds a record to the open frame.
    pub(super) fn push(&mut self, record: &impl Serialize) {
        format::append(record, &mut self.open_frame);
    }

    /// Adds an extension, for a node that has agreed on version 2 or later.
    pub(super) fn push_extension(&mut self, tag: Tag, value: &impl Serialize) {
        self.open_frame.push(EXTENSION_MARK);
        tag.append(value, &mut self.open_frame);
    }

    /// As `push_extension`, for a value that is already encoded.
    pub(super) fn push_encoded_extension(&mut self, tag: Tag, value: &[u8]) {
        self.push(&(EXTENSION_MARK, tag.holding(value)));
    }

    pub(super) fn push_encoded(&mut self, record: &[u8]) {
        self.open_frame.extend_from_slice(record);
    }

    /// Adds one of many records that need not arrive together.
    pub(super) fn push_listed(&mut self, record: &impl Serialize) {
        self.push(record);
        self.seal_if_long();
    }

    /// As `push_listed`, for an extension.
    pub(super) fn push_listed_extension(&mut self, tag: Tag, value: &impl Serialize) {
        self.push_extension(tag, value);
        self.seal_if_long();
    }

    fn seal_if_long(&mut self) {
        if self.open_frame.len() >= LIST_FRAME_BYTES {
            self.seal();
        }
    }

    /// A mark for [`Self::has_delivered`] that covers everything pushed so far.
    pub(super) fn mark(&self) -> u64 {
        self.acknowledged + self.outbound.len() as u64 + self.open_segments()
    }

    fn open_segments(&self) -> u64 {
        self.open_frame.len().div_ceil(self.segment_bytes) as u64
    }

    /// Whether the other node has received everything before the mark.
    pub(super) fn has_delivered(&self, mark: u64) -> bool {
        mark <= self.acknowledged
    }

    pub(super) fn queued_bytes(&self) -> usize {
        self.outbound_bytes + self.open_frame.len()
    }

    /// The bytes that may be added before the queue is full.
    pub(super) fn room_bytes(&self) -> usize {
        self.max_queue_bytes.saturating_sub(self.queued_bytes())
    }

    /// Whether what can wait should: the queue is full, or the other node has stopped answering.
    pub(super) fn is_congested(&self, now: Duration) -> bool {
        let oldest = self.outbound.front().and_then(|segment| segment.sent);
        self.queued_bytes() >= self.max_queue_bytes
            || oldest.is_some_and(|(first, _)| now - first.max(self.last_heard) > self.stall_time)
            || self.outbound.get(WINDOW).is_some_and(|_| self.has_many_frames())
    }

    /// True when the other node is heard from but acknowledges nothing, however small the frames.
    fn has_many_frames(&self) -> bool {
        self.outbound.iter().take(WINDOW).all(|segment| segment.ends_frame)
    }

    fn seal(&mut self) {
        let count = self.open_segments() as usize;
        for (index, chunk) in self.open_frame.chunks(self.segment_bytes).enumerate() {
            let bytes = filled(self.spare.pop(), chunk);
            let ends_frame = index + 1 == count;
            self.outbound.push_back(Outbound { bytes, ends_frame, sent: None, arrived: false });
        }
        self.outbound_bytes += self.open_frame.len();
        self.open_frame.clear();
    }

    /// The next thing to send: a new segment, one that is overdue, or a bare acknowledgement.
    pub(super) fn poll(&mut self, now: Duration) -> Option<LinkMessage<'_>> {
        self.seal();
        let is_silent = now - self.last_heard > self.stall_time;
        let resend_window = if is_silent { PROBE_WINDOW } else { WINDOW };
        let due = self.outbound.iter().take(WINDOW).enumerate().position(|(index, segment)| {
            segment.sent.is_none_or(|(_, last)| {
                !segment.arrived && index < resend_window && now - last >= self.resend_after
            })
        });
        if !std::mem::take(&mut self.owes_ack) && due.is_none() {
            return None;
        }
        let arrived = self.inbound.iter().enumerate().filter(|(_, slot)| slot.is_some());
        let ack = Ack { next: self.expected, later: arrived.map(|(index, _)| 1 << index).sum() };
        let segment = due.map(|index| {
            let Outbound { bytes, ends_frame, sent, .. } = &mut self.outbound[index];
            *sent = Some((sent.map_or(now, |(first, _)| first), now));
            Segment { number: self.acknowledged + index as u64, ends_frame: *ends_frame, bytes }
        });
        Some(LinkMessage { ack, segment })
    }

    /// Whether the message acknowledges what this link never sent, as one meant for an earlier
    /// process with the same id would.
    pub(super) fn is_foreign(&self, carried: &LinkMessage) -> bool {
        carried.ack.next > self.acknowledged + self.outbound.len() as u64
    }

    /// Takes a message in. Call [`Self::next_frame`] afterwards until it gives `false`.
    pub(super) fn receive(&mut self, now: Duration, carried: LinkMessage) -> Result<()> {
        if self.is_foreign(&carried) {
            return Err(MESSAGE.corrupt("it acknowledges what was never sent"));
        }
        if let Some(segment) = carried.segment {
            self.hold(segment)?;
        }
        self.last_heard = now;
        while self.acknowledged < carried.ack.next
            && let Some(segment) = self.outbound.pop_front()
        {
            self.acknowledged += 1;
            self.outbound_bytes -= segment.bytes.len();
            self.recycle(segment.bytes);
        }
        if carried.ack.next == self.acknowledged {
            for (index, segment) in self.outbound.iter_mut().take(WINDOW).enumerate() {
                segment.arrived |= carried.ack.later >> index & 1 == 1;
            }
        }
        Ok(())
    }

    fn hold(&mut self, Segment { number, ends_frame, bytes }: Segment) -> Result<()> {
        let index = number.checked_sub(self.expected).filter(|&index| index < WINDOW as u64);
        if let Some(index) = index.map(|index| index as usize) {
            // Early segments are refused first, so that the one awaited always finds room.
            let early = self.inbound.iter().flatten().filter(|_| index > 0);
            let early_bytes: usize = early.map(|segment| segment.bytes.len()).sum();
            if self.partial_frame.len() + early_bytes + bytes.len() > MAX_FRAME_BYTES {
                return Err(MESSAGE.corrupt("its frame is too long"));
            }
            if self.inbound.len() <= index {
                self.inbound.resize_with(index + 1, || None);
            }
            self.inbound[index].get_or_insert_with(|| Inbound {
                bytes: filled(self.spare.pop(), bytes),
                ends_frame,
            });
        }
        self.owes_ack = true;
        Ok(())
    }

    /// Replaces `frame` with the next whole one, if it has arrived.
    pub(super) fn next_frame(&mut self, frame: &mut Vec<u8>) -> bool {
        while let Some(Some(segment)) = self.inbound.pop_front_if(|slot| slot.is_some()) {
            self.expected += 1;
            self.partial_frame.extend_from_slice(&segment.bytes);
            self.recycle(segment.bytes);
            if segment.ends_frame {
                frame.clear();
                frame.append(&mut self.partial_frame);
                return true;
            }
        }
        false
    }

    fn recycle(&mut self, buffer: Vec<u8>) {
        if self.spare.len() < SPARE_BUFFERS {
            self.spare.push(buffer);
        }
    }
}

fn filled(spare: Option<Vec<u8>>, bytes: &[u8]) -> Vec<u8> {
    let mut buffer = spare.unwrap_or_default();
    bytes.clone_into(&mut buffer);
    buffer
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    const TICK: Duration = Duration::from_millis(100);

    fn link() -> Link {
        let config = Config::new(crate::partition::Config::new());
        Link::new(&config.max_message_bytes(256).max_queue_bytes(4096))
    }

    #[test]
    fn frames_arrive_once_whole_and_in_order_over_a_bad_transport() {
        for seed in 0..20 {
            let mut rng = Pcg64::seed_from_u64(seed);
            let mut ends = [link(), link()];
            // Numbers that would wrap on the way if any field were narrower.
            let first = [0, (1 << 16) - 50, (1 << 32) - 50][seed as usize % 3];
            (ends[0].acknowledged, ends[1].expected) = (first, first);
            let (mut sent, mut received, mut frame) = (Vec::new(), Vec::new(), Vec::new());
            let mut in_flight: Vec<(u32, usize, Vec<u8>)> = Vec::new();
            for tick in 0..400 {
                if tick < 100 {
                    sent.push(vec![tick as u8; rng.random_range(0..900)]);
                    ends[0].push(&sent[tick as usize]);
                }
                for (from, end) in ends.iter_mut().enumerate() {
                    while let Some(carried) = end.poll(TICK * tick) {
                        let bytes = postcard::to_allocvec(&carried).unwrap();
                        for _ in 0..rng.random_range(0..3) {
                            in_flight.push((
                                tick + rng.random_range(0..6),
                                1 - from,
                                bytes.clone(),
                            ));
                        }
                    }
                }
                for (_, to, bytes) in in_flight.extract_if(.., |(due, ..)| *due <= tick) {
                    ends[to].receive(TICK * tick, postcard::from_bytes(&bytes).unwrap()).unwrap();
                    while ends[to].next_frame(&mut frame) {
                        received.push(postcard::from_bytes::<Vec<u8>>(&frame).unwrap());
                    }
                }
            }
            assert_eq!(received, sent, "seed {seed}");
            assert!(ends[0].has_delivered(ends[0].mark()));
            assert_eq!(ends[0].queued_bytes(), 0);
        }
    }

    #[test]
    fn a_silent_node_congests_the_link_and_is_only_probed() {
        let mut link = link();
        link.push(&vec![0u8; 2000]);
        let mut polled = |now| std::iter::from_fn(|| link.poll(now).map(drop)).count();
        assert!(polled(Duration::ZERO) > 2 * PROBE_WINDOW);
        assert_eq!(polled(TICK), 0);
        assert_eq!(polled(TICK * 20), PROBE_WINDOW);
        assert!(!link.is_congested(TICK) && link.is_congested(TICK * 20));
    }
}
