//! Exploring one simulation: choosing the next cases by what earlier ones ran, and trying them on
//! the instrumented build.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use driftless::protocol::{Capability, Compare, Request, Script};
use driftless_core::check::Checker;
use driftless_core::error::Result;
use driftless_core::language::BuildKind;
use driftless_core::model::run::End;
use driftless_core::model::scenario::{Case, Scenario, session};
use driftless_core::os::files;
use driftless_core::run::{Adapter, ModeSpec, Side};
use driftless_languages::cargo::CargoWorkspace;
use driftless_languages::cargo::coverage::{Measured, measure};

use super::budget::Seeding;
use super::corpus::{Corpus, CountedIn, Entry, Gain, cost};
use super::costs::{Costs, is_exhausted, large_kinds};
use super::generate::Generator;
use super::guidance::Guidance;

const SAMPLES: u32 = 4096;
/// How many members of a sweep a generator learns from.
const SWEEP_MODELS: usize = 16;
const SESSION_INPUTS: usize = 8192;
const MAX_CASES: usize = 2048;
/// A case is long from this many times the cost of a usual one. Long ones get a third of the work.
const LONG: u64 = 16;
/// The time limit while exploring. A case that takes longer was most likely given a huge number.
const SHORT_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Guide<'a> {
    guidance: &'a Guidance,
    host: &'a Arc<Adapter>,
    timeout: Duration,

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
    /// The work that long cases may still take.
    long_credit: u64,
    pub(super) explored: u64,
    /// How many had been explored when one last did something new.
    pub(super) last_news: u64,
    pub(super) has_strategies: bool,
    pub(super) notes: BTreeSet<String>,
}

impl<'a> Guide<'a> {
    /// Learns from the checker's neighbours, and from the types and strategies of `host` and `old`.
    pub(super) fn new(
        checker: &'a Checker<'_>,
        guidance: &'a Guidance,
        simulation: &str,
        seeding: Seeding,
        old: Option<&Arc<Adapter>>,
    ) -> Result<Self> {
        let (host, limits) = (&checker.platforms.built[0], &checker.limits);
        let existing = existing(&checker.neighbours, simulation);
        let mut generator =
            Generator::new(simulation, seeding.seed, existing.iter().map(|it| &**it));
        generator.values.literals = guidance.literals.clone();
        generator.values.changed_literals = guidance.changed_literals.clone();
        // Workspaces may share a target folder.
        let name = format!(
            "corpus/{simulation}-{}.jsonl",
            files::short_hash(&checker.workspace.root)
        );
        let file = seeding.remembers.then(|| limits.scratch.join(name));
        let mut waiting: Vec<_> = generator.models.iter().cloned().map(Arc::new).collect();
        let saved = file.iter().flat_map(|file| Corpus::load(file));
        waiting.extend(saved.filter(|it| it.simulation == simulation));
        waiting.sort_by_key(|script| std::cmp::Reverse(cost(script)));
        let mut guide = Self {
            guidance,
            host,
            timeout: limits.timeout.min(SHORT_TIMEOUT),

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
            has_strategies: false,
            notes: BTreeSet::new(),
        };
        for adapter in [host].into_iter().chain(old) {
            guide.learn_from(adapter, checker, simulation, seeding.seed)?;
        }
        Ok(guide)
    }

    /// Takes values from the adapter's strategies, and values that it makes up from its types.
    fn learn_from(
        &mut self,
        adapter: &Arc<Adapter>,
        checker: &Checker<'_>,
        simulation: &str,
        seed: u64,
    ) -> Result<()> {
        if CargoWorkspace::of(&adapter.workspace)?.has_strategies() {
            let sampler = adapter.built_as(BuildKind::Strategies, checker.progress)?;
            let request = Request::Sample(simulation.to_owned(), seed, SAMPLES);
            let samples = sampler.samples(&request)?;
            self.has_strategies |= !samples.setups.is_empty() || !samples.inputs.is_empty();
            self.generator.values.learn_samples(&samples);
        }
        if adapter.has(Capability::Search) {
            let request = Request::Invent(simulation.to_owned(), seed, SAMPLES);
            let samples = adapter.samples(&request)?;
            self.generator.values.learn_samples(&samples);
            if adapter.revision.is_none() {
                self.notes.extend(samples.unexplored.iter().map(|kind| {
                    format!(
                        "{simulation}: not all of `{kind}` can be explored from its type, \
                     so the search varies the values of the scenarios there"
                    )
                }));
            }
        }
        Ok(())
    }

    /// Tries new cases of about so many ticks in all. None of them is in the corpus yet.
    pub(super) fn explore(
        &mut self,
        work: u64,
        deadline: Option<Instant>,
    ) -> Result<Vec<Measured>> {
        let cases = self.propose(work);
        let current = self.guidance.current.as_ref();
        let side = sparse(current.map_or(self.host, |it| &it.adapter));
        let meter = current.map(|it| &it.news);
        let mut all = measure(&self.hurried(side), meter, &cases, deadline)?;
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
        let all = measure(&self.hurried(sparse(old)), None, &cases, Some(deadline))?;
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
        let Some(base) = &self.guidance.base else {
            return Ok(());
        };
        let side = Side::live(&base.adapter, ModeSpec::SPARSE);
        for measured in measure(&self.hurried(side), Some(&base.news), cases, None)? {
            self.keep(CountedIn::Base, &measured);
        }
        Ok(())
    }

    /// Offers a case to the corpus, and says whether it did something that none had.
    pub(super) fn keep(&mut self, counted_in: CountedIn, measured: &Measured) -> bool {
        let is_new = !measured.ended.end.is_failure()
            && self.corpus.offer(counted_in, measured) == Gain::New;
        if is_new {
            self.last_news = self.explored;
        }
        is_new
    }

    fn hurried(&self, side: Side) -> Side {
        side.with_timeout(|_| self.timeout)
    }

    /// Whether `adapter` fails on a case, within the time limit of exploring.
    pub(super) fn fails_on(&self, adapter: &Arc<Adapter>, case: &Case) -> Result<bool> {
        let cases = std::slice::from_ref(case);
        let measured = measure(&self.hurried(Side::plain(adapter)), None, cases, None)?;
        Ok(measured.iter().all(|it| it.ended.end.is_failure()))
    }

    pub(super) fn is_scenario(&self, script: &Script) -> bool {
        self.generator.models.contains(script)
    }

    pub(super) fn save(&self) -> Result<()> {
        let file = self
            .file
            .as_ref()
            .filter(|_| self.guidance.current.is_some());
        file.map_or(Ok(()), |file| self.corpus.save(file, &self.waiting))
    }

    /// Whether a case ran out of time or memory with a large number in it, which is no fault.
    fn is_oversized(&mut self, measured: &Measured) -> bool {
        let script = &measured.case.script;
        if !is_exhausted(measured) {
            return false;
        }
        if large_kinds(script).is_empty() {
            // The engine may just be slow, so later cases get the full time limit.
            self.timeout = self.host.limits.timeout;
            return false;
        }
        self.notes.insert(format!(
            "{}: cases with large numbers ran out of time or memory, and were left out",
            script.simulation
        ));
        true
    }

    /// Cases that were waiting, for up to half of the work, and new ones for the rest.
    fn propose(&mut self, work: u64) -> Vec<Case> {
        self.set_max_ticks(work / 2);
        let usual = self.generator.models.iter().map(cost).min();
        let long = LONG * usual.unwrap_or(0).max(128);
        let longest_waiting = if self.makes_long_cases {
            self.long_credit = (self.long_credit + work / 3).min(work);
            work
        } else {
            self.long_credit = 0;
            work.min(long)
        };

        let (mut scripts, mut spent) = (Vec::new(), 0);
        while spent < work / 2
            && let Some(script) = self.waiting.pop_if(|it| cost(it) <= longest_waiting)
        {
            spent += cost(&script);
            scripts.push(script);
        }
        let parents = Parents::new(&self.corpus, self.guidance);
        for _ in 0..4 * MAX_CASES {
            if spent >= work || scripts.len() >= MAX_CASES {
                break;
            }
            let child = parents.child(&mut self.generator);
            let mut script = child.unwrap_or_else(|| self.generator.fresh());
            if let Some(whole) = self.costs.ration(&mut script)
                && self.heavy.len() < MAX_CASES
            {
                self.heavy.push(whole);
            }
            match cost(&script) {
                cost if cost < long => spent += cost,
                cost if cost <= self.long_credit => self.long_credit -= cost,
                _ => continue,
            }
            scripts.push(Arc::new(script));
        }
        self.numbered(scripts)
    }

    /// Each time that the limit grows, a case of that length shows what time alone brings about.
    fn set_max_ticks(&mut self, ticks: u64) {
        let generator = &mut self.generator;
        if std::mem::replace(&mut generator.max_ticks, ticks) < ticks && self.makes_long_cases {
            let inputs = generator.fresh().inputs.into_iter().take(4).collect();
            let mut script = Script {
                ticks,
                inputs,
                ..generator.fresh()
            };
            self.costs.ration(&mut script);
            self.waiting.push(Arc::new(script));
        }
    }
}

/// The corpus, as one generation draws on it.
struct Parents<'a> {
    all: Vec<&'a Arc<Entry>>,
    /// Those that run a changed function, once for each of its regions that they hold.
    near_changes: Vec<&'a Arc<Entry>>,
    frontier: Vec<(&'a Arc<Entry>, Compare)>,
}

impl<'a> Parents<'a> {
    fn new(corpus: &'a Corpus, guidance: &Guidance) -> Self {
        let mut near_changes = Vec::new();
        for counted_in in [CountedIn::Current, CountedIn::NewCase, CountedIn::Base] {
            let is_near = |count| guidance.near.contains(&(counted_in.build(), count));
            let near = corpus.ran(counted_in).filter(|(count, _)| is_near(*count));
            near_changes.extend(near.map(|(_, entry)| entry));
        }
        Self {
            all: corpus.entries(),
            near_changes,
            frontier: corpus.frontier(),
        }
    }

    /// A case that is steered or mutated from a parent. `None` leaves the turn to a fresh one.
    fn child(&self, generator: &mut Generator) -> Option<Script> {
        let rng = &mut generator.rng;
        let roll = rng.u8(..20);
        match (roll, rng.choice(&self.frontier)) {
            (0..6, Some((entry, compare))) => Some(generator.steer(&entry.script, *compare)),
            (0..4, None) | (6..17, _) => {
                let is_aimed = roll < 11 && !self.near_changes.is_empty();
                let among = if is_aimed {
                    &self.near_changes
                } else {
                    &self.all
                };
                let parent = rng.choice(among).map(|entry| entry.accepted_part());
                let parent = parent.or_else(|| rng.choice(&generator.models).cloned())?;
                let other = rng.choice(&self.all).map_or(&parent, |it| &it.script);
                Some(generator.mutate(&parent, other))
            }
            _ => None,
        }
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
        true => Side::live(adapter, ModeSpec::SPARSE),
        false => Side::plain(adapter),
    }
}

/// The simulation's scenarios, with some members of each sweep. Long ones count if there is no other.
fn existing(scenarios: &[Arc<Scenario>], simulation: &str) -> Vec<Arc<Script>> {
    let own = || scenarios.iter().filter(|it| it.simulation() == simulation);
    let has_short = own().any(|it| !it.long);
    let mut scripts = Vec::new();
    for scenario in own().filter(|it| !(has_short && it.long)) {
        let sweep = &scenario.sweep;
        // Odd, so that it does not keep to one value of the last axis.
        let stride = (sweep.members() / SWEEP_MODELS) | 1;
        for index in (0..sweep.members()).step_by(stride) {
            scripts.push(start_of_session(
                sweep.member(index, &scenario.script).script,
            ));
        }
    }
    scripts
}
