//! The AVR core that validation runs generated code in. It shares nothing with the compiler.
//!
//! The reader in `targets/avr/simulator` parses the assembly, and gives each instruction its size and cycles.

mod alu;
mod cpu;
mod instruction;
#[cfg(feature = "python")]
pub mod python;

pub use cpu::{Cpu, Crash, Profile, Program, State};
pub use instruction::{Instruction, Op, Operand, Pointer};
