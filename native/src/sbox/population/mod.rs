//! The search for the fewest gates of a large table: a population of walks, in which the worst give way.
//!
//! One walk over a circuit of 50 gates soon settles on a structure that it never leaves, and structures
//! differ by ten gates. So many walks take turns, and after each generation copies of the best replace the
//! worst. When that stops paying, a population of twice the size starts afresh.
//!
//! The walks are over networks, where complements are free. `phases` pays for them afterwards.

mod divisors;
mod lut;
mod moves;
mod network;
mod phases;
mod run;
#[cfg(test)]
mod tests;
mod tuning;

use super::circuit::{Circuit, MAX_NODES};
use super::problem::Problem;
use super::walk::Record;
use super::word::Word;
use super::Walker;
use crate::random::Random;
use moves::Mover;
use network::Network;
use phases::Phases;
use run::Run;

/// A network of this size still fits a circuit with a NOT after every node.
const MOST_GATES: usize = MAX_NODES / 2 - 16;

/// Searches with gates of `K` operands.
pub struct Population<W, const K: usize> {
    record: Record<W>,
    random: Random,
    mover: Mover<W, K>,
    /// The problem's start, in the allowed gates.
    origin: Option<Circuit<W>>,
    run: Run<W, K>,
    /// The member whose turn it is.
    current: Network<W, K>,
    /// The smallest network since the last checkpoint, if it is smaller than the record.
    candidate: Option<Network<W, K>>,
    /// The size below which a network becomes the candidate.
    bar: usize,
    moves: usize,
    /// The number of moves at which the record is next brought up to date.
    checkpoint: usize,
}

impl<W: Word, const K: usize> Population<W, K> {
    pub fn new(
        problem: &Problem,
        seed: u64,
        origin: Option<Circuit<W>>,
        resume: Option<Circuit<W>>,
    ) -> Self {
        let mut random = Random::new(seed);
        let first = resume.or_else(|| origin.clone());
        let first = first.unwrap_or_else(|| problem.random_circuit(&mut random));
        let current = Network::new(&first);
        Population {
            record: Record::by_weight(problem, first),
            random,
            mover: Mover::new(),
            origin,
            run: Run::new(1, current.size()),
            current,
            candidate: None,
            bar: 0,
            moves: 0,
            checkpoint: 0,
        }
    }

    /// Moves the current member.
    fn walk(&mut self, moves: usize) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt")
        {
            // SAFETY: the processor has the features that the function is compiled for.
            return unsafe { self.walk_with_avx2(moves) };
        }
        self.walk_portably(moves);
    }

    /// The same code, compiled for wider vectors. That is why all that a move calls is inlined.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    fn walk_with_avx2(&mut self, moves: usize) {
        self.walk_portably(moves);
    }

    #[inline(always)]
    fn walk_portably(&mut self, moves: usize) {
        for _ in 0..moves {
            self.mover.step(&mut self.current, &mut self.random);
            let size = self.current.size();
            self.run.count(size);
            if size < self.bar {
                (self.bar, self.candidate) = (size, Some(self.current.clone()));
            }
        }
        self.moves += moves;
    }

    fn next_turn(&mut self, problem: &Problem) {
        let next = self.run.next_member(self.current.clone());
        self.current = next.unwrap_or_else(|| match &self.origin {
            Some(origin) => Network::new(origin),
            None => Network::new(&problem.random_circuit(&mut self.random)),
        });
    }

    /// Pays for the candidate's complements, which is too dear to do at every new low.
    fn update_record(&mut self, problem: &Problem) {
        let interval = tuning::checkpoint_interval(self.moves);
        self.checkpoint = self.moves + interval;
        if let Some(candidate) = self.candidate.take() {
            let changes = interval / tuning::MOVES_PER_PLAN;
            let circuit = Phases::new(problem, &candidate).circuit(changes, &mut self.random);
            let record = Record::by_weight(problem, circuit);
            if record.score < self.record.score {
                self.record = record;
            }
        }
        self.bar = self.record.circuit.logic().len().min(MOST_GATES);
    }
}

impl<W: Word, const K: usize> Walker for Population<W, K> {
    type Word = W;

    fn advance(&mut self, problem: &Problem, moves: usize) {
        let end = self.moves + moves;
        while self.moves < end {
            let until_stop = end.min(self.checkpoint) - self.moves;
            self.walk(until_stop.min(self.run.moves_left_in_turn()));
            if self.moves == self.checkpoint {
                self.update_record(problem);
            }
            if self.run.moves_left_in_turn() == 0 {
                self.next_turn(problem);
            }
        }
    }

    fn record(&self) -> Option<&Record<W>> {
        Some(&self.record)
    }
}
