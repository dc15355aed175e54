//! What comes of a case: entries and leads for the corpus, and finds for the CLI.

use std::rc::Rc;

use super::attempts::{Attempt, Plan, Run};
use super::corpus::Lead;
use super::moves::Move;
use super::player::{Play, Stop};
use super::route::{Route, Spot};
use super::Explorer;
use crate::guest::protocol::{Find, Merit};

/// In estimated nanoseconds, as all costs: reading one region's count, and the rest of a case's overhead.
const REGION: u64 = 2;
const CASE: u64 = 2_000;
/// Counts are read after this much play at least, so that they span the whole of a cheap case.
pub(super) const WINDOW: u64 = 200_000;
/// Capturing and judging a value of the state, and digesting one.
const CAPTURING: u64 = 80;
const DIGESTING: u64 = 8;
/// What the CLI spends on a case, a value and a tick. Samples are made no faster than that.
const COMPARING: (u64, u64, u64) = (200_000, 2_000, 1_000);
/// How much likelier a spot with new regions is to be gone on from.
const REGION_WEIGHT: u64 = 8;

/// What has been spent on the things that get only a share of the time.
#[derive(Default)]
pub(super) struct Rations {
    pub(super) heavy: u64,
    pub(super) inventing: u64,
    states: u64,
    /// Plain samples, aimed ones and long games.
    samples: [u64; 3],
    heavy_finds: u64,
    has_started: bool,
}

impl Rations {
    pub(super) fn is_heavy_find_due(&mut self, spent: u64) -> bool {
        let is_due = self.heavy_finds < spent / 20_000_000;
        self.heavy_finds += u64::from(is_due);
        is_due
    }
}

impl<'a> Explorer<'a> {
    pub(super) fn next_look(&self) -> u64 {
        self.player.spent + WINDOW.max(32 * REGION * self.instruments.regions() as u64)
    }

    fn take_counts(&mut self) -> Vec<(u32, u64)> {
        self.player
            .charge(REGION * self.instruments.regions() as u64);
        self.instruments.take_counts()
    }

    /// Notes whether the case has done something new since the last look.
    pub(super) fn look(&mut self, run: &mut Run<'a>) {
        if run.is_clean {
            let (counts, mut regions) = (self.take_counts(), Vec::new());
            if self.novelty.note_counts(&counts, &mut regions) {
                run.news.push((run.play.route.ticks(), regions));
                self.player.save(&mut run.play);
            }
        }
        run.next_look = self.next_look();
    }

    /// Whether the game is in a new state. Looking gets an eighth of the time.
    fn is_state_new(&mut self, play: &mut Play<'a>) -> bool {
        let began = self.player.spent;
        if 8 * self.rations.states > began {
            return false;
        }
        let state = self.player.ask(play, |game| game.capture());
        let is_new = state.is_ok_and(|state| self.novelty.note_state(&state));
        self.player.charge(CAPTURING * self.novelty.state_size);
        self.rations.states += self.player.spent - began;
        is_new
    }

    /// Plays a case from `from`, where `play` is. Says whether it did something new, and returns the
    /// game unless that has failed.
    pub(super) fn case(
        &mut self,
        from: &Spot,
        play: Play<'a>,
        plan: &Plan,
    ) -> (bool, Option<Play<'a>>) {
        let began = self.player.spent;
        let mut run = Run::new(play, began.saturating_add(plan.allowance), self.next_look());
        run.rewinds = self.take_backs.should_rewind();
        run.aim = plan.aim.map(|region| (region, None));
        self.play_out(&mut run, plan).ok();
        self.look(&mut run);
        let made = std::mem::take(&mut self.moves.cost);
        self.player.charge(CASE + made);
        self.headway.cases += 1;
        self.rations.has_started = true;

        let mut in_vain = Vec::new();
        if !run.is_clean {
            self.take_backs.cost[usize::from(run.rewinds)] += self.player.spent - began;
            let counts = self.take_counts();
            in_vain = self.novelty.note_in_vain(&counts);
        }
        let is_state_new = run.failure.is_none() && self.is_state_new(&mut run.play);
        let mut route = Rc::new(run.play.route.until(u64::MAX));
        let is_equal_new = self.add_leads(&route, &run.attempts);
        let is_aimed = matches!(run.aim, Some((_, Some(_))));
        let sampled = match (plan.is_long, is_aimed) {
            (true, _) => Merit::Long,
            (_, true) => Merit::Aimed,
            _ => Merit::Sample,
        };
        let is_sample = !run.attempts.is_empty() && self.is_sample_due(&route, sampled);
        self.note_failure(
            &route,
            run.failure
                .as_ref()
                .map(|(by, how)| (Some(&**by), how.clone())),
        );

        let mut news = std::mem::take(&mut run.news);
        let is_new = is_state_new || is_equal_new || !in_vain.is_empty() || !news.is_empty();
        if !run.is_clean && (is_new || is_sample) {
            let clean = self.without_refusals(from, &route, &mut news);
            in_vain.retain(|region| !self.novelty.has_run(*region));
            self.report_refusals(from, &run.attempts, in_vain);
            self.take_backs.replayed += u64::from(!run.rewinds);
            self.take_backs.held += u64::from(!run.rewinds && clean.ticks() == route.ticks());
            route = clean;
        }
        if is_state_new {
            news.push((route.ticks(), Vec::new()));
        }
        if let Some((region, Some(tick))) = run.aim {
            self.corpus
                .add_aimed(region, Spot::on(&route, tick), &mut self.dice);
        }
        let merit = match () {
            () if news.iter().any(|it| !it.1.is_empty()) => Some(Merit::Region),
            () if plan.is_long && is_sample => Some(Merit::Long),
            () if !plan.is_long && (is_equal_new || !news.is_empty()) => Some(Merit::Novelty),
            () => is_sample.then_some(sampled),
        };
        if plan.is_model {
            news.push((route.ticks(), Vec::new()));
        }
        self.keep(&route, &news);
        if let Some(merit) = merit {
            // A rule that has been tightened shows only in a case that ends in a refusal.
            let ends_so = run.failure.is_none()
                && merit > Merit::Long
                && self
                    .dice
                    .one_in(if self.headway.accepted == 0 && route.ticks() == 0 {
                        1
                    } else {
                        8
                    });
            let refused = run.attempts.iter().filter(|it| it.ticks == 0 && ends_so);
            match self.dice.pick(&Vec::from_iter(refused)) {
                Some(it) => self.report(&route.until(it.tick), Some(&it.tried), merit, Vec::new()),
                None => self.report(
                    &route,
                    None,
                    merit,
                    news.into_iter().flat_map(|it| it.1).collect(),
                ),
            }
        }
        if run.failure.is_some() {
            self.player.close(run.play);
            return (is_new, None);
        }
        (is_new, Some(run.play))
    }

    /// For a case that did not get as far as its spot.
    pub(super) fn false_start(&mut self, from: &Spot, stop: Stop) {
        self.player.charge(CASE);
        self.headway.cases += 1;
        self.add_leads(&from.route, &[]);
        let counts = self.take_counts();
        let regions = self.novelty.note_in_vain(&counts);
        let (route, idle) = (from.route.until(from.tick), Rc::clone(&self.moves.idle));
        let is_wanted = !self.rations.has_started || self.dice.one_in(64);
        match stop {
            Stop::Failed(how) => self.note_failure(&route, Some((None, how))),
            Stop::Refused if !regions.is_empty() => {
                self.report(&route, Some(&idle), Merit::Region, regions)
            }
            Stop::Refused if is_wanted && self.is_sample_due(&route, Merit::Sample) => {
                self.report(&route, Some(&idle), Merit::Sample, regions);
            }
            Stop::Refused => {}
        }
    }

    /// Reports each failure the first few times and then ever more rarely, since one case may not repeat.
    fn note_failure(&mut self, route: &Route, failure: Option<(Option<&Move>, String)>) {
        let Some((by, how)) = failure else {
            self.failures_in_a_row = 0;
            return;
        };
        self.failures_in_a_row += 1;
        let how = if self.failures.len() < 256 {
            how
        } else {
            String::new()
        };
        let times = self.failures.entry(how).or_default();
        *times += 1;
        if times.is_power_of_two() {
            self.report(route, by, Merit::Failure, Vec::new());
        }
    }

    /// Says whether two operands were equal for the first time.
    fn add_leads(&mut self, route: &Rc<Route>, attempts: &[Attempt]) -> bool {
        let closer = self.instruments.take_closer();
        let size = closer
            .first()
            .map_or(0, |_| 8 + route.size() / closer.len() as u64);
        let mut is_equal_new = false;
        for (number, compare) in closer {
            is_equal_new |= compare.left == compare.right && self.corpus.is_first(&compare);
            let attempt = (number as usize)
                .checked_sub(1)
                .and_then(|it| attempts.get(it));
            let tick = attempt.map_or(0, |it| it.tick + it.ticks.saturating_sub(1));
            let lead = Lead {
                spot: Spot::on(route, tick),
                by: attempt.map(|it| Rc::clone(&it.tried)),
                compare,
                tries: 0,
                size,
            };
            self.corpus.add_lead(lead, &mut self.dice);
        }
        is_equal_new
    }

    fn is_sample_due(&mut self, route: &Route, merit: Merit) -> bool {
        // With nothing to choose by, each case is as good as the next.
        if self.instruments.is_blind() && merit != Merit::Long {
            return true;
        }
        let lane = [Merit::Sample, Merit::Aimed]
            .iter()
            .position(|it| *it == merit);
        let spent = &mut self.rations.samples[lane.unwrap_or(2)];
        let is_first = lane.is_none() && !self.headway.has_played_long;
        let is_due = is_first || *spent <= self.player.spent;
        if is_due {
            *spent += COMPARING.0
                + COMPARING.1 * route.size()
                + COMPARING.2 * route.ticks()
                + 4 * route.cost();
        }
        is_due
    }

    /// Plays the route again with only the moves that were accepted, as far as they still are.
    fn without_refusals(
        &mut self,
        from: &Spot,
        route: &Route,
        news: &mut Vec<(u64, Vec<u32>)>,
    ) -> Rc<Route> {
        let Ok(play) = self.arrive(from) else {
            return Rc::new(route.until(0));
        };
        let holds = route.between(play.route.ticks(), route.ticks());
        let mut run = Run::new(play, u64::MAX, self.next_look());
        'holds: for (held, mut ticks) in holds {
            while ticks > 0 {
                let Ok(played) = self.player.hold(&mut run.play, &held, ticks, run.next_look)
                else {
                    run.is_clean = false;
                    break 'holds;
                };
                ticks -= played;
                if self.player.spent >= run.next_look {
                    self.look(&mut run);
                }
            }
        }
        self.look(&mut run);
        news.append(&mut run.news);
        Rc::new(self.player.close(run.play))
    }

    /// Plays the attempts again, to find the refused ones that ran these regions.
    fn report_refusals(&mut self, from: &Spot, attempts: &[Attempt], mut regions: Vec<u32>) {
        let Some(Ok(mut play)) = (!regions.is_empty()).then(|| self.arrive(from)) else {
            return;
        };
        for Attempt { tried, ticks, .. } in attempts {
            match self.player.hold(&mut play, tried, *ticks.max(&1), u64::MAX) {
                Ok(_) => continue,
                Err(Stop::Refused) if !regions.is_empty() => {}
                Err(_) => break,
            }
            let ran;
            (ran, regions) = regions
                .iter()
                .partition(|it| self.instruments.count(**it) > 0);
            if !Vec::is_empty(&ran) {
                self.report(&play.route, Some(tried), Merit::Region, ran);
            }
        }
        self.player.close(play);
    }

    fn keep(&mut self, route: &Rc<Route>, news: &[(u64, Vec<u32>)]) {
        let size = news
            .first()
            .map_or(0, |_| 8 + route.size() / news.len() as u64);
        for (tick, regions) in news {
            let spot = Spot::on(route, *tick);
            for &region in regions {
                if self.corpus.is_aim(region) {
                    self.corpus.add_aimed(region, spot.clone(), &mut self.dice);
                }
            }
            if !regions.is_empty() {
                let mut moves = route
                    .legs
                    .iter()
                    .take(route.leg_at(*tick) + 1)
                    .map(|leg| &leg.held);
                self.moves.adopt(
                    &route.start,
                    moves.rfind(|it| !it.is_idle()),
                    &mut self.dice,
                );
            }
            let weight = if regions.is_empty() { 1 } else { REGION_WEIGHT };
            self.corpus.add(spot, weight, size, &mut self.dice);
        }
    }

    pub(super) fn report(
        &mut self,
        route: &Route,
        then: Option<&Move>,
        merit: Merit,
        regions: Vec<u32>,
    ) {
        let mut script = route.script(then.map(|it| (it, 1)));
        if script.ticks == 0 && merit > Merit::Novelty {
            return;
        }
        // A game that has only started must not count as one that the engine accepts.
        script.ticks = script.ticks.max(1);
        script.simulation.clone_from(&self.simulation);
        self.finds.push(Find {
            cost: route.cost() + DIGESTING * self.novelty.state_size * script.ticks,
            script,
            merit,
            regions,
        });
    }
}
