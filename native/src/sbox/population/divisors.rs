//! Lists every way to compute a partly specified function as one gate on given nodes.
//!
//! Trying all pairs is quadratic, but both kinds of gate can be found in one pass. Each operand of an AND
//! is constant where the result is 1, and few nodes are. The operands of an XOR determine each other, so a
//! hash table pairs them. Three operands reduce to two: where one of them is constant, the other two suffice.

use std::array::from_fn;

use super::lut::Lut;
use crate::random::Random;
use crate::sbox::bits::Bits;
use crate::sbox::gate::{Node, Op};
use crate::sbox::word::Word;

const HASH_BITS: u32 = 13;
const HASH_FACTOR: u64 = 0x9E37_79B9_7F4A_7C15;
/// Divisors are tested this many at a time, which the compiler turns into vector instructions.
const BATCH: usize = 8;

/// A function that is 1 on the inputs in `on`, 0 on those in `off`, and free elsewhere.
#[derive(Clone, Copy)]
pub struct Target<W> {
    pub on: W,
    pub off: W,
}

impl<W: Word> Target<W> {
    #[inline(always)]
    pub fn is_constant(self) -> bool {
        (self.on == W::ZERO) | (self.off == W::ZERO)
    }

    #[inline(always)]
    pub fn within(self, inputs: W) -> Self {
        Target {
            on: self.on & inputs,
            off: self.off & inputs,
        }
    }

    /// The part on which bit i of `row` is the value of operand i.
    #[inline(always)]
    pub fn row(self, operands: &[W], row: usize) -> Self {
        let literals = operands
            .iter()
            .enumerate()
            .map(|(i, &value)| value ^ W::spread(!row as u8, i));
        literals.fold(self, Target::within)
    }

    #[inline(always)]
    fn is_function_of(self, operands: &[W]) -> bool {
        (0..1 << operands.len()).fold(true, |all, row| all & self.row(operands, row).is_constant())
    }

    /// A gate that meets the target, which is a function of the operands. Its free rows are random.
    #[inline(always)]
    pub fn gate<const K: usize>(
        self,
        operands: [Node; K],
        values: &[W],
        random: &mut Random,
    ) -> Lut<K> {
        let read: [W; K] = from_fn(|i| values[usize::from(operands[i])]);
        let (mut ones, mut zeros) = (0, 0);
        for row in 0..1 << K {
            let part = self.row(&read, row);
            ones |= u8::from(part.on != W::ZERO) << row;
            zeros |= u8::from(part.off != W::ZERO) << row;
        }
        Lut::new(
            Op::from_table(ones | random.bits() as u8 & !zeros),
            operands,
        )
    }

    /// The pairs of a 1 and a 0 that operands have to tell apart.
    #[inline(always)]
    fn pairs(self) -> u32 {
        self.on.count() * self.off.count()
    }
}

/// The nodes that a new gate may read. Methods name them by position, unless they say `Node`.
pub struct Divisors<W> {
    nodes: Vec<Node>,
    values: Vec<W>,
    /// Scans read these first. They have room for a whole batch beyond the last divisor.
    samples: Vec<u64>,
    count: usize,
    /// By the last `classify`: the divisors that are the target or its complement.
    equal: Vec<usize>,
    /// Those that are constant only where the target is 1, and those that are so only where it is 0.
    unate: [Vec<usize>; 2],
    /// An entry is in the table if it equals `stamp`, so a new stamp clears the table.
    seen: Box<[u8; 1 << HASH_BITS]>,
    stamp: u8,
    /// The divisors for which the table has a partner.
    suspects: Vec<usize>,
    pairs: Vec<[usize; 2]>,
    misses: Vec<W>,
}

impl<W: Word> Divisors<W> {
    pub fn new() -> Self {
        Divisors {
            nodes: Vec::new(),
            values: Vec::new(),
            samples: Vec::new(),
            suspects: Vec::new(),
            count: 0,
            equal: Vec::new(),
            unate: [Vec::new(), Vec::new()],
            seen: Box::new([0; 1 << HASH_BITS]),
            stamp: 0,
            pairs: Vec::new(),
            misses: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn reset(&mut self, nodes: &[Node], values: &[W]) {
        self.count = nodes.len();
        self.nodes.clear();
        self.nodes.extend_from_slice(nodes);
        if self.values.len() < nodes.len() + BATCH {
            self.values.resize(nodes.len() + BATCH, W::ZERO);
            self.samples.resize(nodes.len() + BATCH, 0);
        }
        for ((value, sample), &node) in self.values.iter_mut().zip(&mut self.samples).zip(nodes) {
            *value = values[usize::from(node)];
            *sample = value.sample();
        }
    }

    #[inline(always)]
    pub fn nodes(&self) -> &[Node] {
        &self.nodes[..self.count]
    }

    #[inline(always)]
    pub fn remove(&mut self, node: Node) {
        let position = self.nodes.iter().position(|&each| each == node).unwrap();
        self.set_aside(position);
    }

    /// Moves a divisor to just beyond the last.
    #[inline(always)]
    fn set_aside(&mut self, position: usize) {
        self.count -= 1;
        self.nodes.swap(position, self.count);
        self.values.swap(position, self.count);
        self.samples.swap(position, self.count);
    }

    /// Sorts out the divisors that are constant on either side of a target that is not constant.
    #[inline(always)]
    pub fn classify(&mut self, target: Target<W>) {
        self.equal.clear();
        self.unate[0].clear();
        self.unate[1].clear();
        for first in (0..self.count).step_by(64) {
            let on = self.select(first, self.count, target.on, W::ZERO);
            let off = self.select(first, self.count, target.off, W::ZERO);
            for position in members(on & off, first) {
                let part = target.within(self.values[position]);
                if (part.on == W::ZERO) != (part.off == W::ZERO) {
                    self.equal.push(position);
                }
            }
            members(on & !off, first).for_each(|position| self.unate[0].push(position));
            members(off & !on, first).for_each(|position| self.unate[1].push(position));
        }
    }

    /// A bit for each of 64 divisors from `first`, if it is before `end`, and on `inputs` is `wanted` or its complement.
    #[inline(always)]
    fn select(&self, first: usize, end: usize, inputs: W, wanted: W) -> u64 {
        let count = (end - first).min(64);
        let (mask, one, other) = (inputs.sample(), wanted.sample(), (inputs ^ wanted).sample());
        let mut passed = 0;
        let batches =
            self.samples[first..first + count.next_multiple_of(BATCH)].chunks_exact(BATCH);
        for (number, batch) in batches.enumerate() {
            let mut bits = 0;
            for (i, sample) in batch.iter().enumerate() {
                bits |= if (sample & mask == one) | (sample & mask == other) {
                    1 << i
                } else {
                    0u64
                };
            }
            passed |= bits << (BATCH * number);
        }
        passed &= u64::MAX >> (64 - count);
        if W::LIMBS > 1 {
            for bit in members(passed, 0) {
                let differences = (self.values[first + bit] ^ wanted) & inputs;
                passed ^= u64::from(differences != W::ZERO && differences != inputs) << bit;
            }
        }
        passed
    }

    /// A random divisor that is the classified target or its complement.
    #[inline(always)]
    pub fn equal(&self, random: &mut Random) -> Option<Node> {
        (!self.equal.is_empty()).then(|| self.nodes[random.pick(&self.equal)])
    }

    /// The divisors that could be an operand of an AND for the classified target.
    #[inline(always)]
    pub fn unate(&self) -> impl Iterator<Item = Node> + '_ {
        self.unate
            .iter()
            .flatten()
            .map(|&position| self.nodes[position])
    }

    /// Lists the sets of operands of which the classified target is a function.
    #[inline(always)]
    pub fn supports<const K: usize>(
        &mut self,
        target: Target<W>,
        found: &mut Vec<[Node; K]>,
        random: &mut Random,
    ) {
        found.clear();
        if K == 2 {
            self.find_pairs(target);
            found.extend(
                self.pairs
                    .iter()
                    .map(|pair| from_fn(|i| self.nodes[pair[i]])),
            );
            return;
        }
        // Some operand has to tell these two inputs apart.
        let (x, y) = self.close_inputs(target, random);
        let all = self.count;
        for position in (0..all).rev() {
            if self.values[position].at(x) != self.values[position].at(y) {
                self.set_aside(position);
                self.find_triples(target, self.count, found);
            }
        }
        self.count = all;
    }

    /// An input in `on` and one in `off` on which many divisors agree.
    #[inline(always)]
    fn close_inputs(&self, target: Target<W>, random: &mut Random) -> (usize, usize) {
        let x = target.on.member_from(random.bits() as usize);
        let mut close = target.off;
        for &value in &self.values[..self.count] {
            let closer = close & (value ^ W::spread(u8::from(!value.at(x)), 0));
            close = if closer == W::ZERO { close } else { closer };
        }
        (x, close.member_from(0))
    }

    /// Adds the supports that have `a`, which is set aside.
    #[inline(always)]
    fn find_triples<const K: usize>(
        &mut self,
        target: Target<W>,
        a: usize,
        found: &mut Vec<[Node; K]>,
    ) {
        let (high, low) = (
            target.within(self.values[a]),
            target.within(!self.values[a]),
        );
        let (harder, easier) = if high.pairs() > low.pairs() {
            (high, low)
        } else {
            (low, high)
        };
        if harder.is_constant() {
            return;
        }
        self.classify(harder);
        self.find_pairs(harder);
        for &b in &self.equal {
            if easier.is_function_of(&[self.values[b]]) {
                self.pairs.push([b, b]);
            } else {
                self.pairs.extend((0..self.count).map(|c| [b, c]));
            }
        }
        for &[b, c] in &self.pairs {
            if easier.is_function_of(&[self.values[b], self.values[c]]) {
                found.push(from_fn(|i| self.nodes[[a, b, c][i]]));
            }
        }
    }

    /// The pairs of which the classified target is a function, though it is none of either alone.
    #[inline(always)]
    fn find_pairs(&mut self, target: Target<W>) {
        self.pairs.clear();
        self.find_ands(0, target.on, target.off);
        self.find_ands(1, target.off, target.on);
        self.find_xors(target);
    }

    /// Each literal is 1 on all of `ones`. Two make an AND if they are never both 1 on `zeros`.
    #[inline(always)]
    fn find_ands(&mut self, side: usize, ones: W, zeros: W) {
        self.misses.clear();
        for &a in &self.unate[side] {
            let value = self.values[a];
            let misses = zeros & (value ^ W::spread(u8::from(value & ones == W::ZERO), 0));
            for (&b, &other) in self.unate[side].iter().zip(&self.misses) {
                if misses & other == W::ZERO {
                    self.pairs.push([a, b]);
                }
            }
            self.misses.push(misses);
        }
    }

    #[inline(always)]
    fn find_xors(&mut self, Target { on, off }: Target<W>) {
        if self.stamp == u8::MAX {
            self.seen.fill(0);
            self.stamp = 0;
        }
        self.stamp += 1;
        let (care, ones, stamp) = ((on | off).sample(), on.sample(), self.stamp);
        let pivot = care.trailing_zeros() % 64;
        // A value and its complement have the same key, and the key of a sum is the sum of the keys.
        let key = |sample: u64| (sample ^ (sample >> pivot & 1).wrapping_neg()) & care;
        let slot = |key: u64| (key.wrapping_mul(HASH_FACTOR) >> (64 - HASH_BITS)) as usize;
        let (seen, sum) = (&mut *self.seen, key(ones));
        self.suspects.clear();
        for (a, &sample) in self.samples[..self.count].iter().enumerate() {
            if seen[slot(key(sample) ^ sum)] == stamp {
                self.suspects.push(a);
            }
            seen[slot(key(sample))] = stamp;
        }
        for &a in &self.suspects {
            let (care, value) = (on | off, self.values[a] & (on | off));
            if (value == W::ZERO) | (value == care) | (value == on) | (value == off) {
                continue;
            }
            for first in (0..a).step_by(64) {
                for b in members(self.select(first, a, care, value ^ on), first) {
                    self.pairs.push([a, b]);
                }
            }
        }
    }

    /// Whether a divisor has this value, or its complement.
    #[inline(always)]
    pub fn has(&self, value: W) -> bool {
        let mut found = 0;
        for first in (0..self.count).step_by(64) {
            found |= self.select(first, self.count, !W::ZERO, value);
        }
        found != 0
    }
}

#[inline(always)]
fn members(bits: u64, first: usize) -> impl Iterator<Item = usize> {
    Bits([bits]).map(move |bit| first + bit)
}
