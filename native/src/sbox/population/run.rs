//! One population from its start until it stops paying: whose turn it is, and who gives way.

use super::network::Network;
use super::tuning::{self, Tuning};
use crate::sbox::word::Word;

/// The sizes that a member has had in its turn so far.
#[derive(Clone, Copy)]
struct Turn {
    moves: usize,
    smallest: usize,
    sum: u64,
}

impl Turn {
    const NEW: Turn = Turn {
        moves: 0,
        smallest: usize::MAX,
        sum: 0,
    };

    /// The smallest size plus the mean, which tells apart the many walks that have the same smallest.
    fn rank(self) -> u64 {
        self.smallest as u64 * self.moves as u64 + self.sum
    }
}

pub struct Run<W, const K: usize> {
    members: usize,
    /// Those that have had their turn in this generation, with their ranks.
    ranked: Vec<(u64, Network<W, K>)>,
    /// Those that have not. In the first generation there are none, since each is made when its turn comes.
    waiting: Vec<Network<W, K>>,
    turn: Turn,
    /// The same throughout a generation, so that ranks compare.
    turn_moves: usize,
    generation: usize,
    smallest: usize,
    /// The generation that first reached `smallest`.
    improved: usize,
}

impl<W: Word, const K: usize> Run<W, K> {
    /// `size` is a guess at that of the networks, for the length of the first turns.
    pub fn new(members: usize, size: usize) -> Self {
        Run {
            members,
            ranked: Vec::new(),
            waiting: Vec::new(),
            turn: Turn::NEW,
            turn_moves: Self::moves_at(size),
            generation: 0,
            smallest: usize::MAX,
            improved: 0,
        }
    }

    fn moves_at(size: usize) -> usize {
        Tuning::of(K).sweeps * (size + 1)
    }

    pub fn moves_left_in_turn(&self) -> usize {
        self.turn_moves - self.turn.moves
    }

    /// Counts a move that has left the member with this size.
    #[inline(always)]
    pub fn count(&mut self, size: usize) {
        self.turn.moves += 1;
        self.turn.smallest = self.turn.smallest.min(size);
        self.turn.sum += size as u64;
    }

    /// Takes back the member whose turn is over. Gives the next, or `None` if that is to be a new one.
    pub fn next_member(&mut self, member: Network<W, K>) -> Option<Network<W, K>> {
        let turn = std::mem::replace(&mut self.turn, Turn::NEW);
        if turn.smallest < self.smallest {
            (self.smallest, self.improved) = (turn.smallest, self.generation);
        }
        self.ranked.push((turn.rank(), member));
        if self.ranked.len() == self.members {
            if self.generation == tuning::last_generation(self.improved) {
                *self = Run::new((2 * self.members).min(tuning::MOST_MEMBERS), self.smallest);
            } else {
                self.next_generation();
            }
        }
        self.waiting.pop()
    }

    fn next_generation(&mut self) {
        self.generation += 1;
        self.turn_moves = Self::moves_at(self.smallest);
        self.ranked.sort_by_key(|&(rank, _)| rank);
        let replaced = (self.members + tuning::REPLACED_ONE_IN / 2) / tuning::REPLACED_ONE_IN;
        self.ranked.truncate(self.members - replaced);
        self.waiting
            .extend(self.ranked.drain(..).map(|(_, member)| member));
        self.waiting.extend_from_within(..replaced);
    }
}
