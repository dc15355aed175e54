//! The integers that the engine compares, through LLVM's SanitizerCoverage callbacks.
//!
//! For each place, the closest pair is kept on either side of equality, so that the search can
//! climb towards a threshold or copy a magic number into an input.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Mutex, PoisonError};

use crate::guest::protocol::Compare;

const PLACES: usize = 1 << 15;
/// Where Linux puts heaps and stacks, at random. Comparing those would keep a seed from repeating.
const ADDRESSES: std::ops::Range<u64> = 1 << 46..1 << 48;

struct Slot {
    /// The bitwise complement of the least distance so far, so that zero means none.
    closeness: AtomicU64,
    left: AtomicU64,
    right: AtomicU64,
    is_listed: AtomicBool,
}

#[allow(clippy::declare_interior_mutable_const)] // Only to fill the array.
const EMPTY: Slot = Slot {
    closeness: AtomicU64::new(0),
    left: AtomicU64::new(0),
    right: AtomicU64::new(0),
    is_listed: AtomicBool::new(false),
};
/// Three for each place: less, equal and greater.
static SLOTS: [Slot; 3 * PLACES] = [EMPTY; 3 * PLACES];
/// The slots that have got closer since the last run, each with its operands' width.
static IMPROVED: Mutex<Vec<(u32, u8)>> = Mutex::new(Vec::new());
static LISTENING: AtomicBool = AtomicBool::new(false);
/// The block of code that was entered last, which stands for the place of a comparison.
static BLOCK: AtomicU32 = AtomicU32::new(0);

/// Only the engine's own steps are of interest, and not what serializing its state compares.
pub(crate) fn listen(on: bool) {
    LISTENING.store(on, Relaxed);
}

pub(super) fn take() -> Vec<Compare> {
    let improved = std::mem::take(&mut *IMPROVED.lock().unwrap_or_else(PoisonError::into_inner));
    let compare = |(index, bits): (u32, u8)| {
        let slot = &SLOTS[index as usize];
        slot.is_listed.store(false, Relaxed);
        Compare {
            slot: index,
            bits,
            left: slot.left.load(Relaxed),
            right: slot.right.load(Relaxed),
        }
    };
    improved.into_iter().map(compare).collect()
}

/// `salt` tells apart the comparisons in one block.
#[inline(always)]
fn note(left: u64, right: u64, bits: u8, salt: u64) {
    if !LISTENING.load(Relaxed) || ADDRESSES.contains(&left) || ADDRESSES.contains(&right) {
        return;
    }
    let key = (u64::from(BLOCK.load(Relaxed)) << 32 ^ salt).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let difference = Compare::difference(left, right, bits);
    let index = (key >> (64 - PLACES.ilog2())) as usize * 3 + (difference.signum() + 1) as usize;
    let (slot, closeness) = (&SLOTS[index], !difference.unsigned_abs());
    if closeness > slot.closeness.load(Relaxed) {
        slot.closeness.store(closeness, Relaxed);
        slot.left.store(left, Relaxed);
        slot.right.store(right, Relaxed);
        if !slot.is_listed.swap(true, Relaxed) {
            IMPROVED
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push((index as u32, bits));
        }
    }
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
}
