//! Turns a network into a circuit of the allowed gates, with as few NOTs as it can find.
//!
//! A node can be made in either phase: as it is, or complemented. With AND and OR, `!a & !b` is free if its
//! readers can take `a | b` instead, and `!a & b` is free if `a` is made in the other phase. So one NOT, well
//! placed, often serves a whole circuit. A plan gives each node a preferred phase, and says whether it is worth
//! a NOT. A pass in order then makes the cheapest choice at each gate, and annealing improves the plan.

use std::array::from_fn;

use super::network::Network;
use super::tuning::PLAN_TEMPERATURE;
use crate::random::Random;
use crate::sbox::circuit::{Circuit, MAX_NODES};
use crate::sbox::gate::{Node, Op};
use crate::sbox::problem::Problem;
use crate::sbox::word::Word;

/// One way to make a node.
#[derive(Clone, Copy, Default)]
struct Form {
    /// Bit i is the phase in which operand i is read.
    reads: u8,
    phase: bool,
    function: u8,
    weight: u32,
}

#[derive(Clone, Copy, Default)]
struct Wish {
    phase: bool,
    /// Whether readers may take the node's other phase as if it were free.
    inverted: bool,
}

pub struct Phases<'a, W, const K: usize> {
    problem: &'a Problem,
    network: &'a Network<W, K>,
    /// The phase in which each output wants its node.
    wanted: Vec<bool>,
    not_weight: u32,
    /// All by node.
    forms: Vec<Vec<Form>>,
    plan: Vec<Wish>,
    chosen: Vec<Form>,
    has_not: Vec<bool>,
}

impl<'a, W: Word, const K: usize> Phases<'a, W, K> {
    pub fn new(problem: &'a Problem, network: &'a Network<W, K>) -> Self {
        let numbers = network.gates.len();
        let outputs = network.outputs.iter().enumerate();
        let wanted: Vec<bool> = outputs
            .map(|(bit, &node)| network.value(node) != problem.column(bit))
            .collect();
        let mut plan = vec![Wish::default(); numbers];
        for (&node, &phase) in network.outputs.iter().zip(&wanted) {
            plan[usize::from(node)].phase = phase;
        }
        Phases {
            problem,
            network,
            wanted,
            not_weight: problem.formulas.weight(Op::NOT.table()),
            forms: network
                .gates
                .iter()
                .map(|gate| forms::<K>(problem, gate.table()))
                .collect(),
            plan,
            chosen: vec![Form::default(); numbers],
            has_not: vec![false; numbers],
        }
    }

    /// The lightest circuit that this many changes of plan find.
    pub fn circuit(mut self, changes: usize, random: &mut Random) -> Circuit<W> {
        let gate = self.problem.gates.lightest_binary;
        let mut weight = self.follow_plan();
        let mut best = (weight, self.plan.clone());
        for _ in 0..changes {
            if best.0 <= gate * self.network.size() as u32 {
                break;
            }
            let node = usize::from(random.pick(&self.network.order));
            let old = self.plan[node];
            if random.percent(50) {
                self.plan[node].phase ^= true;
            } else {
                self.plan[node].inverted ^= true;
            }
            let new = self.follow_plan();
            if new > weight + gate * random.exponential(PLAN_TEMPERATURE) / 100 {
                self.plan[node] = old;
                continue;
            }
            weight = new;
            if weight < best.0 {
                best = (weight, self.plan.clone());
            }
        }
        self.plan = best.1;
        self.follow_plan();
        self.build()
    }

    /// Chooses a form for each node, and returns the circuit's weight.
    fn follow_plan(&mut self) -> u32 {
        let (network, mut weight) = (self.network, 0);
        self.has_not.fill(false);
        for input in 0..network.inputs {
            self.chosen[input].phase = self.problem.free_nots && self.plan[input].phase;
        }
        for node in network.order[network.inputs..]
            .iter()
            .map(|&node| usize::from(node))
        {
            let operands = network.gates[node].operands.map(usize::from);
            let mask = |test: &dyn Fn(usize) -> bool| {
                (0..K).map(|i| u8::from(test(operands[i])) << i).sum::<u8>()
            };
            let made = mask(&|operand| self.chosen[operand].phase);
            let unpaid = mask(&|operand| !self.has_not[operand]);
            let unplanned = unpaid & mask(&|operand| !self.plan[operand].inverted);
            let nots = |form: &Form, among: u8| ((form.reads ^ made) & among).count_ones();
            let rank = |form: &&Form| {
                let weight = form.weight + self.not_weight * nots(form, unplanned);
                8 * weight + 4 * u32::from(form.phase != self.plan[node].phase) + nots(form, unpaid)
            };
            let form = *self.forms[node].iter().min_by_key(rank).unwrap();
            self.chosen[node] = form;
            weight += form.weight;
            for (i, operand) in operands.into_iter().enumerate() {
                self.has_not[operand] |= (form.reads ^ made) >> i & 1 == 1;
            }
        }
        if !self.problem.free_nots {
            for (&node, &phase) in network.outputs.iter().zip(&self.wanted) {
                self.has_not[usize::from(node)] |= self.chosen[usize::from(node)].phase != phase;
            }
        }
        weight + self.not_weight * self.has_not.iter().map(|&has| u32::from(has)).sum::<u32>()
    }

    fn build(&self) -> Circuit<W> {
        let (network, formulas) = (self.network, &self.problem.formulas);
        let is_masked = |input: usize| {
            (network.values[input] != W::variable(input)) != self.chosen[input].phase
        };
        let input_mask = (0..network.inputs)
            .map(|input| u8::from(is_masked(input)) << input)
            .sum();
        let mut circuit = Circuit::new(network.inputs, input_mask, 0);
        let mut names: Vec<Node> = (0..network.gates.len() as Node).collect();
        let read = |circuit: &mut Circuit<W>, names: &[Node], node: Node, phase: bool| {
            let name = names[usize::from(node)];
            match self.chosen[usize::from(node)].phase == phase {
                true => name,
                false => formulas.instantiate(circuit, Op::NOT.table(), [name; 3]),
            }
        };
        for node in network.order[network.inputs..]
            .iter()
            .map(|&node| usize::from(node))
        {
            let (form, operands) = (self.chosen[node], network.gates[node].operands);
            let operands = from_fn(|i| i.min(K - 1))
                .map(|i| read(&mut circuit, &names, operands[i], form.reads >> i & 1 == 1));
            names[node] = formulas.instantiate(&mut circuit, form.function, operands);
        }
        for (bit, (&node, &wanted)) in network.outputs.iter().zip(&self.wanted).enumerate() {
            let phase = if self.problem.free_nots {
                self.chosen[usize::from(node)].phase
            } else {
                wanted
            };
            circuit.output_mask |= u8::from(phase != wanted) << bit;
            let output = read(&mut circuit, &names, node, phase);
            circuit.outputs.push(output);
        }
        circuit.sweep(&mut [0; MAX_NODES]);
        circuit
    }
}

/// The lightest ways to make a gate of this truth table. The others have NOTs inside that no one could share.
fn forms<const K: usize>(problem: &Problem, table: u8) -> Vec<Form> {
    let form = |phases: u8| {
        let (reads, phase) = (phases >> 1, phases & 1 == 1);
        let function = (0..8)
            .map(|row| (table >> (row ^ reads) & 1 ^ u8::from(phase)) << row)
            .sum();
        Form {
            reads,
            phase,
            function,
            weight: problem.formulas.weight(function),
        }
    };
    let mut forms: Vec<Form> = (0..2 << K).map(form).collect();
    let lightest = forms.iter().map(|form| form.weight).min();
    forms.retain(|form| Some(form.weight) == lightest);
    forms
}
