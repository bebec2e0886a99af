//! What a search is asked: a table, the allowed gates, a cost and the rules.

use super::circuit::{Circuit, MAX_NODES};
use super::gate::{Gate, GateSet, Node};
use super::start::Formulas;
use super::temper;
use super::word::Word;
use crate::random::Random;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objective {
    /// The sum of the gates' weights.
    Weight,
    /// That sum, plus 1 for each copy that two-operand code needs.
    Instructions,
    /// The number of nonlinear gates, and then the weight.
    Nonlinear,
    /// The most gates on a path, and then the weight.
    Depth,
}

pub struct Problem {
    table: Vec<u8>,
    pub(super) inputs: usize,
    outputs: usize,
    pub(super) gates: GateSet,
    pub(super) formulas: Formulas,
    pub(super) objective: Objective,
    pub free_nots: bool,
    pub in_place: bool,
    pub registers: Option<u32>,
    /// Where every run begins. Without one, each begins at a decomposition of the table.
    pub start: Option<Netlist>,
}

impl Problem {
    pub fn new(
        table: Vec<u8>,
        outputs: usize,
        gates: GateSet,
        objective: Objective,
    ) -> Result<Problem, &'static str> {
        if ![8, 16, 32, 64, 128, 256].contains(&table.len()) || !(1..=8).contains(&outputs) {
            return Err("a table needs 3 to 8 input bits and 1 to 8 output bits");
        }
        Ok(Problem {
            inputs: table.len().ilog2() as usize,
            table,
            outputs,
            formulas: Formulas::new(&gates).ok_or("these gates cannot express every function")?,
            gates,
            objective,
            free_nots: false,
            in_place: false,
            registers: None,
            start: None,
        })
    }

    /// Whether the circuits are large, and the cost is nearly that of a network with free complements.
    ///
    /// A quadratic table of five inputs takes no more gates than a table of four, where one walk does well.
    pub(super) fn suits_population(&self) -> bool {
        let is_large = self.inputs > 5 || self.inputs == 5 && self.degree() > 2;
        let counts_gates = self.objective == Objective::Weight && self.registers.is_none();
        is_large && counts_gates && self.gates.is_rich()
    }

    /// The most inputs in a product of the algebraic normal form.
    fn degree(&self) -> u32 {
        let inputs = 0..self.table.len();
        let coefficients = |product: usize| {
            inputs
                .clone()
                .filter(|x| x & !product == 0)
                .fold(0, |sum, x| sum ^ self.table[x])
        };
        let products = inputs.clone().filter(|&product| coefficients(product) != 0);
        products.map(usize::count_ones).max().unwrap_or(0)
    }

    pub(super) fn energy_of_weight(&self) -> u32 {
        temper::GATE / self.gates.lightest_binary
    }

    pub(super) fn register_limit(&self) -> u32 {
        self.registers.unwrap_or(u32::MAX)
    }

    /// The netlist, with each gate that is not allowed built from those that are.
    pub(super) fn circuit_of<W: Word>(
        &self,
        netlist: &Netlist,
    ) -> Result<Circuit<W>, &'static str> {
        let mut circuit = Circuit::new(self.inputs, netlist.input_mask, netlist.output_mask);
        let mut names: Vec<Node> = (0..self.inputs as Node).collect();
        for gate in &netlist.gates {
            let gate = gate.renamed(&names);
            names.push(match self.gates.weight(gate.op) {
                0 => self
                    .formulas
                    .instantiate(&mut circuit, gate.op.table(), gate.operands),
                _ => circuit.push(gate),
            });
            if circuit.nodes() > MAX_NODES {
                return Err("in the allowed gates, the circuit has more than 4,096 nodes");
            }
        }
        circuit.outputs.extend(
            netlist
                .outputs
                .iter()
                .map(|&output| names[usize::from(output)]),
        );
        circuit.sweep(&mut [0; MAX_NODES]);
        Ok(circuit)
    }

    /// The truth table of an output bit.
    pub(super) fn column<W: Word>(&self, bit: usize) -> W {
        W::tabulate(|x| self.table[x % self.table.len()] >> bit & 1 == 1)
    }

    pub(super) fn random_circuit<W: Word>(&self, random: &mut Random) -> Circuit<W> {
        let mut mask = |bits: usize| {
            if self.free_nots {
                random.below(1 << bits) as u8
            } else {
                0
            }
        };
        let inputs = Circuit::new(self.inputs, mask(self.inputs), mask(self.outputs));
        let outputs: Vec<W> = (0..self.outputs).map(|bit| self.column(bit)).collect();
        self.formulas.circuit(inputs, &outputs, random)
    }
}

/// A circuit as callers see it. The inputs are nodes 0 and up, and the gates follow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Netlist {
    pub gates: Vec<Gate>,
    pub outputs: Vec<Node>,
    pub input_mask: u8,
    pub output_mask: u8,
}
