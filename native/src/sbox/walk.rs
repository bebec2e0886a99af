//! One random walk over correct circuits, which remembers the best that it has met.
//!
//! The walk follows an energy: the cost, smoothed so that a step toward a better circuit shows.

use std::mem::swap;

use super::allocate::{Allocator, Code};
use super::circuit::{Circuit, Scratch, MAX_NODES};
use super::rewrite::Rewriter;
use super::schedule::{Charges, Price, Scheduler};
use super::temper::{self, GATE};
use super::word::Word;
use super::{Objective, Problem, Walker};
use crate::random::Random;

/// The cost, then two measures that break ties. Less is better.
pub type Score = [u32; 3];

pub struct Record<W> {
    pub score: Score,
    pub circuit: Circuit<W>,
    pub code: Option<Code>,
}

impl<W: Word> Record<W> {
    /// For `Objective::Weight`.
    pub fn by_weight(problem: &Problem, circuit: Circuit<W>) -> Self {
        let weight = circuit
            .logic()
            .iter()
            .map(|gate| problem.gates.weight(gate.op))
            .sum();
        let depth = circuit.depths(&mut [0; MAX_NODES]).0;
        Record {
            score: [weight, weight, depth],
            circuit,
            code: None,
        }
    }
}

pub struct Walk<W> {
    record: Option<Record<W>>,
    random: Random,
    rewriter: Rewriter<W>,
    /// Present if the order of the gates matters.
    scheduler: Option<Scheduler>,
    /// The problem's start, in the allowed gates.
    origin: Option<Circuit<W>>,
    current: Circuit<W>,
    proposal: Circuit<W>,
    energy: u32,
    /// The lowest energy since the last start, and since the first.
    lowest: u32,
    lowest_ever: u32,
    temperature: u32,
    patience: usize,
    scratch: Scratch,
}

impl<W: Word> Walk<W> {
    pub fn new(
        problem: &Problem,
        seed: u64,
        origin: Option<Circuit<W>>,
        resume: Option<Circuit<W>>,
    ) -> Self {
        let counts_copies = problem.objective == Objective::Instructions;
        let charges = Charges {
            copy: if counts_copies {
                problem.energy_of_weight()
            } else {
                0
            },
            overflow: temper::register_over_limit(problem),
            registers: problem.register_limit(),
            in_place: problem.in_place && counts_copies,
        };
        let mut walk = Walk {
            record: None,
            random: Random::new(seed),
            rewriter: Rewriter::new(&problem.gates, problem.free_nots),
            scheduler: (counts_copies || problem.registers.is_some())
                .then(|| Scheduler::new(charges)),
            origin,
            current: Circuit::new(problem.inputs, 0, 0),
            proposal: Circuit::new(problem.inputs, 0, 0),
            energy: u32::MAX,
            lowest: u32::MAX,
            lowest_ever: u32::MAX,
            temperature: 0,
            patience: 0,
            scratch: [0; MAX_NODES],
        };
        walk.start(problem, resume);
        walk
    }

    fn start(&mut self, problem: &Problem, circuit: Option<Circuit<W>>) {
        self.proposal = circuit
            .or_else(|| self.origin.clone())
            .unwrap_or_else(|| problem.random_circuit(&mut self.random));
        self.lowest = u32::MAX;
        self.consider(problem, u32::MAX, temper::ORDERS_AFTER_START);
    }

    /// Moves to the proposal if its energy is at most `limit`.
    #[inline]
    fn consider(&mut self, problem: &Problem, limit: u32, orders: usize) {
        let logic = self.proposal.logic();
        let weight: u32 = logic.iter().map(|gate| problem.gates.weight(gate.op)).sum();
        let (cost, bias) = match problem.objective {
            Objective::Weight | Objective::Instructions => (weight, 0),
            Objective::Nonlinear => {
                let count = logic.iter().filter(|gate| !gate.op.is_linear()).count() as u32;
                (count, count * temper::NONLINEAR_GATE)
            }
            Objective::Depth => {
                let (depth, sum) = self.proposal.depths(&mut self.scratch);
                (depth, depth * temper::LEVEL + sum * temper::OUTPUT_LEVEL)
            }
        };
        let energy = weight * problem.energy_of_weight() + bias;
        let Some(room) = limit.checked_sub(energy) else {
            return;
        };
        let mut price = Price::default();
        match &mut self.scheduler {
            None => swap(&mut self.current, &mut self.proposal),
            Some(scheduler) => {
                let Some((found, order)) = scheduler.order(&self.proposal, room, orders) else {
                    return;
                };
                self.current
                    .copy_in_order(&self.proposal, order, &mut self.scratch);
                price = found;
            }
        }
        self.energy = energy + price.penalty;
        if self.energy < self.lowest {
            self.lowest = self.energy;
            self.lowest_ever = self.lowest_ever.min(self.energy);
            self.temperature = temper::temperature(problem, self.current.nodes());
            self.patience = temper::patience(problem, self.energy == self.lowest_ever);
        }
        if price.registers <= problem.register_limit() {
            self.keep_if_best(problem, cost, weight, price);
        }
    }

    #[inline]
    fn keep_if_best(&mut self, problem: &Problem, cost: u32, weight: u32, price: Price) {
        let best = self
            .record
            .as_ref()
            .map_or([u32::MAX; 3], |record| record.score);
        if cost > best[0] {
            return;
        }
        let (score, code) = if problem.objective == Objective::Instructions {
            // Within the limit on registers, the penalty is for copies alone.
            if [
                cost + price.penalty / problem.energy_of_weight(),
                price.registers,
                weight,
            ] >= best
            {
                return;
            }
            let code = Allocator::default().code(&self.current, problem.in_place);
            let copies = code.steps.len() - self.current.logic().len();
            if code.registers as u32 > problem.register_limit() {
                return;
            }
            (
                [cost + copies as u32, code.registers as u32, weight],
                Some(code),
            )
        } else {
            (
                [cost, weight, self.current.depths(&mut self.scratch).0],
                None,
            )
        };
        if score < best {
            let circuit = self.current.clone();
            self.record = Some(Record {
                score,
                circuit,
                code,
            });
        }
    }
}

impl<W: Word> Walker for Walk<W> {
    type Word = W;

    fn advance(&mut self, problem: &Problem, moves: usize) {
        for _ in 0..moves {
            if self.patience == 0 {
                self.start(problem, None);
            }
            self.patience -= 1;
            // Metropolis' rule, with the threshold drawn first so that hopeless work can be skipped.
            let allowance = self.random.exponential(self.temperature);
            let (old, new) = (&mut self.current, &mut self.proposal);
            if self
                .rewriter
                .propose(old, new, allowance >= GATE, &mut self.random)
            {
                self.consider(problem, self.energy + allowance, temper::ORDERS_AFTER_MOVE);
            }
        }
    }

    fn record(&self) -> Option<&Record<W>> {
        self.record.as_ref()
    }
}
