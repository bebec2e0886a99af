//! The implementation that always works: each output word as a sum of masked rotations and stray bits.

use super::block::{Mask, ALL};
use super::costs::Costs;
use super::matrix::Matrix;
use super::program::{Op, Program, Term, Word};

/// Computes the lanes `care` of `matrix` times the program's inputs, and returns the output words.
///
/// It never overwrites a word that it reads. `Program::coalesce` then drops the needless copies.
pub fn emit(program: &mut Program, matrix: &Matrix, care: &[Mask]) -> Vec<Word> {
    let mut outputs = vec![0; matrix.height];
    for row in order(matrix) {
        outputs[row] = emit_row(program, matrix, row, care[row]);
    }
    outputs
}

/// Rows that are an input's last reader go early, since they can work in its place.
fn order(matrix: &Matrix) -> Vec<usize> {
    let mut readers = vec![0u32; matrix.width];
    let mut waiting: Vec<usize> = (0..matrix.height).collect();
    for &row in &waiting {
        matrix
            .entries(row)
            .for_each(|(column, _)| readers[column] += 1);
    }
    let mut order = Vec::with_capacity(matrix.height);
    while let Some(next) = (0..waiting.len()).min_by_key(|&index| {
        matrix
            .entries(waiting[index])
            .map(|(column, _)| readers[column])
            .min()
    }) {
        let row = waiting.remove(next);
        matrix
            .entries(row)
            .for_each(|(column, _)| readers[column] -= 1);
        order.push(row);
    }
    order
}

fn emit_row(program: &mut Program, matrix: &Matrix, row: usize, care: Mask) -> Word {
    let mut terms = Vec::new();
    for (source, block) in matrix.entries(row) {
        terms.extend(block.diagonals().map(|(rotation, mask)| Term {
            source,
            rotation,
            mask,
        }));
    }
    let (cost, strays) = choose_strays(&mut terms, care, program.costs);

    let mut entries = matrix.entries(row);
    if let (Some((source, block)), None, 2..) = (entries.next(), entries.next(), terms.len()) {
        // The sum reads its one source more than once, so only the permutation can save that copy.
        let known = |sources| program.costs.permutations.get(sources);
        let permutation = block.as_permutation(care);
        if permutation
            .as_ref()
            .and_then(known)
            .is_some_and(|&price| price + program.costs.copy <= cost)
        {
            let word = program.copy(source);
            program
                .ops
                .extend(permutation.map(|sources| Op::Permute { word, sources }));
            return word;
        }
    }

    let (strays, summed) = terms.split_at_mut(strays);
    let spare = spare_lanes(strays, care);
    // A term that needs a word of its own anyway starts the sum. Failing that, the least read source does.
    summed.sort_by_cached_key(|term| {
        let readers = (0..matrix.height).filter(|&other| matrix.row(other)[term.source].0 != 0);
        (
            term.is_plain(spare),
            term.is_plain(spare).then(|| readers.count()),
        )
    });
    let word = match summed.first() {
        Some(&first) => program.load(first, spare),
        None => program.zero(),
    };
    summed
        .iter()
        .skip(1)
        .for_each(|&term| program.add(word, term, spare));
    strays
        .iter()
        .for_each(|&term| program.move_bits(word, term));
    word
}

/// The lanes in which the sum may leave anything, since nobody cares or a stray bit overwrites them.
fn spare_lanes(strays: &[Term], care: Mask) -> Mask {
    strays.iter().fold(!care, |spare, term| spare | term.mask)
}

/// Sorts to the front the terms that are better moved bit by bit. Returns the row's cost and their number.
fn choose_strays(terms: &mut [Term], care: Mask, costs: &Costs) -> (u32, usize) {
    // Moving a bit overwrites its lane, so no other term may have that lane.
    let (_, shared) = terms
        .iter()
        .fold((0, 0), |(seen, shared): (Mask, Mask), term| {
            (seen | term.mask, shared | seen & term.mask)
        });
    let is_movable = |term: &Term| term.mask & shared == 0 && term.mask != ALL;
    terms.sort_by_key(|term| {
        let loss = || term.cost_by_bits(costs) as i32 - term.cost_by_shift(!care, costs) as i32;
        if is_movable(term) {
            (loss(), term.rotation == 0)
        } else {
            (i32::MAX, false)
        }
    });
    let movable = terms.iter().filter(|term| is_movable(term)).count();
    let cost = |count: usize| {
        let (strays, summed) = terms.split_at(count);
        let spare = spare_lanes(strays, care);
        let sum = summed.iter().map(|term| term.cost_by_shift(spare, costs));
        sum.reduce(|left, right| left + costs.xor + right)
            .unwrap_or(costs.clear)
            + strays
                .iter()
                .map(|term| term.cost_by_bits(costs))
                .sum::<u32>()
    };
    (1..=movable)
        .map(|count| (cost(count), count))
        .fold((cost(0), 0), Ord::min)
}
