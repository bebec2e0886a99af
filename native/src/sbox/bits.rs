//! Sets of nodes or of inputs, in a fixed number of words.

use std::array::from_fn;
use std::ops::{BitAnd, BitOr, BitXor, Not, Sub};

#[derive(Clone, Copy, Eq)]
pub struct Bits<const WORDS: usize>(pub [u64; WORDS]);

impl<const WORDS: usize> Bits<WORDS> {
    pub const EMPTY: Self = Bits([0; WORDS]);
    pub const CAPACITY: usize = 64 * WORDS;

    #[inline]
    pub fn only(member: usize) -> Self {
        let mut set = Self::EMPTY;
        set.0[member / 64 % WORDS] = 1 << (member % 64);
        set
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }
}

/// The derived comparison goes through memory, and stalls on the stores that have just been made.
impl<const WORDS: usize> PartialEq for Bits<WORDS> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        (0..WORDS).fold(0, |differences, i| differences | self.0[i] ^ other.0[i]) == 0
    }
}

/// Yields the members in rising order.
impl<const WORDS: usize> Iterator for Bits<WORDS> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let (index, word) = self
            .0
            .iter_mut()
            .enumerate()
            .find(|(_, word)| **word != 0)?;
        let member = 64 * index + word.trailing_zeros() as usize;
        *word &= *word - 1;
        Some(member)
    }
}

macro_rules! operator {
    ($name:ident, $method:ident, $wordwise:expr) => {
        impl<const WORDS: usize> $name for Bits<WORDS> {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Bits(from_fn(|i| $wordwise(self.0[i], other.0[i])))
            }
        }
    };
}

operator!(BitAnd, bitand, |a: u64, b: u64| a & b);
operator!(BitOr, bitor, |a: u64, b: u64| a | b);
operator!(BitXor, bitxor, |a: u64, b: u64| a ^ b);
operator!(Sub, sub, |a: u64, b: u64| a & !b);

impl<const WORDS: usize> Not for Bits<WORDS> {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Bits(self.0.map(|word| !word))
    }
}
