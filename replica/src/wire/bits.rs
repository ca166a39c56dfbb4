//! Bit streams, lowest bit first.
//!
//! The encoder writes a record and takes it back if it does not fit, so the writer can rewind.

use crate::error::{Result, ensure};

/// A number this many bits wider than its order is written with its width, not in unary.
const ESCAPE: u32 = 12;

#[inline]
pub(crate) fn width(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

#[inline]
pub(crate) fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

#[inline]
pub(crate) fn unzigzag(code: u64) -> i64 {
    (code >> 1) as i64 ^ -((code & 1) as i64)
}

/// The low `bits` of a value, for fewer than 64.
#[inline]
fn low(value: u64, bits: u32) -> u64 {
    value & ((1 << bits) - 1)
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Writer {
    /// Longer than what is written, so that eight bytes can be stored at once.
    buffer: Vec<u8>,
    bits: usize,
    /// The written part of the last byte.
    tail: u64,
}

impl Writer {
    #[inline]
    pub(crate) fn bits(&self) -> usize {
        self.bits
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.buffer[..self.bits.div_ceil(8)]
    }

    /// Takes back all but the first `bits`.
    pub(crate) fn rewind(&mut self, bits: usize) {
        (self.bits, self.tail) = (bits, 0);
        if let Some(last) = self.buffer.get_mut(bits / 8) {
            self.tail = low((*last).into(), bits as u32 % 8);
            *last = self.tail as u8;
        }
    }

    /// Writes a value that fits in `bits`, of up to 56.
    #[inline(always)]
    pub(crate) fn put(&mut self, value: u64, bits: u32) {
        debug_assert!(bits <= 56 && width(value) <= bits);
        let (at, used) = (self.bits / 8, self.bits as u32 % 8);
        let word = self.tail | value << used;
        match self.buffer.get_mut(at..at + 8) {
            Some(bytes) => bytes.copy_from_slice(&word.to_le_bytes()),
            None => self.grow(at, word),
        }
        self.tail = word >> ((used + bits) & !7);
        self.bits += bits as usize;
    }

    #[cold]
    fn grow(&mut self, at: usize, word: u64) {
        self.buffer.resize(2 * at + 64, 0);
        self.buffer[at..at + 8].copy_from_slice(&word.to_le_bytes());
    }

    /// As `put`, for up to 64 bits.
    #[inline]
    pub(crate) fn put_wide(&mut self, value: u64, bits: u32) {
        if bits <= 56 {
            return self.put(value, bits);
        }
        self.put(low(value, 32), 32);
        self.put(value >> 32, bits - 32);
    }

    #[inline]
    pub(crate) fn flag(&mut self, flag: bool) {
        self.put(flag.into(), 1);
    }

    /// Writes any number, in `order + 1` bits if it fits in `order`, and two more for each doubling.
    #[inline(always)]
    pub(crate) fn number(&mut self, value: u64, order: u32) {
        let zeros = width(value).saturating_sub(order);
        let kept = order + zeros.saturating_sub(1);
        if zeros >= ESCAPE || kept > 40 {
            return self.long_number(value, zeros, kept);
        }
        self.put((low(value, kept) << 1 | 1) << zeros, zeros + 1 + kept);
    }

    #[cold]
    fn long_number(&mut self, value: u64, zeros: u32, kept: u32) {
        match zeros < ESCAPE {
            true => self.put(1 << zeros, zeros + 1),
            false => self.put(u64::from(kept) << ESCAPE, ESCAPE + 6),
        }
        self.put_wide(low(value, kept), kept);
    }

    /// Writes a length and that many bytes.
    pub(crate) fn blob(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64, 3);
        for chunk in bytes.chunks(7) {
            let mut word = [0; 8];
            word[..chunk.len()].copy_from_slice(chunk);
            self.put(u64::from_le_bytes(word), 8 * chunk.len() as u32);
        }
    }
}

/// Reads zeros past the end, so that a decoder need only [`check`](Self::check) once a record.
#[derive(Clone, Debug)]
pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    bits: usize,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, bits: 0 }
    }

    pub(crate) fn check(&self) -> Result<()> {
        ensure(self.bits <= 8 * self.bytes.len(), "they end early")
    }

    /// Whether only the zeros that fill the last byte are left.
    pub(crate) fn is_done(&self) -> bool {
        self.bits + 8 > 8 * self.bytes.len() && self.peek() == 0
    }

    /// At least the next 56 bits.
    #[inline]
    fn peek(&self) -> u64 {
        let rest = self.bytes.get(self.bits / 8..).unwrap_or_default();
        let word = rest.first_chunk().copied().unwrap_or_else(|| {
            let mut word = [0; 8];
            word[..rest.len()].copy_from_slice(rest);
            word
        });
        u64::from_le_bytes(word) >> (self.bits % 8)
    }

    /// Reads up to 64 bits.
    #[inline]
    pub(crate) fn take(&mut self, bits: u32) -> u64 {
        if bits > 56 {
            return self.take(32) | self.take(bits - 32) << 32;
        }
        let value = low(self.peek(), bits);
        self.bits += bits as usize;
        value
    }

    #[inline]
    pub(crate) fn flag(&mut self) -> bool {
        self.take(1) == 1
    }

    /// Counts the zeros before a one, and reads both. After `most` zeros no one follows.
    #[inline]
    pub(crate) fn zeros(&mut self, most: u32) -> u32 {
        let zeros = self.peek().trailing_zeros().min(most);
        self.bits += (zeros + u32::from(zeros < most)) as usize;
        zeros
    }

    #[inline]
    pub(crate) fn number(&mut self, order: u32) -> u64 {
        let kept = match self.zeros(ESCAPE) {
            0 => return self.take(order),
            ESCAPE => self.take(6) as u32,
            zeros => (order + zeros - 1).min(63),
        };
        1 << kept | self.take(kept)
    }

    /// Reads a number that must not exceed `most`.
    pub(crate) fn number_to(&mut self, order: u32, most: u64, reason: &'static str) -> Result<u64> {
        let number = self.number(order);
        self.check()?;
        ensure(number <= most, reason).map(|()| number)
    }

    /// Appends a blob of at most `most` bytes.
    pub(crate) fn blob(&mut self, most: usize, bytes: &mut Vec<u8>) -> Result<()> {
        let most = most.min(self.bytes.len()) as u64;
        let len = self.number_to(3, most, "a length is too great")?;
        bytes.extend((0..len).map(|_| self.take(8) as u8));
        self.check()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The number code as docs/replication.md words it, a bit at a time.
    fn naive_number(value: u64, order: u32) -> Vec<bool> {
        let bits = |value: u64, count: u32| (0..count).map(move |bit| value >> bit & 1 == 1);
        let width = (0..=64).find(|&bits| u128::from(value) >> bits == 0).unwrap();
        match width - order.min(width) {
            0 => bits(1, 1).chain(bits(value, order)).collect(),
            zeros @ ..12 => bits(1 << zeros, zeros + 1).chain(bits(value, width - 1)).collect(),
            _ => bits(0, 12)
                .chain(bits((width - 1).into(), 6))
                .chain(bits(value, width - 1))
                .collect(),
        }
    }

    #[test]
    fn numbers_of_every_width_and_order_match_the_naive_code_and_read_back() {
        let edges =
            (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit, 0xa5c3_96e1_7b2d_48f1 >> bit]);
        let cases: Vec<_> =
            edges.flat_map(|value| (0..64).map(move |order| (value, order))).collect();
        let (mut writer, mut twin) = (Writer::default(), Vec::new());
        for &(value, order) in &cases {
            let mark = writer.bits();
            writer.put_wide(u64::MAX, 64);
            writer.rewind(mark);
            writer.number(value, order);
            twin.extend(naive_number(value, order));
        }
        let packed =
            twin.chunks(8).map(|bits| bits.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit)));
        assert!(packed.eq(writer.bytes().iter().copied()));
        let mut reader = Reader::new(writer.bytes());
        assert!(cases.iter().all(|&(value, order)| reader.number(order) == value));
        assert!(reader.is_done() && reader.check().is_ok());
        reader.take(8);
        assert!(reader.check().is_err());
    }
}
