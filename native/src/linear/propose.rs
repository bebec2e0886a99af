//! The moves that promise to simplify a matrix. Their rotations and masks are read off its diagonals.

use super::bits::ones;
use super::block::{back, Block, Mask, ALL, LANES};
use super::matrix::Matrix;
use super::moves::{inverse, Action, Move, MAX_WORDS};

/// The exchanges that trade a bit of the lane's number for a bit of the word's.
const BUTTERFLIES: [(u32, Mask); 3] = [(1, 0xAA), (2, 0xCC), (4, 0xF0)];

/// Dense blocks suggest thousands of masks, and no one of them is much use.
const MASKS_PER_PAIR: usize = 12;

/// A short list of (rotation, mask) without repeats.
#[derive(Default)]
struct Shortlist {
    entries: [(u32, Mask); MASKS_PER_PAIR],
    len: usize,
}

impl Shortlist {
    fn offer(&mut self, rotation: u32, mask: Mask) {
        if mask != 0 && !self.is_full() && !self.entries[..self.len].contains(&(rotation, mask)) {
            self.entries[self.len] = (rotation, mask);
            self.len += 1;
        }
    }

    fn is_full(&self) -> bool {
        self.len == MASKS_PER_PAIR
    }

    /// Within one word, a lane cannot be at both ends of a move.
    fn usable(&self, in_one_word: bool) -> impl Iterator<Item = (u32, Mask)> + '_ {
        let entries = self.entries[..self.len].iter().copied();
        entries.filter(move |&(rotation, mask)| {
            !in_one_word || mask & mask.rotate_right(rotation) == 0
        })
    }
}

/// Visits moves to apply from the left to `matrix`, and as their duals to `dual`.
pub fn propose(matrix: &Matrix, dual: &Matrix, mut visit: impl FnMut(Move)) {
    let supports = [matrix, dual].map(|matrix| {
        let support = |row| {
            matrix
                .entries(row)
                .fold(0, |set, (column, _)| set | 1 << column)
        };
        (0..matrix.height).map(support).collect::<Vec<u128>>()
    });
    for a in 0..matrix.height {
        for amount in 1..LANES as i32 {
            visit(Move::new(Action::Rotate(amount), &[a]));
        }
        for (_, block) in matrix
            .entries(a)
            .filter(|(_, block)| block.diagonals().count() > 1)
        {
            if let Some(sources) = block.as_permutation(ALL) {
                visit(Move::new(Action::Permute(inverse(sources)), &[a]));
            }
        }
        for b in 0..matrix.height {
            let shared = [0, 1].map(|side| supports[side][a] & supports[side][b]);
            if shared != [0, 0] {
                propose_pair([matrix, dual], shared, a, b, &mut visit);
            }
        }
    }
    propose_long_rotations(matrix, &mut visit);
}

/// Every two diagonals in one column of rows `a` and `b` suggest the rotation that lines them up.
/// Where they then overlap, an XOR cancels them; where they do not, an exchange joins them.
/// The dual of an XOR runs the other way over the same lanes, so both matrices suggest XORs alike.
fn propose_pair(
    [matrix, dual]: [&Matrix; 2],
    shared: [u128; 2],
    a: usize,
    b: usize,
    visit: &mut impl FnMut(Move),
) {
    let (mut xors, mut exchanges) = (Shortlist::default(), Shortlist::default());
    let mut is_scattered = false;
    xors.offer(0, ALL);
    for (is_dual, matrix) in [(false, matrix), (true, dual)] {
        for column in ones(shared[usize::from(is_dual)]) {
            if xors.is_full() {
                break;
            }
            for (to, held) in matrix.row(a)[column].diagonals() {
                for (from, brought) in matrix.row(b)[column].diagonals() {
                    let rotation = (to + back(from)) % LANES;
                    let brought = brought.rotate_left(rotation);
                    if held & brought != 0 {
                        xors.offer(rotation, held & brought);
                        xors.offer(rotation, ALL);
                    } else if !is_dual {
                        is_scattered = true;
                        // Without a rotation, a mask and its complement differ only by a renaming.
                        let flip = rotation == 0 && brought & 1 == 1;
                        exchanges.offer(rotation, if flip { !brought } else { brought });
                    }
                }
            }
        }
    }
    let words = if a == b { &[a][..] } else { &[a, b] };
    for (rotation, mask) in xors.usable(a == b) {
        visit(Move::new(Action::Xor { rotation, mask }, words));
    }
    if is_scattered {
        let derived = exchanges
            .usable(a == b)
            .filter(|entry| !BUTTERFLIES.contains(entry));
        for (rotation, mask) in derived
            .filter(|&(rotation, _)| rotation != 0 || a < b)
            .chain(BUTTERFLIES)
        {
            visit(Move::new(Action::Exchange { rotation, mask }, words));
        }
    }
}

/// After a long rotation by `r`, a row's low `r` lanes come from the same word as the high lanes of the row below.
fn propose_long_rotations(matrix: &Matrix, visit: &mut impl FnMut(Move)) {
    let used = (0..matrix.height)
        .flat_map(|row| matrix.row(row))
        .fold(0, |used, block| used | block.0);
    for (rotation, _) in Block(used)
        .diagonals()
        .filter(|&(rotation, _)| rotation != 0)
    {
        let main_source = |row: usize, lanes: Mask| {
            let taken = matrix
                .entries(row)
                .map(|(column, block)| ((block.mask(rotation) & lanes).count_ones(), column));
            taken
                .max()
                .filter(|&(count, _)| 2 * count >= lanes.count_ones())
                .map(|(_, column)| column)
        };
        let high = ALL << rotation;
        let mut continues = [None; MAX_WORDS];
        for row in 0..matrix.height {
            if let Some(column) = main_source(row, !high) {
                continues[column] = Some(row);
            }
        }
        let above: Vec<Option<usize>> = (0..matrix.height)
            .map(|row| continues[main_source(row, high)?])
            .collect();
        // Open chains are followed from their lowest word, and what then remains are cycles.
        let lowest = (0..matrix.height).filter(|&row| !above.contains(&Some(row)));
        let mut is_taken = [false; MAX_WORDS];
        for start in lowest.chain(0..matrix.height) {
            let chain: Vec<usize> = std::iter::successors(Some(start), |&row| above[row])
                .take_while(|&row| !std::mem::replace(&mut is_taken[row], true))
                .collect();
            if chain.len() > 1 {
                for amount in [-(rotation as i32), back(rotation) as i32, 1, -1] {
                    visit(Move::new(Action::Rotate(amount), &chain));
                }
            }
        }
    }
}
