//! The search as Python sees it. `_native.pyi` describes the types.

use pyo3::prelude::*;

use super::shuffle::{shuffles, Sources, Step};

type PyStep = (&'static str, Option<u8>);

#[pyfunction]
pub fn carry_shuffles(limit: usize) -> Vec<(Sources, Vec<PyStep>)> {
    let describe = |step| match step {
        Step::Swap => ("swap", None),
        Step::Rol => ("rol", None),
        Step::Ror => ("ror", None),
        Step::Lsl => ("lsl", None),
        Step::Lsr => ("lsr", None),
        Step::Asr => ("asr", None),
        Step::Adc => ("adc", None),
        Step::Bst(lane) => ("bst", Some(lane)),
        Step::Bld(lane) => ("bld", Some(lane)),
    };
    let found = shuffles(limit).into_iter();
    found
        .map(|(sources, steps)| (sources, steps.into_iter().map(describe).collect()))
        .collect()
}
