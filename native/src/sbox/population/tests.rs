//! Holds the population's pieces to slow and obvious versions of themselves.

use std::collections::BTreeSet;

use super::divisors::{Divisors, Target};
use super::moves::Mover;
use super::network::{Cut, Network};
use super::phases::Phases;
use super::Population;
use crate::random::Random;
use crate::sbox::bits::Bits;
use crate::sbox::tests::{computes, gate_set, random_table, standard, ternary, TABLES};
use crate::sbox::word::Word;
use crate::sbox::{GateSet, Node, Objective, Problem, Walker};

fn problem(table: &[u8], outputs: usize, gates: GateSet) -> Problem {
    Problem::new(table.to_vec(), outputs, gates, Objective::Weight).unwrap()
}

fn moves_keep_the_function<W: Word, const K: usize>(inputs: usize, gates: GateSet) {
    let mut random = Random::new(4);
    for free_nots in [false, true] {
        let table = random_table(inputs, 2, &mut random);
        let mut problem = problem(&table, 2, gates.clone());
        problem.free_nots = free_nots;
        let mut network = Network::<W, K>::new(&problem.random_circuit(&mut random));
        let (first_size, mut mover) = (network.size(), Mover::new());
        for _ in 0..40 {
            (0..100).for_each(|_| mover.step(&mut network, &mut random));
            let circuit = Phases::new(&problem, &network).circuit(20, &mut random);
            assert!(computes(&circuit, &table));
            assert!(circuit.logic().iter().all(|gate| gates.weight(gate.op) > 0));
            assert!(free_nots || circuit.input_mask | circuit.output_mask == 0);
        }
        assert!(network.size() < first_size);
    }
}

#[test]
fn every_move_and_every_choice_of_phases_keeps_the_function() {
    moves_keep_the_function::<u64, 2>(5, standard());
    moves_keep_the_function::<u64, 2>(6, gate_set([0x77, 0x11, 0x99]));
    moves_keep_the_function::<u64, 3>(6, ternary());
    moves_keep_the_function::<Bits<4>, 2>(8, gate_set(TABLES));
    moves_keep_the_function::<Bits<4>, 3>(7, ternary());
}

/// Whether no two inputs that the target tells apart look the same to these nodes.
fn determine<W: Word>(nodes: &BTreeSet<Node>, values: &[W], target: Target<W>) -> bool {
    let rows = |inputs: W| -> BTreeSet<u8> {
        let row = |x| {
            nodes.iter().fold(0, |row, &node| {
                2 * row + u8::from(values[usize::from(node)].at(x))
            })
        };
        (0..64 * W::LIMBS)
            .filter(|&x| inputs.at(x))
            .map(row)
            .collect()
    };
    rows(target.on).is_disjoint(&rows(target.off))
}

fn supports_are_complete<W: Word, const K: usize>(inputs: usize, outputs: usize, gates: GateSet) {
    let mut random = Random::new(5);
    let problem = problem(&random_table(inputs, outputs, &mut random), outputs, gates);
    let network = Network::<W, K>::new(&problem.random_circuit(&mut random));
    let (mut cut, mut divisors, mut found, mut total) =
        (Cut::default(), Divisors::new(), Vec::new(), 0);
    for &node in network.order[inputs..].iter().step_by(3) {
        let target = network.cut(node, &mut cut, &mut divisors);
        if target.is_constant() {
            continue;
        }
        divisors.classify(target);
        let suffice = |nodes: &BTreeSet<Node>| determine(nodes, &network.values, target);
        let has_equal = divisors
            .nodes()
            .iter()
            .any(|&node| suffice(&BTreeSet::from([node])));
        assert_eq!(divisors.equal(&mut random).is_some(), has_equal);
        if has_equal {
            continue;
        }
        divisors.supports::<K>(target, &mut found, &mut random);
        let listed: BTreeSet<BTreeSet<Node>> =
            found.iter().map(|&support| support.into()).collect();
        assert!(listed.iter().all(suffice));
        let mut sets = BTreeSet::from([BTreeSet::new()]);
        for _ in 0..K {
            let grown = |set: BTreeSet<Node>| {
                divisors
                    .nodes()
                    .iter()
                    .map(move |&node| &set | &BTreeSet::from([node]))
            };
            sets = sets.into_iter().flat_map(grown).collect();
        }
        for set in sets.into_iter().filter(suffice) {
            assert!(listed.iter().any(|support| support.is_subset(&set)));
        }
        total += listed.len();
    }
    assert!(total > 10);
}

#[test]
fn every_set_of_operands_that_will_do_is_listed_and_no_other() {
    supports_are_complete::<u64, 2>(6, 4, standard());
    supports_are_complete::<u64, 3>(6, 2, ternary());
    supports_are_complete::<Bits<4>, 2>(7, 1, standard());
    supports_are_complete::<Bits<4>, 3>(7, 1, ternary());
}

#[test]
fn vector_instructions_change_no_move() {
    let problem = problem(&random_table(6, 4, &mut Random::new(6)), 4, standard());
    let [mut chosen, mut portable] =
        [(); 2].map(|()| Population::<u64, 2>::new(&problem, 1, None, None));
    chosen.walk(20_000);
    portable.walk_portably(20_000);
    assert_eq!(chosen.current.values, portable.current.values);
}

#[test]
fn the_record_does_not_depend_on_how_the_moves_are_sliced() {
    let problem = problem(&random_table(5, 2, &mut Random::new(7)), 2, standard());
    let records = [1, 977, 300_000].map(|slice| {
        let mut population = Population::<u64, 2>::new(&problem, 1, None, None);
        for done in (0..300_000).step_by(slice) {
            population.advance(&problem, slice.min(300_000 - done));
        }
        (population.record.circuit.gates, population.random.bits())
    });
    assert!(records.iter().all(|record| *record == records[0]));
}
