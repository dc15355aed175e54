//! The search of one simulation. What the explorer finds is compared with the old revisions, which is
//! cheap. Its news and a share of the rest are then played on every side.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use driftless::protocol::{Brief, Find, Merit};
use driftless_core::check::{self, Batch};
use driftless_core::error::Result;
use driftless_core::language::coverage::Count;
use driftless_core::model::run::{End, Ended};
use driftless_core::model::scenario::{Case, truncated};
use driftless_core::passes::tries::Effort;
use driftless_core::plan::comparison::Comparison;
use driftless_core::verdict::results::{Depth, GeneratedCases, Results};
use rayon::prelude::*;

use super::brief::{Briefing, LONG_TICKS};
use super::budget::Budget;
use super::crashes::Crashes;
use super::feed::{Feed, Surplus};
use super::pace::{Pace, Room};
use super::queue::{Queue, weight};
use super::stopping::GRACE;
use super::{corpus, depth};

/// One sample in so many that the revisions have played goes on to every side.
const SHARE: u64 = 4;
/// Without a time limit, a round takes so many finds: at first, and at most.
const FINDS: (u64, u64) = (16, 1024);
/// Once exploring is over, long games would only keep a gate from its number of cases.
const LATE_TICKS: u64 = 256;
const POLL: Duration = Duration::from_millis(20);
/// The revisions have the start of a search to themselves, since most changes of rules show at once.
const HEAD_START: Duration = Duration::from_millis(300);
/// The inputs that the kept cases may hold, for news and for the rest.
const MAX_KEPT: (usize, usize) = (400_000, 50_000);

pub(super) struct Rounds<'a> {
    pub(super) briefing: Briefing<'a>,
    planned: &'a [Comparison],
    with_revisions: Vec<Comparison>,
    pub(super) budget: Budget,
    pub(super) began: Instant,
    brief: Brief,
    /// The second, if there is one, keeps to what the old revision can play.
    pub(super) feeds: Vec<Feed>,
    pub(super) is_blind: bool,
    pub(super) for_revisions: Stage,
    pub(super) for_every_side: Stage,
    /// Those that are tried on `host` alone first, since they may fail.
    doubtful: Queue,
    screening: Duration,
    /// A release has hung in a game with each of these, which costs the whole time limit every time.
    hanging_seeds: BTreeSet<u64>,
    pub(super) crashes: Crashes<'a>,
    pub(super) generated: GeneratedCases,
    depth: Depth,
    /// The tallies of all rounds, and the suspects of the last.
    pub(super) batch: Batch,
    pub(super) first_rejection: Option<Ended>,
    pub(super) explored: Explored,
    /// How many finds have come, how many the revisions have played, and how many they had at the last news.
    pub(super) received: u64,
    pub(super) played: u64,
    pub(super) last_news: u64,
}

#[derive(Default)]
pub(super) struct Stage {
    pub(super) queue: Queue,
    pace: Pace,
}

/// What a search leaves behind. The explorer goes on from saves and forks, so anything that a verdict
/// rests on must be measured by playing these cases.
#[derive(Default)]
pub(crate) struct Explored {
    /// The cases that did something new, and that the old revisions played alike or rejected alike.
    pub(crate) news: Vec<Case>,
    /// Those that did something new, and that no old revision can play.
    pub(crate) unshared: Vec<Case>,
    /// The latest of the other compared cases. Those that run an aim come first.
    pub(crate) latest: Vec<Case>,
    /// The regions that the explorer saw run.
    pub(super) regions: BTreeSet<Count>,
    /// Those of them that it saw in compared cases.
    pub(super) compared: BTreeSet<Count>,
    pub(super) took: Duration,
    news_size: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    /// It found drift, or did all that it owed.
    Done,
    OutOfTime,
}

/// A find as it was played.
struct Played {
    find: Find,
    case: Case,
    is_new: bool,
}

impl<'a> Rounds<'a> {
    pub(super) fn start(
        briefing: Briefing<'a>,
        planned: &'a [Comparison],
        budget: Budget,
    ) -> Result<Self> {
        let (brief, strategies) = briefing.whole()?;
        let is_gate = matches!(budget, Budget::Compare { .. });
        let mut rounds = Self {
            with_revisions: planned
                .iter()
                .filter(|it| it.is_pending() && it.other.revision.is_some())
                .cloned()
                .collect(),
            generated: GeneratedCases {
                seed: Some(briefing.seeding.seed.to_string()),
                strategies,
                ..GeneratedCases::new(&planned[0].subject)
            },
            crashes: Crashes::new(briefing.checker, briefing.old, is_gate),
            is_blind: briefing.guidance.explorer().is_none(),
            began: Instant::now(),
            briefing,
            planned,
            budget,
            brief,
            feeds: Vec::new(),
            for_revisions: Stage::default(),
            for_every_side: Stage::default(),
            doubtful: Queue::default(),
            screening: Duration::ZERO,
            hanging_seeds: BTreeSet::new(),
            depth: Depth::default(),
            batch: Batch::default(),
            first_rejection: None,
            explored: Explored::default(),
            received: 0,
            played: 0,
            last_news: 0,
        };
        rounds.add_feed(rounds.brief.clone())?;
        Ok(rounds)
    }

    fn add_feed(&mut self, brief: Brief) -> Result<()> {
        let surplus = match self.budget.time() {
            Some(_) => Surplus::IsDropped,
            None => Surplus::Waits,
        };
        let feed = match self.briefing.guidance.explorer().filter(|_| !self.is_blind) {
            Some(adapter) => Feed::start(Some(Arc::clone(adapter)), brief, surplus),
            None => Feed::start(None, self.briefing.blind(brief)?, surplus),
        };
        self.feeds.push(feed);
        Ok(())
    }

    /// Stops after the first round that shows drift.
    pub(super) fn play(&mut self, earlier: &[Explored]) -> Result<Stop> {
        let (progress, mut shown, mut shown_at) =
            (self.briefing.checker.progress, 0, Duration::ZERO);
        progress.begin(self.done_and_total().1);
        while self.batch.suspects.is_empty() && !self.is_done(earlier) {
            if self.is_out_of_time() {
                // The explorer has gone on during the last round, and may have met a crash.
                if !self.is_blind {
                    self.receive()?;
                    self.screen()?;
                }
                return Ok(Stop::OutOfTime);
            }
            self.round()?;
            let (cases, explored) = (self.generated.cases, self.explored());
            tracing::debug!(cases, explored, self.played, self.last_news, "round");
            // Each is a line in a log, so they come ever more rarely.
            let (done, elapsed) = (self.done_and_total().0.max(shown), self.began.elapsed());
            if elapsed
                > shown_at + (shown_at / 2).clamp(Duration::from_secs(3), Duration::from_secs(60))
            {
                let simulation = &self.generated.simulation;
                progress.advance(
                    done - shown,
                    &format!("{simulation}: {cases} cases of {explored} explored"),
                );
                (shown, shown_at) = (done, elapsed);
            }
        }
        Ok(Stop::Done)
    }

    fn explored(&self) -> u64 {
        match self.is_blind {
            true => self.received,
            false => self.feeds.iter().map(|it| it.headway().cases).sum(),
        }
    }

    /// Ends the explorers, and saves the corpus.
    pub(super) fn stop_exploring(&mut self) -> Result<()> {
        self.generated.explored = self.explored();
        self.explored.took = self.began.elapsed();
        if !self.is_blind {
            let headways = || self.feeds.iter().map(Feed::headway);
            self.depth.accepted = headways().map(|it| it.accepted).sum();
            self.depth.refused = headways().map(|it| it.refused).sum();
            (self.depth.lines, self.depth.lines_reached) =
                self.briefing.guidance.lines(&self.explored.regions);
        }
        self.generated.depth = Some(self.depth);
        let kept = Vec::from_iter(self.feeds.iter_mut().flat_map(Feed::stop));
        let file = self.briefing.file().filter(|_| !kept.is_empty());
        file.map_or(Ok(()), |file| corpus::save(&file, corpus::bounded(&kept)))
    }

    /// `is_whole` says that no finding cut the search short.
    pub(super) fn finish(self, is_whole: bool) -> (Results, Explored) {
        let mut notes = self.briefing.notes();
        notes.extend(self.crashes.notes);
        notes.extend(depth::note(&self.generated).filter(|_| is_whole));
        let results = Results {
            generated: vec![self.generated],
            notes,
            ..Results::default()
        };
        (results, self.explored)
    }

    fn round(&mut self) -> Result<()> {
        self.receive()?;
        self.screen()?;
        let is_timed = self.budget.time().is_some();
        if !self.is_exploring() {
            // Only the number of cases is left to make up.
            let rest = self.for_revisions.queue.take(Room::UNLIMITED, usize::MAX);
            rest.into_iter().for_each(|find| self.send_everywhere(find));
        }
        self.compare_with_revisions()?;
        let head_start = self
            .budget
            .time()
            .map_or(Duration::ZERO, |it| HEAD_START.min(it / 8));
        let has_had_its_share =
            self.for_every_side.pace.spent + head_start > self.began.elapsed() / 2;
        let waits = is_timed && self.has_first_stage() && has_had_its_share;
        if self.batch.suspects.is_empty() && !waits {
            self.play_everywhere()?;
        }
        Ok(())
    }

    fn has_first_stage(&self) -> bool {
        self.is_exploring() && !self.with_revisions.is_empty()
    }

    /// Takes what has come, or without a time limit a fixed number of finds.
    fn receive(&mut self) -> Result<()> {
        let is_timed = self.budget.time().is_some();
        let is_idle = self.for_revisions.queue.is_empty() && self.for_every_side.queue.is_empty();
        let most = match is_timed && !self.is_blind {
            true => 16 * FINDS.1,
            false if !is_idle || !self.doubtful.is_empty() => 0,
            false => self.received.clamp(FINDS.0, FINDS.1),
        };
        for index in 0..self.feeds.len() {
            let mut count = 0;
            while count < most && !self.feeds[index].has_ended {
                let may_wait =
                    self.for_revisions.queue.is_empty() && count == 0 || self.is_blind || !is_timed;
                match self.feeds[index].next(if may_wait { POLL } else { Duration::ZERO })? {
                    Some(find) => {
                        count += 1;
                        self.sort(find);
                    }
                    None if is_timed => break,
                    None => {}
                }
            }
        }
        if !self.is_blind && self.feeds.iter().all(|it| it.has_ended) {
            self.crashes.notes.insert(format!(
                "{}: the search went on blind, since the engine could not be explored in its own process",
                self.generated.simulation
            ));
            self.is_blind = true;
            self.add_feed(self.brief.clone())?;
        }
        Ok(())
    }

    fn sort(&mut self, find: Find) {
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

    fn send_everywhere(&mut self, find: Find) {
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
    fn screen(&mut self) -> Result<()> {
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

    fn compare_with_revisions(&mut self) -> Result<()> {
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

    fn play_everywhere(&mut self) -> Result<()> {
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
        let (explored, inputs) = (&mut self.explored, case.script.inputs.len());
        self.played += 1;
        self.depth.most_ticks = self.depth.most_ticks.max(case.script.ticks);
        self.depth.most_inputs = self.depth.most_inputs.max(inputs as u64);
        explored
            .compared
            .extend(find.regions.iter().filter(|_| !is_new));
        if find.merit == Merit::Region {
            self.last_news = self.played;
        }
        if find.merit == Merit::Region
            || find.merit == Merit::Novelty && explored.news_size < MAX_KEPT.0
        {
            explored.news_size += inputs;
            if *is_new {
                &mut explored.unshared
            } else {
                &mut explored.news
            }
            .push(case.clone());
        } else if !is_new && case.script.ticks <= LONG_TICKS && inputs <= MAX_KEPT.1 / 256 {
            let at = if find.merit == Merit::Aimed {
                0
            } else {
                explored.latest.len().min(128)
            };
            explored.latest.insert(at, case.clone());
            explored.latest.truncate(256);
        }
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
