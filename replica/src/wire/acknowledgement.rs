//! What a client sends back.

use super::bits::{Reader, Writer};
use super::header::Session;
use super::{VERSION, WINDOW, check_version};
use crate::error::{Result, ensure};

/// The fate of every datagram from a client's newest back to that one's base.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Acknowledgement {
    pub(crate) session: Session,
    pub(crate) tag: u8,
    /// 0 for a client that has applied none.
    pub(crate) newest: u32,
    pub(crate) base: u32,
    /// Bit `i` is set if datagram `newest - i` was applied.
    pub(crate) applied: u128,
    /// Of all that were applied in the session. It gives away a client that has restarted in mid-session.
    pub(crate) checksum: u16,
}

/// A checksum after one more datagram.
pub(crate) fn checksum_after(checksum: u16, number: u32) -> u16 {
    checksum.wrapping_mul(31).wrapping_add(number as u16)
}

impl Acknowledgement {
    pub(crate) fn write(&self, out: &mut Writer) {
        out.put(VERSION.into(), 8);
        out.number(self.newest.into(), 8);
        if self.newest > 0 {
            self.session.write(out);
            out.put(self.tag.into(), 2);
            out.put(self.checksum.into(), 16);
            out.number((self.newest - self.base - 1).into(), 1);
            (1..self.newest - self.base).for_each(|back| out.flag(self.applied >> back & 1 == 1));
        }
    }

    pub(crate) fn read(bytes: &[u8]) -> Result<Self> {
        let input = &mut Reader::new(bytes);
        let version = input.take(8) as u8;
        input.check().and_then(|()| check_version(version))?;
        let newest = input.number_to(8, u32::MAX.into(), "the number is too great")? as u32;
        let mut this = Self { newest, ..Self::default() };
        if newest > 0 {
            (this.session, this.tag) = (Session::read(input)?, input.take(2) as u8);
            this.checksum = input.take(16) as u16;
            let most = newest.min(WINDOW) - 1;
            let between = input.number_to(1, most.into(), "the base is too far back")? as u32;
            this.base = newest - between - 1;
            this.applied =
                (1..=between).fold(1, |all, back| all | u128::from(input.flag()) << back);
        }
        input.check()?;
        ensure(input.is_done(), "they go on after the acknowledgement").map(|()| this)
    }
}
