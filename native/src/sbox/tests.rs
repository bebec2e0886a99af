//! Holds the pieces of the search to slow and obvious versions of themselves.

use std::collections::HashSet;

use super::allocate::{Allocator, Code};
use super::bits::Bits;
use super::circuit::{Circuit, MAX_NODES};
use super::rewrite::Rewriter;
use super::schedule::{Charges, Scheduler};
use super::word::Word;
use super::{search, GateSet, Node, Objective, Op, Problem};
use crate::random::Random;

/// AND, OR, XOR and NOT, then NAND, NOR, XNOR, ANDN and ORN.
pub const TABLES: [u8; 9] = [0x88, 0xEE, 0x66, 0x55, 0x77, 0x11, 0x99, 0x44, 0xDD];

pub fn gate_set(tables: impl IntoIterator<Item = u8>) -> GateSet {
    let weighted = tables.into_iter().map(|table| (Op::from_table(table), 1));
    GateSet::new(&weighted.collect::<Vec<_>>())
}

pub fn standard() -> GateSet {
    gate_set(TABLES[..4].iter().copied())
}

pub fn ternary() -> GateSet {
    gate_set(
        (0..=255)
            .filter(|table| table >> 4 != table & 15)
            .chain(TABLES),
    )
}

pub fn random_table(inputs: usize, outputs: usize, random: &mut Random) -> Vec<u8> {
    (0..1 << inputs)
        .map(|_| random.below(1 << outputs) as u8)
        .collect()
}

/// Evaluates by each gate's truth table, one input at a time.
pub fn computes<W: Word>(circuit: &Circuit<W>, table: &[u8]) -> bool {
    (0..table.len()).all(|x| {
        let mut bits: Vec<u8> = (0..circuit.inputs)
            .map(|bit| (x >> bit & 1) as u8)
            .collect();
        for gate in circuit.logic() {
            let [a, b, c] = gate.operands.map(|operand| bits[usize::from(operand)]);
            bits.push(gate.op.table() >> (a + 2 * b + 4 * c) & 1);
        }
        let outputs = circuit.outputs.iter().rev();
        let y = outputs.fold(0, |y, &output| y << 1 | bits[usize::from(output)]);
        y == table[x ^ usize::from(circuit.input_mask)] ^ circuit.output_mask
    })
}

/// Short circuits from three bits to three, as a few moves of a search leave them.
fn small_circuits() -> impl Iterator<Item = Circuit<u16>> {
    (0..60).map(|seed| {
        let table = random_table(3, 3, &mut Random::new(seed));
        let problem = || Problem::new(table.clone(), 3, standard(), Objective::Weight).unwrap();
        let mut walks = search(problem(), seed, 1, 1, None).unwrap();
        walks.advance(300);
        problem()
            .circuit_of(&walks.best().unwrap().netlist)
            .unwrap()
    })
}

fn outputs_of(code: &Code, circuit: &Circuit<u16>) -> Vec<u16> {
    let mut registers = vec![None; code.registers];
    (0..circuit.inputs).for_each(|input| registers[input] = Some(circuit.values[input]));
    for step in &code.steps {
        let src = registers[step.src].unwrap();
        let result = step
            .op
            .map_or(src, |op| op.apply([registers[step.dst].unwrap(), src, src]));
        registers[step.dst] = Some(result);
    }
    code.outputs
        .iter()
        .map(|&register| registers[register].unwrap())
        .collect()
}

/// Whether no gate in `waiting` reads the node, and nor does the caller.
fn is_dead(circuit: &Circuit<u16>, node: Node, waiting: &[usize]) -> bool {
    let is_read = waiting
        .iter()
        .any(|&gate| circuit.gates[gate].operands.contains(&node));
    !is_read && !circuit.outputs.contains(&node)
}

fn fewest_copies_in_any_order(circuit: &Circuit<u16>, waiting: &[usize]) -> u32 {
    let copies_from = |&gate: &usize| {
        let operands = circuit.gates[gate].operands;
        let is_ready = !operands
            .iter()
            .any(|&operand| waiting.contains(&operand.into()));
        let rest: Vec<usize> = waiting
            .iter()
            .copied()
            .filter(|&other| other != gate)
            .collect();
        let is_free = operands
            .iter()
            .any(|&operand| is_dead(circuit, operand, &rest));
        is_ready.then(|| u32::from(!is_free) + fewest_copies_in_any_order(circuit, &rest))
    };
    waiting.iter().filter_map(copies_from).min().unwrap_or(0)
}

/// Whether some assignment to this many registers, with no needless copy, ends in place.
fn can_end_in_place(circuit: &Circuit<u16>, registers: usize) -> bool {
    let first: Vec<_> = (0..registers)
        .map(|each| (each < circuit.inputs).then_some(each as Node))
        .collect();
    let mut states = HashSet::from([first]);
    for node in circuit.inputs..circuit.nodes() {
        let later: Vec<usize> = (node + 1..circuit.nodes()).collect();
        let operands = circuit.gates[node].operands;
        let is_free = operands
            .iter()
            .any(|&operand| is_dead(circuit, operand, &later));
        let mut next = HashSet::new();
        for state in &states {
            for (dst, spare) in
                (0..registers).flat_map(|dst| (0..registers).map(move |spare| (dst, spare)))
            {
                let is_operand = |at: usize| state[at].is_some_and(|held| operands.contains(&held));
                let is_spent =
                    |at: usize| state[at].is_none_or(|held| is_dead(circuit, held, &later));
                let mut state = state.clone();
                if !is_free && is_spent(spare) && (dst == spare || is_operand(dst)) {
                    state[spare] = state[dst];
                } else if !(is_operand(dst) && is_spent(dst)) {
                    continue;
                }
                state[dst] = Some(node as Node);
                next.insert(state);
            }
        }
        states = next;
    }
    let in_place: Vec<_> = circuit.outputs.iter().copied().map(Some).collect();
    states.iter().any(|state| state.starts_with(&in_place))
}

#[test]
fn every_complete_gate_set_starts_from_a_correct_circuit_that_fits() {
    let mut random = Random::new(1);
    let mut complete = 0;
    for subset in 1..1 << TABLES.len() {
        let tables = (0..TABLES.len())
            .filter(|at| subset >> at & 1 == 1)
            .map(|at| TABLES[at]);
        let table = random_table(8, 8, &mut random);
        if let Ok(mut problem) = Problem::new(table.clone(), 8, gate_set(tables), Objective::Weight)
        {
            problem.free_nots = true;
            let circuit: Circuit<Bits<4>> = problem.random_circuit(&mut random);
            assert!(computes(&circuit, &table) && circuit.nodes() < MAX_NODES * 3 / 4);
            complete += 1;
        }
    }
    // By Post's criterion: 15 subsets keep 0 and 15 keep 1, 3 of them both, and 5 others are linear.
    assert_eq!(complete, 511 - (15 + 15 - 3) - 5);
}

#[test]
fn every_move_keeps_the_function() {
    let sets = [
        standard(),
        gate_set([0x77]),
        gate_set([0x44, 0x99]),
        ternary(),
    ];
    let mut random = Random::new(2);
    for gates in sets {
        let table = random_table(5, 3, &mut random);
        let problem = Problem::new(table.clone(), 3, gates.clone(), Objective::Weight).unwrap();
        let mut old: Circuit<u32> = problem.random_circuit(&mut random);
        let (mut new, mut rewriter, mut moved) = (old.clone(), Rewriter::new(&gates, true), 0);
        for _ in 0..2000 {
            if rewriter.propose(&mut old, &mut new, random.percent(20), &mut random) {
                assert!(computes(&new, &table));
                assert!(new.logic().iter().all(|gate| gates.weight(gate.op) > 0));
                moved += 1;
                if new.nodes() <= old.nodes().max(40) {
                    std::mem::swap(&mut old, &mut new);
                }
            }
        }
        assert!(moved > 200);
    }
}

#[test]
fn the_scheduler_finds_the_fewest_copies_of_any_order() {
    let mut scheduler = Scheduler::new(Charges {
        copy: 1,
        overflow: 0,
        registers: u32::MAX,
        in_place: false,
    });
    for circuit in small_circuits() {
        let (price, _) = scheduler.order(&circuit, u32::MAX, usize::MAX).unwrap();
        let gates: Vec<usize> = (circuit.inputs..circuit.nodes()).collect();
        assert_eq!(price.penalty, fewest_copies_in_any_order(&circuit, &gates));
    }
}

#[test]
fn code_computes_its_circuit_and_ends_in_place_without_a_move_whenever_it_can() {
    let mut outcomes = HashSet::new();
    for circuit in small_circuits() {
        let wanted: Vec<u16> = circuit
            .outputs
            .iter()
            .map(|&node| circuit.values[usize::from(node)])
            .collect();
        let [anywhere, in_place] =
            [false, true].map(|rule| Allocator::default().code(&circuit, rule));
        assert_eq!(outputs_of(&anywhere, &circuit), wanted);
        assert_eq!(outputs_of(&in_place, &circuit), wanted);
        assert_eq!(in_place.outputs, [0, 1, 2]);
        if wanted.iter().collect::<HashSet<_>>().len() == 3 {
            let needs_no_move = in_place.steps.len() == anywhere.steps.len();
            assert_eq!(
                needs_no_move,
                can_end_in_place(&circuit, anywhere.registers)
            );
            outcomes.insert(needs_no_move);
        }
    }
    assert_eq!(outcomes.len(), 2);
}

#[test]
fn the_exponential_variate_halves_at_each_median() {
    let mut random = Random::new(3);
    let draws: Vec<u32> = (0..80_000).map(|_| random.exponential(100)).collect();
    for (threshold, expected) in [(100, 40_000), (200, 20_000), (400, 5_000)] {
        let reached = draws.iter().filter(|&&draw| draw >= threshold).count();
        assert!(reached.abs_diff(expected) < 500);
    }
}
