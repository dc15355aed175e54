//! Mode `heap`: making allocations land at other addresses. It fragments the heap, because an
//! allocator of our own would clash with the engine's.

use std::hint::black_box;
use std::sync::OnceLock;

/// Leaves free blocks of many sizes in scrambled order, so that addresses no longer follow the
/// order of allocation. Once is enough for a process.
pub(super) fn stir() {
    static HELD: OnceLock<Vec<Vec<u8>>> = OnceLock::new();
    HELD.get_or_init(scramble);
}

/// Returns the blocks that keep the free ones from merging.
fn scramble() -> Vec<Vec<u8>> {
    let small = (1..=64).flat_map(|step| [step * 8; 48]);
    let large = (3..=64).flat_map(|step| [step * 256; 8]);
    let mut blocks: Vec<Vec<u8>> = (small.chain(large))
        .map(|size| black_box(Vec::with_capacity(size)))
        .collect();
    let pairs = blocks.len() / 2;
    for step in 0..pairs {
        // A prime stride reaches every pair once.
        blocks[step * 1009 % pairs * 2] = Vec::new();
    }
    blocks
}
