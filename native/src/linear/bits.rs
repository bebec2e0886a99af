//! Matrices over GF(2), of any size.

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct BitMatrix {
    pub height: usize,
    pub width: usize,
    limbs: Vec<u64>,
}

impl BitMatrix {
    pub fn zero(height: usize, width: usize) -> BitMatrix {
        let limbs = vec![0; height * width.div_ceil(64)];
        BitMatrix {
            height,
            width,
            limbs,
        }
    }

    fn span(&self, row: usize) -> std::ops::Range<usize> {
        let stride = self.width.div_ceil(64);
        row * stride..(row + 1) * stride
    }

    pub fn get(&self, row: usize, column: usize) -> bool {
        self.limbs[self.span(row).start + column / 64] >> (column % 64) & 1 == 1
    }

    pub fn flip(&mut self, row: usize, column: usize) {
        let limb = self.span(row).start + column / 64;
        self.limbs[limb] ^= 1 << (column % 64);
    }

    /// The columns in which a row has a one.
    pub fn ones(&self, row: usize) -> impl Iterator<Item = usize> + '_ {
        let limbs = self.limbs[self.span(row)].iter().enumerate();
        limbs.flat_map(|(index, &limb)| ones(limb.into()).map(move |bit| 64 * index + bit))
    }

    fn add_row(&mut self, target: usize, source: usize) {
        for (to, from) in self.span(target).zip(self.span(source)) {
            self.limbs[to] ^= self.limbs[from];
        }
    }

    /// A matrix Y with M Y M = M. It is the inverse, where M has one.
    pub fn generalised_inverse(&self) -> BitMatrix {
        let mut reduced = self.clone();
        let mut recipe = BitMatrix::zero(self.height, self.height);
        (0..self.height).for_each(|row| recipe.flip(row, row));
        let mut pivots = Vec::new();
        for row in 0..self.height {
            let Some(column) = reduced.ones(row).next() else {
                continue;
            };
            pivots.push((row, column));
            for other in 0..self.height {
                if other != row && reduced.get(other, column) {
                    reduced.add_row(other, row);
                    recipe.add_row(other, row);
                }
            }
        }
        let mut inverse = BitMatrix::zero(self.width, self.height);
        for (row, column) in pivots {
            recipe.ones(row).for_each(|bit| inverse.flip(column, bit));
        }
        inverse
    }
}

/// The positions of the set bits, from the lowest up.
pub fn ones(mut bits: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}

#[cfg(test)]
mod tests {
    use super::super::remainder::mix;
    use super::*;

    fn product(left: &BitMatrix, right: &BitMatrix) -> BitMatrix {
        let mut product = BitMatrix::zero(left.height, right.width);
        for row in 0..left.height {
            for column in left.ones(row).flat_map(|inner| right.ones(inner)) {
                product.flip(row, column);
            }
        }
        product
    }

    #[test]
    fn a_generalised_inverse_undoes_any_matrix_on_its_image() {
        for (height, width) in [(5, 5), (70, 70), (9, 130), (130, 9)] {
            let mut matrix = BitMatrix::zero(height, width);
            for cell in (0..height * width).filter(|&cell| mix(cell as u64 + 1) >> 62 == 0) {
                matrix.flip(cell / width, cell % width);
            }
            let projection = product(&matrix, &matrix.generalised_inverse());
            assert_eq!(product(&projection, &matrix), matrix);
        }
    }
}
