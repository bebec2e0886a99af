//! What belongs to the AVR target: one search, and the core that validates its code.

#[cfg(feature = "python")]
pub mod python;
pub mod shuffle;
pub mod simulator;
