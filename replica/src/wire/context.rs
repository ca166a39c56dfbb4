//! What the coder has learned so far. A datagram starts from the context in which its base ended.

use super::bits::{Reader, Writer, unzigzag, width, zigzag};
use super::{MAX_ID_BITS, MAX_TICK};

/// A stream of differences of like size, which learns its own order.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Channel {
    Key,
    EnterPosition,
    EnterVelocity,
    Position,
    Velocity,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "server", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Context {
    pub(crate) tick: u64,
    /// The key and position of the last enter, and the serial of the last event.
    pub(crate) key: u64,
    pub(crate) anchor: [f32; 3],
    pub(crate) serial: u64,
    pub(crate) id_bits: u8,
    /// For each channel, on the ground and in height: a running mean of widths, in sixteenths.
    widths: [[u16; 2]; 5],
}

impl Context {
    pub(crate) fn new(start_tick: u64) -> Self {
        let widths = [6, 10, 6, 5, 4].map(|width| [16 * width; 2]);
        Self { tick: start_tick, key: 0, anchor: [0.0; 3], serial: 0, id_bits: 5, widths }
    }

    /// Whether coding could have led to it.
    pub(crate) fn is_sound(&self) -> bool {
        let is_small = self.widths.as_flattened().iter().all(|&mean| mean <= 16 * 68);
        is_small && self.tick <= MAX_TICK && u32::from(self.id_bits) <= MAX_ID_BITS
    }

    #[inline(always)]
    pub(crate) fn order(&self, channel: Channel, axis: usize) -> u32 {
        (u32::from(self.widths[channel as usize][axis / 2]).saturating_sub(8) / 16).min(63)
    }

    #[inline(always)]
    fn learn(&mut self, channel: Channel, axis: usize, width: u32) {
        let mean = &mut self.widths[channel as usize][axis / 2];
        *mean = *mean - *mean / 8 + 2 * width as u16;
    }

    /// Writes a difference whose low `shift` bits were left out.
    #[inline(always)]
    pub(crate) fn write(
        &mut self,
        out: &mut Writer,
        channel: Channel,
        axis: usize,
        shift: u32,
        difference: i64,
    ) {
        let code = zigzag(difference);
        out.number(code, self.order(channel, axis).saturating_sub(shift));
        self.learn(channel, axis, width(code) + shift);
    }

    #[inline]
    pub(crate) fn read(
        &mut self,
        input: &mut Reader,
        channel: Channel,
        axis: usize,
        shift: u32,
    ) -> i64 {
        let code = input.number(self.order(channel, axis).saturating_sub(shift));
        self.learn(channel, axis, width(code) + shift);
        unzigzag(code)
    }

    pub(crate) fn write_key(&mut self, out: &mut Writer, key: u64) {
        self.write(out, Channel::Key, 0, 0, key.wrapping_sub(self.key) as i64);
        self.key = key;
    }

    pub(crate) fn read_key(&mut self, input: &mut Reader) -> u64 {
        self.key = self.key.wrapping_add_signed(self.read(input, Channel::Key, 0, 0));
        self.key
    }

    pub(crate) fn write_serial(&mut self, out: &mut Writer, serial: u64) {
        out.number(zigzag(serial.wrapping_sub(self.serial) as i64), 3);
        self.serial = serial;
    }

    pub(crate) fn read_serial(&mut self, input: &mut Reader) -> u64 {
        self.serial = self.serial.wrapping_add_signed(unzigzag(input.number(3)));
        self.serial
    }
}
