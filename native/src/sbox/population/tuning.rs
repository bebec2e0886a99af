//! The population's constants. They come from trials on the S-boxes of DES and AES and on a random table of
//! eight bits. The trials are noisy: halving or doubling any but `growth` made no difference that showed.
//!
//! A change here, as to any move, changes what a seed finds, and so calls for `make catalogue`.

/// What differs between gates of two operands and of three.
pub struct Tuning {
    /// The moves that may add a gate, in 100 sweeps over a large network.
    ///
    /// For two operands the best chance was 6% at 45 gates, 3% at 100, and 1% at 400.
    pub growth: usize,
    /// Outer gates tried in a replacement by two gates.
    pub outer_tries: usize,
    /// The chance in percent that an outer gate reads a unate divisor, which makes it an AND.
    pub unate: usize,
    /// Failing that, the chance that it reads a node near the visited gate.
    pub nearby: usize,
    /// The sweeps over a network in one turn of its walk.
    pub sweeps: usize,
}

impl Tuning {
    pub const fn of(operands: usize) -> Tuning {
        match operands {
            2 => Tuning {
                growth: 300,
                outer_tries: 4,
                unate: 50,
                nearby: 30,
                sweeps: 128,
            },
            _ => Tuning {
                growth: 140,
                outer_tries: 2,
                unate: 0,
                nearby: 50,
                sweeps: 64,
            },
        }
    }
}

/// Added to the size in the chance of growth, or a small network would grow at every other move.
pub const SIZE_OFFSET: usize = 10;

/// The chance in percent that a gate with a private operand tries to trade that for a new one.
pub const TRADE: usize = 55;

/// One member in this many is replaced after each generation.
pub const REPLACED_ONE_IN: usize = 4;

/// Bounds the memory of a search that runs for days.
pub const MOST_MEMBERS: usize = 512;

/// The generation at which a population gives up, if it reached its smallest network in this one.
pub const fn last_generation(improved: usize) -> usize {
    improved + improved / 2 + 24
}

/// The moves from one checkpoint to the next. A search that stops between two loses what it has found since.
pub fn checkpoint_interval(moves: usize) -> usize {
    (moves / 8).clamp(1, 200_000)
}

/// The moves of the walks for each change of plan in the choice of phases.
pub const MOVES_PER_PLAN: usize = 32;

/// The growth in weight, in hundredths of a gate, that the choice of phases accepts half of the time.
pub const PLAN_TEMPERATURE: u32 = 20;
