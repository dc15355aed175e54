//! The integers that the engine compares, through LLVM's SanitizerCoverage callbacks.
//!
//! For each place, the closest pair is kept on either side of equality, so that the search can
//! climb towards a threshold or copy a magic number into an input.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Mutex, PoisonError};

use crate::guest::search::Compare;

const PLACES: usize = 1 << 15;
/// Where Linux puts heaps and stacks, at random. Comparing those would keep a seed from repeating.
const ADDRESSES: std::ops::Range<u64> = 1 << 46..1 << 48;
/// In place of an attempt. Only the engine's steps are of interest, and not what reading a value compares.
const DEAF: u32 = u32::MAX;

struct Pair {
    left: AtomicU64,
    right: AtomicU64,
    bits: AtomicU32,
    attempt: AtomicU32,
    is_listed: AtomicBool,
}

#[allow(clippy::declare_interior_mutable_const)] // Only to fill the arrays.
const NO_PAIR: Pair = Pair {
    left: AtomicU64::new(0),
    right: AtomicU64::new(0),
    bits: AtomicU32::new(0),
    attempt: AtomicU32::new(0),
    is_listed: AtomicBool::new(false),
};
/// Three slots for each place: less, equal and greater. Each has the bitwise complement of the least
/// distance so far, so that zero means none.
static CLOSENESS: [AtomicU64; 3 * PLACES] = [const { AtomicU64::new(0) }; 3 * PLACES];
static CLOSEST: [Pair; 3 * PLACES] = [NO_PAIR; 3 * PLACES];
/// The slots that have got closer since they were last taken.
static CLOSER: Mutex<Vec<u32>> = Mutex::new(Vec::new());
/// A ring of the last comparisons, which often say why an input was refused.
static LATEST: [Pair; 8] = [NO_PAIR; 8];
static COMPARED: AtomicUsize = AtomicUsize::new(0);
static ATTEMPT: AtomicU32 = AtomicU32::new(DEAF);
/// The block of code that was entered last, which stands for the place of a comparison.
static BLOCK: AtomicU32 = AtomicU32::new(0);
static BLOCKS: AtomicU64 = AtomicU64::new(0);

impl Pair {
    #[inline(always)]
    fn set(&self, left: u64, right: u64, bits: u8) {
        self.left.store(left, Relaxed);
        self.right.store(right, Relaxed);
        self.bits.store(bits.into(), Relaxed);
    }

    fn get(&self, slot: u32) -> Compare {
        Compare {
            slot,
            bits: self.bits.load(Relaxed) as u8,
            left: self.left.load(Relaxed),
            right: self.right.load(Relaxed),
        }
    }
}

pub(super) fn listen(attempt: Option<u32>) {
    ATTEMPT.store(attempt.unwrap_or(DEAF), Relaxed);
}

pub(super) fn blocks() -> u64 {
    BLOCKS.load(Relaxed)
}

pub(super) fn take_closer() -> Vec<(u32, Compare)> {
    let slots = std::mem::take(&mut *CLOSER.lock().unwrap_or_else(PoisonError::into_inner));
    let take = |slot: u32| {
        let pair = &CLOSEST[slot as usize];
        pair.is_listed.store(false, Relaxed);
        (pair.attempt.load(Relaxed), pair.get(slot))
    };
    slots.into_iter().map(take).collect()
}

pub(super) fn latest() -> Vec<Compare> {
    LATEST.iter().map(|pair| pair.get(0)).collect()
}

/// `salt` tells apart the comparisons in one block.
#[inline(always)]
fn note(left: u64, right: u64, bits: u8, salt: u64) {
    let attempt = ATTEMPT.load(Relaxed);
    if attempt == DEAF || ADDRESSES.contains(&left) || ADDRESSES.contains(&right) {
        return;
    }
    // Not one atomic step, which would be far slower. Threads may lose counts to each other.
    let compared = COMPARED.load(Relaxed);
    COMPARED.store(compared.wrapping_add(1), Relaxed);
    LATEST[compared % LATEST.len()].set(left, right, bits);

    let key = (u64::from(BLOCK.load(Relaxed)) << 32 ^ salt).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let difference = Compare::difference(left, right, bits);
    let slot = (key >> (64 - PLACES.ilog2())) as usize * 3 + (difference.signum() + 1) as usize;
    let closeness = !difference.unsigned_abs();
    if closeness > CLOSENESS[slot].load(Relaxed) {
        CLOSENESS[slot].store(closeness, Relaxed);
        CLOSEST[slot].set(left, right, bits);
        CLOSEST[slot].attempt.store(attempt, Relaxed);
        if !CLOSEST[slot].is_listed.load(Relaxed) {
            list(slot);
        }
    }
}

#[cold]
fn list(slot: usize) {
    CLOSEST[slot].is_listed.store(true, Relaxed);
    let mut closer = CLOSER.lock().unwrap_or_else(PoisonError::into_inner);
    closer.push(slot as u32);
}

macro_rules! callbacks {
    ($($number:ty: $any:ident $constant:ident,)+) => {$(
        #[no_mangle]
        extern "C" fn $any(left: $number, right: $number) {
            note(left.into(), right.into(), <$number>::BITS as u8, 0x5eed);
        }

        #[no_mangle]
        extern "C" fn $constant(constant: $number, value: $number) {
            note(value.into(), constant.into(), <$number>::BITS as u8, constant.into());
        }
    )+};
}

callbacks! {
    u8: __sanitizer_cov_trace_cmp1 __sanitizer_cov_trace_const_cmp1,
    u16: __sanitizer_cov_trace_cmp2 __sanitizer_cov_trace_const_cmp2,
    u32: __sanitizer_cov_trace_cmp4 __sanitizer_cov_trace_const_cmp4,
    u64: __sanitizer_cov_trace_cmp8 __sanitizer_cov_trace_const_cmp8,
}

/// A `match` counts as comparing with the arms on either side of the value.
#[no_mangle]
unsafe extern "C" fn __sanitizer_cov_trace_switch(value: u64, table: *const u64) {
    if ATTEMPT.load(Relaxed) == DEAF {
        return;
    }
    // SAFETY: the table holds the number of arms, their width in bits, and the arms in order.
    let (bits, arms) = unsafe {
        (
            *table.add(1) as u8,
            std::slice::from_raw_parts(table.add(2), *table as usize),
        )
    };
    let next = arms.partition_point(|&arm| arm < value);
    for &arm in &arms[next.saturating_sub(1)..arms.len().min(next + 2)] {
        note(value, arm, bits, arm);
    }
}

#[no_mangle]
unsafe extern "C" fn __sanitizer_cov_trace_pc_guard_init(start: *mut u32, end: *mut u32) {
    // SAFETY: these are the ends of the array of guards, and no other code runs yet.
    let guards = unsafe { std::slice::from_raw_parts_mut(start, end.offset_from(start) as usize) };
    if guards.first() == Some(&0) {
        guards
            .iter_mut()
            .zip(1..)
            .for_each(|(guard, number)| *guard = number);
    }
}

#[no_mangle]
extern "C" fn __sanitizer_cov_trace_pc_guard(guard: &u32) {
    BLOCK.store(*guard, Relaxed);
    BLOCKS.store(BLOCKS.load(Relaxed).wrapping_add(1), Relaxed);
}
