//! The moves on a network. Each visits one gate, and computes it in another way where it matters.
//!
//! No move is ever undone. One that saves a gate is always made, and so is one that costs nothing. Whether
//! it may add a gate is drawn beforehand, and that chance plays the part of a temperature.

use super::divisors::{Divisors, Target};
use super::lut::Lut;
use super::network::{Cut, Network};
use super::tuning::{self, Tuning};
use crate::random::Random;
use crate::sbox::gate::Node;
use crate::sbox::word::Word;

pub struct Mover<W, const K: usize> {
    /// Gates are visited in turn, so that all have a chance to read a new gate before it is taken back.
    visited: Node,
    cut: Cut<W>,
    divisors: Divisors<W>,
    supports: Vec<[Node; K]>,
    /// The operands that die with the visited gate.
    private: Vec<Node>,
    /// Its operands, and theirs.
    nearby: Vec<Node>,
    unate: Vec<Node>,
}

impl<W: Word, const K: usize> Mover<W, K> {
    const TUNING: Tuning = Tuning::of(K);

    pub fn new() -> Self {
        Mover {
            visited: 0,
            cut: Cut::default(),
            divisors: Divisors::new(),
            supports: Vec::new(),
            private: Vec::new(),
            nearby: Vec::new(),
            unate: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn step(&mut self, network: &mut Network<W, K>, random: &mut Random) {
        if network.size() == 0 {
            return;
        }
        let node = network.gate_after(self.visited);
        self.visited = node;
        let old = network.gates[usize::from(node)];
        let target = network.cut(node, &mut self.cut, &mut self.divisors);
        if target.is_constant() {
            return network.replace(&self.cut, target.gate([0; K], &network.values, random));
        }
        self.divisors.classify(target);
        if let Some(equal) = self.divisors.equal(random) {
            network.replace(&self.cut, target.gate([equal; K], &network.values, random));
            return network.merge(node, equal);
        }
        self.private.clear();
        self.private.extend(
            old.operands
                .iter()
                .filter(|&&operand| network.is_private(operand, &old)),
        );

        let grows =
            random.below(100 * (network.size() + tuning::SIZE_OFFSET)) < Self::TUNING.growth;
        let gate = if grows {
            self.two_gates(network, target, None, random)
        } else if !self.private.is_empty() && random.percent(tuning::TRADE) {
            let dropped = random.pick(&self.private);
            self.two_gates(network, target, Some(dropped), random)
        } else {
            self.one_gate(network, target, random)
        };
        if let Some(gate) = gate {
            network.replace(&self.cut, gate);
        }
    }

    /// Another gate for the target, among those that let the most operands die.
    #[inline(always)]
    fn one_gate(
        &mut self,
        network: &Network<W, K>,
        target: Target<W>,
        random: &mut Random,
    ) -> Option<Lut<K>> {
        let old = network.gates[usize::from(self.visited)].operands;
        self.divisors.supports(target, &mut self.supports, random);
        let rank = |support: &[Node; K]| {
            let kept = self
                .private
                .iter()
                .filter(|operand| is_among(**operand, support));
            (
                kept.count(),
                support.iter().all(|operand| is_among(*operand, &old)),
            )
        };
        let (mut chosen, mut best, mut ties) = (None, (usize::MAX, true), 0);
        for support in &self.supports {
            let rank = rank(support);
            if rank < best {
                (best, ties) = (rank, 0);
            }
            if rank == best {
                ties += 1;
                chosen = if random.below(ties) == 0 {
                    Some(*support)
                } else {
                    chosen
                };
            }
        }
        let gate = target.gate(chosen?, &network.values, random);
        let (_, has_old_operands) = best;
        let is_same =
            has_old_operands && gate.evaluate(&network.values) == network.value(self.visited);
        (!is_same).then_some(gate)
    }

    /// Two gates for the target, of which neither reads `dropped`. Inserts the inner, and returns the outer.
    #[inline(always)]
    fn two_gates(
        &mut self,
        network: &mut Network<W, K>,
        target: Target<W>,
        dropped: Option<Node>,
        random: &mut Random,
    ) -> Option<Lut<K>> {
        self.nearby.clear();
        for operand in network.gates[usize::from(self.visited)].operands {
            self.nearby.push(operand);
            self.nearby
                .extend(network.gate(operand).iter().flat_map(|gate| gate.operands));
        }
        self.unate.clear();
        self.unate.extend(self.divisors.unate());
        if let Some(dropped) = dropped {
            self.divisors.remove(dropped);
            self.nearby.retain(|&node| node != dropped);
            self.unate.retain(|&node| node != dropped);
        }
        for _ in 0..Self::TUNING.outer_tries {
            let mut outer = [0; K];
            for operand in &mut outer[1..] {
                *operand = self.outer_operand(random);
            }
            let rest = remainder(target, &outer.map(|node| network.value(node))[1..], random);
            if rest.is_constant() {
                continue;
            }
            self.divisors.classify(rest);
            self.divisors.supports(rest, &mut self.supports, random);
            if self.supports.is_empty() {
                continue;
            }
            let inner = rest.gate(random.pick(&self.supports), &network.values, random);
            let value = inner.evaluate(&network.values);
            let repeats =
                |node: Node| network.value(node) == value || network.value(node) == !value;
            if !(repeats(self.visited) || dropped.is_some_and(repeats) || self.divisors.has(value))
            {
                outer[0] = network.insert(&mut self.cut, inner);
                return Some(target.gate(outer, &network.values, random));
            }
        }
        None
    }

    /// Any divisor may do, but those of two kinds do far more often.
    #[inline(always)]
    fn outer_operand(&self, random: &mut Random) -> Node {
        if !self.unate.is_empty() && random.percent(Self::TUNING.unate) {
            random.pick(&self.unate)
        } else if !self.nearby.is_empty() && random.percent(Self::TUNING.nearby) {
            random.pick(&self.nearby)
        } else {
            random.pick(self.divisors.nodes())
        }
    }
}

/// What one more operand must be for the target to be a function of it and `operands`.
///
/// It is free in the rows where the target is constant. In each other row it is the target or its
/// complement, at random. With two rows it is one of each, since the same in both would be the target again.
#[inline(always)]
fn remainder<W: Word>(target: Target<W>, operands: &[W], random: &mut Random) -> Target<W> {
    let complemented = if operands.len() == 1 {
        0b10
    } else {
        random.bits() as u8
    };
    let (mut value, mut care) = (target.on, W::ZERO);
    for row in 0..1 << operands.len() {
        let part = target.row(operands, row);
        let inputs = (part.on | part.off) & W::spread(u8::from(!part.is_constant()), 0);
        care = care | inputs;
        value = value ^ (inputs & W::spread(complemented, row));
    }
    Target {
        on: value & care,
        off: !value & care,
    }
}

/// `contains`, without the call and the branches that suit long slices.
#[inline(always)]
fn is_among<const K: usize>(node: Node, operands: &[Node; K]) -> bool {
    operands
        .iter()
        .fold(false, |any, &operand| any | (operand == node))
}
