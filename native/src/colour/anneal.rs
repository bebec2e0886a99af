//! Simulated annealing over Kempe chains, aimed at the terms that could be cheaper.

use super::chains::{State, Swap};
use super::{Colour, Node, Problem, Wish, MEMORY};
use crate::random::Random;

/// The temperature at the start and near the end, in thousandths of a move. The last tenth runs at zero.
const HOT: usize = 350;
const COLD: usize = 80;
/// How many terms are drawn in search of one above its floor.
const DRAWS: usize = 30;
/// A chain may be n times as long as this once in n moves. Long ones cost time, but only they can shift
/// a value that lives throughout.
const USUAL_CHAIN: usize = 12;

/// The cheapest colouring found in so many moves.
pub fn colour(problem: &Problem, moves: usize) -> Vec<Colour> {
    let mut state = State::greedy(problem);
    let (mut best, mut least) = (state.colours().to_vec(), state.total());
    if problem.terms.is_empty() {
        return best;
    }
    let floors: Vec<i64> = problem.terms.iter().map(|term| term.floor()).collect();
    let scales = move_costs(problem);
    let mut random = Random::new(0);
    for left in (0..moves).rev() {
        let mut index = random.below(floors.len());
        for _ in 0..DRAWS {
            if state.cost_of(index) > floors[index] {
                break;
            }
            index = random.below(floors.len());
        }
        let (node, swap) = propose(problem, index, state.colours(), &mut random);
        let longest = USUAL_CHAIN * 256 / (1 + random.below(256));
        let heat = if left < moves / 10 {
            0
        } else {
            COLD + (HOT - COLD) * left / moves
        };
        let tolerance = i64::from(random.exponential(heat as u32)) * scales[node] / 1000;
        state.try_swap(node, swap, longest, tolerance);
        if state.total() < least {
            best.copy_from_slice(state.colours());
            least = state.total();
        }
    }
    best
}

fn propose(
    problem: &Problem,
    term: usize,
    colours: &[Colour],
    random: &mut Random,
) -> (Node, Swap) {
    let term = &problem.terms[term];
    let (node, colour) = if random.percent(35) {
        let any = problem.prices.get(random.below(problem.prices.len() + 1));
        (
            random.pick(&term.nodes),
            any.map_or(MEMORY, |&(register, _)| register),
        )
    } else {
        term.suggest(colours, random)
    };
    let swap = Swap {
        change: colours[node] ^ colour,
        wide: random.percent(40) && colours[node].max(colour) < MEMORY,
        cut: random.pick(&[0, 0, 48, 256]),
        salt: random.bits() as u32,
    };
    (node, swap)
}

/// What one move costs where each node lives. The temperature is relative to that, so that inner loops
/// and rare paths cool together.
fn move_costs(problem: &Problem) -> Vec<i64> {
    let mut costs = vec![0; problem.neighbours.len()];
    for term in &problem.terms {
        if matches!(term.wish, Wish::Copy(_) | Wish::Tie) {
            for &node in &term.nodes {
                costs[node] = term.weight.max(costs[node]);
            }
        }
    }
    costs
}
