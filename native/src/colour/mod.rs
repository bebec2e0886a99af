//! Register assignment as weighted graph colouring.
//!
//! Interference is the only hard constraint. Register classes, pairs and copies are terms of a cost,
//! and memory is a colour that any number of nodes may share, so a valid colouring always exists.

mod anneal;
mod chains;
mod cost;
#[cfg(feature = "python")]
pub mod python;

pub use anneal::colour;
pub use cost::{Term, Wish};

/// Nodes below `REGISTERS` are the machine's registers, and keep their own colour.
pub type Node = usize;
pub type Colour = u8;

/// The most that a machine may have. One with fewer leaves the others without a price.
pub const REGISTERS: usize = 32;
pub const MEMORY: Colour = REGISTERS as Colour;

pub struct Problem {
    /// The nodes that each node may not share a register with. The relation is symmetric, and each list sorted.
    pub neighbours: Vec<Vec<u32>>,
    pub terms: Vec<Term>,
    /// The registers that may be given out, each with what its first use costs.
    pub prices: Vec<(Colour, i64)>,
}
