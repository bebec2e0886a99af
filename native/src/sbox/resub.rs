//! Resubstitution: finds a random way to compute a partly specified function from given nodes.

use super::circuit::Circuit;
use super::gate::{Gate, GateSet, Node, Op};
use super::random::Random;
use super::tune;
use super::word::Word;

/// Values are compared this many at a time, in loops that the compiler turns into vector code.
const LANES: usize = 16;

/// A function that must equal `value` on the inputs in `care`, and is free elsewhere.
#[derive(Clone, Copy)]
pub struct Spec<W> {
    pub value: W,
    pub care: W,
}

impl<W: Word> Spec<W> {
    #[inline]
    fn admits(self, value: W) -> bool {
        (value ^ self.value) & self.care == W::ZERO
    }

    /// What `x` must be for `offset ^ (slope & x)` to meet this spec, if any `x` can.
    #[inline]
    fn through(self, offset: W, slope: W) -> Option<Spec<W>> {
        let value = self.value ^ offset;
        (value & self.care & !slope == W::ZERO).then_some(Spec {
            value,
            care: self.care & slope,
        })
    }

    /// A bit for each of `values` that meets the spec.
    #[inline]
    fn matches(self, values: &[W; LANES]) -> u32 {
        let lanes = values.iter().enumerate();
        lanes
            .fold(0u16, |found, (lane, &value)| {
                found | u16::from(self.admits(value)) << lane
            })
            .into()
    }
}

/// The nodes that a replacement may read.
#[derive(Default)]
pub struct Divisors<W> {
    pub nodes: Vec<Node>,
    values: Vec<W>,
    found: Vec<Gate>,
}

impl<W: Word> Divisors<W> {
    pub fn new() -> Self {
        Divisors {
            nodes: Vec::new(),
            values: Vec::new(),
            found: Vec::new(),
        }
    }

    /// Call after changing `nodes`.
    #[inline]
    pub fn load(&mut self, circuit: &Circuit<W>) {
        self.values.clear();
        self.values.extend(
            self.nodes
                .iter()
                .map(|&node| circuit.values[usize::from(node)]),
        );
        self.values
            .resize(self.nodes.len().next_multiple_of(LANES), W::ZERO);
    }

    /// Calls `visit` with the position of each of the first `count` divisors that meets the spec.
    #[inline]
    fn scan(values: &[W], count: usize, spec: Spec<W>, mut visit: impl FnMut(usize)) {
        for (chunk, lanes) in values.as_chunks::<LANES>().0.iter().enumerate() {
            let mut found = spec.matches(lanes);
            while found != 0 {
                let position = chunk * LANES + found.trailing_zeros() as usize;
                if position < count {
                    visit(position);
                }
                found &= found - 1;
            }
        }
    }

    /// A divisor that meets the spec as it is.
    #[inline]
    pub fn existing(&self, spec: Spec<W>, random: &mut Random) -> Option<Node> {
        let (mut chosen, mut seen) = (None, 0);
        Self::scan(&self.values, self.nodes.len(), spec, |position| {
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
        let Divisors {
            nodes,
            values,
            found,
        } = self;
        found.clear();
        if gates.has_not {
            let inverse = Spec {
                value: !spec.value,
                ..spec
            };
            Self::scan(values, nodes.len(), inverse, |a| {
                found.push(Gate::new(Op::NOT, &[nodes[a]]))
            });
        }
        for &op in &gates.binary {
            for (a, &value) in values[..nodes.len()].iter().enumerate() {
                let (offset, slope) = op.offset_and_slope(value);
                if let Some(rest) = spec.through(offset, slope) {
                    let count = if op.commutes() {
                        a + usize::from(!gates.has_not)
                    } else {
                        nodes.len()
                    };
                    Self::scan(values, count, rest, |b| {
                        found.push(Gate::new(op, &[nodes[a], nodes[b]]))
                    });
                }
            }
        }
        if gates.has_ternary {
            self.ternary_gates(spec, random);
        }
        if let Some(Gate {
            op,
            operands: [a, b, _],
        }) = except
        {
            self.found.retain(|gate| {
                Some(*gate) != except && !(op.commutes() && *gate == Gate::new(op, &[b, a]))
            });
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
        for _ in 0..tune(0) {
            let (outer, rest) = self.outer_gate(spec, gates, inner, random);
            if let Some(gate) = rest.and_then(|rest| self.one_gate(rest, gates, None, random)) {
                circuit.push(gate);
                return Some(outer);
            }
        }
        None
    }

    /// A random gate on `inner` and divisors, and what `inner` must be for the gate to meet the spec.
    #[inline]
    fn outer_gate(
        &self,
        spec: Spec<W>,
        gates: &GateSet,
        inner: Node,
        random: &mut Random,
    ) -> (Gate, Option<Spec<W>>) {
        let a = random.below(self.nodes.len());
        let (op, operands) = if gates.has_ternary {
            let b = random.below(self.nodes.len());
            // Where the spec is constant the gate ignores `inner`, which leaves it the most freedom.
            let table = quadrants(self.values[a], self.values[b])
                .into_iter()
                .enumerate()
                .map(|(k, quadrant)| {
                    let part = Spec {
                        care: spec.care & quadrant,
                        ..spec
                    };
                    let column: u8 = if part.admits(W::ZERO) {
                        0x00
                    } else if part.admits(!W::ZERO) {
                        0x11
                    } else {
                        random.pick(&[0x01, 0x10])
                    };
                    column << k
                });
            let op = Op::from_table(table.sum());
            if op.arity() < 3 {
                return (Gate::new(op, &[inner]), None);
            }
            (op, [Some(a), Some(b), None])
        } else {
            match random.pick(&gates.ops) {
                Op::NOT if !random.percent(tune(1)) => return (Gate::new(Op::NOT, &[inner]), None),
                Op::NOT => (Op::NOT, [None; 3]),
                op if !op.commutes() && random.percent(50) => (op, [None, Some(a), Some(a)]),
                op if !gates.has_not && random.percent(10) => (op, [None; 3]),
                op => (op, [Some(a), None, None]),
            }
        };
        let with = |inner: W| {
            op.apply(operands.map(|operand| operand.map_or(inner, |at| self.values[at])))
        };
        let gate = Gate {
            op,
            operands: operands.map(|operand| operand.map_or(inner, |at| self.nodes[at])),
        };
        (
            gate,
            spec.through(with(W::ZERO), with(W::ZERO) ^ with(!W::ZERO)),
        )
    }

    /// Adds a gate for each three divisors of which the spec is a function.
    fn ternary_gates(&mut self, spec: Spec<W>, random: &mut Random) {
        let (ones, zeros) = (spec.value & spec.care, !spec.value & spec.care);
        for a in 0..self.nodes.len() {
            for b in 0..a {
                let quadrants = quadrants(self.values[a], self.values[b]);
                for (c, &value) in self.values[..b].iter().enumerate() {
                    let octant = |k: usize| quadrants[k & 3] & (value ^ W::spread(!k as u8, 2));
                    let meets = |k, set: W| octant(k) & set != W::ZERO;
                    if (0..8).all(|k| !(meets(k, ones) && meets(k, zeros))) {
                        let rows = |set| (0..8).map(|k| u8::from(meets(k, set)) << k).sum::<u8>();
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
