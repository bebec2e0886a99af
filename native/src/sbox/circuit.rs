//! Circuits in topological order, with the truth table of every node.

use super::gate::{Gate, Node, Op};
use super::word::Word;

/// No decomposition of eight inputs and eight outputs is larger, and no walk grows past it.
pub const MAX_NODES: usize = 4096;

/// Room for a number for each node, lent by the caller so that a move allocates nothing.
pub type Scratch = [Node; MAX_NODES];

/// Computes `table[x ^ input_mask] ^ output_mask`. Truth tables are indexed by `x ^ input_mask`.
#[derive(Clone, Debug)]
pub struct Circuit<W> {
    pub inputs: usize,
    /// One entry for each node. Those of the inputs are placeholders.
    pub gates: Vec<Gate>,
    pub values: Vec<W>,
    pub outputs: Vec<Node>,
    pub input_mask: u8,
    pub output_mask: u8,
}

impl<W: Word> Circuit<W> {
    /// The inputs alone.
    pub fn new(inputs: usize, input_mask: u8, output_mask: u8) -> Self {
        Circuit {
            inputs,
            gates: vec![Gate::new(Op::NOT, &[0]); inputs],
            values: (0..inputs)
                .map(|bit| W::variable(bit) ^ W::spread(input_mask, bit))
                .collect(),
            outputs: Vec::new(),
            input_mask,
            output_mask,
        }
    }

    #[inline]
    pub fn nodes(&self) -> usize {
        self.values.len()
    }

    /// The gates, without the placeholders of the inputs.
    #[inline]
    pub fn logic(&self) -> &[Gate] {
        &self.gates[self.inputs..]
    }

    /// Becomes the first `nodes` nodes of `other`, with its masks and no outputs.
    #[inline]
    pub fn copy_prefix(&mut self, other: &Self, nodes: usize) {
        self.gates.clear();
        self.gates.extend_from_slice(&other.gates[..nodes]);
        self.values.clear();
        self.values.extend_from_slice(&other.values[..nodes]);
        self.outputs.clear();
        self.input_mask = other.input_mask;
        self.output_mask = other.output_mask;
    }

    #[inline]
    pub fn find(&self, value: W) -> Option<Node> {
        let node = self.values.iter().position(|&other| other == value)?;
        Some(node as Node)
    }

    /// Appends a gate, even if another node has its value.
    #[inline]
    pub fn push(&mut self, gate: Gate) -> Node {
        self.values.push(gate.evaluate(&self.values));
        self.gates.push(gate);
        (self.nodes() - 1) as Node
    }

    /// The node with this gate's value: an earlier one if there is one, else the gate itself.
    #[inline]
    pub fn add(&mut self, gate: Gate) -> Node {
        let value = gate.evaluate(&self.values);
        self.find(value).unwrap_or_else(|| {
            self.values.push(value);
            self.gates.push(gate);
            (self.nodes() - 1) as Node
        })
    }

    /// Drops the gates that no output depends on.
    #[inline]
    pub fn sweep(&mut self, names: &mut Scratch) {
        let nodes = self.nodes();
        let live = &mut names[..nodes];
        live.fill(0);
        for &output in &self.outputs {
            live[usize::from(output)] = 1;
        }
        let mut all_live = 1;
        for node in (self.inputs..nodes).rev() {
            let is_live = live[node];
            all_live &= is_live;
            for operand in self.gates[node].operands {
                live[usize::from(operand)] |= is_live;
            }
        }
        if all_live == 1 {
            return;
        }
        keep_names(&mut names[..self.inputs]);
        let mut kept = self.inputs;
        for node in self.inputs..nodes {
            let is_live = std::mem::replace(&mut names[node], kept as Node);
            self.gates[kept] = self.gates[node].renamed(names);
            self.values[kept] = self.values[node];
            kept += usize::from(is_live);
        }
        self.gates.truncate(kept);
        self.values.truncate(kept);
        for output in &mut self.outputs {
            *output = names[usize::from(*output)];
        }
    }

    /// Becomes `other` with its gates in the given order.
    pub fn copy_in_order(&mut self, other: &Self, order: &[Node], names: &mut Scratch) {
        self.copy_prefix(other, other.inputs);
        keep_names(&mut names[..self.inputs]);
        for node in order.iter().map(|&node| usize::from(node)) {
            names[node] = self.nodes() as Node;
            self.gates.push(other.gates[node].renamed(names));
            self.values.push(other.values[node]);
        }
        self.copy_outputs(other, names);
    }

    /// Takes the outputs of `other`, whose nodes have these names here.
    #[inline]
    pub fn copy_outputs(&mut self, other: &Self, names: &[Node]) {
        let outputs = other.outputs.iter();
        self.outputs
            .extend(outputs.map(|&output| names[usize::from(output)]));
    }

    /// Whether `node` is a gate that is no output and has one reader, and so dies with that reader.
    #[inline]
    pub fn is_private(&self, node: Node) -> bool {
        let reads = |&&Gate {
                         operands: [a, b, c],
                         ..
                     }: &&Gate| (a == node) | (b == node) | (c == node);
        usize::from(node) >= self.inputs
            && !self.outputs.contains(&node)
            && self.logic().iter().filter(reads).count() == 1
    }

    /// The most gates on a path to any output, and the sum of that figure over the outputs.
    pub fn depths(&self, levels: &mut Scratch) -> (u32, u32) {
        levels[..self.inputs].fill(0);
        for node in self.inputs..self.nodes() {
            let [a, b, c] = self.gates[node].renamed(levels).operands;
            levels[node] = 1 + a.max(b).max(c);
        }
        let depths = self
            .outputs
            .iter()
            .map(|&output| u32::from(levels[usize::from(output)]));
        depths.fold((0, 0), |(most, sum), depth| (most.max(depth), sum + depth))
    }
}

/// Records that the first nodes keep their names.
#[inline]
pub fn keep_names(names: &mut [Node]) {
    for (node, name) in names.iter_mut().enumerate() {
        *name = node as Node;
    }
}
