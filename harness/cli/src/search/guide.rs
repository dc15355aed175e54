//! Exploring one simulation: choosing the next cases by what earlier ones ran, and trying them on
//! the instrumented build.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use driftless::protocol::{Capability, Request, Script};

use super::corpus::{Corpus, Gain, Seen, cost};
use super::costs::{Costs, is_exhausted, large_kinds};
use super::generate::Generator;
use super::sight::Sight;
use crate::build::BuildKind;
use crate::check::Checker;
use crate::coverage::{Measured, measure};
use crate::error::Result;
use crate::model::run::End;
use crate::model::scenario::{Case, Scenario, session};
use crate::run::{Adapter, Limits, ModeSpec, Side};

const SAMPLES: u32 = 4096;
/// How many members of a sweep a generator learns from.
const SWEEP_MODELS: usize = 16;
const SESSION_INPUTS: usize = 8192;
const MAX_CASES: usize = 2048;
/// A case counts as long from this many times the cost of a usual one. Long ones get a third of the work.
const LONG: u64 = 16;
/// A case that waits this long has most likely been given a huge number.
const IMPATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct Guide<'a> {
    sight: &'a Sight,
    host: &'a Arc<Adapter>,
    limits: Limits,
    full_timeout: Duration,
    generator: Generator,
    pub(super) corpus: Corpus,
    /// Scenarios and the cases of earlier searches that have yet to be tried, the cheapest last.
    waiting: Vec<Arc<Script>>,
    /// Where the corpus is kept between commands, if it is.
    file: Option<PathBuf>,
    costs: Costs,
    /// The latest cases that were too slow for the instrumented build.
    heavy: Vec<Script>,
    pub(super) makes_long_cases: bool,
    long_credit: u64,
    pub(super) explored: u64,
    /// How many had been explored when one last did something new.
    pub(super) last_news: u64,
    pub(super) has_strategies: bool,
    pub(super) notes: BTreeSet<String>,
}

/// What a search starts from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Start {
    pub seed: u64,
    /// Whether it goes on from the corpus of earlier searches, and so cannot be repeated exactly.
    pub remembers: bool,
}

impl Start {
    /// A seed that the user gave must make the same cases again.
    pub(crate) fn new(given: Option<u64>, otherwise: u64) -> Self {
        Self {
            seed: given.unwrap_or(otherwise),
            remembers: given.is_none(),
        }
    }
}

impl<'a> Guide<'a> {
    /// Learns from the checker's neighbours, and from the types and strategies of `host` and `old`.
    pub(super) fn new(
        checker: &'a Checker<'_>,
        sight: &'a Sight,
        simulation: &str,
        start: Start,
        old: Option<&Arc<Adapter>>,
    ) -> Result<Self> {
        let (host, limits) = (&checker.platforms.built[0], &checker.limits);
        let existing = existing(&checker.neighbours, simulation);
        let mut generator = Generator::new(simulation, start.seed, existing.iter().map(|it| &**it));
        generator.values.literals = sight.literals.clone();
        generator.values.changed_literals = sight.changed_literals.clone();
        let (mut has_strategies, mut notes) = (false, BTreeSet::new());
        for adapter in [host].into_iter().chain(old) {
            if adapter.workspace.has_strategies() {
                let sampler = adapter.built_as(BuildKind::Strategies, limits, checker.progress)?;
                let samples = sampler.samples(
                    &Request::Sample(simulation.to_owned(), start.seed, SAMPLES),
                    limits,
                )?;
                has_strategies |= !samples.setups.is_empty() || !samples.inputs.is_empty();
                generator.values.learn_samples(&samples);
            }
            if adapter.has(Capability::Search) {
                let samples = adapter.samples(
                    &Request::Invent(simulation.to_owned(), start.seed, SAMPLES),
                    limits,
                )?;
                generator.values.learn_samples(&samples);
                notes.extend(samples.unexplored.iter().filter(|_| adapter.revision.is_none()).map(|kind| {
                    format!("{simulation}: not all of `{kind}` can be explored from its type, so the search varies the values of the scenarios there")
                }));
            }
        }
        // Workspaces may share a target folder.
        let owner = checker.workspace.id();
        let file = start.remembers.then(|| {
            limits
                .scratch
                .join(format!("corpus/{simulation}-{owner}.jsonl"))
        });
        let mut waiting: Vec<_> = generator.models.iter().cloned().map(Arc::new).collect();
        waiting.extend(
            file.iter()
                .flat_map(|file| Corpus::load(file))
                .filter(|it| it.simulation == simulation),
        );
        waiting.sort_by_key(|script| std::cmp::Reverse(cost(script)));
        Ok(Self {
            sight,
            host,
            limits: Limits {
                timeout: limits.timeout.min(IMPATIENCE),
                ..limits.clone()
            },
            full_timeout: limits.timeout,
            generator,
            corpus: Corpus::default(),
            waiting,
            file,
            costs: Costs::default(),
            heavy: Vec::new(),
            makes_long_cases: true,
            long_credit: 0,
            explored: 0,
            last_news: 0,
            has_strategies,
            notes,
        })
    }

    /// Tries new cases of about so many ticks in all. None of them is in the corpus yet.
    pub(super) fn explore(
        &mut self,
        work: u64,
        deadline: Option<Instant>,
    ) -> Result<Vec<Measured>> {
        let cases = self.propose(work);

        let current = self.sight.current.as_ref();
        let side = sparse(current.map_or(self.host, |it| &it.adapter));
        let mut all = measure(
            &side,
            current.map(|it| &it.news),
            &cases,
            &self.limits,
            deadline,
        )?;
        self.explored += all.len().max(1) as u64;
        self.costs.learn(&all);
        all.retain(|measured| !self.is_oversized(measured));
        Ok(all)
    }

    /// The heavy cases that an old revision plays to their end. It is asked first, since a change of
    /// rules may make one endless, and that must not pass for an oversized case.
    pub(super) fn explore_heavy(
        &mut self,
        old: &Arc<Adapter>,
        deadline: Instant,
    ) -> Result<Vec<Case>> {
        let cases = self.numbered(self.heavy.iter().cloned().map(Arc::new));
        self.heavy.clear();
        let all = measure(&sparse(old), None, &cases, &self.limits, Some(deadline))?;
        self.explored += all.len() as u64;
        let complete = all.into_iter().filter(|it| it.ended.end == End::Complete);
        Ok(complete.map(|it| it.case).collect())
    }

    fn numbered(&self, scripts: impl IntoIterator<Item = Arc<Script>>) -> Vec<Case> {
        let case = |(number, script)| Case::unsaved(format!("generated-{number}"), script);
        (self.explored..).zip(scripts).map(case).collect()
    }

    /// Shows cases that both revisions have played to the release's instrumented build too.
    pub(super) fn explore_base(&mut self, cases: &[Case]) -> Result<()> {
        let Some(base) = &self.sight.base else {
            return Ok(());
        };
        for measured in measure(
            &Side::live(&base.adapter, ModeSpec::Sparse),
            Some(&base.news),
            cases,
            &self.limits,
            None,
        )? {
            self.keep(Seen::Base, &measured);
        }
        Ok(())
    }

    /// Offers a case to the corpus, and says whether it did something that none had.
    pub(super) fn keep(&mut self, seen: Seen, measured: &Measured) -> bool {
        let is_new =
            !measured.ended.end.is_failure() && self.corpus.offer(seen, measured) == Gain::New;
        if is_new {
            self.last_news = self.explored;
        }
        is_new
    }

    /// Whether `adapter` fails on a case, given the patience that exploring has.
    pub(super) fn fails_on(&self, adapter: &Arc<Adapter>, case: &Case) -> Result<bool> {
        let measured = measure(
            &Side::plain(adapter),
            None,
            std::slice::from_ref(case),
            &self.limits,
            None,
        )?;
        Ok(measured.iter().all(|it| it.ended.end.is_failure()))
    }

    pub(super) fn is_scenario(&self, script: &Script) -> bool {
        self.generator.models.contains(script)
    }

    pub(super) fn save(&self) -> Result<()> {
        let file = self.file.as_ref().filter(|_| self.sight.current.is_some());
        file.map_or(Ok(()), |file| self.corpus.save(file, &self.waiting))
    }

    /// Whether a case ran out of time or memory with a large number in it, which is no fault.
    fn is_oversized(&mut self, measured: &Measured) -> bool {
        let script = &measured.case.script;
        match is_exhausted(measured).then(|| large_kinds(script).is_empty()) {
            None => return false,
            Some(true) => {
                self.limits.timeout = self.full_timeout;
                return false;
            }
            Some(false) => {}
        }
        self.notes.insert(format!(
            "{}: cases with large numbers ran out of time or memory, and were left out",
            script.simulation
        ));
        true
    }

    fn propose(&mut self, work: u64) -> Vec<Case> {
        let generator = &mut self.generator;
        // Whatever time alone brings about shows in a case of the greatest length.
        if std::mem::replace(&mut generator.max_ticks, work / 2) < work / 2 && self.makes_long_cases
        {
            let inputs = generator.fresh().inputs.into_iter().take(4).collect();
            let mut script = Script {
                ticks: work / 2,
                inputs,
                ..generator.fresh()
            };
            self.costs.ration(&mut script);
            self.waiting.push(Arc::new(script));
        }
        let usual = generator
            .models
            .iter()
            .map(cost)
            .min()
            .unwrap_or(0)
            .max(128);
        self.long_credit =
            (self.long_credit + work / 3).min(work) * u64::from(self.makes_long_cases);

        let (entries, frontier) = (self.corpus.entries(None), self.corpus.frontier());
        let (corpus, sight) = (&self.corpus, self.sight);
        let near = |seen: Seen| {
            corpus
                .ran(seen)
                .filter(move |(count, _)| sight.near.contains(&(seen.build(), *count)))
        };
        let aimed: Vec<_> = [Seen::Current, Seen::NewCase, Seen::Base]
            .into_iter()
            .flat_map(near)
            .map(|(_, entry)| entry)
            .collect();
        let (mut scripts, mut spent) = (Vec::new(), 0);
        while spent < work / 2
            && let Some(script) = self.waiting.pop_if(|it| {
                cost(it)
                    <= if self.makes_long_cases {
                        work
                    } else {
                        work.min(LONG * usual)
                    }
            })
        {
            spent += cost(&script);
            scripts.push(script);
        }
        for _ in 0..4 * MAX_CASES {
            if spent >= work || scripts.len() >= MAX_CASES {
                break;
            }
            let rng = &mut generator.rng;
            let (roll, open) = (rng.u8(..20), rng.choice(&frontier));

            let script = match (roll, open) {
                (0..6, Some((entry, compare))) => Some(generator.steer(&entry.script, *compare)),
                (0..4, None) | (6..17, _) => {
                    let among = if roll < 11 && !aimed.is_empty() {
                        &aimed
                    } else {
                        &entries
                    };
                    let parent = rng
                        .choice(among)
                        .map(|entry| entry.accepted_part())
                        .or_else(|| rng.choice(&generator.models).cloned());
                    let other = rng.choice(&entries).map(|entry| &*entry.script);
                    parent.map(|parent| generator.mutate(&parent, other.unwrap_or(&parent)))
                }
                _ => None,
            };
            let mut script = script.unwrap_or_else(|| generator.fresh());
            let whole = self.costs.ration(&mut script);
            self.heavy
                .extend(whole.filter(|_| self.heavy.len() < MAX_CASES));
            let cost = cost(&script);
            match self.long_credit.checked_sub(cost) {
                _ if cost < LONG * usual => spent += cost,
                Some(left) => self.long_credit = left,
                None => continue,
            }
            scripts.push(Arc::new(script));
        }
        self.numbered(scripts)
    }
}

/// A search learns only from the first inputs of a session, and starts no case from a save.
fn start_of_session(script: Arc<Script>) -> Arc<Script> {
    if script.packed.is_empty() && script.save.is_none() {
        return script;
    }
    let inputs = session::inputs(&script, 0).take(SESSION_INPUTS).collect();
    Arc::new(Script {
        inputs,
        packed: Vec::new(),
        save: None,
        ..Script::clone(&script)
    })
}

fn sparse(adapter: &Arc<Adapter>) -> Side {
    match adapter.has(Capability::Search) {
        true => Side::live(adapter, ModeSpec::Sparse),
        false => Side::plain(adapter),
    }
}

/// The simulation's scenarios, with some members of each sweep. Long ones count if there is no other.
fn existing(scenarios: &[Arc<Scenario>], simulation: &str) -> Vec<Arc<Script>> {
    let members = |scenario: &Arc<Scenario>| {
        // Odd, so that it does not keep to one value of the last axis.
        let stride = (scenario.sweep.members() / SWEEP_MODELS) | 1;
        Vec::from_iter(
            (0..scenario.sweep.members())
                .step_by(stride)
                .map(|index| start_of_session(scenario.sweep.member(index, &scenario.script).1)),
        )
    };
    let own = || {
        scenarios
            .iter()
            .filter(|each| each.simulation() == simulation)
    };
    let has_short = own().any(|each| !each.long);
    own()
        .filter(|each| !(has_short && each.long))
        .flat_map(members)
        .collect()
}
