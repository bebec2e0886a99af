//! The moves of the walk: each turns a correct circuit into another correct circuit.

use super::circuit::{keep_names, Circuit, Scratch, MAX_NODES};
use super::gate::{Gate, GateSet, Node, Op};
use super::resub::{Divisors, Spec};
use super::temper;
use super::word::Word;
use crate::random::Random;

/// A helper, an inner gate and an outer one.
const MOST_NEW_GATES: usize = 3;

pub struct Rewriter<W> {
    gates: GateSet,
    /// Present if the masks may change.
    inverter: Option<Op>,
    divisors: Divisors<W>,
    /// The chosen gate and those that depend on it, in order.
    cone: Vec<Node>,
    in_cone: [bool; MAX_NODES],
    flipped: Vec<W>,
    /// The new circuit's name for each node of the old one.
    names: Scratch,
}

impl<W: Word> Rewriter<W> {
    pub fn new(gates: &GateSet, free_nots: bool) -> Self {
        Rewriter {
            gates: gates.clone(),
            inverter: gates.inverter.filter(|_| free_nots),
            divisors: Divisors::with_capacity(MAX_NODES),
            cone: Vec::new(),
            in_cone: [false; MAX_NODES],
            flipped: Vec::new(),
            names: [0; MAX_NODES],
        }
    }

    /// Makes `new` a random neighbour of `old`, or returns false. `old` is only borrowed as scratch space.
    #[inline]
    pub fn propose(
        &mut self,
        old: &mut Circuit<W>,
        new: &mut Circuit<W>,
        may_grow: bool,
        random: &mut Random,
    ) -> bool {
        let nodes = old.nodes();
        if nodes == old.inputs || nodes + MOST_NEW_GATES > MAX_NODES {
            return false;
        }
        match self.inverter {
            Some(inverter) if random.percent(temper::FLIP_MASK) => {
                self.flip_mask(old, new, inverter, random)
            }
            _ => {
                let node = old.inputs + random.below(nodes - old.inputs);
                let spec = self.spec_of(old, node);
                let replacement = self.replacement(old, node, spec, may_grow, random);
                if let Some(replacement) = replacement {
                    self.substitute(old, new, nodes, replacement);
                }
                old.gates.truncate(nodes);
                old.values.truncate(nodes);
                if replacement.is_none() {
                    return false;
                }
            }
        }
        if self.inverter.is_some() {
            absorb_output_nots(new);
        }
        new.sweep(&mut self.names);
        true
    }

    /// Flips a gate to learn on which inputs it matters, and splits the nodes into its cone and the divisors.
    #[inline]
    fn spec_of(&mut self, circuit: &Circuit<W>, node: usize) -> Spec<W> {
        let nodes = circuit.nodes();
        self.flipped.clone_from(&circuit.values);
        self.flipped[node] = !circuit.values[node];
        self.in_cone[..node].fill(false);
        self.in_cone[node] = true;
        self.divisors.reset(circuit, node);
        self.cone.resize(nodes, 0);
        self.cone[0] = node as Node;
        let mut inside = 1;
        for later in node + 1..nodes {
            let gate = circuit.gates[later];
            self.flipped[later] = gate.evaluate(&self.flipped);
            let [a, b, c] = gate.operands.map(usize::from);
            let depends = self.in_cone[a] | self.in_cone[b] | self.in_cone[c];
            self.in_cone[later] = depends;
            self.divisors
                .push_if(!depends, later, circuit.values[later]);
            self.cone[inside] = later as Node;
            inside += usize::from(depends);
        }
        self.cone.truncate(inside);
        let outputs = circuit.outputs.iter().map(|&output| usize::from(output));
        Spec {
            value: circuit.values[node],
            care: outputs.fold(W::ZERO, |care, output| {
                care | (self.flipped[output] ^ circuit.values[output])
            }),
        }
    }

    /// A node that can stand in for `node`. The new gates that it needs are appended to `circuit`.
    #[inline]
    fn replacement(
        &mut self,
        circuit: &mut Circuit<W>,
        node: usize,
        spec: Spec<W>,
        may_grow: bool,
        random: &mut Random,
    ) -> Option<Node> {
        if let Some(existing) = self.divisors.existing(spec, random) {
            if random.percent(temper::TAKE_EXISTING) {
                return Some(existing);
            }
        }
        let one_gate = match may_grow {
            true => temper::ONE_GATE_IF_MAY_GROW,
            false => temper::ONE_GATE_OTHERWISE,
        };
        if random.percent(one_gate) {
            let current = Some(circuit.gates[node]);
            if let Some(gate) = self.divisors.one_gate(spec, &self.gates, current, random) {
                return Some(circuit.push(gate));
            }
        }
        // Two gates for one mean growth, unless an operand of the old gate goes too.
        let operands = circuit.gates[node].operands;
        if !may_grow
            && !operands[..circuit.gates[node].op.arity()]
                .iter()
                .any(|&each| circuit.is_private(each))
        {
            return None;
        }
        if random.percent(temper::ADD_HELPER) {
            let op = random.pick(&self.gates.ops);
            let operands = [(); 3].map(|()| random.pick(self.divisors.nodes()));
            let helper = circuit.push(Gate::new(op, &operands[..op.arity()]));
            self.divisors.push_if(
                true,
                usize::from(helper),
                circuit.values[usize::from(helper)],
            );
        }
        let gate = self
            .divisors
            .two_gates(spec, &self.gates, circuit, random)?;
        Some(circuit.push(gate))
    }

    /// Copies `old`, whose new gates begin at `nodes`, with `replacement` for the first gate of the cone.
    #[inline]
    fn substitute(
        &mut self,
        old: &Circuit<W>,
        new: &mut Circuit<W>,
        nodes: usize,
        replacement: Node,
    ) {
        let replaced = usize::from(self.cone[0]);
        new.copy_prefix(old, replaced);
        keep_names(&mut self.names[..replaced]);
        for &divisor in self.divisors.nodes()[replaced..]
            .iter()
            .take_while(|&&node| usize::from(node) < nodes)
        {
            let node = usize::from(divisor);
            self.names[node] = new.nodes() as Node;
            new.gates.push(old.gates[node].renamed(&self.names));
            new.values.push(old.values[node]);
        }
        for node in nodes..old.nodes() {
            self.names[node] = new.add(old.gates[node].renamed(&self.names));
        }
        self.names[replaced] = self.names[usize::from(replacement)];
        for node in self.cone[1..].iter().map(|&node| usize::from(node)) {
            self.names[node] = new.add(old.gates[node].renamed(&self.names));
        }
        new.copy_outputs(old, &self.names);
    }

    /// Changes one bit of a mask, and makes up for it with a NOT that later moves may remove.
    fn flip_mask(
        &mut self,
        old: &Circuit<W>,
        new: &mut Circuit<W>,
        inverter: Op,
        random: &mut Random,
    ) {
        let bit = random.below(old.inputs);
        new.copy_prefix(old, old.inputs);
        new.input_mask ^= 1 << bit;
        new.values[bit] = !new.values[bit];
        keep_names(&mut self.names[..old.inputs]);
        self.names[bit] = new.add(Gate::new(inverter, &[bit as Node]));
        for node in old.inputs..old.nodes() {
            self.names[node] = new.add(old.gates[node].renamed(&self.names));
        }
        new.copy_outputs(old, &self.names);
    }
}

/// Moves into the output mask each inverter that is an output.
#[inline]
fn absorb_output_nots<W: Word>(circuit: &mut Circuit<W>) {
    for (bit, output) in circuit.outputs.iter_mut().enumerate() {
        let node = usize::from(*output);
        let operand = circuit.gates[node].operands[0];
        if node >= circuit.inputs && circuit.values[usize::from(operand)] == !circuit.values[node] {
            *output = operand;
            circuit.output_mask ^= 1 << bit;
        }
    }
}
