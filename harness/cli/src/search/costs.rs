//! Rationing the values that make a case slow. An engine that is asked to catch up on a year, or
//! for four billion of something, is not at fault, but such cases would use up the whole search.

use std::collections::{BTreeMap, BTreeSet};

use driftless::json::Json;
use driftless::protocol::Script;
use driftless_core::model::finding::Cause;
use driftless_languages::cargo::coverage::Measured;

use super::corpus::cost;
use super::values::{is_small, kind};

/// A case is heavy if its ticks take this many times the work of those with only small numbers.
const HEAVY: u64 = 16;
/// No case is heavy below this work.
const LIGHT_WORK: u64 = 100_000;
/// What a case that ran out of time or memory is taken to have cost.
const EXHAUSTED_WORK: u64 = 100_000_000;
const MAX_HEAVY_VALUES: usize = 16;
/// What making, sending and comparing a tick takes, as work of the engine.
const OVERHEAD: u64 = 500;
const SETUP: &str = "the setup";

#[derive(Default)]
pub(super) struct Costs {
    /// The work and the ticks of the cases with only small numbers.
    usual_work: u64,
    usual_ticks: u64,
    /// For each kind of value, what lately became of the cases that had one with a large number.
    kinds: BTreeMap<String, Lately>,
    /// The work that heavy cases may still take. It grows with that of the others.
    credit: i64,
}

#[derive(Default)]
struct Lately {
    heavy_share: f32,
    /// What one such value costs. A heavy case may have many, so this keeps near the cheapest.
    least_heavy_work: Option<u64>,
}

impl Costs {
    pub(super) fn learn(&mut self, all: &[Measured]) {
        for Measured { case, hits, .. } in all {
            if large_kinds(&case.script).is_empty() {
                self.usual_work += hits.work;
                self.usual_ticks += cost(&case.script);
            }
        }
        let usual_rate = (self.usual_work / self.usual_ticks.max(1)).max(1);
        for measured in all {
            let ticks = cost(&measured.case.script);
            let work = if is_exhausted(measured) {
                EXHAUSTED_WORK
            } else {
                measured.hits.work.max(ticks)
            };
            let is_heavy = work > LIGHT_WORK && work / ticks > HEAVY * usual_rate;
            if !is_heavy {
                self.credit += (work + ticks * OVERHEAD) as i64 / 2;
            }
            for kind in large_kinds(&measured.case.script) {
                let lately = self.kinds.entry(kind).or_default();
                lately.heavy_share = (lately.heavy_share * 2.0 + f32::from(is_heavy)) / 3.0;
                if is_heavy {
                    let least = lately.least_heavy_work.map_or(work, |it| work.min(it * 2));
                    lately.least_heavy_work = Some(least);
                }
            }
        }
    }

    /// Takes out the values that are likely to make the case heavy, unless there is credit for one.
    /// A case keeps several or none, since a rule may take one such input to prepare for the next.
    /// Returns the case as it was, if it lost any.
    pub(super) fn ration(&mut self, script: &mut Script) -> Option<Script> {
        let has_heavy = self.kinds.values().any(|it| it.least_heavy_work.is_some());
        let whole = has_heavy.then(|| script.clone());
        let mut left = if self.credit > 0 { MAX_HEAVY_VALUES } else { 0 };
        let mut is_allowed = |json: &Json, kind: &dyn Fn() -> String| {
            let lately = (!is_small(json)).then(|| self.kinds.get(&kind())).flatten();
            let often_heavy = lately.filter(|it| it.heavy_share > 0.3);
            match often_heavy.and_then(|it| it.least_heavy_work) {
                None => true,
                Some(_) if left == 0 => false,
                Some(work) => {
                    (self.credit, left) = (self.credit - work as i64, left - 1);
                    true
                }
            }
        };
        script
            .setup
            .take_if(|setup| !is_allowed(setup, &|| SETUP.to_owned()));
        script
            .inputs
            .retain(|input| is_allowed(&input.value, &|| kind(&input.value)));
        whole.filter(|whole| whole != script)
    }
}

/// Whether it ran out of time or memory.
pub(super) fn is_exhausted(measured: &Measured) -> bool {
    let is_memory =
        |message: &str| message.contains("memory") || message.contains("capacity overflow");
    let failure = measured.ended.end.failure();
    failure.is_some_and(|it| it.cause == Cause::Timeout || is_memory(&it.message))
}

/// The kinds of the script's values that hold a large number.
pub(super) fn large_kinds(script: &Script) -> BTreeSet<String> {
    let values = script.inputs.iter().map(|input| &input.value);
    let mut kinds = BTreeSet::from_iter(values.filter(|it| !is_small(it)).map(kind));
    if script.setup.as_ref().is_some_and(|it| !is_small(it)) {
        kinds.insert(SETUP.to_owned());
    }
    kinds
}
