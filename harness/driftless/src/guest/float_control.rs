//! The float control word, which sets how a thread rounds. Drivers and audio libraries are known to
//! change it and leave it so.

// Only an instruction can read or write it.
#![allow(unsafe_code)]

/// Notes the first change in a run, and undoes it afterwards so that it reaches no other.
pub(crate) struct Watcher {
    found: u64,
    started_with: u64,
    /// The tick and the word.
    pub(crate) change: Option<(u64, u64)>,
}

impl Watcher {
    pub(crate) fn new(wanted: Option<u64>) -> Self {
        let found = get();
        wanted.into_iter().for_each(set);
        Self {
            found,
            started_with: get(),
            change: None,
        }
    }

    pub(crate) fn look(&mut self, tick: u64) {
        let word = get();
        if word != self.started_with {
            self.change.get_or_insert((tick, word));
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        set(self.found);
    }
}

#[cfg(target_feature = "sse")]
mod word {
    use std::arch::asm;

    /// The other bits record what has happened, such as an inexact result.
    const CONTROL_BITS: u32 = 0xffc0;

    pub(crate) fn get() -> u64 {
        let mut word = 0_u32;
        // SAFETY: it writes four bytes to `word`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut word, options(nostack, preserves_flags)) };
        (word & CONTROL_BITS).into()
    }

    pub(super) fn set(word: u64) {
        // SAFETY: no reserved bit is set, and the engine has run with this word before.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &(word as u32 & CONTROL_BITS), options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod word {
    use std::arch::asm;

    pub(crate) fn get() -> u64 {
        let word;
        // SAFETY: it only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) word, options(nomem, nostack, preserves_flags)) };
        word
    }

    pub(super) fn set(word: u64) {
        // SAFETY: the engine has run with this word before.
        unsafe { asm!("msr fpcr, {}", in(reg) word, options(nostack)) };
    }
}

#[cfg(not(any(target_feature = "sse", target_arch = "aarch64")))]
mod word {
    pub(crate) fn get() -> u64 {
        0
    }

    pub(super) fn set(_: u64) {}
}

pub(crate) use word::get;
use word::set;
