//! A hash of words that is the same on every platform. It detects accidents, not forgeries.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Hash(u64);

impl Hash {
    /// Each step is a bijection of the state, so no single changed word goes unnoticed.
    pub(crate) fn add(&mut self, words: impl IntoIterator<Item: Into<u64>>) {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        let step = |state: u64, word: u64| (state.rotate_left(29) ^ word).wrapping_mul(ODD) ^ 1;
        self.0 = words.into_iter().map(Into::into).fold(self.0, step);
    }

    /// The state through SplitMix64's finalizer, so that every bit depends on every word.
    pub(crate) fn finish(self) -> u64 {
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }
}
