//! What a colouring costs, and which changes might make it cheaper.

use super::chains::Swap;
use super::{Colour, Node, MEMORY, REGISTERS};
use crate::random::Random;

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
    /// For each move of a copy, whether its ends interfere, so that it is sure to remain.
    apart: Vec<bool>,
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
    pub fn new(wish: Wish, nodes: Vec<Node>, weight: i64, neighbours: &[Vec<u32>]) -> Self {
        let interfere =
            |ends: &[Node]| neighbours[ends[0]].binary_search(&(ends[1] as u32)).is_ok();
        let apart = match wish {
            Wish::Copy(_) => nodes.chunks_exact(2).map(interfere).collect(),
            _ => Vec::new(),
        };
        Self {
            wish,
            nodes,
            weight,
            apart,
        }
    }

    /// No colouring in registers makes the term cheaper than this.
    pub fn floor(&self) -> i64 {
        let moves = self.apart.iter().filter(|&&apart| apart).count();
        moves.div_ceil(2) as i64 * self.weight
    }

    /// A pair that is half in place earns a small discount, which leads the search toward the whole.
    pub fn cost(&self, colours: &[Colour]) -> i64 {
        let colour = |index: usize| colours[self.nodes[index]];
        let unless = |met: bool| i64::from(!met) * self.weight;
        match self.wish {
            Wish::Class(registers) => unless(colour(0) == BLANK || among(registers, colour(0))),
            Wish::Pair(lows) => match (colour(0), colour(1)) {
                (BLANK, BLANK) => 0,
                (low, BLANK) => unless(among(lows, low)),
                (BLANK, high) => unless(among(lows << 1, high)),
                (low, high) if among(lows, low) || among(lows << 1, high) => {
                    unless(high == low + 1) * 3 / 4
                }
                _ => self.weight,
            },
            Wish::Tie => unless([BLANK, colour(1), colour(2)].contains(&colour(0))),
            Wish::Copy(access) => {
                let (moves, accesses) = count_moves(&self.nodes, colours);
                let paired_ends = match (self.nodes.len(), moves) {
                    (4, 2) => {
                        i64::from(colour(0) ^ colour(2) == 1)
                            + i64::from(colour(1) ^ colour(3) == 1)
                    }
                    _ => 0,
                };
                moves * self.weight + accesses * access - paired_ends * self.weight / 7
            }
        }
    }

    /// Calls `follow` with the nodes that must change colour with `node` to leave this term as it is.
    pub fn attached(
        &self,
        node: Node,
        colours: &[Colour],
        swap: Swap,
        mut follow: impl FnMut(Node),
    ) {
        let (nodes, colour) = (&self.nodes[..], colours[node]);
        match self.wish {
            Wish::Class(_) => {}
            Wish::Pair(_) => {
                let mate = nodes[0] ^ nodes[1] ^ node;
                if swap.wide && colours[mate] == colour ^ 1 {
                    follow(mate);
                }
            }
            Wish::Tie => {
                // Operands that exchange their registers leave the result on the other one.
                if swap.apply(colours[nodes[1]]) != colours[nodes[2]] {
                    nodes
                        .iter()
                        .filter(|&&other| colours[other] == colour)
                        .for_each(|&other| follow(other));
                }
            }
            Wish::Copy(_) => {
                for end in (0..nodes.len()).filter(|&end| nodes[end] == node) {
                    let across = colours[nodes[end ^ 1]];
                    if across == colour {
                        follow(nodes[end ^ 1]);
                    } else if swap.wide {
                        for mate in (end & 1..nodes.len()).step_by(2) {
                            if colours[nodes[mate]] == colour ^ 1 {
                                follow(nodes[mate]);
                            }
                        }
                    }
                }
            }
        }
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
                // The same end of another move, with which this one might move as a pair.
                let partner = random.below(nodes.len()) & !1 | end & 1;
                if partner == end || !self.apart[end / 2] && random.percent(60) {
                    (nodes[end], colours[nodes[end ^ 1]])
                } else {
                    (nodes[end], MEMORY.min(colours[nodes[partner]] ^ 1))
                }
            }
        }
    }
}

/// The instructions of a copy: its moves of one register or of an aligned pair, and its loads and stores.
fn count_moves(ends: &[Node], colours: &[Colour]) -> (i64, i64) {
    let mut source_of = [BLANK; REGISTERS];
    let (mut targets, mut moves, mut accesses) = (0u32, 0, 0);
    for ends in ends.chunks_exact(2) {
        let (target, source) = (colours[ends[0]], colours[ends[1]]);
        if target == source || target == BLANK || source == BLANK {
            continue;
        }
        if target == MEMORY || source == MEMORY {
            accesses += 1;
            continue;
        }
        let completes_pair =
            (target ^ source) & 1 == 0 && source_of[usize::from(target ^ 1)] == source ^ 1;
        moves += i64::from(!completes_pair);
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
    (moves, accesses)
}
