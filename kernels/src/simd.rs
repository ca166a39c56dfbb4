//! The choice of instruction set.

/// The instruction set that kernels run on. Every choice gives the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simd {
    /// Set by `detect` alone, so it is proof that the processor has AVX2, BMI and POPCNT.
    avx2: bool,
}

impl Simd {
    /// The fastest set that this processor has.
    pub fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        let avx2 = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt");
        #[cfg(not(target_arch = "x86_64"))]
        let avx2 = false;
        Self { avx2 }
    }

    /// What the compiler's target offers anyway: SSE2 on x86-64, NEON on AArch64.
    pub const fn portable() -> Self {
        Self { avx2: false }
    }

    #[inline]
    pub(crate) const fn has_avx2(self) -> bool {
        self.avx2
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

/// Compiles whatever is inlined into `work` for AVX2.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub(crate) fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Keeps the portable form out of its caller, whose registers it would crowd.
#[inline(never)]
pub(crate) fn apart<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Evaluates `$body` with `$V` as the vector type that `$simd` allows. What it calls with `$V` must
/// be `#[inline(always)]`, or it is compiled without AVX2 and crawls.
macro_rules! dispatch {
    ($simd:expr, $V:ident => $body:expr) => {
        match $simd.has_avx2() {
            #[cfg(target_arch = "x86_64")]
            #[allow(unsafe_code)]
            // SAFETY: only `Simd::detect` sets the flag, having found these features.
            true => unsafe {
                type $V = $crate::vector::Avx2;
                $crate::simd::with_avx2(
                    #[inline(always)]
                    || $body,
                )
            },
            _ => {
                type $V = $crate::vector::Portable;
                $crate::simd::apart(
                    #[inline(always)]
                    || $body,
                )
            }
        }
    };
}
pub(crate) use dispatch;
