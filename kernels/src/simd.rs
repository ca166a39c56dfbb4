//! The choice of instruction set.

/// The instruction set that kernels run on. Every choice gives the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simd {
    /// Set by `detect` alone, so it is proof that the processor has AVX2 and POPCNT.
    avx2: bool,
}

impl Simd {
    /// The fastest set that this processor has.
    pub fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        let avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt");
        #[cfg(not(target_arch = "x86_64"))]
        let avx2 = false;
        Self { avx2 }
    }

    /// What the compiler's target offers anyway: SSE2 on x86-64, NEON on AArch64.
    pub const fn portable() -> Self {
        Self { avx2: false }
    }

    /// `"avx2"` or `"portable"`.
    pub const fn name(self) -> &'static str {
        if self.avx2 { "avx2" } else { "portable" }
    }
}

impl Default for Simd {
    fn default() -> Self {
        Self::detect()
    }
}
