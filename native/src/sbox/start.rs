//! Some correct circuit for a table, from any complete gate set: the place where a walk starts.

use super::circuit::{Circuit, MAX_NODES};
use super::gate::{Gate, GateSet, Node, Op};
use super::word::Word;
use crate::random::Random;

/// Truth tables of three variables, and of `a ^ (b & c)`.
const VARIABLES: [u8; 3] = [0xAA, 0xCC, 0xF0];
const DAVIO: u8 = 0x6A;

/// For each function of three variables, the last gate of a lightest formula and its operands.
pub struct Formulas {
    last_gates: [Option<(Op, [u8; 3])>; 256],
    weights: [u32; 256],
}

impl Formulas {
    /// `None` if the gates cannot express every function.
    pub fn new(gates: &GateSet) -> Option<Formulas> {
        let mut formulas = [None; 256];
        let mut sizes = [u32::MAX; 256];
        for variable in VARIABLES {
            sizes[usize::from(variable)] = 0;
        }
        // Three-operand gates are applied to the variables only: that already gives every function.
        let mut improved = true;
        while std::mem::take(&mut improved) {
            let known: Vec<u8> = (0..=255)
                .filter(|&f| sizes[usize::from(f)] != u32::MAX)
                .collect();
            let mut offer = |op: Op, operands: [u8; 3]| {
                let function = op.apply(operands.map(u16::from)) as u8;
                let used = operands[..op.arity()].iter();
                let size = gates.weight(op) + used.map(|&f| sizes[usize::from(f)]).sum::<u32>();
                if size < sizes[usize::from(function)] {
                    sizes[usize::from(function)] = size;
                    formulas[usize::from(function)] = Some((op, operands));
                    improved = true;
                }
            };
            for &op in &gates.ops {
                match op.arity() {
                    1 => known.iter().for_each(|&a| offer(op, [a; 3])),
                    2 => known
                        .iter()
                        .for_each(|&a| known.iter().for_each(|&b| offer(op, [a, b, b]))),
                    _ => offer(op, VARIABLES),
                }
            }
        }
        (!sizes.contains(&u32::MAX)).then_some(Formulas {
            last_gates: formulas,
            weights: sizes,
        })
    }

    pub fn weight(&self, function: u8) -> u32 {
        self.weights[usize::from(function)]
    }

    /// Decomposes each output by the inputs in a random order, down to functions of three.
    pub fn circuit<W: Word>(
        &self,
        mut circuit: Circuit<W>,
        outputs: &[W],
        random: &mut Random,
    ) -> Circuit<W> {
        let mut inputs: Vec<Node> = (0..circuit.inputs as Node).collect();
        for last in 1..inputs.len() {
            inputs.swap(last, random.below(last + 1));
        }
        for (bit, &output) in outputs.iter().enumerate() {
            let value = output ^ W::spread(circuit.output_mask, bit);
            let node = self.decompose(&mut circuit, value, &inputs);
            circuit.outputs.push(node);
        }
        circuit.sweep(&mut [0; MAX_NODES]);
        circuit
    }

    /// A node for `value`, which depends on none but `inputs`.
    fn decompose<W: Word>(&self, circuit: &mut Circuit<W>, value: W, inputs: &[Node]) -> Node {
        if let Some(node) = circuit.find(value) {
            return node;
        }
        let mask = usize::from(circuit.input_mask);
        if let [a, b, c] = *inputs {
            let at = |x: usize| ((x & 1) << a | (x >> 1 & 1) << b | (x >> 2) << c) ^ mask;
            let function = (0..8).map(|x| u8::from(value.at(at(x))) << x);
            return self.instantiate(circuit, function.sum(), [a, b, c]);
        }
        let (input, bit) = (inputs[0], 1 << inputs[0]);
        let cofactor = |at: usize| W::tabulate(|x| value.at(x & !bit | at & bit));
        let (low, high) = (cofactor(mask), cofactor(!mask));
        let base = self.decompose(circuit, low, &inputs[1..]);
        let change = self.decompose(circuit, low ^ high, &inputs[1..]);
        self.instantiate(circuit, DAVIO, [base, input, change])
    }

    /// A node for a function of three nodes.
    pub fn instantiate<W: Word>(
        &self,
        circuit: &mut Circuit<W>,
        function: u8,
        variables: [Node; 3],
    ) -> Node {
        match self.last_gates[usize::from(function)] {
            None => variables[VARIABLES.iter().take_while(|&&v| v != function).count()],
            Some((op, operands)) => {
                let used = operands[..op.arity()].iter();
                let nodes: Vec<Node> = used
                    .map(|&f| self.instantiate(circuit, f, variables))
                    .collect();
                circuit.add(Gate::new(op, &nodes))
            }
        }
    }
}
