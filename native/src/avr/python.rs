//! The search as Python sees it. `_native.pyi` describes the types.

use std::collections::hash_map::{Entry, HashMap};

use pyo3::prelude::*;
use pyo3::IntoPyObjectExt;

use super::shuffle::{shuffles, Sources, Step};

#[pyfunction]
pub fn carry_shuffles(py: Python<'_>, limit: usize) -> PyResult<Vec<(Sources, Vec<Py<PyAny>>)>> {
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
    // There are two dozen steps, and a hundred thousand uses of them.
    let mut objects: HashMap<Step, Py<PyAny>> = HashMap::new();
    let mut object_of = |step| -> PyResult<Py<PyAny>> {
        let object = match objects.entry(step) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(describe(step).into_py_any(py)?),
        };
        Ok(object.clone_ref(py))
    };
    let found = shuffles(limit).into_iter();
    found
        .map(|(sources, steps)| {
            Ok((
                sources,
                steps
                    .into_iter()
                    .map(&mut object_of)
                    .collect::<PyResult<_>>()?,
            ))
        })
        .collect()
}
