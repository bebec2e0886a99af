//! A beam search that peels steps off both ends of a map.
//!
//! States compete only with those that have cost as much so far, so the score need not be in the
//! unit of the cost: it only has to say which remainder looks simpler.

use std::collections::HashSet;

/// Where a step runs: before what remains of the map, or after it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Input,
    Output,
}

/// What is left of a map.
pub trait Remainder: Sized {
    type Step: Copy;

    /// Visits steps, each with its cost and the score of what it leaves. Returns the work done.
    fn expand(&self, visit: impl FnMut(End, Self::Step, u32, u32)) -> u64;
    fn after(&self, end: End, step: Self::Step) -> Self;
    fn fingerprint(&self) -> u64;
    /// The cost of implementing all that is left directly.
    fn direct_cost(&self) -> u32;
}

pub struct Solution<R: Remainder> {
    pub cost: u32,
    /// In the order in which they were peeled off.
    pub steps: Vec<(End, R::Step)>,
    pub rest: R,
}

/// Limits on the work, which is counted so that the result is the same on every machine.
/// A unit takes some nanoseconds.
#[derive(Clone, Copy)]
pub struct Budget {
    /// The beam widens while its next run is expected to end within this.
    pub usual: u64,
    /// The search stops here, wherever it is.
    pub most: u64,
}

const MAX_WIDTH: usize = 2048;

/// Steps commute, so many candidates turn out to be the same state.
const CANDIDATES_PER_PLACE: usize = 6;

/// A state is dropped if another looked as simple for this much less.
const SLACK: usize = 8;

struct Candidate<S> {
    /// The score, and then the order of arrival.
    rank: (u32, u32),
    parent: usize,
    step: (End, S),
}

struct Bucket<S> {
    candidates: Vec<Candidate<S>>,
    /// A score from here up cannot get into the beam.
    cutoff: u32,
}

impl<S> Bucket<S> {
    fn offer(&mut self, candidate: Candidate<S>, room: usize) {
        self.candidates.push(candidate);
        if self.candidates.len() == 2 * room {
            let (_, first_out, _) = self
                .candidates
                .select_nth_unstable_by_key(room, |entry| entry.rank);
            self.cutoff = first_out.rank.0;
            self.candidates.truncate(room);
        }
    }
}

struct Node<R: Remainder> {
    state: R,
    origin: Option<(usize, (End, R::Step))>,
}

/// Runs ever wider beams and returns the cheapest solution.
pub fn search<R: Remainder + Clone>(start: &R, budget: Budget) -> Solution<R> {
    let mut best = Solution {
        cost: start.direct_cost(),
        steps: Vec::new(),
        rest: start.clone(),
    };
    let (mut width, mut spent) = (1, 0);
    loop {
        let (work, was_crowded) = run(start, width, budget.most.saturating_sub(spent), &mut best);
        spent += work;
        let affordable = budget.usual.saturating_sub(spent) * width as u64 / work.max(1);
        // The last run gets all that is left, and the ones before it tighten its bound.
        let next = if affordable > 24 * width as u64 {
            6 * width
        } else {
            affordable as usize
        };
        if !was_crowded || next.min(MAX_WIDTH) <= width {
            return best;
        }
        width = next.min(MAX_WIDTH);
    }
}

/// Improves `best` if it can. Returns the work done, and whether a wider beam would see more.
fn run<R: Remainder + Clone>(
    start: &R,
    width: usize,
    allowance: u64,
    best: &mut Solution<R>,
) -> (u64, bool) {
    let empty = || Bucket {
        candidates: Vec::new(),
        cutoff: u32::MAX,
    };
    let mut buckets: Vec<Bucket<R::Step>> = Vec::new();
    let mut nodes = vec![Node {
        state: start.clone(),
        origin: None,
    }];
    let mut seen = HashSet::from([start.fingerprint()]);
    let mut lowest_scores = vec![u32::MAX];
    let (mut work, mut arrivals, mut was_crowded) = (0, 0, false);
    let mut beam = 0..1;
    for spent in 0.. {
        for parent in beam.clone() {
            let state = &nodes[parent].state;
            // Of two equal solutions, the one with more steps works more in place.
            let cost = spent as u32 + state.direct_cost();
            if cost <= best.cost {
                *best = Solution {
                    cost,
                    steps: path(&nodes, parent),
                    rest: state.clone(),
                };
            }
            if work >= allowance {
                return (work, false);
            }
            work += state.expand(|end, step, cost, score| {
                let total = spent + cost.max(1) as usize;
                if buckets.len() <= total {
                    buckets.resize_with(total + 1, empty);
                }
                if total <= best.cost as usize && score < buckets[total].cutoff {
                    arrivals += 1;
                    let candidate = Candidate {
                        rank: (score, arrivals),
                        parent,
                        step: (end, step),
                    };
                    buckets[total].offer(candidate, CANDIDATES_PER_PLACE * width);
                }
            });
        }
        let Some(bucket) = buckets
            .get_mut(spent + 1)
            .filter(|_| spent < best.cost as usize)
        else {
            break;
        };
        let mut candidates = std::mem::take(&mut bucket.candidates);
        let to_beat = lowest_scores[(spent + 1).saturating_sub(SLACK)];
        candidates.retain(|candidate| candidate.rank.0 < to_beat);
        candidates.sort_unstable_by_key(|candidate| candidate.rank);
        lowest_scores.push(
            candidates
                .first()
                .map_or(u32::MAX, |first| first.rank.0)
                .min(lowest_scores[spent]),
        );
        beam = nodes.len()..nodes.len();
        for Candidate { parent, step, .. } in candidates {
            if beam.len() == width {
                was_crowded = true;
                break;
            }
            let state = nodes[parent].state.after(step.0, step.1);
            if seen.insert(state.fingerprint()) {
                nodes.push(Node {
                    state,
                    origin: Some((parent, step)),
                });
                beam.end += 1;
            }
        }
    }
    (work, was_crowded)
}

fn path<R: Remainder>(nodes: &[Node<R>], last: usize) -> Vec<(End, R::Step)> {
    let origins = std::iter::successors(nodes[last].origin, |&(parent, _)| nodes[parent].origin);
    let mut steps: Vec<_> = origins.map(|(_, step)| step).collect();
    steps.reverse();
    steps
}

/// A concave curve over weights. Summed over rows and columns, it favours finishing a light one
/// over trimming a heavy one. Square roots are exact in IEEE 754, so every machine gets the same table.
pub fn curve(square_roots: u32, length: usize) -> Vec<i32> {
    let root = |weight: usize| (0..square_roots).fold(weight as f64, |value, _| value.sqrt());
    (0..length)
        .map(|weight| (root(weight) * f64::from(64 << (2 * square_roots))) as i32)
        .collect()
}

pub fn mix(value: u64) -> u64 {
    let value = (value ^ value >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (value ^ value >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9)
}
