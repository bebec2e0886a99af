//! Synthesis of GF(2)-linear maps between words. `docs/linear.md` describes the method.

mod beam;
mod bits;
mod block;
mod costs;
mod direct;
mod matrix;
mod moves;
mod program;
mod propose;
#[cfg(feature = "python")]
pub mod python;
pub mod shuffle;
mod words;
mod xors;

use beam::{curve, search, Budget, End, Solution};
pub use bits::BitMatrix;
use block::{Block, Mask, ALL};
pub use costs::{Costs, Shift};
use matrix::Matrix;
use moves::{Move, Prices};
pub use program::{Op, Program, Word};
use words::{Scale, Words};
use xors::{Xor, Xors};

const QUICK: Budget = Budget {
    usual: 100_000,
    most: 800_000,
};
const THOROUGH: Budget = Budget {
    usual: 8_000_000,
    most: 40_000_000,
};

pub struct Synthesiser {
    prices: Prices,
    scale: Scale,
    xor_curve: Vec<i32>,
}

impl Synthesiser {
    pub fn new(costs: Costs) -> Synthesiser {
        Synthesiser {
            prices: Prices::new(costs),
            scale: Scale::new(),
            xor_curve: curve(2, xors::MAX_WORDS + 2),
        }
    }

    /// A program for a map between words of eight lanes, of whose outputs only the lanes `care` matter.
    pub fn word_map(&self, bits: &BitMatrix, care: &[Mask], thorough: bool) -> Program<'_> {
        let matrix = Matrix::from_bits(bits);
        if let Some(network) = as_xor_network(&matrix, care) {
            return self.xor_network(&network, thorough);
        }
        if matrix.height.max(matrix.width) > moves::MAX_WORDS {
            return self.assemble(&[], &matrix, care, Move::emit);
        }
        let inverse = Matrix::from_bits(&bits.generalised_inverse());
        let start = Words {
            prices: &self.prices,
            scale: &self.scale,
            matrix,
            inverse,
            care: care.to_vec(),
        };
        let Solution { steps, rest, .. } = search(&start, if thorough { THOROUGH } else { QUICK });
        self.assemble(&steps, &rest.matrix, &rest.care, Move::emit)
    }

    /// A program that XORs whole words, with one bit of the matrix for each pair of them.
    pub fn xor_network(&self, bits: &BitMatrix, thorough: bool) -> Program<'_> {
        let assemble = |steps: &[(End, Xor)], get: &dyn Fn(usize, usize) -> bool| {
            let block = |row, column| Block::diagonal(0, if get(row, column) { ALL } else { 0 });
            let rest = Matrix::from_fn(bits.height, bits.width, block);
            self.assemble(
                steps,
                &rest,
                &vec![ALL; bits.height],
                |step, program, names| {
                    program.xor(names[step.target], names[step.source]);
                },
            )
        };
        if bits.height.max(bits.width) > xors::MAX_WORDS {
            return assemble(&[], &|row, column| bits.get(row, column));
        }
        let start = Xors::new(bits, &self.prices.costs, &self.xor_curve);
        let Solution { steps, rest, .. } = search(&start, if thorough { THOROUGH } else { QUICK });
        assemble(&steps, &|row, column| rest.get(row, column))
    }

    /// The first steps, what they leave implemented directly, and the last steps.
    fn assemble<S>(
        &self,
        steps: &[(End, S)],
        rest: &Matrix,
        care: &[Mask],
        emit: impl Fn(&S, &mut Program, &[Word]),
    ) -> Program<'_> {
        let at = |end| steps.iter().filter(move |step| step.0 == end);
        let mut program = Program::new(rest.width, &self.prices.costs);
        let inputs: Vec<Word> = (0..rest.width).collect();
        at(End::Input).for_each(|(_, step)| emit(step, &mut program, &inputs));
        let outputs = direct::emit(&mut program, rest, care);
        at(End::Output)
            .rev()
            .for_each(|(_, step)| emit(step, &mut program, &outputs));
        program.outputs = outputs;
        program.coalesce();
        program.bring_home();
        program
    }
}

/// The matrix with one bit for each block, if every lane that matters is treated alike.
fn as_xor_network(matrix: &Matrix, care: &[Mask]) -> Option<BitMatrix> {
    let mut network = BitMatrix::zero(matrix.height, matrix.width);
    for (row, &lanes) in care.iter().enumerate() {
        for (column, block) in matrix.entries(row) {
            (block == Block::diagonal(0, lanes)).then(|| network.flip(row, column))?;
        }
    }
    Some(network)
}
