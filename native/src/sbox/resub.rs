//! Resubstitution: finds a random way to compute a partly specified function from given nodes.

use super::circuit::Circuit;
use super::gate::{Gate, GateSet, Node, Op};
use super::temper;
use super::word::Word;
use crate::random::Random;

/// A function that must equal `value` on the inputs in `care`, and is free elsewhere.
#[derive(Clone, Copy)]
pub struct Spec<W> {
    pub value: W,
    pub care: W,
}

impl<W: Word> Spec<W> {
    fn admits(self, value: W) -> bool {
        (value ^ self.value) & self.care == W::ZERO
    }

    /// What `x` must be for `gate(x)` to meet this spec, if any `x` can.
    #[inline]
    fn through(self, gate: impl Fn(W) -> W) -> Option<Spec<W>> {
        let (low, high) = (gate(W::ZERO) ^ self.value, gate(!W::ZERO) ^ self.value);
        (low & high & self.care == W::ZERO).then_some(Spec {
            value: low,
            care: self.care & (low ^ high),
        })
    }

    /// Calls `visit` with the position of each of the first `count` values that meets the spec.
    #[inline]
    fn scan(self, values: &[W], count: usize, mut visit: impl FnMut(usize)) {
        let (care, wanted) = (self.care.splat(), (self.value & self.care).splat());
        for first in (0..count).step_by(W::LANES) {
            let found = W::equal(W::load(&values[first..]) & care, wanted);
            positions::<W>(found, first, count).for_each(&mut visit);
        }
    }

    /// The lanes of `firsts` on which `op` meets the spec with one of `seconds`.
    #[inline]
    fn first_operands(self, op: Op, firsts: W::Vector, seconds: &[W]) -> W::Vector {
        let [one, on_a, on_b, on_both] = op.terms::<W>();
        let care = self.care.splat();
        let wanted = ((one ^ self.value).splat() ^ (on_a.splat() & firsts)) & care;
        let slopes = (on_b.splat() ^ (on_both.splat() & firsts)) & care;
        if W::lane_bits(W::equal(slopes & wanted, wanted)) == 0 {
            return W::ZERO.splat();
        }
        seconds.iter().fold(W::ZERO.splat(), |found, &second| {
            found | W::equal(slopes & second.splat(), wanted)
        })
    }
}

/// The positions below `count` of the lanes that a comparison has set, where lane 0 is position `first`.
#[inline]
fn positions<W: Word>(
    comparison: W::Vector,
    first: usize,
    count: usize,
) -> impl Iterator<Item = usize> {
    let mut lanes = W::lane_bits(comparison) & !(u32::MAX << (count - first).min(W::LANES));
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize)?;
        lanes &= lanes - 1;
        Some(first + lane)
    })
}

/// The nodes that a replacement may read.
pub struct Divisors<W> {
    count: usize,
    /// Both have room for a whole vector beyond the last divisor.
    nodes: Vec<Node>,
    values: Vec<W>,
    found: Vec<Gate>,
}

impl<W: Word> Divisors<W> {
    pub fn with_capacity(capacity: usize) -> Self {
        Divisors {
            count: 0,
            nodes: vec![0; capacity + W::LANES],
            values: vec![W::ZERO; capacity + W::LANES],
            found: Vec::new(),
        }
    }

    #[inline]
    pub fn nodes(&self) -> &[Node] {
        &self.nodes[..self.count]
    }

    /// Starts again, with the nodes before `end`.
    #[inline]
    pub fn reset(&mut self, circuit: &Circuit<W>, end: usize) {
        self.count = 0;
        for (node, &value) in circuit.values[..end].iter().enumerate() {
            self.push_if(true, node, value);
        }
    }

    /// Writes either way, which spares a branch that no processor predicts.
    #[inline]
    pub fn push_if(&mut self, condition: bool, node: usize, value: W) {
        (self.nodes[self.count], self.values[self.count]) = (node as Node, value);
        self.count += usize::from(condition);
    }

    /// A divisor that meets the spec as it is.
    #[inline]
    pub fn existing(&self, spec: Spec<W>, random: &mut Random) -> Option<Node> {
        let (mut chosen, mut seen) = (None, 0);
        spec.scan(&self.values, self.count, |position| {
            seen += 1;
            if random.below(seen) == 0 {
                chosen = Some(self.nodes[position]);
            }
        });
        chosen
    }

    /// One gate on the divisors that meets the spec and is not `except`.
    #[inline]
    pub fn one_gate(
        &mut self,
        spec: Spec<W>,
        gates: &GateSet,
        except: Option<Gate>,
        random: &mut Random,
    ) -> Option<Gate> {
        let (count, nodes, values, found) =
            (self.count, &self.nodes, &self.values, &mut self.found);
        found.clear();
        if gates.has_not {
            let inverse = Spec {
                value: !spec.value,
                ..spec
            };
            inverse.scan(values, count, |a| {
                found.push(Gate::new(Op::NOT, &[nodes[a]]))
            });
        }
        for first in (0..count).step_by(W::LANES) {
            let firsts = W::load(&values[first..]);
            for &op in &gates.binary {
                // A gate that commutes is listed once, with its later operand first.
                let seconds = |end: usize| if op.commutes() { end.min(count) } else { count };
                let useful = spec.first_operands(op, firsts, &values[..seconds(first + W::LANES)]);
                for a in positions::<W>(useful, first, count) {
                    if let Some(rest) = spec.through(|b| op.apply([values[a], b, b])) {
                        rest.scan(values, seconds(a + usize::from(!gates.has_not)), |b| {
                            found.push(Gate::new(op, &[nodes[a], nodes[b]]));
                        });
                    }
                }
            }
        }
        if gates.has_ternary {
            self.list_ternary_gates(spec, random);
        }
        if let Some(except) = except {
            self.found.retain(|gate| !gate.is_same(except));
        }
        (!self.found.is_empty()).then(|| random.pick(&self.found))
    }

    /// Two gates that meet the spec. The inner one is appended to `circuit`, and the outer one returned.
    #[inline]
    pub fn two_gates(
        &mut self,
        spec: Spec<W>,
        gates: &GateSet,
        circuit: &mut Circuit<W>,
        random: &mut Random,
    ) -> Option<Gate> {
        let inner = circuit.nodes() as Node;
        for _ in 0..temper::OUTER_TRIES {
            let Some((op, places)) = self.outer_gate(spec, gates, random) else {
                continue;
            };
            let [a, b, c] = places.map(|place| place.map(|at| self.values[at]));
            let rest = spec.through(|x| op.apply([a.unwrap_or(x), b.unwrap_or(x), c.unwrap_or(x)]));
            if let Some(gate) = rest.and_then(|rest| self.one_gate(rest, gates, None, random)) {
                circuit.push(gate);
                let operands = places.map(|place| place.map_or(inner, |at| self.nodes[at]));
                return Some(Gate { op, operands });
            }
        }
        None
    }

    /// A random gate on the divisors at some positions, and on the inner gate where there is none.
    #[inline]
    fn outer_gate(
        &self,
        spec: Spec<W>,
        gates: &GateSet,
        random: &mut Random,
    ) -> Option<(Op, [Option<usize>; 3])> {
        let a = random.below(self.count);
        if gates.has_ternary {
            let b = random.below(self.count);
            let mut table = 0;
            for (row, quadrant) in quadrants(self.values[a], self.values[b])
                .into_iter()
                .enumerate()
            {
                // Where the spec is constant the gate ignores the inner one, which leaves that the most freedom.
                let part = Spec {
                    care: spec.care & quadrant,
                    ..spec
                };
                table |= match (part.admits(W::ZERO), part.admits(!W::ZERO)) {
                    (true, _) => 0x00,
                    (_, true) => 0x11,
                    _ => random.pick(&[0x01, 0x10]),
                } << row;
            }
            let op = Op::from_table(table);
            return (op.arity() == 3).then_some((op, [Some(a), Some(b), None]));
        }
        if random.percent(temper::OUTER_INVERTER) {
            return gates.inverter.map(|op| (op, [None; 3]));
        }
        let op = random.pick(&gates.binary);
        Some(if !op.commutes() && random.percent(50) {
            (op, [None, Some(a), Some(a)])
        } else {
            (op, [Some(a), None, None])
        })
    }

    /// Lists a gate for each three divisors of which the spec is a function.
    fn list_ternary_gates(&mut self, spec: Spec<W>, random: &mut Random) {
        let (ones, zeros) = (spec.value & spec.care, !spec.value & spec.care);
        for a in 0..self.count {
            for b in 0..a {
                let quadrants = quadrants(self.values[a], self.values[b]);
                for (c, &value) in self.values[..b].iter().enumerate() {
                    let octant =
                        |row: usize| quadrants[row & 3] & (value ^ W::spread(!row as u8, 2));
                    let meets = |row, set: W| octant(row) & set != W::ZERO;
                    if (0..8).all(|row| !(meets(row, ones) && meets(row, zeros))) {
                        let rows = |set| {
                            (0..8)
                                .map(|row| u8::from(meets(row, set)) << row)
                                .sum::<u8>()
                        };
                        let op = Op::from_table(rows(ones) | random.bits() as u8 & !rows(zeros));
                        if op.arity() == 3 {
                            self.found
                                .push(Gate::new(op, &[a, b, c].map(|at| self.nodes[at])));
                        }
                    }
                }
            }
        }
    }
}

/// The inputs on which `a + 2b` is 0, 1, 2 and 3.
fn quadrants<W: Word>(a: W, b: W) -> [W; 4] {
    [!a & !b, a & !b, !a & b, a & b]
}
