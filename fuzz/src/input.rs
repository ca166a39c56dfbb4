//! Turns the fuzzer's bytes into values.

use std::time::Duration;

use worldcell::Rect;

/// Reads values off the front of the bytes, and zeros once they run out.
pub struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Up to `len` bytes.
    pub fn take(&mut self, len: usize) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(len.min(self.0.len()));
        self.0 = rest;
        taken
    }

    pub fn bytes<const N: usize>(&mut self) -> [u8; N] {
        let (mut bytes, taken) = ([0; N], self.take(N));
        bytes[..taken.len()].copy_from_slice(taken);
        bytes
    }

    pub fn byte(&mut self) -> u8 {
        self.bytes::<1>()[0]
    }

    pub fn flag(&mut self) -> bool {
        self.byte() % 2 == 1
    }

    pub fn u32(&mut self) -> u32 {
        u32::from_le_bytes(self.bytes())
    }

    pub fn u64(&mut self) -> u64 {
        u64::from_le_bytes(self.bytes())
    }

    /// A number below `end`, which is from 1 to 256.
    pub fn below(&mut self, end: usize) -> usize {
        usize::from(self.byte()) % end
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        choices.get(self.below(choices.len().max(1))).copied()
    }

    /// Mostly below `usual`, and sometimes anything.
    pub fn count(&mut self, usual: u32) -> u32 {
        match self.byte() {
            255 => self.u32(),
            254 => u32::MAX,
            byte => u32::from(byte) % usual,
        }
    }

    /// Mostly from 0 to `scale`, and sometimes an awkward value or any bits at all.
    pub fn amount(&mut self, scale: f32) -> f32 {
        const AWKWARD: [f32; 12] = [
            -0.0,
            -1.0,
            1e-45,
            f32::MIN_POSITIVE,
            0.01,
            1e7,
            -1e7,
            3e7,
            f32::MAX,
            f32::INFINITY,
            f32::NEG_INFINITY,
            f32::NAN,
        ];
        match self.byte() {
            byte @ ..=240 => f32::from(byte) / 240.0 * scale,
            byte @ 241..=252 => AWKWARD[usize::from(byte - 241)],
            _ => f32::from_bits(self.u32()),
        }
    }

    /// Like [`amount`](Self::amount), from `-scale` to `scale`.
    pub fn coordinate(&mut self, scale: f32) -> f32 {
        let is_usual = self.0.first().is_none_or(|&byte| byte <= 240);
        if is_usual { self.amount(2.0 * scale) - scale } else { self.amount(scale) }
    }

    pub fn point(&mut self, scale: f32) -> (f32, f32) {
        (self.coordinate(scale), self.coordinate(scale))
    }

    /// Its corners are in order, unless one is NaN.
    pub fn rect(&mut self, scale: f32) -> Rect {
        let ordered = |(a, b): (f32, f32)| if a <= b { (a, b) } else { (b, a) };
        let (x, y) = (ordered(self.point(scale)), ordered(self.point(scale)));
        Rect::new(x.0, y.0, x.1, y.1)
    }

    /// Mostly up to a second, and sometimes years.
    pub fn duration(&mut self) -> Duration {
        Duration::from_millis(100) * self.count(11)
    }
}
