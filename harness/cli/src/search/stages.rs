//! What becomes of a find. A doubtful one is screened on `host`. Each is then compared with the old
//! revisions, which is cheap, and the news and a share of the rest are played on every side.

use std::sync::Arc;
use std::time::Instant;

use driftless::protocol::{Find, Merit};
use driftless_core::check::{self, Batch};
use driftless_core::error::Result;
use driftless_core::model::run::End;
use driftless_core::model::scenario::{Case, truncated};
use driftless_core::passes::tries::Effort;
use driftless_core::plan::comparison::Comparison;
use rayon::prelude::*;

use super::brief::LONG_TICKS;
use super::budget::Budget;
use super::pace::{Pace, Room};
use super::queue::weight;
use super::rounds::Rounds;
use super::stopping::GRACE;

/// One sample in so many that the revisions have played goes on to every side.
const SHARE: u64 = 4;
/// Once exploring is over, long games would only keep a gate from its number of cases.
const LATE_TICKS: u64 = 256;

/// A find as it was played.
struct Played {
    find: Find,
    case: Case,
    is_new: bool,
}

impl Rounds<'_> {
    pub(super) fn has_first_stage(&self) -> bool {
        self.is_exploring() && !self.with_revisions.is_empty()
    }

    pub(super) fn sort(&mut self, find: Find) {
        self.received += 1;
        self.explored.regions.extend(&find.regions);
        if self.is_blind || matches!(find.merit, Merit::Failure | Merit::Death | Merit::Heavy) {
            self.doubtful.push(find);
        } else {
            self.send_on(find);
        }
    }

    fn send_on(&mut self, find: Find) {
        match self.has_first_stage() {
            true => self.for_revisions.queue.push(find),
            false => self.send_everywhere(find),
        }
    }

    pub(super) fn send_everywhere(&mut self, find: Find) {
        let is_wanted = match self.budget {
            Budget::Compare { .. } => {
                find.script.ticks <= LONG_TICKS && (find.merit < Merit::Long || self.owed() > 0)
            }
            Budget::Spend { .. } => true,
        };
        if is_wanted {
            self.for_every_side.queue.push(find);
        }
    }

    /// Plays the doubtful finds on `host`, and sends on those that do not fail there.
    pub(super) fn screen(&mut self) -> Result<()> {
        let (began, left) = (Instant::now(), self.left());
        // Heavy cases get a quarter of the time, and none if their number would then depend on the machine.
        let takes_heavy =
            left.is_some_and(|it| !it.is_zero()) && 4 * self.screening < self.began.elapsed();
        let mut finds = self.doubtful.take(Room::UNLIMITED, usize::MAX);
        finds.retain(|it| it.merit != Merit::Heavy || takes_heavy);
        let (first, until) = (self.received, left.map(|it| began + it / 4));
        let (failing, rest): (Vec<_>, Vec<_>) =
            finds.into_iter().partition(|it| it.merit <= Merit::Death);
        for case in cases(&failing, first) {
            if left.is_none_or(|it| began.elapsed() < it.saturating_add(GRACE)) {
                self.crashes.screen(&[case], None)?;
            }
        }
        // A blind case may take any time, so it is also screened to learn what a tick costs.
        let rest_began = Instant::now();
        let screened = self.crashes.screen(&cases(&rest, first), until)?;
        let ticks: u64 = screened.iter().map(|it| it.1.tick + 1).sum();
        let tick_cost = left.map_or(0, |_| rest_began.elapsed().as_nanos() as u64 / ticks.max(1));
        for (index, (case, ended)) in screened.into_iter().enumerate() {
            let mut script = Arc::unwrap_or_clone(case.script);
            let played = script
                .inputs
                .iter()
                .filter(|it| it.tick < ended.tick)
                .count();
            self.depth.accepted += played as u64;
            if matches!(ended.end, End::Rejected(..)) {
                self.depth.refused += 1;
                if ended.tick > 1 && !index.is_multiple_of(8) {
                    script = truncated(&script, ended.tick - 1);
                }
            }
            self.send_on(Find {
                cost: tick_cost * script.ticks,
                script,
                merit: if self.is_blind {
                    Merit::Sample
                } else {
                    Merit::Heavy
                },
                regions: Vec::new(),
            });
        }
        self.screening += began.elapsed();
        Ok(())
    }

    fn room(&self, pace: &Pace) -> Room {
        let room = |left| {
            pace.room(
                self.began.elapsed(),
                left,
                self.budget.scale().unwrap_or(left),
            )
        };
        self.left().map_or(Room::UNLIMITED, room)
    }

    pub(super) fn compare_with_revisions(&mut self) -> Result<()> {
        let (began, room) = (Instant::now(), self.room(&self.for_revisions.pace));
        // Proving a change of layout streams every state, which only the pace keeps in bounds.
        let finds = self.for_revisions.queue.take(room, usize::MAX);
        if finds.is_empty() {
            return Ok(());
        }
        let total = finds.iter().map(weight).sum();
        for (played, mut batch) in self.play_on(&self.with_revisions.clone(), finds)? {
            if !batch.suspects.is_empty() {
                batch.count(played.iter().map(|it| it.case.clone()), &mut self.generated);
            }
            // Only what every side has played counts as compared.
            (batch.tallies.iter_mut()).for_each(|tally| tally.agreed = None);
            batch.cases.clear();
            self.batch.absorb(batch);
            for each in played {
                self.keep(&each);
                if each.find.merit <= Merit::Long
                    || self.played.is_multiple_of(SHARE) && each.find.merit != Merit::Heavy
                {
                    self.send_everywhere(each.find);
                }
            }
        }
        self.for_revisions.pace.note(total, began.elapsed());
        // A region that a new input runs first would otherwise never be sought with the old ones.
        if let (Some(old), 1, false) = (
            self.briefing.old,
            self.feeds.len(),
            self.explored.unshared.is_empty(),
        ) && self.batch.suspects.is_empty()
        {
            let shared = self.explored.news.iter().chain(&self.explored.latest);
            let brief = self
                .briefing
                .shared(old, &Vec::from_iter(shared.map(|it| &*it.script)))?;
            self.add_feed(brief)?;
        }
        Ok(())
    }

    pub(super) fn play_everywhere(&mut self) -> Result<()> {
        let (began, room) = (Instant::now(), self.room(&self.for_every_side.pace));
        let (has_first_stage, owed) = (self.has_first_stage(), self.owed());
        let is_gate = matches!(self.budget, Budget::Compare { .. });
        let count = if is_gate && owed == 0 { u64::MAX } else { owed };
        let mut finds =
            (self.for_every_side.queue).take(room, count.try_into().unwrap_or(usize::MAX));
        finds.retain(|it| owed > 0 || it.merit < Merit::Long);
        if finds.is_empty() {
            return Ok(());
        }
        let total = finds.iter().map(weight).sum();
        if is_gate && !self.is_blind && !self.is_exploring() {
            for find in finds.iter_mut().filter(|it| it.merit > Merit::Region) {
                find.script = truncated(&find.script, LATE_TICKS);
            }
        }
        for (played, mut batch) in self.play_on(self.planned, finds)? {
            batch.count(played.iter().map(|it| it.case.clone()), &mut self.generated);
            if self.first_rejection.is_none() {
                self.first_rejection = batch.first_rejection().map(|it| it.1.clone());
            }
            for tally in &mut batch.tallies {
                // They were counted when only the revisions played them.
                if has_first_stage && tally.run.revision.is_some() {
                    tally.unplayable.clear();
                }
            }
            batch.cases.clear();
            self.batch.absorb(batch);
            for each in played.iter().filter(|_| !has_first_stage) {
                self.keep(each);
            }
        }
        self.for_every_side.pace.note(total, began.elapsed());
        Ok(())
    }

    /// Notes a case that has been compared for the first time.
    fn keep(&mut self, Played { find, case, is_new }: &Played) {
        self.played += 1;
        self.depth.most_ticks = self.depth.most_ticks.max(case.script.ticks);
        self.depth.most_inputs = (self.depth.most_inputs).max(case.script.inputs.len() as u64);
        if find.merit == Merit::Region {
            self.last_news = self.played;
        }
        self.explored.add(find, case, *is_new);
    }

    /// In two batches at least, so that one's baseline does not leave a core idle. A case on which `host`
    /// fails goes to the crashes, and its batch is played again without it.
    fn play_on(
        &mut self,
        planned: &[Comparison],
        mut finds: Vec<Find>,
    ) -> Result<Vec<(Vec<Played>, Batch)>> {
        let (checker, mut all) = (self.briefing.checker, Vec::new());
        finds.retain(|it| {
            it.merit == Merit::Region || !self.hanging_seeds.contains(&it.script.seed)
        });
        while !finds.is_empty() {
            let mut first = cases(&finds, self.played);
            let is_worth_it = finds.iter().map(weight).sum::<u64>() > 20_000_000;
            let second = first.split_off(if is_worth_it { first.len() / 2 } else { 0 });
            let batches = Vec::from_iter(check::batches(first).chain(check::batches(second)));
            let play = |cases: Vec<Case>| {
                Ok((checker.play_batch(planned, &cases, Effort::Search)?, cases))
            };
            let batches: Result<Vec<_>> =
                batches.into_par_iter().with_max_len(1).map(play).collect();
            let mut rest = std::mem::take(&mut finds).into_iter();
            for (batch, cases) in batches? {
                let own = Vec::from_iter(rest.by_ref().take(cases.len()));
                let has_failed = batch.cases.iter().any(|it| it.ended.end.is_failure());
                let mut played = Vec::new();
                for ((find, case), result) in own.into_iter().zip(cases).zip(&batch.cases) {
                    let is_new = result.is_new;
                    self.hanging_seeds
                        .extend(result.hangs_a_release.then_some(case.script.seed));
                    match result.ended.end.failure() {
                        Some(failure) => self.crashes.look_into(&case, failure)?,
                        None if has_failed => finds.push(find),
                        None => played.push(Played { find, case, is_new }),
                    }
                }
                all.extend((!has_failed).then_some((played, batch)));
            }
        }
        Ok(all)
    }
}

fn cases(finds: &[Find], first: u64) -> Vec<Case> {
    let case = |(number, find): (u64, &Find)| {
        Case::unsaved(format!("generated-{number}"), find.script.clone())
    };
    (first..).zip(finds).map(case).collect()
}
