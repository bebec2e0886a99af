//! A linear map from one word to another, held as its rotated diagonals.

use std::ops::BitXor;

pub const LANES: u32 = 8;

/// A set of lanes.
pub type Mask = u8;
pub const ALL: Mask = Mask::MAX;

/// Lane `l` of the result takes lane `sources[l]`.
pub type Sources = [u8; LANES as usize];

/// The rotation that undoes `rotation`.
pub fn back(rotation: u32) -> u32 {
    (LANES - rotation) % LANES
}

pub fn lanes_of(mask: Mask) -> impl Iterator<Item = u32> {
    (0..LANES).filter(move |lane| mask >> lane & 1 == 1)
}

/// The map `x -> sum of rotl(x, r) & mask[r]`, where `mask[r]` is byte `r`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub struct Block(pub u64);

fn in_every_byte(mask: Mask) -> u64 {
    u64::from(mask) * 0x0101_0101_0101_0101
}

impl Block {
    pub const ZERO: Block = Block(0);

    pub fn diagonal(rotation: u32, mask: Mask) -> Block {
        Block(u64::from(mask) << (8 * rotation))
    }

    pub fn bit(output: u32, input: u32) -> Block {
        Block::diagonal((output + back(input)) % LANES, 1 << output)
    }

    pub fn mask(self, rotation: u32) -> Mask {
        (self.0 >> (8 * rotation)) as Mask
    }

    /// The diagonals that are not empty, as (rotation, mask).
    pub fn diagonals(self) -> impl Iterator<Item = (u32, Mask)> {
        let mut rest = self;
        std::iter::from_fn(move || {
            let rotation = (rest != Block::ZERO).then(|| rest.0.trailing_zeros() / 8)?;
            rest.0 &= !Block::diagonal(rotation, ALL).0;
            Some((rotation, self.mask(rotation)))
        })
    }

    /// This map, and then a rotation.
    pub fn rotated(self, rotation: u32) -> Block {
        let moved = self.0.rotate_left(8 * rotation);
        let high = in_every_byte(ALL << rotation);
        Block(moved << rotation & high | moved >> (LANES - rotation) & !high)
    }

    /// This map, and then a mask.
    pub fn masked(self, mask: Mask) -> Block {
        Block(self.0 & in_every_byte(mask))
    }

    /// This map, and then a permutation of the lanes.
    pub fn permuted(self, sources: Sources) -> Block {
        (0..LANES).fold(Block::ZERO, |sum, lane| {
            let source = u32::from(sources[lane as usize]);
            let rotation = (lane + back(source)) % LANES;
            sum ^ self.masked(1 << source).rotated(rotation)
        })
    }

    pub fn transposed(self) -> Block {
        self.diagonals().fold(Block::ZERO, |sum, (rotation, mask)| {
            sum ^ Block::diagonal(back(rotation), mask.rotate_right(rotation))
        })
    }

    /// A permutation that agrees with this map on the lanes `care`, if there is one.
    pub fn as_permutation(self, care: Mask) -> Option<Sources> {
        if self.0.count_ones() != care.count_ones() {
            return None;
        }
        let (mut sources, mut written, mut read) = (Sources::default(), 0, 0);
        for (rotation, mask) in self.diagonals() {
            written |= mask;
            read |= mask.rotate_right(rotation);
            for lane in lanes_of(mask) {
                sources[lane as usize] = ((lane + back(rotation)) % LANES) as u8;
            }
        }
        for (lane, source) in lanes_of(!care).zip(lanes_of(!read)) {
            sources[lane as usize] = source as u8;
        }
        (written == care && read.count_ones() == care.count_ones()).then_some(sources)
    }
}

impl BitXor for Block {
    type Output = Block;

    fn bitxor(self, other: Block) -> Block {
        Block(self.0 ^ other.0)
    }
}
