//! Searches the cheapest circuit of an S-box by random walks over correct circuits.
//!
//! Nothing here reads a clock or a float, and the walks share nothing. So the result depends only on
//! the problem, the seed, the number of walks and their moves.

mod allocate;
mod bits;
mod circuit;
mod gate;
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
pub use gate::{Gate, GateSet, Node, Op};
pub use problem::{Netlist, Objective, Problem};
use walk::Walk;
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
    Ok(match problem.inputs {
        ..=4 => Box::new(Walks::<u16>::new(problem, seed, walks, threads, resume)?),
        5 => Box::new(Walks::<u32>::new(problem, seed, walks, threads, resume)?),
        6 => Box::new(Walks::<u64>::new(problem, seed, walks, threads, resume)?),
        _ => Box::new(Walks::<Bits<4>>::new(
            problem, seed, walks, threads, resume,
        )?),
    })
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
        resume: Option<&Netlist>,
    ) -> Result<Self, &'static str> {
        let convert = |netlist| problem.circuit_of(netlist);
        let origin = problem.start.as_ref().map(convert).transpose()?;
        let mut resume = resume.map(convert).transpose()?;
        let mut seeds = Random::new(seed);
        let walk = |_| Walk::new(&problem, seeds.bits(), origin.clone(), resume.take());
        let pool =
            (threads > 1).then(|| ThreadPoolBuilder::new().num_threads(threads).build().ok());
        Ok(Walks {
            walks: (0..walks).map(walk).collect(),
            problem,
            pool: pool.flatten(),
        })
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
