//! A rough cost of a map, for ranking thousands of layouts.

/// Bits that go from one word to another by the same distance can move together, as a bundle. Each takes
/// an XOR, and perhaps a mask and a shift. `moves` has the places from and to which each bit goes.
pub fn bundle_cost(lanes: usize, moves: impl Iterator<Item = (usize, usize)>) -> usize {
    let bundle = |(from, to)| {
        (
            from / lanes,
            to / lanes,
            (lanes + to % lanes - from % lanes) % lanes,
        )
    };
    let mut bundles: Vec<(usize, usize, usize)> = moves.map(bundle).collect();
    bundles.sort_unstable();
    let cost = |bits: &[(usize, usize, usize)]| {
        let (needs_mask, needs_shift) = (bits.len() < lanes, bits[0].2 != 0);
        1 + 2 * usize::from(needs_mask) + 2 * usize::from(needs_shift)
    };
    bundles.chunk_by(PartialEq::eq).map(cost).sum()
}
