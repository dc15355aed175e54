//! What only the instrumented build has: counters, compared numbers, and an explorer that uses them.

// The compiler's instrumentation calls, and is reached through, C symbols.
#![allow(unsafe_code)]

mod compares;
mod counters;
mod fork;
mod vigil;

use std::cell::RefCell;
use std::time::Duration;

pub(super) use counters::Counters;

use super::protocol::{Brief, Script};
use super::search::{send_finds, Compare, Explorable, Explorer, Instruments};

/// Explores until the CLI ends the process. The engine must be native code with LLVM's counters.
pub fn explore(engine: &dyn Explorable, mut brief: Brief) {
    let counters = Counters::new(std::mem::take(&mut brief.sums));
    let process = Process {
        counters: RefCell::new(counters),
        memory_mib: brief.memory_mib,
    };
    vigil::begin(brief.simulation.clone(), brief.memory_mib);
    send_finds(Explorer::new(engine, &process, brief), &vigil::note);
    vigil::exit(0);
}

struct Process {
    counters: RefCell<Counters>,
    memory_mib: u64,
}

impl Instruments for Process {
    fn regions(&self) -> usize {
        self.counters.borrow().regions()
    }

    fn blocks(&self) -> u64 {
        compares::blocks()
    }

    fn count(&self, region: u32) -> u64 {
        self.counters.borrow().count(region)
    }

    fn take_counts(&self) -> Vec<(u32, u64)> {
        self.counters.borrow_mut().hits().sums
    }

    fn clear_counts(&self) {
        counters::clear();
    }

    fn listen(&self, attempt: Option<u32>) {
        compares::listen(attempt);
    }

    fn take_closer(&self) -> Vec<(u32, Compare)> {
        compares::take_closer()
    }

    fn latest_compares(&self) -> Vec<Compare> {
        compares::latest()
    }

    fn guard(&self, case: &dyn Fn() -> Script, patience: Duration, call: &mut dyn FnMut()) {
        vigil::guard(case, patience, call);
    }

    fn take_panic(&self) -> String {
        vigil::take_panic()
    }

    fn pulse(&self) -> u64 {
        vigil::pulse()
    }

    fn in_a_copy(&self, patience: Duration, trial: &mut dyn FnMut() -> bool) -> Option<bool> {
        fork::in_a_copy(patience, self.memory_mib, trial)
    }
}
