//! One random walk over correct circuits, which remembers the best that it has met.

use super::allocate::{allocate, Code};
use super::circuit::{Circuit, MAX_NODES};
use super::gate::Node;
use super::random::Random;
use super::rewrite::Rewriter;
use super::schedule::{Charges, Price, Scheduler};
use super::word::Word;
use super::{tune, Objective, Problem};

/// Energy of a gate of average weight. It is large, so that fractions of a gate are whole numbers.
const GATE: u32 = 1 << 12;

/// The cost, then two measures that break ties. Less is better.
pub type Score = [u32; 3];

#[derive(Clone)]
pub struct Record<W> {
    pub score: Score,
    pub circuit: Circuit<W>,
    pub code: Option<Code>,
}

pub struct Walk<W> {
    pub record: Option<Record<W>>,
    random: Random,
    rewriter: Rewriter<W>,
    scheduler: Option<Scheduler>,
    current: Circuit<W>,
    energy: u32,
    proposal: Circuit<W>,
    ordered: Circuit<W>,
    moves_left: usize,
    /// Energy of one unit of weight.
    unit: u32,
    scratch: [Node; MAX_NODES],
}

impl<W: Word> Walk<W> {
    pub fn new(problem: &Problem, seed: u64, start: Option<&Circuit<W>>) -> Self {
        let ops = &problem.gates.ops;
        let unit =
            GATE * ops.len() as u32 / ops.iter().map(|&op| problem.gates.weight(op)).sum::<u32>();
        let charges = Charges {
            copy: if problem.objective == Objective::Instructions {
                unit
            } else {
                0
            },
            overflow: problem.registers.map_or(0, |_| GATE * tune(8) as u32 / 100),
            registers: problem.registers.unwrap_or(MAX_NODES as u32),
            in_place: problem.in_place,
        };
        let empty = Circuit::new(problem.inputs, 0, 0);
        let mut walk = Walk {
            record: None,
            random: Random::new(seed),
            rewriter: Rewriter::new(&problem.gates, problem.free_nots),
            scheduler: (charges.copy + charges.overflow > 0).then(|| Scheduler::new(charges)),
            current: empty.clone(),
            energy: 0,
            proposal: empty.clone(),
            ordered: empty,
            moves_left: 0,
            unit,
            scratch: [0; MAX_NODES],
        };
        walk.restart(problem, start.cloned());
        walk
    }

    pub fn advance(&mut self, problem: &Problem, moves: usize) {
        for _ in 0..moves {
            if self.moves_left == 0 {
                self.restart(problem, None);
            }
            self.moves_left -= 1;
            // Metropolis' rule, with the threshold drawn first so that hopeless work can be skipped.
            let allowance = self.random.exponential(GATE * tune(9) as u32 / 100);
            if self.rewriter.propose(
                &mut self.current,
                &mut self.proposal,
                allowance >= GATE,
                &mut self.random,
            ) {
                self.consider(problem, self.energy + allowance);
            }
        }
    }

    fn restart(&mut self, problem: &Problem, start: Option<Circuit<W>>) {
        self.proposal = start.unwrap_or_else(|| problem.random_circuit(&mut self.random));
        self.moves_left = (tune(10) * 1000) << (3 * problem.inputs.saturating_sub(4));
        self.consider(problem, u32::MAX);
    }

    /// Moves to the proposal if its energy is at most `limit`.
    #[inline]
    fn consider(&mut self, problem: &Problem, limit: u32) {
        let logic = self.proposal.logic();
        let weight: u32 = logic.iter().map(|gate| problem.gates.weight(gate.op)).sum();
        let (cost, bias) = match problem.objective {
            Objective::Weight | Objective::Instructions => (weight, 0),
            Objective::Nonlinear => {
                let count = logic.iter().filter(|gate| !gate.op.is_linear()).count() as u32;
                (count, count * GATE * tune(11) as u32 / 100)
            }
            Objective::Depth => {
                let depths = self.proposal.output_depths(&mut self.scratch);
                let deepest = depths.clone().max().unwrap_or(0);
                (
                    deepest,
                    (deepest * tune(12) as u32 + depths.sum::<u32>() * tune(13) as u32) * GATE
                        / 100,
                )
            }
        };
        let mut energy = weight * self.unit + bias;
        if energy > limit {
            return;
        }
        let mut price = Price {
            penalty: 0,
            registers: 0,
        };
        if let Some(scheduler) = &mut self.scheduler {
            let ceiling = Price {
                penalty: limit - energy,
                registers: u32::MAX,
            };
            let Some((found, order)) = scheduler.order(&self.proposal, ceiling, tune(14)) else {
                return;
            };
            self.ordered
                .copy_in_order(&self.proposal, order, &mut self.scratch);
            std::mem::swap(&mut self.ordered, &mut self.proposal);
            price = found;
            energy += price.penalty;
        }
        std::mem::swap(&mut self.current, &mut self.proposal);
        self.energy = energy;
        if price.registers <= problem.registers.unwrap_or(u32::MAX) {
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
            if [cost + price.penalty / self.unit, price.registers, weight] >= best {
                return;
            }
            let limit = problem.registers.map_or(MAX_NODES, |limit| limit as usize);
            let Some(code) = allocate(&self.current, problem.in_place, limit) else {
                return;
            };
            (
                [cost + code.copies() as u32, code.registers as u32, weight],
                Some(code),
            )
        } else {
            let depth = self.current.output_depths(&mut self.scratch).max();
            ([cost, weight, depth.unwrap_or(0)], None)
        };
        if score < best {
            self.record = Some(Record {
                score,
                circuit: self.current.clone(),
                code,
            });
        }
    }
}
