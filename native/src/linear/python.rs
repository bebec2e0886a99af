//! The synthesiser as Python sees it. `_native.pyi` describes the types.

use std::collections::HashMap;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::IntoPyObjectExt;

use super::bits::ones;
use super::block::{Mask, Sources, ALL, LANES};
use super::bundles::bundle_cost;
use super::{BitMatrix, Costs, Effort, Op, Shift, Synthesiser, Word};

#[pyclass(frozen)]
pub struct LinearSearch(Synthesiser);

#[pymethods]
impl LinearSearch {
    #[new]
    #[pyo3(signature = (*, copy, clear, xor, mask, move_bit, registers, shifts, permutations, long_rotations))]
    #[allow(clippy::too_many_arguments)]
    fn new(
        copy: u32,
        clear: u32,
        xor: u32,
        mask: u32,
        move_bit: u32,
        registers: usize,
        shifts: HashMap<(u32, Mask), u32>,
        permutations: HashMap<Sources, u32>,
        long_rotations: HashMap<(usize, i32), u32>,
    ) -> Self {
        let shifts = std::array::from_fn(|rotation| {
            let listed = shifts.iter().filter(|(key, _)| key.0 as usize == rotation);
            let mut shifts: Vec<Shift> = listed
                .map(|(&(_, keeps), &cost)| Shift { keeps, cost })
                .collect();
            if shifts.iter().all(|shift| shift.keeps != ALL) {
                let cost = if rotation == 0 {
                    0
                } else {
                    copy + LANES * move_bit
                };
                shifts.push(Shift { keeps: ALL, cost });
            }
            shifts
        });
        LinearSearch(Synthesiser::new(Costs {
            copy,
            clear,
            xor,
            mask,
            move_bit,
            registers,
            shifts,
            permutations,
            long_rotations,
        }))
    }

    fn run(
        &self,
        py: Python<'_>,
        lanes: usize,
        inputs: usize,
        rows: Vec<Option<Vec<u8>>>,
        effort: &str,
    ) -> PyResult<(u32, Vec<Py<PyAny>>, Vec<Word>)> {
        if lanes != 1 && lanes != LANES as usize {
            return Err(PyValueError::new_err("a word has 1 or 8 lanes"));
        }
        let effort = match effort {
            "quick" => Effort::Quick,
            "thorough" => Effort::Thorough,
            "utmost" => Effort::Utmost,
            _ => return Err(PyValueError::new_err("unknown effort")),
        };
        let mut bits = BitMatrix::zero(rows.len(), lanes * inputs);
        let mut care = vec![0; rows.len() / lanes];
        for (row, bytes) in rows.iter().enumerate() {
            care[row / lanes] |= Mask::from(bytes.is_some()) << (row % lanes);
            for (index, &byte) in bytes.iter().flatten().enumerate() {
                ones(byte.into()).for_each(|bit| bits.flip(row, 8 * index + bit));
            }
        }
        let program = py.detach(|| match lanes {
            1 => self.0.xor_network(&bits, effort),
            _ => self.0.word_map(&bits, &care, effort),
        });
        let ops = program.ops.iter().map(|op| describe(py, op));
        Ok((
            program.cost(),
            ops.collect::<PyResult<_>>()?,
            program.outputs,
        ))
    }
}

/// The name of the operation's class, and then its fields.
fn describe(py: Python<'_>, op: &Op) -> PyResult<Py<PyAny>> {
    match op {
        Op::Copy { target, source } => ("Assign", target, source).into_py_any(py),
        Op::Clear { target } => ("Clear", target).into_py_any(py),
        Op::Xor { target, source } => ("Xor", target, source).into_py_any(py),
        Op::Shift {
            word,
            rotation,
            mask,
        } => ("Shift", word, rotation, mask).into_py_any(py),
        Op::MoveBit {
            target,
            to_lane,
            source,
            from_lane,
        } => ("MoveBit", target, to_lane, source, from_lane).into_py_any(py),
        Op::Exchange {
            first,
            second,
            mask,
        } => ("Exchange", first, second, mask).into_py_any(py),
        Op::Permute { word, sources } => {
            ("Permute", word, PyTuple::new(py, sources)?).into_py_any(py)
        }
        Op::Rotate { words, amount } => {
            ("Rotate", PyTuple::new(py, words)?, amount).into_py_any(py)
        }
    }
}

/// For each one in a matrix, its column and its row.
#[pyclass(frozen)]
pub struct Wiring(Vec<(usize, usize)>);

#[pymethods]
impl Wiring {
    #[new]
    fn new(wires: Vec<(usize, usize)>) -> Self {
        Wiring(wires)
    }

    fn rough_cost(&self, lanes: usize, source: Vec<usize>, target: Vec<usize>) -> usize {
        let moves = self.0.iter().map(|&(from, to)| (source[from], target[to]));
        bundle_cost(lanes, moves)
    }
}
