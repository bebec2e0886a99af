//! The walk's constants. They come from randomised trials on random and published S-boxes.
//!
//! A change here, as to any move, changes what a seed finds, and so calls for `make catalogue`.

use super::{Objective, Problem};

/// The energy of the lightest gate of two operands. It is large, so that fractions are whole numbers.
pub const GATE: u32 = 1 << 10;

const fn gates(percent: u32) -> u32 {
    GATE * percent / 100
}

// Energies beyond the gates' weights.
pub const NONLINEAR_GATE: u32 = gates(300);
pub const LEVEL: u32 = gates(150);
/// Each output's own depth counts too, or making all but one of them shallower would earn nothing.
pub const OUTPUT_LEVEL: u32 = gates(60);

// Chances, in percent.
pub const FLIP_MASK: usize = 8;
pub const TAKE_EXISTING: usize = 40;
pub const ONE_GATE_IF_MAY_GROW: usize = 33;
pub const ONE_GATE_OTHERWISE: usize = 85;
pub const ADD_HELPER: usize = 8;
pub const OUTER_INVERTER: usize = 7;

/// Outer gates tried in a replacement by two gates.
pub const OUTER_TRIES: usize = 6;

/// Dead ends allowed in ordering a circuit. One move changes little, so the inherited order is nearly right.
pub const ORDERS_AFTER_MOVE: usize = 2;
pub const ORDERS_AFTER_START: usize = 200;

/// The energy of a value beyond the limit on registers.
pub fn register_over_limit(problem: &Problem) -> u32 {
    // The way to a good circuit within a limit leads through many beyond it. But with six inputs, the
    // hard part is to get within it at all.
    gates(if problem.inputs < 6 { 20 } else { 80 })
}

/// The growth in energy that is accepted half of the time, at a circuit of this size.
pub fn temperature(problem: &Problem, nodes: usize) -> u32 {
    let for_twenty_nodes = match problem.objective {
        Objective::Nonlinear => gates(100),
        // A three-operand gate can always be split, so the walk must be kept from growing.
        _ if problem.gates.has_ternary => gates(15),
        Objective::Instructions => gates(32) + problem.energy_of_weight() / 6,
        Objective::Weight | Objective::Depth => gates(40),
    };
    let is_tight = problem
        .registers
        .is_some_and(|limit| limit as usize <= problem.inputs + 1);
    let percent = if is_tight { 130 } else { 100 };
    // A larger circuit has more places in which to grow at once.
    for_twenty_nodes * percent / 100 * (20 * 256 * 256 / nodes as u32).isqrt() / 256
}

/// The moves that a run may make without reaching a new low, before the walk starts afresh.
pub fn patience(problem: &Problem, is_lowest_ever: bool) -> usize {
    let for_four_inputs = if is_lowest_ever { 75_000 } else { 15_000 };
    for_four_inputs << (3 * problem.inputs.saturating_sub(4))
}
