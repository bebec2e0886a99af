//! Truth tables in machine words: bit `x` of a word is the function's value on input `x`.

use std::ops::{BitAnd, BitOr, BitXor, Not};

/// A word with at least one bit per input. The narrowest one fits the most into a vector register.
pub trait Word:
    Copy
    + Eq
    + Send
    + Sync
    + Into<u64>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
{
    const ZERO: Self;

    /// The low bits of `bits`.
    fn truncate(bits: u64) -> Self;

    /// All ones if `bit` is set in `bits`, else zero.
    #[inline]
    fn spread(bits: u8, bit: usize) -> Self {
        Self::truncate(u64::from(bits >> bit & 1).wrapping_neg())
    }

    /// The truth table of input bit `bit`.
    fn variable(bit: usize) -> Self {
        Self::tabulate(|x| x >> bit & 1 == 1)
    }

    fn tabulate(function: impl Fn(usize) -> bool) -> Self {
        Self::truncate((0..64).map(|x| u64::from(function(x)) << x).sum())
    }
}

macro_rules! words {
    ($($word:ty),*) => {$(
        impl Word for $word {
            const ZERO: Self = 0;

            #[inline]
            fn truncate(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}

words!(u16, u32, u64);
