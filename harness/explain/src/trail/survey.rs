//! What play changes and keeps from tick to tick, and the state does not show. It needs no fault.
//!
//! One run says in which tick each part of the game's memory first changes. Just after that step the
//! part is given other values, and the state shows it if the digest moves.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use driftless::protocol::Focus;
use driftless::protocol::shim::{after, tick_of};
use driftless_core::error::Result;
use driftless_core::language::BuildKind;
use driftless_core::model::scenario::{Case, truncated};
use driftless_core::progress::Progress;
use driftless_core::run::{Adapter, Side, Stream, Watch};

use super::program::Program;
use super::runs::{self, Run};
use super::{can_log, unable};
use crate::backtrace::UserCode;
use crate::experiments::optional;
use crate::memory::{self, Key, Layout, Snapshot};

/// Of each case. All of the game's memory is read twice in each.
const MAX_TICKS: u64 = 10_000;

struct Survey<'a> {
    side: &'a Side,
    layout: &'a Layout,
    tried: HashSet<Key>,
    shown: BTreeSet<&'a str>,
    hidden: BTreeSet<&'a str>,
}

/// The paths of such values, for each simulation that has any.
pub fn hidden_values(
    host: &Arc<Adapter>,
    cases: &[Case],
    progress: &dyn Progress,
) -> Result<BTreeMap<String, Vec<String>>> {
    let plain = Side::plain(host);
    if !can_log(&plain) {
        return Err(unable(format!(
            "{} cannot be traced",
            plain.traits().target
        )));
    }
    let mut by_simulation = BTreeMap::<_, Vec<_>>::new();
    for case in cases {
        let own = by_simulation.entry(&case.script.simulation);
        own.or_default().push(case);
    }
    for cases in by_simulation.values() {
        if play(&plain, cases[0], 1, None)?.has_stages {
            return Err(unable("no type describes what this engine's world holds"));
        }
    }
    let adapter = runs::instrumented(&plain, BuildKind::Logged { optimized: true }, progress)?;
    let program = Program::open(&adapter.engine.binary, UserCode::of(&adapter)?, true)?;
    let side = runs::patient(Side::plain(&adapter));
    let mut found = BTreeMap::new();
    for (simulation, cases) in by_simulation {
        let mut survey = Survey {
            side: &side,
            layout: &program.layout,
            tried: HashSet::new(),
            shown: BTreeSet::new(),
            hidden: BTreeSet::new(),
        };
        cases.into_iter().try_for_each(|case| survey.add(case))?;
        let paths = memory::outermost(survey.hidden.difference(&survey.shown).copied());
        found.extend((!paths.is_empty()).then(|| (simulation.clone(), paths)));
    }
    Ok(found)
}

impl Survey<'_> {
    fn add(&mut self, case: &Case) -> Result<()> {
        let (side, layout) = (self.side, self.layout);
        let looking = |focus: Focus| {
            let parts = layout.parts.clone();
            play(side, case, focus.tick, Some(&Focus { parts, ..focus }))
        };
        let whole = looking(Focus {
            sums: true,
            lists_changes: true,
            ..runs::quiet(case.script.ticks.min(MAX_TICKS))
        })?;
        let mut by_tick = BTreeMap::<_, Vec<_>>::new();
        for change in &whole.log.leaves {
            let new = layout.name(change.part);
            if let Some(new) = new.filter(|(key, _)| self.tried.insert(*key)) {
                by_tick.entry(tick_of(change.moment)).or_default().push(new);
            }
        }
        for (tick, parts) in by_tick {
            let plain = looking(runs::quiet(tick))?;
            let Some(memory) = Snapshot::at(after(tick), &plain.log.leaves, layout) else {
                continue;
            };
            for (key, path) in parts {
                let gifts = layout.addressed(&memory.other_values(key), after(tick));
                if gifts.is_empty() {
                    continue;
                }
                // A run that fails has looked at the value.
                let given = optional(looking(Focus {
                    gifts,
                    ..runs::quiet(tick)
                }))?;
                match given.digest_after_step(tick) == plain.digest_after_step(tick) {
                    true => self.hidden.insert(path),
                    false => self.shown.insert(path),
                };
            }
        }
        Ok(())
    }
}

fn play(side: &Side, case: &Case, ticks: u64, focus: Option<&Focus>) -> Result<Run> {
    let case = case.with(truncated(&case.script, ticks));
    let watch = Watch {
        focus,
        ..Watch::default()
    };
    runs::read(Stream::open(side, &[&case], watch)?, &runs::quiet(ticks))
}
