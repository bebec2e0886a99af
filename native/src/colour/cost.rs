//! What a colouring costs, and which changes might make it cheaper.

use super::{Colour, Node, MEMORY, REGISTERS};
use crate::sbox::random::Random;

/// The colour of a node that has none yet. Every term hopes for the best from it.
pub const BLANK: Colour = 0xFF;

pub enum Wish {
    /// The node is in one of these registers, a bit for each.
    Class(u32),
    /// The two nodes are in adjacent registers, the first in one of these.
    Pair(u32),
    /// The first node shares a register with either of the other two.
    Tie,
    /// The nodes are a target, its source, the next target and so on, and no move is needed.
    /// A load or store costs this much.
    Copy(i64),
}

pub struct Term {
    pub wish: Wish,
    pub nodes: Vec<Node>,
    /// The cost of the wish unmet, or of one move in a copy.
    pub weight: i64,
}

fn among(registers: u32, colour: Colour) -> bool {
    colour < MEMORY && registers >> colour & 1 == 1
}

fn pick_among(registers: u32, random: &mut Random) -> Colour {
    let skipped = random.below(registers.count_ones() as usize);
    (0..skipped)
        .fold(registers, |rest, _| rest & (rest - 1))
        .trailing_zeros() as Colour
}

impl Term {
    pub fn cost(&self, colours: &[Colour]) -> i64 {
        let colour = |index: usize| colours[self.nodes[index]];
        let met = match self.wish {
            Wish::Class(registers) => colour(0) == BLANK || among(registers, colour(0)),
            Wish::Pair(lows) => match (colour(0), colour(1)) {
                (BLANK, BLANK) => true,
                (low, BLANK) => among(lows, low),
                (BLANK, high) => among(lows << 1, high),
                (low, high) => among(lows, low) && high == low + 1,
            },
            Wish::Tie => [BLANK, colour(1), colour(2)].contains(&colour(0)),
            Wish::Copy(access) => return self.copy_cost(colours, access),
        };
        i64::from(!met) * self.weight
    }

    fn copy_cost(&self, colours: &[Colour], access: i64) -> i64 {
        let mut source_of = [BLANK; REGISTERS];
        let (mut targets, mut moves, mut accesses) = (0u32, 0, 0);
        for ends in self.nodes.chunks_exact(2) {
            let (target, source) = (colours[ends[0]], colours[ends[1]]);
            if target == source || target == BLANK || source == BLANK {
                continue;
            }
            if target == MEMORY || source == MEMORY {
                accesses += 1;
                continue;
            }
            let completes_movw =
                (target ^ source) & 1 == 0 && source_of[usize::from(target ^ 1)] == source ^ 1;
            moves += i64::from(!completes_movw);
            source_of[usize::from(target)] = source;
            targets |= 1 << target;
        }
        // A cycle takes one more move, through a spare register.
        while targets != 0 {
            let start = targets.trailing_zeros() as Colour;
            let mut at = start;
            while among(targets, at) {
                targets &= !(1 << at);
                at = source_of[usize::from(at)];
            }
            moves += i64::from(at == start);
        }
        moves * self.weight + accesses * access
    }

    /// A node, and a colour for it that would bring this term nearer to its wish.
    pub fn suggest(&self, colours: &[Colour], random: &mut Random) -> (Node, Colour) {
        let nodes = &self.nodes;
        match self.wish {
            Wish::Class(registers) => (nodes[0], pick_among(registers, random)),
            Wish::Pair(lows) => {
                let half = random.below(2);
                (nodes[half], pick_among(lows, random) + half as Colour)
            }
            Wish::Tie => {
                let ends = [nodes[0], nodes[1 + random.below(2)]];
                let end = random.below(2);
                (ends[end], colours[ends[end ^ 1]])
            }
            Wish::Copy(_) => {
                let end = random.below(nodes.len());
                // The same end of another move, with which this one might make a `movw`.
                let partner = random.below(nodes.len()) & !1 | end & 1;
                if partner == end {
                    (nodes[end], colours[nodes[end ^ 1]])
                } else if nodes.len() > 4 && random.percent(60) {
                    (nodes[end], colours[nodes[end ^ 1]])
                } else {
                    (nodes[end], MEMORY.min(colours[nodes[partner]] ^ 1))
                }
            }
        }
    }
}
