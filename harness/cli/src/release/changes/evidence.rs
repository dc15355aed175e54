//! Playing the compared cases on builds with probes: to see what they run, and whether the digests
//! move when a result is perturbed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use driftless::protocol::Capability;
use driftless_core::error::{Error, Result};
use driftless_core::language::changes::{Change, Goal, PERTURB_VARIABLE, PROBE_MARK, Probe, Tree};
use driftless_core::model::mode::Mode;
use driftless_core::model::run::End;
use driftless_core::model::scenario::Case;
use driftless_core::passes::tries;
use driftless_core::plan::{self, comparison::Comparison};
use driftless_core::run::environment::Setting;
use driftless_core::run::{Adapter, Event, ModeSpec, Prints, Side, Stream, Watch};
use rayon::prelude::*;

use super::Review;
use super::standing::Witness;

/// So many cases get a process each, so that they can be counted. The rest share theirs.
const SINGLE_CASES: usize = 48;
const CASES_IN_A_PROCESS: usize = 24;
const MEMBERS_OF_A_SWEEP: usize = 256;
/// A longer case has only some of its ticks digested, which is slow in these builds.
const DENSE_TICKS: u64 = 2000;
/// A perturbation is tried on so many of the runs that pass it.
const TRIES: usize = 8;

/// What was played of one simulation.
#[derive(Default)]
pub(super) struct Cases {
    /// Those that a release has played alike.
    compared: Vec<Case>,
    /// Those that no release can play.
    unshared: Vec<Case>,
    /// The self-checks that have called the simulation's abilities.
    modes: BTreeSet<Mode>,
}

impl Cases {
    /// Each of the `searched` comes with whether a release has played it.
    pub(super) fn by_simulation(
        comparisons: &[Comparison],
        searched: Vec<(Case, bool)>,
    ) -> BTreeMap<String, Self> {
        let mut all = BTreeMap::<String, Self>::new();
        for part in plan::by_subject(comparisons) {
            let subject = &part[0].subject;
            let own = all
                .entry(subject.simulation().unwrap_or_default().to_owned())
                .or_default();
            let same = || {
                part.iter()
                    .filter(|it| it.agreement().is_some())
                    .map(|it| &it.other)
            };
            own.modes.extend(same().map(|it| it.mode));
            match same().any(|it| it.revision.is_some()) {
                true => own
                    .compared
                    .extend(subject.cases().take(MEMBERS_OF_A_SWEEP)),
                false => own
                    .unshared
                    .extend(subject.cases().take(MEMBERS_OF_A_SWEEP)),
            }
        }
        for (case, is_compared) in searched {
            let own = all.entry(case.script.simulation.clone()).or_default();
            (if is_compared {
                &mut own.compared
            } else {
                &mut own.unshared
            })
            .push(case);
        }
        all
    }
}

/// Some cases in one process of a probed build.
struct Run {
    side: Side,
    cases: Vec<Case>,
    /// Its digests, with a number for how each case ended.
    trajectory: Vec<u64>,
    passed: BTreeSet<Probe>,
    took: Duration,
}

#[derive(Default)]
pub(super) struct Evidence {
    compared: HashMap<(Tree, String), Vec<Run>>,
    /// What the cases pass that no release can play.
    unshared: BTreeSet<Probe>,
    compared_cases: BTreeMap<String, u64>,
    deadline: Option<Instant>,
}

impl Evidence {
    pub(super) fn gather(
        review: &Review<'_>,
        changes: &[&Change],
        cases: &BTreeMap<String, Cases>,
        time: Duration,
    ) -> Result<Self> {
        let mut wanted = BTreeMap::<Tree, BTreeSet<Probe>>::new();
        for change in changes {
            // What is unproven in any case needs the working tree's probes only, for its place in the list.
            for need in change
                .needs
                .iter()
                .filter(|it| it.tree == Tree::Working || change.kind.can_be_exercised())
            {
                let probes = need.probes.iter().filter(|_| need.goal != Goal::State);
                wanted.entry(need.tree).or_default().extend(probes);
            }
        }
        let build = |(tree, _): (&Tree, _)| {
            let plain = if *tree == Tree::Release {
                review.base
            } else {
                &review.checker.platforms.built[0]
            };
            let at = plain
                .revision
                .as_ref()
                .map_or(String::new(), |it| format!(" at {it}"));
            review
                .checker
                .progress
                .say(&format!("building host{at} with probes"));
            let prober = review.changes.prober.as_ref();
            let engine = prober
                .ok_or(Error::Unable("the language has none".to_owned()))?
                .engine(*tree)?;
            Adapter::greet(
                &plain.workspace,
                engine,
                plain.revision.as_deref(),
                &plain.limits,
            )
        };
        let adapters: Vec<_> = wanted.iter().map(build).collect::<Result<_>>()?;

        (review.checker.progress).say("playing the compared cases with probes");
        let deadline = Instant::now() + time;
        let mut evidence = Self {
            deadline: Some(deadline),
            ..Self::default()
        };
        let kept = Vec::from_iter(cases.iter().filter(|it| review.kept.contains(it.0)));
        // Half of the time is left for perturbing.
        let share = time / (2 * adapters.len() * kept.len()).max(1) as u32;
        for (simulation, cases) in kept {
            evidence
                .compared_cases
                .insert(simulation.clone(), cases.compared.len() as u64);
            for ((tree, wanted), adapter) in wanted.iter().zip(&adapters) {
                let runs = play_all(adapter, &cases.compared, &cases.modes, wanted, share)?;
                evidence.compared.insert((*tree, simulation.clone()), runs);
                let arms = BTreeSet::from_iter(changes.iter().flat_map(|it| &it.new_arms).copied());
                if *tree == Tree::Working && !arms.is_empty() {
                    let runs = play_all(adapter, &cases.unshared, &BTreeSet::new(), &arms, share)?;
                    evidence
                        .unshared
                        .extend(runs.into_iter().flat_map(|it| it.passed));
                }
            }
        }
        Ok(evidence)
    }

    fn passing(&self, tree: Tree, simulation: &str, probes: &[Probe]) -> Vec<&Run> {
        let runs = self
            .compared
            .get(&(tree, simulation.to_owned()))
            .into_iter()
            .flatten();
        runs.filter(|run| probes.iter().any(|it| run.passed.contains(it)))
            .collect()
    }
}

impl Witness for Evidence {
    fn cases(&self, tree: Tree, simulation: &str, probes: &[Probe]) -> u64 {
        let runs = self.passing(tree, simulation, probes);
        let plain = runs
            .iter()
            .filter(|it| it.side.spec.mode == Mode::Plain)
            .count();
        plain.max(runs.len().min(1)) as u64
    }

    fn compared_cases(&self, simulation: &str) -> u64 {
        self.compared_cases.get(simulation).copied().unwrap_or(0)
    }

    fn is_only_for_new_cases(&self, arms: &[Probe]) -> bool {
        let compared = self
            .compared
            .iter()
            .filter(|it| it.0.0 == Tree::Working)
            .flat_map(|it| it.1);
        let is_compared = compared
            .into_iter()
            .any(|run| arms.iter().any(|it| run.passed.contains(it)));
        !is_compared && arms.iter().any(|it| self.unshared.contains(it))
    }

    fn moves_digests(&self, tree: Tree, simulation: &str, probes: &[Probe]) -> Result<bool> {
        let mut runs = self.passing(tree, simulation, probes);
        runs.sort_by_key(|it| it.took);
        // From the quickest to the slowest, in which an effect has the most time to show.
        let picks = BTreeSet::from_iter(
            (0..TRIES).map(|it| it * runs.len().saturating_sub(1) / (TRIES - 1)),
        );
        for run in picks.into_iter().filter_map(|at| runs.get(at)) {
            for probe in probes.iter().filter(|it| run.passed.contains(it)) {
                if self.deadline.is_some_and(|it| Instant::now() < it) && run.is_moved_by(*probe)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

/// Stops when the time is up, or when the single cases are through and all that is wanted has been passed.
fn play_all(
    adapter: &Arc<Adapter>,
    cases: &[Case],
    modes: &BTreeSet<Mode>,
    wanted: &BTreeSet<Probe>,
    time: Duration,
) -> Result<Vec<Run>> {
    let deadline = Instant::now() + time;
    let offer = cases
        .first()
        .and_then(|it| adapter.offer(&it.script.simulation));
    let is_able = |mode: &&Mode| {
        mode.row()
            .ability
            .zip(offer)
            .is_some_and(|((_, has_it), offer)| has_it(offer))
    };
    let of_abilities = Vec::from_iter(
        modes
            .iter()
            .filter(is_able)
            .flat_map(|it| tries::of_rules(*it)),
    );
    let (short, long): (Vec<_>, Vec<_>) = cases
        .iter()
        .cloned()
        .partition(|it| it.script.ticks <= DENSE_TICKS);
    let (single, shared) = short.split_at(short.len().min(SINGLE_CASES));
    let for_long = if adapter.has(Capability::Search) {
        ModeSpec::SPARSE
    } else {
        ModeSpec::PLAIN
    };

    let mut jobs = Vec::from_iter(single.chunks(1).map(|it| (ModeSpec::PLAIN, it)));
    let in_modes = |cases| of_abilities.iter().map(move |spec| (spec.clone(), cases));
    jobs.extend(single.chunks(CASES_IN_A_PROCESS).flat_map(in_modes));
    for cases in shared.chunks(CASES_IN_A_PROCESS) {
        jobs.extend(
            [(ModeSpec::PLAIN, cases)]
                .into_iter()
                .chain(in_modes(cases)),
        );
    }
    jobs.extend(long.chunks(1).map(|it| (for_long.clone(), it)));

    let (mut runs, mut missing, mut started) = (Vec::new(), wanted.clone(), 0);
    for jobs in jobs.chunks(rayon::current_num_threads()) {
        if Instant::now() >= deadline || missing.is_empty() && started >= SINGLE_CASES + TRIES {
            break;
        }
        started += jobs.len();
        let until = deadline.min(Instant::now() + time / 3);
        let play = |(spec, cases): &(ModeSpec, &[Case])| {
            Run::play(Side::live(adapter, spec.clone()), cases, until)
        };
        for run in jobs
            .par_iter()
            .map(play)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
        {
            missing.retain(|it| !run.passed.contains(it));
            runs.push(run);
        }
    }
    Ok(runs)
}

impl Run {
    /// `None` if the engine fails, since no such case was compared.
    fn play(side: Side, cases: &[Case], until: Instant) -> Result<Option<Self>> {
        let (began, mut trajectory) = (Instant::now(), Vec::new());
        let (prints, printed) = mpsc::sync_channel::<Vec<u8>>(64);
        let listener = std::thread::spawn(move || {
            let probes = |text: Vec<u8>| -> Vec<Probe> {
                let text = String::from_utf8_lossy(&text);
                text.lines()
                    .filter_map(|it| it.strip_prefix(PROBE_MARK)?.parse().ok())
                    .collect()
            };
            printed.into_iter().flat_map(probes).collect()
        });
        let is_sound = follow(&side, cases, Some(&prints), |number| {
            trajectory.push(number);
            Instant::now() < until
        });
        drop(prints);
        let passed = listener.join().unwrap_or_default();
        Ok(is_sound?.then(|| Self {
            cases: cases.to_vec(),
            took: began.elapsed(),
            side,
            trajectory,
            passed,
        }))
    }

    /// A crash or a hang shows only that something used the result, and not that it reached the state.
    fn is_moved_by(&self, probe: Probe) -> Result<bool> {
        let setting = Setting::Variable((PERTURB_VARIABLE.into(), Some(probe.to_string().into())));
        let way = Some(Arc::new(self.side.spec.change.clone()));
        let spec = self
            .side
            .spec
            .mode
            .by(driftless_core::run::Change::Settings([setting].into(), way));
        let side = self
            .side
            .with(spec)
            .with_timeout(|_| self.took * 4 + Duration::from_secs(2));
        let (mut usual, mut is_moved) = (self.trajectory.iter(), false);
        let followed = follow(&side, &self.cases, None, |number| {
            is_moved = usual.next().is_some_and(|it| *it != number);
            !is_moved && usual.len() > 0
        });
        match followed {
            Err(Error::Interrupted) => Err(Error::Interrupted),
            _ => Ok(is_moved),
        }
    }
}

/// Hands on the trajectory for as long as `take` asks for more, and says whether the engine held out.
fn follow(
    side: &Side,
    cases: &[Case],
    prints: Option<&Prints>,
    mut take: impl FnMut(u64) -> bool,
) -> Result<bool> {
    let watch = Watch {
        prints,
        // A perturbed game may crash later, and the digests in its buffer would be lost.
        flush_every_tick: prints.is_none(),
        ..Watch::default()
    };
    let (mut stream, mut left) = (
        Stream::open(side, &Vec::from_iter(cases), watch)?,
        cases.len(),
    );
    while left > 0 {
        let goes_on = match stream.event()? {
            Event::Digests(_, digests) => digests.into_iter().all(&mut take),
            Event::End(ended) if ended.end.is_failure() => return Ok(false),
            Event::End(ended) => {
                left -= 1;
                take(ended.tick << 1 | u64::from(ended.end == End::Complete))
            }
            _ => true,
        };
        if !goes_on {
            break;
        }
    }
    Ok(true)
}
