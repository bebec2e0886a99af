//! Gates that may be any function of their operands.

use std::array::from_fn;

use crate::sbox::gate::{Gate, Node, Op};
use crate::sbox::word::Word;

/// A function of `K` operands, where `K` is 2 or 3. One of fewer operands repeats some of them.
#[derive(Clone, Copy)]
pub struct Lut<const K: usize> {
    pub operands: [Node; K],
    /// The coefficients of `Op`, as 0 or -1: a load that extends the sign turns each into a mask.
    terms: [i8; 8],
}

impl<const K: usize> Lut<K> {
    #[inline(always)]
    pub fn new(op: Op, operands: [Node; K]) -> Self {
        let terms = from_fn(|term| -i8::from(op.has_term(term)));
        Lut { operands, terms }
    }

    pub fn of(gate: Gate) -> Self {
        Lut::new(gate.op, from_fn(|i| gate.operands[i]))
    }

    /// The truth table, as `Op::table` gives it.
    pub fn table(self) -> u8 {
        self.apply::<u16>(from_fn(Word::variable)) as u8
    }

    #[inline(always)]
    pub fn apply<W: Word>(&self, operands: [W; K]) -> W {
        let (a, b) = (operands[0], operands[1]);
        let term = |k: usize| W::from_limbs(|_| i64::from(self.terms[k]) as u64);
        let binary = |k| term(k) ^ (term(k + 1) & a) ^ ((term(k + 2) ^ (term(k + 3) & a)) & b);
        match operands.get(2) {
            None => binary(0),
            Some(&c) => binary(0) ^ (c & binary(4)),
        }
    }

    #[inline(always)]
    pub fn evaluate<W: Word>(&self, values: &[W]) -> W {
        self.apply(from_fn(|i| values[usize::from(self.operands[i])]))
    }

    /// Makes up for an operand that is about to be complemented.
    pub fn complement_operand(&mut self, position: usize) {
        for term in (0..1 << K).filter(|term| term >> position & 1 == 1) {
            self.terms[term ^ 1 << position] ^= self.terms[term];
        }
    }
}
