//! Random numbers from integer arithmetic alone, so that a seed means the same on every machine.

/// The SplitMix64 generator.
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^ z >> 31
    }

    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        (((self.bits() >> 32) * bound as u64) >> 32) as usize
    }

    #[inline]
    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    #[inline]
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// An exponential variate: it reaches `k * median` with probability 2^-k, linear between whole k.
    #[inline]
    pub fn exponential(&mut self, median: u32) -> u32 {
        let bits = self.bits();
        let halvings = (bits as u32).leading_zeros();
        halvings * median + (((bits >> 32) * u64::from(median)) >> 32) as u32
    }
}
