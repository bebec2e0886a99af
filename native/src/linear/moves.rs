//! The invertible steps that the search tries: what each does to a matrix, and the code that it takes.

use super::block::{back, Block, Mask, Sources, ALL, LANES};
use super::costs::Costs;
use super::matrix::Matrix;
use super::program::{Op, Program, Term, Word};
use super::remainder::Emit;

/// The search takes maps of at most this many words.
pub const MAX_WORDS: usize = 32;

/// What a move does to its words, of which `a` is the first and `b` the last. They may be the same
/// word, if no lane is at both ends.
#[derive(Clone, Copy)]
pub enum Action {
    /// `a ^= rotl(b, rotation) & mask`.
    Xor {
        rotation: u32,
        mask: Mask,
    },
    /// The lanes `mask` of `a` change places with those of `rotl(b, rotation)`.
    Exchange {
        rotation: u32,
        mask: Mask,
    },
    /// Rotates the words left as one number, whose low word is the first.
    Rotate(i32),
    Permute(Sources),
}

#[derive(Clone, Copy)]
pub struct Move {
    pub action: Action,
    words: [u8; MAX_WORDS],
    count: u8,
}

impl Move {
    #[inline(always)]
    pub fn new(action: Action, words: &[usize]) -> Move {
        let mut step = Move {
            action,
            words: [0; MAX_WORDS],
            count: words.len() as u8,
        };
        for (slot, &word) in step.words.iter_mut().zip(words) {
            *slot = word as u8;
        }
        step
    }

    pub fn words(&self) -> &[u8] {
        &self.words[..self.count.into()]
    }

    /// The words that change. They come first.
    pub fn targets(&self) -> &[u8] {
        match self.action {
            Action::Xor { .. } => &self.words[..1],
            _ => self.words(),
        }
    }

    pub fn inverse(mut self) -> Move {
        match &mut self.action {
            Action::Rotate(amount) => *amount = -*amount,
            Action::Permute(sources) => *sources = inverse(*sources),
            Action::Xor { .. } | Action::Exchange { .. } => {}
        }
        self
    }

    /// The inverse of the transpose. A move that only permutes bits is its own.
    #[inline(always)]
    pub fn dual(mut self) -> Move {
        if let Action::Xor { rotation, mask } = self.action {
            self.action = Action::Xor {
                rotation: back(rotation),
                mask: mask.rotate_right(rotation),
            };
            self.words.swap(0, usize::from(self.count) - 1);
        }
        self
    }

    /// Acts on one column, given as the blocks in the rows `self.words()`.
    #[inline(always)]
    pub fn act(&self, blocks: &mut [Block]) {
        let last = blocks.len() - 1;
        match self.action {
            Action::Xor { rotation, mask } => {
                blocks[0] = blocks[0] ^ blocks[last].rotated(rotation).masked(mask);
            }
            Action::Exchange { rotation, mask } => {
                let difference = (blocks[0] ^ blocks[last].rotated(rotation)).masked(mask);
                blocks[0] = blocks[0] ^ difference;
                blocks[last] = blocks[last] ^ difference.rotated(back(rotation));
            }
            Action::Rotate(amount) => {
                let rotation = amount.rem_euclid(LANES as i32) as u32;
                let mut below = blocks[last].rotated(rotation);
                for block in blocks.iter_mut() {
                    let own = block.rotated(rotation);
                    *block = below ^ (own ^ below).masked(ALL << rotation);
                    below = own;
                }
                if amount < 0 {
                    blocks.rotate_left(1);
                }
            }
            Action::Permute(sources) => blocks[0] = blocks[0].permuted(sources),
        }
    }

    /// Multiplies the matrix by this move, from the left.
    pub fn apply(&self, matrix: &mut Matrix) {
        let mut blocks = [Block::ZERO; MAX_WORDS];
        let blocks = &mut blocks[..self.count.into()];
        for column in 0..matrix.width {
            for (block, &row) in blocks.iter_mut().zip(self.words()) {
                *block = matrix.row(row.into())[column];
            }
            self.act(blocks);
            for (&block, &row) in blocks.iter().zip(self.words()) {
                matrix.row_mut(row.into())[column] = block;
            }
        }
    }
}

impl Emit for Move {
    fn emit(&self, program: &mut Program) {
        let words: Vec<Word> = self
            .words()
            .iter()
            .map(|&word| program.outputs[usize::from(word)])
            .collect();
        let (a, b) = (words[0], words[words.len() - 1]);
        match self.action {
            Action::Xor { rotation, mask } => program.add(
                a,
                Term {
                    source: b,
                    rotation,
                    mask,
                },
                0,
            ),
            Action::Exchange { rotation: 0, mask } => {
                program.ops.push(Op::Exchange {
                    first: a,
                    second: b,
                    mask,
                });
            }
            Action::Exchange { rotation, mask } => {
                let opposite = mask.rotate_right(rotation);
                // Half a turn within a word lines up both ends at once.
                let is_mirrored = a == b && rotation == back(rotation);
                let mask = if is_mirrored { mask | opposite } else { mask };
                let difference = program.load(
                    Term {
                        source: b,
                        rotation,
                        mask,
                    },
                    ALL,
                );
                program.xor(difference, a);
                program.shift(difference, 0, mask, 0);
                program.xor(a, difference);
                if !is_mirrored {
                    program.shift(difference, back(rotation), opposite, ALL);
                    program.xor(b, difference);
                }
            }
            Action::Rotate(amount) if a == b => {
                program.shift(a, amount.rem_euclid(LANES as i32) as u32, ALL, 0);
            }
            Action::Rotate(amount) => program.ops.push(Op::Rotate { words, amount }),
            Action::Permute(sources) => program.ops.push(Op::Permute { word: a, sources }),
        }
    }
}

pub fn inverse(sources: Sources) -> Sources {
    let mut inverse = sources;
    for (lane, source) in sources.into_iter().enumerate() {
        inverse[usize::from(source)] = lane as u8;
    }
    inverse
}

/// The cost of every move, measured once on the code that it emits.
pub struct Prices {
    pub costs: Costs,
    /// By the number of words less one, the rotation and the mask: the costs of `Xor` and `Exchange`.
    masked: Vec<[u32; 2]>,
    /// Of one word, by the amount.
    rotations: [u32; LANES as usize],
}

impl Prices {
    pub fn new(costs: Costs) -> Prices {
        let mut masked = Vec::new();
        for words in [&[0][..], &[0, 1]] {
            for (rotation, mask) in
                (0..LANES).flat_map(|rotation| (0..=ALL).map(move |mask| (rotation, mask)))
            {
                let actions = [
                    Action::Xor { rotation, mask },
                    Action::Exchange { rotation, mask },
                ];
                let emit = |action, program: &mut Program| Move::new(action, words).emit(program);
                masked.push(actions.map(|action| {
                    Program::build(2, &costs, |program| emit(action, program)).cost()
                }));
            }
        }
        let rotations = std::array::from_fn(|amount| costs.shift(amount as u32, ALL, 0).0);
        Prices {
            costs,
            masked,
            rotations,
        }
    }

    /// None if the target cannot make the move.
    #[inline(always)]
    pub fn of(&self, step: &Move) -> Option<u32> {
        let count = usize::from(step.count);
        let masked = |rotation: u32, mask: Mask| {
            self.masked
                [((count - 1) * LANES as usize + rotation as usize) << LANES | usize::from(mask)]
        };
        match step.action {
            Action::Xor { rotation, mask } => Some(masked(rotation, mask)[0]),
            Action::Exchange { rotation, mask } => Some(masked(rotation, mask)[1]),
            Action::Rotate(amount) if count == 1 => {
                Some(self.rotations[amount.rem_euclid(LANES as i32) as usize])
            }
            Action::Rotate(amount) => self.costs.long_rotations.get(&(count, amount)).copied(),
            Action::Permute(sources) => self.costs.permutations.get(&sources).copied(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn identity() -> Matrix {
        Matrix::of_xors(3, 3, |row, column| row == column)
    }

    fn product(steps: &[Move]) -> Matrix {
        let mut matrix = identity();
        steps.iter().for_each(|step| step.apply(&mut matrix));
        matrix
    }

    // The search would survive a wrong dual, since the inverse only guides it, but it would get worse.
    #[test]
    fn inverses_and_duals_are_what_they_claim() {
        let (rotation, mask) = (3, 0b0010_0011);
        for step in [
            Move::new(Action::Xor { rotation, mask }, &[2, 0]),
            Move::new(
                Action::Xor {
                    rotation: 2,
                    mask: 0b1100,
                },
                &[1],
            ),
            Move::new(Action::Exchange { rotation, mask }, &[0, 1]),
            Move::new(Action::Rotate(3), &[1]),
            Move::new(Action::Rotate(-2), &[2, 0, 1]),
            Move::new(Action::Permute([3, 0, 1, 2, 7, 5, 4, 6]), &[2]),
        ] {
            assert_eq!(product(&[step, step.inverse()]), identity());
            assert_eq!(
                product(&[step.dual()]),
                product(&[step.inverse()]).transposed()
            );
        }
    }
}
