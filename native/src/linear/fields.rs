//! Any map is a plain XOR network on fields: sets of lanes that it moves and adds only as a whole.
//!
//! For a dense map it pays to give every field a word of its own, where an XOR needs no mask.

use super::bits::BitMatrix;
use super::block::{back, Block, Mask, ALL, LANES};
use super::costs::Costs;
use super::direct;
use super::matrix::Matrix;
use super::program::Program;

pub struct Fields {
    /// The lanes of the lowest field, where the network works.
    lowest: Mask,
    /// How far each field lies above the lowest.
    offsets: Vec<u32>,
    /// On the fields of word 0, then those of word 1, and so on.
    pub network: BitMatrix,
}

impl Fields {
    /// The widest fields that the map respects. At worst they are single lanes.
    pub fn of(matrix: &Matrix, care: &[Mask]) -> Fields {
        let mut choices: Vec<u32> = (0..LANES).collect();
        choices.sort_by_key(|index_bits| index_bits.count_ones());
        let fields = choices
            .into_iter()
            .find_map(|index_bits| Fields::numbered_by(index_bits, matrix, care));
        fields.expect("every map respects single lanes")
    }

    /// The fields that the given bits of a lane's number tell apart, if the map respects them.
    fn numbered_by(index_bits: u32, matrix: &Matrix, care: &[Mask]) -> Option<Fields> {
        let lowest: Mask = (0..LANES)
            .filter(|lane| lane & index_bits == 0)
            .map(|lane| 1 << lane)
            .sum();
        let offsets: Vec<u32> = (0..LANES).filter(|lane| lane & !index_bits == 0).collect();
        let count = offsets.len();
        let mut network = BitMatrix::zero(count * matrix.height, count * matrix.width);
        for (row, &lanes) in care.iter().enumerate() {
            for (column, block) in matrix.entries(row) {
                let mut explained = Block::ZERO;
                for (to, from) in (0..count).flat_map(|to| (0..count).map(move |from| (to, from))) {
                    let rotation = (offsets[to] + back(offsets[from])) % LANES;
                    let field = lowest << offsets[to] & lanes;
                    if block.mask(rotation) & field != 0 {
                        explained = explained ^ Block::diagonal(rotation, field);
                        network.flip(count * row + to, count * column + from);
                    }
                }
                if explained != block {
                    return None;
                }
            }
        }
        Some(Fields {
            lowest,
            offsets,
            network,
        })
    }

    pub fn are_whole_words(&self) -> bool {
        self.lowest == ALL
    }

    /// About what it costs only to spread the fields and gather them again.
    pub fn overhead(&self, costs: &Costs) -> u32 {
        let moves = self.offsets[1..].iter().map(|&offset| {
            let spread = costs.copy + costs.shift(back(offset), self.lowest, ALL).0;
            let gather = costs.shift(offset, self.lowest << offset, 0).0 + costs.xor;
            spread as usize * self.network.width + gather as usize * self.network.height
        });
        (moves.sum::<usize>() / self.offsets.len()) as u32
    }

    /// Moves each field of the program's outputs to the lowest lanes of a word of its own.
    pub fn spread(&self, program: &mut Program) {
        let matrix = self.spreading(self.network.width);
        direct::emit(program, &matrix, &vec![self.lowest; matrix.height]);
    }

    /// The reverse of `spread`.
    pub fn gather(&self, program: &mut Program, care: &[Mask]) {
        let raise = self.spreading(self.network.height).transposed();
        let matrix = Matrix::from_fn(raise.height, raise.width, |row, column| {
            raise.row(row)[column].masked(care[row])
        });
        direct::emit(program, &matrix, care);
    }

    fn spreading(&self, fields: usize) -> Matrix {
        let count = self.offsets.len();
        Matrix::from_fn(fields, fields / count, |field, word| {
            match field / count == word {
                true => Block::diagonal(back(self.offsets[field % count]), self.lowest),
                false => Block::ZERO,
            }
        })
    }
}
