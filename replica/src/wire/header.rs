//! The front of a datagram.

use super::bits::{Reader, Writer};
use super::{MAX_TICK, VERSION, WINDOW, check_version};
use crate::error::{Result, ensure};

/// A running header has only the low bits of its number.
const NUMBER_BITS: u32 = 10;

/// One run of datagrams, from a client that knows nothing. A later one compares greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "server", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Session {
    pub(crate) generation: u32,
    pub(crate) start_tick: u64,
}

impl Session {
    pub(super) fn write(self, out: &mut Writer) {
        out.number(self.generation.into(), 0);
        out.number(self.start_tick, 8);
    }

    pub(super) fn read(input: &mut Reader) -> Result<Self> {
        let generation = input.number_to(0, u32::MAX.into(), "the generation is too great")? as u32;
        Ok(Self { generation, start_tick: input.number_to(8, MAX_TICK, "the tick is too great")? })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Address {
    /// Nothing is acknowledged yet, so the base is 0.
    Opening { fingerprint: u32, session: Session },
    /// The client chose the tag for this session, unlike those of its last three.
    Running { tag: u8, number: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Header {
    pub(crate) address: Address,
    /// Its number less its base's.
    pub(crate) lead: u32,
    /// Ticks since the base in which no datagram was sent.
    pub(crate) idle_ticks: u64,
    /// The low bits that a coarse motion leaves out.
    pub(crate) coarseness: u32,
}

impl Header {
    pub(crate) fn write(&self, out: &mut Writer) {
        match self.address {
            Address::Opening { fingerprint, session } => {
                out.put(u64::from(VERSION) << 1 | 1, 8);
                out.put(fingerprint.into(), 32);
                session.write(out);
            }
            Address::Running { tag, number } => {
                out.put(u64::from(tag) << 1, 3);
                out.put((number % (1 << NUMBER_BITS)).into(), NUMBER_BITS);
            }
        }
        out.number((self.lead - 1).into(), 1);
        out.number(self.idle_ticks, 0);
        out.put(self.coarseness.into(), 3);
    }

    /// Takes a running header's number to be the first at or after `newest` with its low bits.
    pub(crate) fn read(input: &mut Reader, newest: u32) -> Result<Self> {
        let address = if input.flag() {
            check_version(input.take(7) as u8)?;
            Address::Opening { fingerprint: input.take(32) as u32, session: Session::read(input)? }
        } else {
            let tag = input.take(2) as u8;
            let ahead = (input.take(NUMBER_BITS) as u32).wrapping_sub(newest) % (1 << NUMBER_BITS);
            Address::Running { tag, number: newest.saturating_add(ahead) }
        };
        let lead = input.number_to(1, (WINDOW - 1).into(), "the base is too far back")? as u32 + 1;
        let idle_ticks = input.number_to(0, MAX_TICK, "the tick is too great")?;
        let coarseness = input.take(3) as u32;
        input.check().map(|()| Self { address, lead, idle_ticks, coarseness })
    }

    /// Its tick, given its base's.
    pub(crate) fn tick(&self, base_tick: u64) -> Result<u64> {
        let tick = base_tick + u64::from(self.lead) + self.idle_ticks;
        ensure(tick <= MAX_TICK, "the tick is too great").map(|()| tick)
    }
}
