//! Answering the CLI's request to explore.

use std::cell::Cell;
use std::time::Duration;

use super::{Compare, Explorable, Explorer, Instruments};
use crate::guest::protocol::{Brief, Find, Headway, Merit, Reply, Script};
use crate::guest::{host, output};

const PULSE: Duration = Duration::from_millis(10);
const PULSES_PER_REPORT: u64 = 5;
/// What a call counts for in an engine whose blocks are not counted.
const BLOCKS_OF_A_CALL: u64 = 300;

/// Explores until the CLI ends the process. It needs no thread, no signal and no unwinding, so any
/// guest can. `counters` need only count, and `()` does if there are none.
pub fn serve(engine: &dyn Explorable, counters: &dyn Instruments, brief: Brief) {
    let unwatched = Unwatched {
        counters,
        announced: brief.announces.then(|| brief.simulation.clone()),
        headway: Cell::default(),
        calls: Cell::new(0),
        pulse: Cell::new(0),
    };
    let explorer = Explorer::new(engine, &unwatched, brief);
    send_finds(explorer, &|headway| unwatched.headway.set(headway));
}

/// It waits whenever the CLI does not read.
pub(in crate::guest) fn send_finds(mut explorer: Explorer<'_>, note: &dyn Fn(Headway)) {
    while let Some(finds) = explorer.turn() {
        note(explorer.headway());
        for find in finds {
            send(Some(find), explorer.headway());
        }
    }
}

pub(in crate::guest) fn send(find: Option<Find>, headway: Headway) {
    output::send(&Reply::Found(find, headway));
    output::flush();
}

/// A process that cannot tell afterwards which case has ended it. The CLI notices the silence, and has
/// the next one announce each call beforehand.
struct Unwatched<'a> {
    counters: &'a dyn Instruments,
    /// The simulation, if calls are to be announced.
    announced: Option<String>,
    headway: Cell<Headway>,
    calls: Cell<u64>,
    pulse: Cell<u64>,
}

impl Instruments for Unwatched<'_> {
    fn regions(&self) -> usize {
        self.counters.regions()
    }

    fn blocks(&self) -> u64 {
        match self.counters.blocks() {
            0 => self.calls.get() * BLOCKS_OF_A_CALL,
            blocks => blocks,
        }
    }

    fn count(&self, region: u32) -> u64 {
        self.counters.count(region)
    }

    fn take_counts(&self) -> Vec<(u32, u64)> {
        self.counters.take_counts()
    }

    fn clear_counts(&self) {
        self.counters.clear_counts();
    }

    fn listen(&self, attempt: Option<u32>) {
        self.counters.listen(attempt);
    }

    fn take_closer(&self) -> Vec<(u32, Compare)> {
        self.counters.take_closer()
    }

    fn latest_compares(&self) -> Vec<Compare> {
        self.counters.latest_compares()
    }

    fn guard(&self, case: &dyn Fn() -> Script, _: Duration, call: &mut dyn FnMut()) {
        if let Some(simulation) = &self.announced {
            let script = Script {
                simulation: simulation.clone(),
                ..case()
            };
            send(
                Some(Find::new(script, Merit::Announced)),
                self.headway.get(),
            );
        }
        call();
        self.calls.set(self.calls.get() + 1);
        let pulse = (host::now().as_nanos() / PULSE.as_nanos()) as u64;
        if self.pulse.replace(pulse) / PULSES_PER_REPORT != pulse / PULSES_PER_REPORT {
            send(None, self.headway.get());
        }
    }

    fn pulse(&self) -> u64 {
        self.pulse.get()
    }
}
