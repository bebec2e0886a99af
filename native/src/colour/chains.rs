//! A valid colouring with its cost, and the one way to change it: swapping two colours along a chain.

use std::cmp::Reverse;

use super::cost::BLANK;
use super::{Colour, Node, Problem, Wish, MEMORY, REGISTERS};

const COLOURS: usize = REGISTERS + 1;

/// An exchange of two colours. It spreads to the nodes that it would collide with, as in a Kempe chain,
/// and to those whose terms it would break.
#[derive(Clone, Copy)]
pub struct Swap {
    /// The XOR of the two colours.
    pub change: Colour,
    /// The other half of a pair comes along.
    pub wide: bool,
    /// How many terms in 256 the chain breaks rather than spread. `salt` decides which.
    pub cut: u32,
    pub salt: u32,
}

impl Swap {
    pub fn apply(self, colour: Colour) -> Colour {
        colour ^ self.change
    }

    fn cuts(self, term: usize) -> bool {
        (self.salt | 1).wrapping_mul(term as u32 + 1) >> 24 < self.cut
    }
}

/// A list without repeats that is emptied in constant time.
struct Visited {
    list: Vec<usize>,
    marks: Vec<u64>,
    clock: u64,
}

impl Visited {
    fn new(bound: usize) -> Self {
        Self {
            list: Vec::new(),
            marks: vec![0; bound],
            clock: 1,
        }
    }

    fn clear(&mut self) {
        self.list.clear();
        self.clock += 1;
    }

    fn insert(&mut self, index: usize) {
        if std::mem::replace(&mut self.marks[index], self.clock) != self.clock {
            self.list.push(index);
        }
    }
}

/// What the registers in use cost.
struct Rent {
    /// None for a register that may not be given out.
    prices: [Option<i64>; COLOURS],
    users: [u32; COLOURS],
    total: i64,
}

impl Rent {
    /// The first user pays the price. The next few pay a little, so that emptying a register runs downhill.
    fn of_next_user(&self, colour: Colour) -> i64 {
        let price = self.prices[usize::from(colour)].unwrap_or(0);
        match self.users[usize::from(colour)] {
            0 => price,
            users @ 1..8 => price / (12 << (users / 2)),
            _ => 0,
        }
    }

    fn enter(&mut self, colour: Colour) {
        self.total += self.of_next_user(colour);
        self.users[usize::from(colour)] += 1;
    }

    fn leave(&mut self, colour: Colour) {
        self.users[usize::from(colour)] -= 1;
        self.total -= self.of_next_user(colour);
    }
}

pub struct State<'a> {
    problem: &'a Problem,
    terms_of: Vec<Vec<usize>>,
    /// Each node's neighbours as a sparse bit set. Nodes are in program order, so a few words hold them.
    rows: Vec<Vec<(usize, u64)>>,
    /// For each word of 64 nodes, those of each colour.
    members: Vec<[u64; COLOURS]>,
    colours: Vec<Colour>,
    rent: Rent,
    costs: Vec<i64>,
    total_of_terms: i64,
    chain: Visited,
    touched: Visited,
    new_costs: Vec<i64>,
}

impl<'a> State<'a> {
    /// Colours the busiest pairs first, and the rest in program order, where straight-line code needs no
    /// more colours than it has values live.
    pub fn greedy(problem: &'a Problem) -> Self {
        let mut state = Self::blank(problem);
        let mut order: Vec<Node> = (REGISTERS..state.colours.len()).collect();
        order.sort_by_cached_key(|&node| {
            let terms = state.terms_of[node]
                .iter()
                .map(|&term| &problem.terms[term]);
            let pairs = terms.filter(|term| matches!(term.wish, Wish::Pair(_)));
            Reverse(pairs.map(|term| term.weight).sum::<i64>())
        });
        for node in order {
            let colour = state.cheapest_register(node).unwrap_or(MEMORY);
            state.colours[node] = colour;
            state.toggle(node, colour);
            state.rent.enter(colour);
        }
        state.costs = problem
            .terms
            .iter()
            .map(|term| term.cost(&state.colours))
            .collect();
        state.total_of_terms = state.costs.iter().sum();
        state
    }

    fn blank(problem: &'a Problem) -> Self {
        let count = problem.neighbours.len();
        let mut terms_of = vec![Vec::new(); count];
        for (index, term) in problem.terms.iter().enumerate() {
            term.nodes
                .iter()
                .for_each(|&node| terms_of[node].push(index));
        }
        let word = |nodes: &[u32]| {
            (
                nodes[0] as usize / 64,
                nodes.iter().map(|node| 1 << (node % 64)).sum(),
            )
        };
        let row = |nodes: &Vec<u32>| nodes.chunk_by(|a, b| a / 64 == b / 64).map(word).collect();
        let mut prices = [None; COLOURS];
        for &(colour, price) in problem.prices.iter().chain(&[(MEMORY, 0)]) {
            prices[usize::from(colour)] = Some(price);
        }
        let mut state = Self {
            problem,
            terms_of,
            rows: problem.neighbours.iter().map(row).collect(),
            members: vec![[0; COLOURS]; count.div_ceil(64)],
            colours: vec![BLANK; count],
            rent: Rent {
                prices,
                users: [0; COLOURS],
                total: 0,
            },
            costs: Vec::new(),
            total_of_terms: 0,
            chain: Visited::new(count),
            touched: Visited::new(problem.terms.len()),
            new_costs: Vec::new(),
        };
        for register in 0..MEMORY {
            state.colours[usize::from(register)] = register;
            state.toggle(usize::from(register), register);
        }
        state
    }

    fn cheapest_register(&mut self, node: Node) -> Option<Colour> {
        let is_free = |&register: &Colour| {
            self.rows[node]
                .iter()
                .all(|&(word, row)| row & self.members[word][usize::from(register)] == 0)
        };
        let registers = self.problem.prices.iter().map(|&(register, _)| register);
        registers.filter(is_free).min_by_key(|&register| {
            self.colours[node] = register;
            let terms = self.terms_of[node]
                .iter()
                .map(|&term| &self.problem.terms[term]);
            terms.map(|term| term.cost(&self.colours)).sum::<i64>()
                + self.rent.of_next_user(register)
        })
    }

    pub fn colours(&self) -> &[Colour] {
        &self.colours
    }

    pub fn cost_of(&self, term: usize) -> i64 {
        self.costs[term]
    }

    pub fn total(&self) -> i64 {
        self.total_of_terms + self.rent.total
    }

    /// Swaps along the chain from `start`, unless that is too long or raises the cost by more than `tolerance`.
    pub fn try_swap(&mut self, start: Node, swap: Swap, longest: usize, tolerance: i64) {
        if start < REGISTERS || swap.change == 0 || !self.gather(start, swap, longest) {
            return;
        }
        let before = self.total();
        self.recolour_chain(swap);
        self.touched.clear();
        for &node in &self.chain.list {
            self.terms_of[node]
                .iter()
                .for_each(|&term| self.touched.insert(term));
        }
        self.new_costs.clear();
        let mut growth = 0;
        for &term in &self.touched.list {
            let cost = self.problem.terms[term].cost(&self.colours);
            growth += cost - self.costs[term];
            self.new_costs.push(cost);
        }
        if self.total() + growth > before + tolerance {
            self.recolour_chain(swap); // A swap is its own inverse.
            return;
        }
        self.total_of_terms += growth;
        for (&term, &cost) in self.touched.list.iter().zip(&self.new_costs) {
            self.costs[term] = cost;
        }
        for index in 0..self.chain.list.len() {
            let node = self.chain.list[index];
            self.toggle(node, self.colours[node]);
            self.toggle(node, swap.apply(self.colours[node]));
        }
    }

    /// Collects the nodes that change colour along with `start`. Fails if one of them cannot.
    fn gather(&mut self, start: Node, swap: Swap, longest: usize) -> bool {
        self.chain.clear();
        self.chain.insert(start);
        for next in 0..longest {
            let Some(&node) = self.chain.list.get(next) else {
                return true;
            };
            let (old, new) = (self.colours[node], swap.apply(self.colours[node]));
            if node < REGISTERS || self.rent.prices[usize::from(new)].is_none() {
                return false;
            }
            for &(word, row) in self.rows[node].iter().filter(|_| new != MEMORY) {
                let mut colliding = row & self.members[word][usize::from(new)];
                while colliding != 0 {
                    self.chain
                        .insert(64 * word + colliding.trailing_zeros() as usize);
                    colliding &= colliding - 1;
                }
            }
            // Nodes in memory may interfere with each other, so they leave it one at a time.
            for &term in self.terms_of[node]
                .iter()
                .filter(|&&term| old != MEMORY && !swap.cuts(term))
            {
                self.problem.terms[term].attached(node, &self.colours, swap, |other| {
                    if other >= REGISTERS {
                        self.chain.insert(other);
                    }
                });
            }
        }
        false
    }

    fn recolour_chain(&mut self, swap: Swap) {
        for &node in &self.chain.list {
            self.rent.leave(self.colours[node]);
            self.colours[node] = swap.apply(self.colours[node]);
            self.rent.enter(self.colours[node]);
        }
    }

    fn toggle(&mut self, node: Node, colour: Colour) {
        self.members[node / 64][usize::from(colour)] ^= 1 << (node % 64);
    }
}
