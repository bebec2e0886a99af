//! A linear map between words, as a matrix of blocks.

use super::bits::BitMatrix;
use super::block::{Block, ALL, LANES};

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Matrix {
    pub height: usize,
    pub width: usize,
    blocks: Vec<Block>,
}

impl Matrix {
    pub fn from_fn(height: usize, width: usize, block: impl Fn(usize, usize) -> Block) -> Matrix {
        let mut blocks = Vec::with_capacity(height * width);
        for row in 0..height {
            blocks.extend((0..width).map(|column| block(row, column)));
        }
        Matrix {
            height,
            width,
            blocks,
        }
    }

    /// A matrix whose blocks are the identity or zero.
    pub fn of_xors(height: usize, width: usize, is_set: impl Fn(usize, usize) -> bool) -> Matrix {
        Matrix::from_fn(height, width, |row, column| {
            Block::diagonal(0, if is_set(row, column) { ALL } else { 0 })
        })
    }

    pub fn from_bits(bits: &BitMatrix) -> Matrix {
        let lanes = LANES as usize;
        let mut matrix =
            Matrix::from_fn(bits.height / lanes, bits.width / lanes, |_, _| Block::ZERO);
        for row in 0..bits.height {
            for column in bits.ones(row) {
                let block = &mut matrix.row_mut(row / lanes)[column / lanes];
                *block = *block ^ Block::bit((row % lanes) as u32, (column % lanes) as u32);
            }
        }
        matrix
    }

    pub fn row(&self, row: usize) -> &[Block] {
        &self.blocks[row * self.width..][..self.width]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [Block] {
        &mut self.blocks[row * self.width..][..self.width]
    }

    /// The blocks of a row that are not zero, each with its column.
    pub fn entries(&self, row: usize) -> impl Iterator<Item = (usize, Block)> + '_ {
        let blocks = self.row(row).iter().copied().enumerate();
        blocks.filter(|&(_, block)| block != Block::ZERO)
    }

    pub fn transposed(&self) -> Matrix {
        Matrix::from_fn(self.width, self.height, |row, column| {
            self.row(column)[row].transposed()
        })
    }
}
