//! The search as Python sees it. `_native.pyi` describes the types.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::{search, Gate, GateSet, Netlist, Node, Objective, Op, Problem, Search};

type PyNetlist = (Vec<(u8, Vec<Node>)>, Vec<Node>, u8, u8);
type PyCode = (Vec<(Option<u8>, usize, usize)>, Vec<usize>, usize);

#[pyclass]
pub struct SboxSearch(Box<dyn Search>);

#[pymethods]
impl SboxSearch {
    #[new]
    #[pyo3(signature = (table, outputs, *, gates, objective, free_nots, in_place, registers, seed, walks, threads, start, resume))]
    #[allow(clippy::too_many_arguments)]
    fn new(
        table: Vec<u8>,
        outputs: usize,
        gates: Vec<(u8, u32)>,
        objective: &str,
        free_nots: bool,
        in_place: bool,
        registers: Option<u32>,
        seed: u64,
        walks: usize,
        threads: usize,
        start: Option<PyNetlist>,
        resume: Option<PyNetlist>,
    ) -> PyResult<Self> {
        let objective = match objective {
            "weight" => Objective::Weight,
            "instructions" => Objective::Instructions,
            "nonlinear" => Objective::Nonlinear,
            "depth" => Objective::Depth,
            _ => return Err(PyValueError::new_err("unknown objective")),
        };
        let weighted = gates
            .into_iter()
            .map(|(table, weight)| (Op::from_table(table), weight));
        let gates = GateSet::new(&weighted.collect::<Vec<_>>());
        let mut problem =
            Problem::new(table, outputs, gates, objective).map_err(PyValueError::new_err)?;
        (problem.free_nots, problem.in_place, problem.registers) = (free_nots, in_place, registers);
        problem.start = start.map(netlist);
        search(problem, seed, walks, threads, resume.map(netlist).as_ref())
            .map(SboxSearch)
            .map_err(PyValueError::new_err)
    }

    fn advance(&mut self, py: Python<'_>, moves: usize) {
        py.detach(|| self.0.advance(moves));
    }

    fn best(&self) -> Option<(u32, PyNetlist, Option<PyCode>)> {
        let found = self.0.best()?;
        let Netlist {
            gates,
            outputs,
            input_mask,
            output_mask,
        } = found.netlist;
        let gates = gates
            .iter()
            .map(|gate| (gate.op.table(), gate.operands[..gate.op.arity()].to_vec()));
        let code = found.code.map(|code| {
            let steps = code
                .steps
                .iter()
                .map(|step| (step.op.map(Op::table), step.dst, step.src));
            (steps.collect(), code.outputs, code.registers)
        });
        Some((
            found.cost,
            (gates.collect(), outputs, input_mask, output_mask),
            code,
        ))
    }
}

fn netlist((gates, outputs, input_mask, output_mask): PyNetlist) -> Netlist {
    let gates = gates
        .iter()
        .map(|(table, operands)| Gate::new(Op::from_table(*table), operands));
    Netlist {
        gates: gates.collect(),
        outputs,
        input_mask,
        output_mask,
    }
}
