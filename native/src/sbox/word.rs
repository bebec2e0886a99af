//! Truth tables in machine words: bit `x` of a word is the function's value on input `x`.

use std::array::from_fn;
use std::ops::{BitAnd, BitOr, BitXor, Not};

use wide::{i16x16, i32x8, i64x4, CmpEq};

use super::bits::Bits;

pub trait Bitwise:
    Copy + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self>
{
}

impl<T> Bitwise for T where T: Copy + BitAnd<Output = T> + BitOr<Output = T> + BitXor<Output = T> {}

/// A word with at least one bit per input. The narrowest one fits the most into a vector.
pub trait Word: Bitwise + Not<Output = Self> + Eq + Send + Sync + 'static {
    const ZERO: Self;
    const LANES: usize;
    const LIMBS: usize = size_of::<Self>().div_ceil(8);
    type Vector: Bitwise;

    /// A vector of the first `LANES` words.
    fn load(words: &[Self]) -> Self::Vector;

    fn splat(self) -> Self::Vector;

    /// All ones in the lanes that are equal.
    fn equal(a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// One bit for each lane of a comparison.
    fn lane_bits(comparison: Self::Vector) -> u32;

    /// From its pieces of 64 bits, by number. A narrower word takes the low bits of piece 0.
    fn from_limbs(limb: impl Fn(usize) -> u64) -> Self;

    fn limb(self, index: usize) -> u64;

    /// The value on input `x`.
    #[inline]
    fn at(self, x: usize) -> bool {
        self.limb(x / 64 % Self::LIMBS) >> (x % 64) & 1 == 1
    }

    /// The number of inputs on which it is 1.
    #[inline]
    fn count(self) -> u32 {
        (0..Self::LIMBS)
            .map(|limb| self.limb(limb).count_ones())
            .sum()
    }

    /// An input on which it is 1, looked for from about `start` on. There must be one.
    #[inline]
    fn member_from(self, start: usize) -> usize {
        let mut limbs = (0..Self::LIMBS).map(|step| (start / 64 + step) % Self::LIMBS);
        let limb = limbs.find(|&limb| self.limb(limb) != 0).unwrap_or(0);
        let skipped = self.limb(limb).rotate_right(start as u32).trailing_zeros();
        64 * limb + (start % 64 + skipped as usize) % 64
    }

    /// The values on 64 inputs from all over the table, or on all of them if there are no more.
    #[inline]
    fn sample(self) -> u64 {
        const HALF: u64 = 0x9E37_79B9_7F4A_7C15;
        const OTHER_HALF: u64 = 0xBF58_476D_1CE4_E5B9;
        let mix = |a: u64, b: u64, mask: u64| a ^ (a ^ b) & mask;
        let [a, b, c, d] = from_fn(|limb| self.limb(limb % Self::LIMBS));
        mix(mix(a, b, HALF), mix(c, d, HALF), OTHER_HALF)
    }

    /// All ones if `bit` is set in `bits`, else zero.
    #[inline]
    fn spread(bits: u8, bit: usize) -> Self {
        Self::from_limbs(|_| u64::from(bits >> bit & 1).wrapping_neg())
    }

    /// The truth table of input bit `bit`.
    fn variable(bit: usize) -> Self {
        Self::tabulate(|x| x >> bit & 1 == 1)
    }

    fn tabulate(function: impl Fn(usize) -> bool) -> Self {
        Self::from_limbs(|limb| {
            (0..64)
                .map(|x| u64::from(function(64 * limb + x)) << x)
                .sum()
        })
    }
}

macro_rules! word {
    ($word:ty, $vector:ty, $lanes:literal) => {
        impl Word for $word {
            const ZERO: Self = 0;
            const LANES: usize = $lanes;
            type Vector = $vector;

            #[inline]
            fn load(words: &[Self]) -> $vector {
                let words = &words[..$lanes];
                <$vector>::new(from_fn(|lane| words[lane] as _))
            }

            #[inline]
            fn splat(self) -> $vector {
                <$vector>::splat(self as _)
            }

            #[inline]
            fn equal(a: $vector, b: $vector) -> $vector {
                a.cmp_eq(b)
            }

            #[inline]
            fn lane_bits(comparison: $vector) -> u32 {
                comparison.move_mask() as u32
            }

            #[inline]
            fn from_limbs(limb: impl Fn(usize) -> u64) -> Self {
                limb(0) as Self
            }

            #[inline]
            fn limb(self, _: usize) -> u64 {
                self.into()
            }
        }
    };
}

word!(u16, i16x16, 16);
word!(u32, i32x8, 8);
word!(u64, i64x4, 4);

/// A truth table of seven or eight inputs fills a vector by itself.
impl Word for Bits<4> {
    const ZERO: Self = Bits::EMPTY;
    const LANES: usize = 1;
    type Vector = Self;

    #[inline]
    fn load(words: &[Self]) -> Self {
        words[0]
    }

    #[inline]
    fn splat(self) -> Self {
        self
    }

    #[inline]
    fn equal(a: Self, b: Self) -> Self {
        Self::spread(u8::from(a == b), 0)
    }

    #[inline]
    fn lane_bits(comparison: Self) -> u32 {
        u32::from(comparison.at(0))
    }

    #[inline]
    fn from_limbs(limb: impl Fn(usize) -> u64) -> Self {
        Bits(from_fn(limb))
    }

    #[inline]
    fn limb(self, index: usize) -> u64 {
        self.0[index]
    }
}
