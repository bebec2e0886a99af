//! The one search that belongs to the AVR target.

#[cfg(feature = "python")]
pub mod python;
pub mod shuffle;
