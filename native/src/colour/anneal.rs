//! Colours greedily, then anneals by swapping colours along Kempe chains.

use super::cost::BLANK;
use super::{Colour, Node, Problem, MEMORY, REGISTERS};
use crate::sbox::random::Random;

fn knob(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |v| v.parse().unwrap())
}

/// The cheapest colouring found in so many moves, and its cost.
pub fn colour(problem: &Problem, moves: usize) -> (Vec<Colour>, i64) {
    let mut random = Random::new(knob("SEED", 0) as u64);
    let mut state = State::new(problem);
    state.colour_greedily();
    let mut best = (state.colours.clone(), state.total);
    if problem.terms.is_empty() {
        return best;
    }
    let (heat, focus, blind, wide, drag) = (knob("HEAT", 40), knob("FOCUS", 8), knob("BLIND", 25), knob("WIDE", 40), knob("DRAG", 80));
    let limit = knob("LIMIT", 60);
    for left in (0..moves).rev() {
        let mut index = random.below(problem.terms.len());
        for _ in 0..focus {
            if state.costs[index] == 0 {
                index = random.below(problem.terms.len());
            }
        }
        let term = &problem.terms[index];
        let (node, colour) = if random.percent(blind) {
            let choice = problem.prices.get(random.below(problem.prices.len() + 1));
            (random.pick(&term.nodes), choice.map_or(MEMORY, |price| price.0))
        } else {
            term.suggest(&state.colours, &mut random)
        };
        let swap = Swap {
            colours: [state.colours[node], colour],
            wide: random.percent(wide) && state.colours[node].max(colour) < MEMORY,
            drags: random.percent(drag),
        };
        if state.gather(node, swap, limit) {
            // The temperature follows the term's weight, so that inner loops and rare paths cool together.
            let warmth = random.exponential((heat * 10 * left / moves) as u32);
            state.try_swap(swap, i64::from(warmth) * state.scale[node] / 1000);
            if state.total < best.1 {
                best.0.copy_from_slice(&state.colours);
                best.1 = state.total;
            }
        }
    }
    best
}

/// An exchange of two colours, to be applied to a chain of nodes.
#[derive(Clone, Copy)]
struct Swap {
    colours: [Colour; 2],
    /// The other halves of both register pairs are exchanged too.
    wide: bool,
    /// Nodes that share a term and a register (or a pair, if wide) stay together.
    drags: bool,
}

impl Swap {
    fn apply(self, colour: Colour) -> Colour {
        colour ^ self.colours[0] ^ self.colours[1]
    }
}

struct State<'a> {
    problem: &'a Problem,
    terms_of: Vec<Vec<usize>>,
    scale: Vec<i64>,
    /// None for a register that may not be given out.
    prices: [Option<i64>; REGISTERS + 1],
    colours: Vec<Colour>,
    users: [u32; REGISTERS + 1],
    costs: Vec<i64>,
    total: i64,
    chain: Vec<Node>,
    changed: Vec<(usize, i64)>,
    /// A node or term has been visited in this move if its mark equals `clock`.
    node_marks: Vec<u32>,
    term_marks: Vec<u32>,
    clock: u32,
}

impl<'a> State<'a> {
    fn new(problem: &'a Problem) -> Self {
        let count = problem.neighbours.len();
        let mut terms_of = vec![Vec::new(); count];
        let mut scale = vec![0; count];
        for (index, term) in problem.terms.iter().enumerate() {
            for &node in &term.nodes {
                terms_of[node].push(index);
                if matches!(term.wish, super::cost::Wish::Copy(_) | super::cost::Wish::Tie) {
                    scale[node] = term.weight.max(scale[node]);
                }
            }
        }
        let mut prices = [None; REGISTERS + 1];
        prices[REGISTERS] = Some(0);
        for &(register, price) in &problem.prices {
            prices[usize::from(register)] = Some(price);
        }
        let mut colours: Vec<Colour> = (0..MEMORY).collect();
        colours.resize(count, BLANK);
        Self {
            problem,
            terms_of,
            scale,
            prices,
            colours,
            users: [0; REGISTERS + 1],
            costs: Vec::new(),
            total: 0,
            chain: Vec::new(),
            changed: Vec::new(),
            node_marks: vec![0; count],
            term_marks: vec![0; problem.terms.len()],
            clock: 0,
        }
    }

    /// Nodes are numbered in program order, in which straight-line code needs no more colours than it must.
    fn colour_greedily(&mut self) {
        let problem = self.problem;
        for node in REGISTERS..self.colours.len() {
            let taken = problem.neighbours[node]
                .iter()
                .map(|&other| self.colours[other as usize])
                .filter(|&colour| colour < MEMORY)
                .fold(0u32, |taken, colour| taken | 1 << colour);
            let free = problem.prices.iter().map(|price| price.0);
            let choice = free.filter(|colour| taken >> colour & 1 == 0).min_by_key(|&colour| {
                self.colours[node] = colour;
                let terms = self.terms_of[node].iter();
                let cost: i64 = terms.map(|&term| problem.terms[term].cost(&self.colours)).sum();
                cost + self.opening_price(colour)
            });
            self.colours[node] = choice.unwrap_or(MEMORY);
            self.enter(self.colours[node]);
        }
        self.costs = problem.terms.iter().map(|term| term.cost(&self.colours)).collect();
        self.total += self.costs.iter().sum::<i64>();
    }

    fn opening_price(&self, colour: Colour) -> i64 {
        match self.users[usize::from(colour)] {
            0 => self.prices[usize::from(colour)].unwrap_or(0),
            _ => 0,
        }
    }

    fn enter(&mut self, colour: Colour) {
        self.total += self.opening_price(colour);
        self.users[usize::from(colour)] += 1;
    }

    fn leave(&mut self, colour: Colour) {
        self.users[usize::from(colour)] -= 1;
        self.total -= self.opening_price(colour);
    }

    /// Collects the nodes that must change colour along with `start`. Fails if one of them cannot.
    fn gather(&mut self, start: Node, swap: Swap, limit: usize) -> bool {
        if start < REGISTERS || swap.colours[0] == swap.colours[1] {
            return false;
        }
        let problem = self.problem;
        self.clock += 1;
        self.chain.clear();
        self.join(start);
        let mut next = 0;
        while let Some(&node) = self.chain.get(next) {
            next += 1;
            let (old, new) = (self.colours[node], swap.apply(self.colours[node]));
            if self.prices[usize::from(new)].is_none() || next > limit {
                return false;
            }
            if new != MEMORY {
                for &other in &problem.neighbours[node] {
                    if self.colours[other as usize] == new {
                        if (other as usize) < REGISTERS {
                            return false;
                        }
                        self.join(other as usize);
                    }
                }
            }
            // Nodes in memory may interfere with each other, so they leave it one at a time.
            if swap.drags && old != MEMORY {
                for index in 0..self.terms_of[node].len() {
                    for &other in &problem.terms[self.terms_of[node][index]].nodes {
                        if other >= REGISTERS && self.colours[other] ^ old <= Colour::from(swap.wide) {
                            self.join(other);
                        }
                    }
                }
            }
        }
        true
    }

    fn join(&mut self, node: Node) {
        if self.node_marks[node] != self.clock {
            self.node_marks[node] = self.clock;
            self.chain.push(node);
        }
    }

    /// Applies the swap to the chain, unless that raises the cost by more than `tolerance`.
    fn try_swap(&mut self, swap: Swap, tolerance: i64) {
        let before = self.total;
        self.recolour_chain(swap);
        self.changed.clear();
        let mut growth = 0;
        for &node in &self.chain {
            for &term in &self.terms_of[node] {
                if self.term_marks[term] != self.clock {
                    self.term_marks[term] = self.clock;
                    let cost = self.problem.terms[term].cost(&self.colours);
                    growth += cost - self.costs[term];
                    self.changed.push((term, cost));
                }
            }
        }
        if self.total + growth - before > tolerance {
            self.recolour_chain(swap); // A swap is its own inverse.
            return;
        }
        self.total += growth;
        for &(term, cost) in &self.changed {
            self.costs[term] = cost;
        }
    }

    fn recolour_chain(&mut self, swap: Swap) {
        for index in 0..self.chain.len() {
            let node = self.chain[index];
            self.leave(self.colours[node]);
            self.colours[node] = swap.apply(self.colours[node]);
            self.enter(self.colours[node]);
        }
    }
}
