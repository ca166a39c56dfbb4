//! What a client is known to hold of each pair. A plain reliable link needs none of this.

use worldcell_kernels::{LEVEL_BITS, PAGE_LANES};

/// A baseline this old is not named in an update, so its exact age need not be kept.
pub(crate) const FORGOTTEN_AGE: i64 = i16::MAX as i64;

/// A pair's detail level, and the level of the state that its client holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Levels(pub(crate) u8);

impl Levels {
    /// Added to a held level if another world sent that state, so that the host cannot name it.
    pub(crate) const UNNAMED: u8 = 4;
    /// Like those, it is coarser than any level, so that no update can build on it.
    const NOTHING_HELD: u8 = 8;

    #[inline]
    pub(crate) fn new(level: u8, held: Option<u8>) -> Self {
        Self(level | held.unwrap_or(Self::NOTHING_HELD) << 2)
    }

    #[inline]
    pub(crate) fn level(self) -> u8 {
        self.0 & LEVEL_BITS
    }

    /// `None` if it is not known which state the client holds. It may be [`Self::UNNAMED`].
    #[inline]
    pub(crate) fn held(self) -> Option<u8> {
        Some(self.0 >> 2).filter(|&held| held != Self::NOTHING_HELD)
    }

    /// Whether what the client holds can be the base of a delta at the present level.
    #[inline]
    pub(crate) fn has_baseline(self) -> bool {
        self.0 >> 2 <= self.0 & LEVEL_BITS
    }
}

/// Beside a page of pairs.
#[derive(Clone, Debug)]
#[repr(C)]
pub(crate) struct LinkPage {
    /// The lanes whose enter is not acknowledged yet.
    pub(crate) unconfirmed: u64,
    /// Those of them whose enter must be sent again.
    pub(crate) lost: u64,
    /// As [`Levels`].
    pub(crate) levels: [u8; PAGE_LANES],
    /// The tick of the state that the client holds, or of the first enter that it has yet to
    /// acknowledge, counted from the view's origin.
    pub(crate) baselines: [u16; PAGE_LANES],
}

impl LinkPage {
    /// Notes that the client holds a lane's state of a tick, counted from the view's origin.
    #[inline(always)]
    pub(crate) fn set_baseline(&mut self, at: usize, tick: i64, held: Option<u8>) {
        self.baselines[at] = tick as u16;
        self.levels[at] = Levels::new(Levels(self.levels[at]).level(), held).0;
    }

    /// The same for an update, unless the client holds something newer, or the pair is a later one.
    #[inline(always)]
    pub(crate) fn confirm_update(&mut self, at: usize, tick: i64, held: Option<u8>) {
        if self.unconfirmed >> at & 1 == 0 && i64::from(self.baselines[at]) < tick {
            self.set_baseline(at, tick, held);
        }
    }
}

impl Default for LinkPage {
    fn default() -> Self {
        Self { unconfirmed: 0, lost: 0, levels: [0; PAGE_LANES], baselines: [0; PAGE_LANES] }
    }
}
