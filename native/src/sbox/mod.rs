//! Searches the cheapest circuit of an S-box by random walks over correct circuits.
//!
//! Nothing here reads a clock or a float, and the walks share nothing. So the result depends only on
//! the problem, the seed, the number of walks and their moves.

mod allocate;
mod bits;
mod circuit;
mod gate;
mod population;
mod problem;
#[cfg(feature = "python")]
pub mod python;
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

use crate::random::Random;
pub use allocate::{Code, Step};
use bits::Bits;
use circuit::Circuit;
pub use gate::{Gate, GateSet, Node, Op};
use population::Population;
pub use problem::{Netlist, Objective, Problem};
use walk::{Record, Walk};
use word::Word;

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

/// Starts `walks` walks, the first of them from `resume`. That and the problem's start must be correct.
pub fn search(
    problem: Problem,
    seed: u64,
    walks: usize,
    threads: usize,
    resume: Option<&Netlist>,
) -> Result<Box<dyn Search>, &'static str> {
    let plan = Plan {
        seed,
        walks,
        threads,
        resume,
    };
    if problem.suits_population() {
        return match (problem.inputs, problem.gates.has_ternary) {
            (..=6, false) => plan.begin(problem, Population::<u64, 2>::new),
            (..=6, true) => plan.begin(problem, Population::<u64, 3>::new),
            (_, false) => plan.begin(problem, Population::<Bits<4>, 2>::new),
            (_, true) => plan.begin(problem, Population::<Bits<4>, 3>::new),
        };
    }
    match problem.inputs {
        ..=4 => plan.begin(problem, Walk::<u16>::new),
        5 => plan.begin(problem, Walk::<u32>::new),
        6 => plan.begin(problem, Walk::<u64>::new),
        _ => plan.begin(problem, Walk::<Bits<4>>::new),
    }
}

/// What one thread advances: a walk, or a population of them.
trait Walker: Send + Sync + 'static {
    type Word: Word;

    fn advance(&mut self, problem: &Problem, moves: usize);

    fn record(&self) -> Option<&Record<Self::Word>>;
}

struct Plan<'a> {
    seed: u64,
    walks: usize,
    threads: usize,
    resume: Option<&'a Netlist>,
}

impl Plan<'_> {
    fn begin<W: Word, T: Walker<Word = W>>(
        self,
        problem: Problem,
        new: impl Fn(&Problem, u64, Option<Circuit<W>>, Option<Circuit<W>>) -> T,
    ) -> Result<Box<dyn Search>, &'static str> {
        let convert = |netlist| problem.circuit_of(netlist);
        let origin = problem.start.as_ref().map(convert).transpose()?;
        let mut resume = self.resume.map(convert).transpose()?;
        let mut seeds = Random::new(self.seed);
        let walk = |_| new(&problem, seeds.bits(), origin.clone(), resume.take());
        let pool = (self.threads > 1).then(|| {
            ThreadPoolBuilder::new()
                .num_threads(self.threads)
                .build()
                .ok()
        });
        Ok(Box::new(Walks {
            walks: (0..self.walks).map(walk).collect(),
            problem,
            pool: pool.flatten(),
        }))
    }
}

struct Walks<T> {
    problem: Problem,
    walks: Vec<T>,
    /// Not rayon's global pool, which would hang in a forked child. Without one, the caller's thread walks.
    pool: Option<ThreadPool>,
}

impl<T: Walker> Search for Walks<T> {
    fn advance(&mut self, moves: usize) {
        let advance = |walk: &mut T| walk.advance(&self.problem, moves);
        match &self.pool {
            Some(pool) => pool.install(|| self.walks.par_iter_mut().for_each(advance)),
            None => self.walks.iter_mut().for_each(advance),
        }
    }

    fn best(&self) -> Option<Found> {
        let records = self.walks.iter().filter_map(T::record);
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
