//! Searches the cheapest circuit of an S-box by random walks over correct circuits.
//!
//! Nothing here reads a clock or a float, and the walks share nothing. So the result depends only on
//! the problem, the seed, the number of walks and their moves.

mod allocate;
mod bits;
mod circuit;
mod gate;
#[cfg(feature = "python")]
pub mod python;
pub(crate) mod random;
mod resub;
mod rewrite;
mod schedule;
mod start;
mod temper;
#[cfg(test)]
mod tests;
mod walk;
mod word;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

pub use allocate::{Code, Step};
use circuit::{Circuit, MAX_NODES};
pub use gate::{Gate, GateSet, Node, Op};
use random::Random;
use start::Formulas;
use walk::Walk;
use word::Word;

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
    inputs: usize,
    outputs: usize,
    gates: GateSet,
    formulas: Formulas,
    objective: Objective,
    pub free_nots: bool,
    pub in_place: bool,
    pub registers: Option<u32>,
}

impl Problem {
    pub fn new(
        table: Vec<u8>,
        outputs: usize,
        gates: GateSet,
        objective: Objective,
    ) -> Result<Problem, &'static str> {
        if ![8, 16, 32, 64].contains(&table.len()) || !(1..=8).contains(&outputs) {
            return Err("a table needs 3 to 6 input bits and 1 to 8 output bits");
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
        })
    }

    fn energy_of_weight(&self) -> u32 {
        temper::GATE / self.gates.lightest_binary
    }

    fn register_limit(&self) -> u32 {
        self.registers.unwrap_or(u32::MAX)
    }

    /// The netlist, with each gate that is not allowed built from those that are.
    fn circuit_of<W: Word>(&self, netlist: &Netlist) -> Circuit<W> {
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
        }
        circuit.outputs.extend(
            netlist
                .outputs
                .iter()
                .map(|&output| names[usize::from(output)]),
        );
        circuit.sweep(&mut [0; MAX_NODES]);
        circuit
    }

    fn random_circuit<W: Word>(&self, random: &mut Random) -> Circuit<W> {
        let mut mask = |bits: usize| {
            if self.free_nots {
                random.below(1 << bits) as u8
            } else {
                0
            }
        };
        let inputs = Circuit::new(self.inputs, mask(self.inputs), mask(self.outputs));
        let column = |bit: usize| W::tabulate(|x| self.table[x % self.table.len()] >> bit & 1 == 1);
        let outputs: Vec<W> = (0..self.outputs).map(column).collect();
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

pub struct Found {
    pub cost: u32,
    pub netlist: Netlist,
    /// Present for `Objective::Instructions`.
    pub code: Option<Code>,
}

/// A search that can be advanced bit by bit, so that its caller owns the clock and the interrupts.
pub trait Search: Send + Sync {
    /// Makes this many moves in each walk.
    fn advance(&mut self, moves: usize);

    /// `None` while no circuit has met the limit on registers.
    fn best(&self) -> Option<Found>;
}

/// Starts `walks` walks, the first of them from `start`, which must be correct.
pub fn search(
    problem: Problem,
    seed: u64,
    walks: usize,
    threads: usize,
    start: Option<&Netlist>,
) -> Box<dyn Search> {
    match problem.inputs {
        ..=4 => Box::new(Walks::<u16>::new(problem, seed, walks, threads, start)),
        5 => Box::new(Walks::<u32>::new(problem, seed, walks, threads, start)),
        _ => Box::new(Walks::<u64>::new(problem, seed, walks, threads, start)),
    }
}

struct Walks<W> {
    problem: Problem,
    walks: Vec<Walk<W>>,
    /// Not rayon's global pool, which would hang in a forked child. Without one, the caller's thread walks.
    pool: Option<ThreadPool>,
}

impl<W: Word> Walks<W> {
    fn new(
        problem: Problem,
        seed: u64,
        walks: usize,
        threads: usize,
        start: Option<&Netlist>,
    ) -> Self {
        let mut start = start.map(|netlist| problem.circuit_of(netlist));
        let mut seeds = Random::new(seed);
        let walk = |_| Walk::new(&problem, seeds.bits(), start.take());
        let pool =
            (threads > 1).then(|| ThreadPoolBuilder::new().num_threads(threads).build().ok());
        Walks {
            walks: (0..walks).map(walk).collect(),
            problem,
            pool: pool.flatten(),
        }
    }
}

impl<W: Word> Search for Walks<W> {
    fn advance(&mut self, moves: usize) {
        let advance = |walk: &mut Walk<W>| walk.advance(&self.problem, moves);
        match &self.pool {
            Some(pool) => pool.install(|| self.walks.par_iter_mut().for_each(advance)),
            None => self.walks.iter_mut().for_each(advance),
        }
    }

    fn best(&self) -> Option<Found> {
        let records = self.walks.iter().filter_map(|walk| walk.record.as_ref());
        let record = records.min_by_key(|record| record.score)?;
        Some(Found {
            cost: record.score[0],
            netlist: Netlist {
                gates: record.circuit.logic().to_vec(),
                outputs: record.circuit.outputs.clone(),
                input_mask: record.circuit.input_mask,
                output_mask: record.circuit.output_mask,
            },
            code: record.code.clone(),
        })
    }
}
