//! A circuit in which complements cost nothing, changed in place one gate at a time.

use super::divisors::{Divisors, Target};
use super::lut::Lut;
use crate::sbox::circuit::Circuit;
use crate::sbox::gate::Node;
use crate::sbox::word::Word;

/// A node keeps its number for life, so a change of order renames nothing.
#[derive(Clone)]
pub struct Network<W, const K: usize> {
    pub inputs: usize,
    /// By node. Those of the inputs are placeholders.
    pub gates: Vec<Lut<K>>,
    pub values: Vec<W>,
    /// How many operands and outputs name each node. A gate with none is dead, and its number is in `free`.
    readers: Vec<u16>,
    free: Vec<Node>,
    /// The inputs, then the live gates in topological order.
    pub order: Vec<Node>,
    /// Each has the value of its output, or the complement.
    pub outputs: Vec<Node>,
}

/// A network as one of its gates sees it.
pub struct Cut<W> {
    /// The gate and those that depend on it, in order.
    cone: Vec<Node>,
    /// All other nodes, in order.
    rest: Vec<Node>,
    /// For each node of the cone, its value if the gate were flipped.
    flipped: Vec<W>,
    in_cone: Vec<bool>,
}

impl<W> Default for Cut<W> {
    fn default() -> Self {
        Cut {
            cone: Vec::new(),
            rest: Vec::new(),
            flipped: Vec::new(),
            in_cone: Vec::new(),
        }
    }
}

impl<W: Word, const K: usize> Network<W, K> {
    pub fn new(circuit: &Circuit<W>) -> Self {
        let gates: Vec<Lut<K>> = circuit.gates.iter().copied().map(Lut::of).collect();
        let mut readers = vec![0; circuit.nodes()];
        let operands = gates[circuit.inputs..]
            .iter()
            .flat_map(|gate| &gate.operands);
        for &node in operands.chain(&circuit.outputs) {
            readers[usize::from(node)] += 1;
        }
        Network {
            inputs: circuit.inputs,
            gates,
            values: circuit.values.clone(),
            readers,
            free: Vec::new(),
            order: (0..circuit.nodes() as Node).collect(),
            outputs: circuit.outputs.clone(),
        }
    }

    /// The number of gates.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.order.len() - self.inputs
    }

    #[inline(always)]
    pub fn value(&self, node: Node) -> W {
        self.values[usize::from(node)]
    }

    #[inline(always)]
    pub fn gate(&self, node: Node) -> Option<Lut<K>> {
        (usize::from(node) >= self.inputs).then(|| self.gates[usize::from(node)])
    }

    /// The live gate with the next number, round and round. There must be one.
    #[inline(always)]
    pub fn gate_after(&self, node: Node) -> Node {
        let mut numbers = (usize::from(node) + 1..self.gates.len()).chain(self.inputs..);
        numbers
            .find(|&next| next >= self.inputs && self.readers[next] > 0)
            .unwrap() as Node
    }

    /// Whether `node` is a gate that only `reader` reads, and so dies if `reader` lets go of it.
    #[inline(always)]
    pub fn is_private(&self, node: Node, reader: &Lut<K>) -> bool {
        let reads = reader.operands.iter().filter(|&&operand| operand == node);
        (usize::from(node) >= self.inputs)
            & (usize::from(self.readers[usize::from(node)]) == reads.count())
    }

    /// Flips a gate to learn on which inputs it matters, and finds the nodes that it may read.
    #[inline(always)]
    pub fn cut(&self, node: Node, cut: &mut Cut<W>, divisors: &mut Divisors<W>) -> Target<W> {
        let (nodes, numbers) = (self.order.len(), self.gates.len());
        let position = self.order.iter().position(|&each| each == node).unwrap();
        cut.in_cone.clear();
        cut.in_cone.resize(numbers, false);
        cut.in_cone[usize::from(node)] = true;
        cut.rest.clone_from(&self.order);
        cut.cone.clear();
        cut.cone.resize(nodes, node);
        let (in_cone, cone, rest) = (&mut cut.in_cone[..], &mut cut.cone[..], &mut cut.rest[..]);
        let (mut inside, mut outside) = (1, position);
        for &later in &self.order[position + 1..] {
            let operands = self.gates[usize::from(later)].operands.iter();
            let depends = operands.fold(false, |any, &each| any | in_cone[usize::from(each)]);
            in_cone[usize::from(later)] = depends;
            // Writing to both lists spares a branch that no processor predicts.
            (cone[inside], rest[outside]) = (later, later);
            inside += usize::from(depends);
            outside += usize::from(!depends);
        }
        cut.cone.truncate(inside);
        cut.rest.truncate(outside);
        divisors.reset(&cut.rest, &self.values);

        cut.flipped.clone_from(&self.values);
        let flipped = &mut cut.flipped[..];
        flipped[usize::from(node)] = !self.value(node);
        for later in cut.cone[1..].iter().map(|&later| usize::from(later)) {
            flipped[later] = self.gates[later].evaluate(flipped);
        }
        let outputs = self.outputs.iter().map(|&output| usize::from(output));
        let care = outputs.fold(W::ZERO, |care, output| {
            care | (flipped[output] ^ self.values[output])
        });
        Target {
            on: self.value(node) & care,
            off: !self.value(node) & care,
        }
    }

    /// Adds a gate on divisors of the cut, for the replacement that follows to read.
    #[inline(always)]
    pub fn insert(&mut self, cut: &mut Cut<W>, gate: Lut<K>) -> Node {
        let node = self.free.pop().unwrap_or_else(|| {
            self.gates.push(gate);
            self.values.push(W::ZERO);
            self.readers.push(0);
            (self.gates.len() - 1) as Node
        });
        self.gates[usize::from(node)] = gate;
        self.values[usize::from(node)] = gate.evaluate(&self.values);
        self.retain(&gate.operands);
        cut.rest.push(node);
        node
    }

    /// Puts `gate`, which meets the cut's target, in the place of the cut's gate.
    #[inline(always)]
    pub fn replace(&mut self, cut: &Cut<W>, gate: Lut<K>) {
        let node = usize::from(cut.cone[0]);
        let changed = gate.evaluate(&self.values) ^ self.values[node];
        if changed != W::ZERO {
            for each in cut.cone.iter().map(|&each| usize::from(each)) {
                let value = &mut self.values[each];
                *value = *value ^ ((*value ^ cut.flipped[each]) & changed);
            }
        }
        self.order.clone_from(&cut.rest);
        self.order.extend_from_slice(&cut.cone);
        let old = std::mem::replace(&mut self.gates[node], gate);
        self.retain(&gate.operands);
        self.release(&old.operands);
    }

    /// Hands the readers of `node` to an earlier node that has its value, or the complement.
    pub fn merge(&mut self, node: Node, into: Node) {
        let is_complement = self.value(node) != self.value(into);
        for &reader in &self.order[self.inputs..] {
            let gate = &mut self.gates[usize::from(reader)];
            for position in 0..K {
                if gate.operands[position] == node {
                    gate.operands[position] = into;
                    if is_complement {
                        gate.complement_operand(position);
                    }
                }
            }
        }
        for output in self.outputs.iter_mut().filter(|output| **output == node) {
            *output = into;
        }
        self.readers[usize::from(into)] +=
            std::mem::replace(&mut self.readers[usize::from(node)], 1);
        self.release(&[node]);
    }

    #[inline(always)]
    fn retain(&mut self, nodes: &[Node]) {
        for &node in nodes {
            self.readers[usize::from(node)] += 1;
        }
    }

    #[inline(always)]
    fn release(&mut self, nodes: &[Node]) {
        for &node in nodes {
            self.readers[usize::from(node)] -= 1;
            if self.readers[usize::from(node)] == 0 {
                self.remove(node);
            }
        }
    }

    fn remove(&mut self, node: Node) {
        if let Some(gate) = self.gate(node) {
            let position = self.order.iter().position(|&each| each == node).unwrap();
            self.order.remove(position);
            self.free.push(node);
            self.release(&gate.operands);
        }
    }
}
