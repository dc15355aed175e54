//! The cases on which `host` itself fails. Each line that fails is one finding, and the search goes on.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use driftless::protocol::Script;
use driftless::search::{SMALL, magnitude};
use driftless_core::check::{Batch, Checker};
use driftless_core::coverage::measure;
use driftless_core::error::Result;
use driftless_core::model::finding::Cause;
use driftless_core::model::run::{End, Ended, Failure};
use driftless_core::model::scenario::Case;
use driftless_core::model::signature::Symptom;
use driftless_core::program::PROGRAM;
use driftless_core::run::{Adapter, Side};

use super::brief::PATIENCE;

/// Of the cases that fail alike and are excused, so many are looked into. The old revision may play one.
const MAX_LOOKS: usize = 8;
const MAX_CRASHES: usize = 32;

pub(super) struct Crashes<'a> {
    checker: &'a Checker<'a>,
    old: Option<&'a Arc<Adapter>>,
    /// Whether a failure that the old revision shares is no finding, as in the gate.
    excuses_old_ones: bool,
    pub(super) found: Vec<Crash>,
    /// For when the case that was taken for a hang turns out to be only slow.
    other_hangs: Vec<(Case, Failure)>,
    looked_into: Vec<Symptom>,
    pub(super) notes: BTreeSet<String>,
}

pub(super) struct Crash {
    symptom: Symptom,
    pub(super) batch: Batch,
    /// A hang is first seen with a short time limit. It gets the full one while the search goes on.
    trial: Option<JoinHandle<Result<Option<Failure>>>>,
    /// How it ended then.
    pub(super) hang: Option<Failure>,
}

impl Crash {
    /// Waits for a hang to outlast the full time limit.
    fn is_real(&mut self) -> Result<bool> {
        let Some(trial) = self.trial.take() else {
            return Ok(true);
        };
        self.hang = trial.join().expect("playing does not panic")?;
        Ok(self.hang.is_some())
    }
}

impl<'a> Crashes<'a> {
    pub(super) fn new(
        checker: &'a Checker<'a>,
        old: Option<&'a Arc<Adapter>>,
        excuses_old_ones: bool,
    ) -> Self {
        Self {
            checker,
            old,
            excuses_old_ones,
            found: Vec::new(),
            other_hangs: Vec::new(),
            looked_into: Vec::new(),
            notes: BTreeSet::new(),
        }
    }

    fn host(&self) -> &'a Arc<Adapter> {
        &self.checker.platforms.built[0]
    }

    /// Plays cases on `host` alone until the deadline, and returns how each ended that did not fail.
    pub(super) fn screen(
        &mut self,
        cases: &[Case],
        deadline: Option<Instant>,
    ) -> Result<Vec<(Case, Ended)>> {
        let mut sound = Vec::new();
        for measured in measure(&hurried(self.host()), None, cases, deadline)? {
            match measured.ended.end.failure() {
                Some(_)
                    if deadline.is_some_and(|it| it < Instant::now()) && !self.found.is_empty() => {
                }
                Some(failure) => self.look_into(&measured.case, failure)?,
                None => sound.push((measured.case, measured.ended)),
            }
        }
        Ok(sound)
    }

    /// Makes a finding of a case on which `host` has failed, unless it is known or excused.
    pub(super) fn look_into(&mut self, case: &Case, failure: &Failure) -> Result<()> {
        let symptom = Symptom::of_failure(failure.cause, failure.site.as_ref(), &failure.message);
        let looks = self.looked_into.iter().filter(|it| **it == symptom).count();
        let is_known = self.found.iter().any(|it| it.symptom == symptom);
        if is_known && failure.cause == Cause::Timeout && self.other_hangs.len() < MAX_LOOKS {
            self.other_hangs.push((case.clone(), failure.clone()));
        }
        if is_known || looks >= MAX_LOOKS || self.found.len() >= MAX_CRASHES {
            return Ok(());
        }
        let simulation = &case.script.simulation;
        let in_old = self
            .old
            .map(|old| ending(&hurried(old), case))
            .transpose()?;
        let is_new = in_old == Some(End::Complete);
        // A rule may have become endless, so what the old revision can play is never too large.
        if let (true, Some(small)) = (
            is_exhausted(failure) && !is_new,
            with_small_numbers(&case.script),
        ) {
            let small = Case::unsaved(case.scenario.name.clone(), small);
            if let End::Failed(failure) = ending(&hurried(self.host()), &small)? {
                return self.look_into(&small, &failure);
            }
            self.notes.insert(format!(
                "{simulation}: cases with large numbers ran out of time or memory, and were left out"
            ));
            return Ok(());
        }
        self.looked_into.push(symptom.clone());
        let mut accepted = self.checker.limits.accepted.iter();
        if let Some(accept) = accepted.find(|it| !is_new && it.covers_crash(simulation, failure)) {
            self.notes
                .insert(format!("accepted: {accept} ({})", accept.reason));
        } else if self.excuses_old_ones && in_old.is_some_and(|it| it.is_failure()) {
            let label = self.old.and_then(|it| it.revision.as_deref());
            self.notes.insert(format!(
                "{simulation}: some generated cases end in a {}, and fail in {} too; `{PROGRAM} fuzz` shows one",
                failure.cause,
                label.unwrap_or_default()
            ));
        } else {
            self.add(case, failure, symptom)?;
        }
        Ok(())
    }

    /// All that were found, without the cases that were only slow.
    pub(super) fn take_confirmed(&mut self) -> Result<Vec<Crash>> {
        let mut confirmed = Vec::<Crash>::new();
        loop {
            for mut crash in std::mem::take(&mut self.found) {
                if crash.is_real()? {
                    confirmed.push(crash);
                }
            }
            let has_hang = confirmed.iter().any(|it| it.hang.is_some());
            match self.other_hangs.pop().filter(|_| !has_hang) {
                Some((case, failure)) => self.look_into(&case, &failure)?,
                None => return Ok(confirmed),
            }
        }
    }

    fn add(&mut self, case: &Case, failure: &Failure, symptom: Symptom) -> Result<()> {
        let (mut baseline, mut trial) = (Side::plain(self.host()), None);
        if failure.cause == Cause::Timeout {
            let (side, case) = (baseline.clone(), case.clone());
            trial = Some(thread::spawn(move || {
                Ok(ending(&side, &case)?.failure().cloned())
            }));
            baseline = baseline.with_timeout(|it| it.min(PATIENCE));
        }
        let batch = Batch::play(&baseline, &[], std::slice::from_ref(case))?;
        if !batch.suspects.is_empty() {
            let place = failure.site.as_ref().map(|site| format!(" at {site}"));
            self.checker.progress.say(&format!(
                "{}: found a {}{}, and searching on",
                case.script.simulation,
                failure.cause,
                place.unwrap_or_default()
            ));
            self.found.push(Crash {
                symptom,
                batch,
                trial,
                hang: None,
            });
        }
        Ok(())
    }
}

/// With a time limit that does not hold a search up.
fn hurried(adapter: &Arc<Adapter>) -> Side {
    Side::plain(adapter).with_timeout(|it: Duration| it.min(PATIENCE))
}

fn ending(side: &Side, case: &Case) -> Result<End> {
    let mut measured = measure(side, None, std::slice::from_ref(case), None)?;
    Ok(measured.pop().map_or(End::Complete, |it| it.ended.end))
}

/// Whether it ran out of time or memory.
fn is_exhausted(Failure { cause, message, .. }: &Failure) -> bool {
    *cause == Cause::Timeout || message.contains("memory") || message.contains("capacity overflow")
}

/// None if it has no large number. An engine that is asked for four billion of something is not at fault.
fn with_small_numbers(script: &Script) -> Option<Script> {
    let mut small = script.clone();
    small.setup.take_if(|setup| magnitude(setup) > SMALL);
    small
        .inputs
        .retain(|input| magnitude(&input.value) <= SMALL);
    (small != *script).then_some(small)
}
