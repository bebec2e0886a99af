//! The shortest ways to permute the bits of one AVR register, with the flags C and T as spare cells.

/// For each lane, the lane that it takes its bit from.
pub type Sources = [u8; 8];

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Step {
    Swap,
    /// Rotations through the carry.
    Rol,
    Ror,
    /// Plain shifts, which stand in for them while the carry is vacant.
    Lsl,
    Lsr,
    /// Shifts right, but leaves the top bit where it is.
    Asr,
    /// Adds the carry into lane 0, which `Lsl` has just cleared.
    Adc,
    Bst(u8),
    Bld(u8),
}

/// A nibble for each cell (the eight lanes, C and T): the input bit that it holds, or `VACANT`.
/// Only one copy of a bit is ever needed, so reading a bit counts as taking it away.
#[derive(Clone, Copy)]
struct Cells(u64);

const VACANT: u64 = 8;
const CARRY: u8 = 8;
const T: u8 = 9;
const START: Cells = Cells(0x88_7654_3210);

/// The ways to place eight bits in ten cells.
const PLACEMENTS: usize = 10 * 9 * 8 * 7 * 6 * 5 * 4 * 3;

impl Cells {
    fn get(self, cell: u8) -> u64 {
        self.0 >> (4 * cell) & 15
    }

    fn exchange(self, a: u8, b: u8) -> Cells {
        let difference = self.get(a) ^ self.get(b);
        Cells(self.0 ^ difference << (4 * a) ^ difference << (4 * b))
    }

    fn after(self, step: Step) -> Cells {
        let (ring, t) = (self.0 & 0xF_FFFF_FFFF, self.0 & 0xF0_0000_0000);
        match step {
            Step::Swap => {
                Cells(self.0 & 0xFF_0000_0000 | u64::from((self.0 as u32).rotate_left(16)))
            }
            Step::Rol | Step::Lsl => Cells(t | (ring << 4 | ring >> 32) & 0xF_FFFF_FFFF),
            Step::Ror | Step::Lsr => Cells(t | (ring >> 4 | ring << 32) & 0xF_FFFF_FFFF),
            Step::Asr => self.after(Step::Lsr).exchange(6, 7),
            Step::Adc => self.exchange(0, CARRY),
            Step::Bst(lane) | Step::Bld(lane) => self.exchange(lane, T),
        }
    }

    /// The steps that lose no bit.
    fn steps(self, last: Option<Step>) -> impl Iterator<Item = Step> {
        let is_vacant = move |cell| self.get(cell) == VACANT;
        let shifts: &[Step] = match (is_vacant(CARRY), last) {
            (true, _) => &[Step::Lsl, Step::Lsr, Step::Asr, Step::Swap],
            (false, Some(Step::Lsl)) => &[Step::Adc, Step::Rol, Step::Swap],
            (false, _) => &[Step::Rol, Step::Ror, Step::Swap],
        };
        let transfer = if is_vacant(T) { Step::Bst } else { Step::Bld };
        let lanes = (0..8).filter(move |&lane| is_vacant(lane) != is_vacant(T));
        shifts.iter().copied().chain(lanes.map(transfer))
    }

    /// A number below `PLACEMENTS`: for each bit in turn, which of the cells still free it has.
    fn rank(self) -> usize {
        let places = (0..=T).fold(0, |places, cell| {
            places | u64::from(cell) << (4 * self.get(cell))
        });
        let (mut rank, mut free_below) = (0, 0x98_7654_3210_u64);
        for bit in 0..8 {
            let shift = 4 * (places >> (4 * bit) & 15);
            rank = rank * (10 - bit) + (free_below >> shift & 15) as usize;
            free_below -= 0x11_1111_1110 << shift & 0xFF_FFFF_FFFF;
        }
        rank
    }
}

/// Every permutation that at most `limit` steps can make, with the fewest steps that do.
pub fn shuffles(limit: usize) -> Vec<(Sources, Vec<Step>)> {
    // A placement counts twice, because `Adc` may follow only `Lsl`.
    let mut is_seen = vec![[false; 2]; PLACEMENTS];
    is_seen[START.rank()][0] = true;
    let mut nodes: Vec<(Cells, u32, Option<Step>)> = vec![(START, 0, None)];
    let mut level = 0..1;
    for steps_left in (0..limit).rev() {
        for parent in level.clone() {
            let (cells, _, last) = nodes[parent];
            for step in cells.steps(last) {
                let next = cells.after(step);
                let in_flags = [CARRY, T]
                    .into_iter()
                    .filter(|&flag| next.get(flag) != VACANT)
                    .count();
                if in_flags <= steps_left
                    && !std::mem::replace(
                        &mut is_seen[next.rank()][usize::from(step == Step::Lsl)],
                        true,
                    )
                {
                    nodes.push((next, parent as u32, Some(step)));
                }
            }
        }
        level = level.end..nodes.len();
    }
    let finished = nodes
        .iter()
        .filter(|(cells, ..)| cells.0 >> 32 == START.0 >> 32);
    finished
        .map(|node| {
            let ancestors = std::iter::successors(Some(node), |node| Some(&nodes[node.1 as usize]));
            let mut steps: Vec<Step> = ancestors.map_while(|node| node.2).collect();
            steps.reverse();
            (
                std::array::from_fn(|lane| node.0.get(lane as u8) as u8),
                steps,
            )
        })
        .collect()
}
