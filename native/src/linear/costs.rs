//! What the target charges for each operation. `bitslice_gen/linear/costs.py` describes the fields.

use std::collections::HashMap;

use super::block::{Mask, Sources, LANES};
use super::program::Op;

/// A way to compute `rotl(x, rotation) & keeps` in place.
#[derive(Clone, Copy)]
pub struct Shift {
    pub keeps: Mask,
    pub cost: u32,
}

pub struct Costs {
    pub copy: u32,
    pub clear: u32,
    pub xor: u32,
    pub mask: u32,
    pub move_bit: u32,
    pub registers: usize,
    /// By rotation. Each list has a shift that keeps every lane.
    pub shifts: [Vec<Shift>; LANES as usize],
    pub permutations: HashMap<Sources, u32>,
    /// By the number of words and the amount.
    pub long_rotations: HashMap<(usize, i32), u32>,
}

impl Costs {
    /// The cheapest rotation that keeps the lanes `needed` and clears all others but the `spare` ones:
    /// its cost, and the lanes that it does keep.
    pub fn shift(&self, rotation: u32, needed: Mask, spare: Mask) -> (u32, Mask) {
        let shifts = self.shifts[rotation as usize].iter();
        shifts
            .filter(|shift| needed & !shift.keeps == 0)
            .map(|shift| match shift.keeps & !(needed | spare) {
                0 => (shift.cost, shift.keeps),
                _ => (shift.cost + self.mask, needed),
            })
            .min()
            .expect("every rotation has a shift that keeps all lanes")
    }

    pub fn of(&self, op: &Op) -> u32 {
        match op {
            Op::Copy { .. } => self.copy,
            Op::Clear { .. } => self.clear,
            Op::Xor { .. } => self.xor,
            Op::MoveBit { .. } => self.move_bit,
            Op::Exchange { .. } => self.copy + self.mask + 3 * self.xor,
            Op::Shift { rotation, mask, .. } => self.shift(*rotation, *mask, 0).0,
            Op::Permute { sources, .. } => self.permutations[sources],
            Op::Rotate { words, amount } => self.long_rotations[&(words.len(), *amount)],
        }
    }
}
