//! The colouring as Python sees it. `_native.pyi` describes the types.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::{Colour, Node, Problem, Term, Wish};

#[pyfunction]
pub fn colour_graph(
    py: Python<'_>,
    interference: Vec<Vec<u32>>,
    terms: Vec<(String, Vec<Node>, i64, i64)>,
    prices: Vec<(Colour, i64)>,
    moves: usize,
) -> PyResult<Vec<Colour>> {
    let mut neighbours = interference.clone();
    for (node, others) in interference.iter().enumerate() {
        for &other in others {
            neighbours[other as usize].push(node as u32);
        }
    }
    // Sorted, so that the result does not depend on the order of Python's sets.
    for others in &mut neighbours {
        others.sort_unstable();
        others.dedup();
    }
    let terms = terms.into_iter().map(|(kind, nodes, weight, detail)| {
        let wish = match kind.as_str() {
            "class" => Wish::Class(detail as u32),
            "pair" => Wish::Pair(detail as u32),
            "tie" => Wish::Tie,
            "copy" => Wish::Copy(detail),
            _ => return Err(PyValueError::new_err("unknown kind of term")),
        };
        Ok(Term::new(wish, nodes, weight, &neighbours))
    });
    let terms = terms.collect::<PyResult<_>>()?;
    let problem = Problem {
        neighbours,
        terms,
        prices,
    };
    Ok(py.detach(|| super::colour(&problem, moves)))
}
