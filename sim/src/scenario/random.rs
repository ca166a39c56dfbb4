//! Random draws that are the same on every platform.
//!
//! They rest only on PCG's fixed output, IEEE arithmetic and `libm`'s portable logarithm. The
//! system's `sin` and `ln` differ in their last bits, and `rand`'s distributions between releases.

use rand::RngCore;
use rand_pcg::Pcg32;

#[derive(Clone, Debug)]
pub(super) struct Random(Pcg32);

impl Random {
    pub(super) fn new(seed: u64, stream: u64) -> Self {
        Self(Pcg32::new(seed, stream))
    }

    /// Uniform in `0..count`.
    pub(super) fn below(&mut self, count: usize) -> usize {
        ((u128::from(self.0.next_u64()) * count as u128) >> 64) as usize
    }

    /// Uniform in `low..=high`.
    pub(super) fn between(&mut self, low: f32, high: f32) -> f32 {
        (f64::from(low) + (f64::from(high) - f64::from(low)) * self.unit()) as f32
    }

    /// A unit vector, in a uniform direction.
    pub(super) fn direction(&mut self) -> [f64; 2] {
        let (point, square) = self.in_disc();
        point.map(|value| value / square.sqrt())
    }

    /// Two independent normal values, by Marsaglia's polar method.
    pub(super) fn gaussian(&mut self, sigma: f32) -> [f32; 2] {
        let (point, square) = self.in_disc();
        let scale = (-2.0 * libm::log(square) / square).sqrt() * f64::from(sigma);
        point.map(|value| (value * scale) as f32)
    }

    /// A point of the unit disc other than its centre, and its squared distance from there.
    fn in_disc(&mut self) -> ([f64; 2], f64) {
        loop {
            let [x, y] = [self.unit() * 2.0 - 1.0, self.unit() * 2.0 - 1.0];
            let square = x * x + y * y;
            if square > 0.0 && square < 1.0 {
                return ([x, y], square);
            }
        }
    }

    fn unit(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }
}
