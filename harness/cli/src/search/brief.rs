//! What an explorer is told: the values to draw from, the cases to start from, and its limits.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use driftless::protocol::{Brief, Capability, Request, Samples, Script};
use driftless::search::kind;
use driftless_core::check::Checker;
use driftless_core::error::Result;
use driftless_core::language::BuildKind;
use driftless_core::model::scenario::{Scenario, session, truncated};
use driftless_core::os::files;
use driftless_core::run::Adapter;

use super::budget::Seeding;
use super::corpus;
use super::guidance::Guidance;

/// A case is long from here on: too long to play on every side as a matter of course.
pub(super) const LONG_TICKS: u64 = 1 << 17;
pub(super) const MAX_TICKS: u64 = 1 << 24;
const SAMPLES: u32 = 4096;
/// Enough to meet each variant.
const FEW_SAMPLES: u32 = 128;
/// Of the scenarios, only so much is a model for new cases.
const MAX_MODELS: usize = 256;
const MODEL_INPUTS: usize = 512;
const MODEL_TICKS: u64 = 20_000;
const SWEEP_MODELS: usize = 16;
const SESSION_INPUTS: usize = 8192;
const MAX_OF_A_KIND: usize = 1024;
const MAX_VALUES: usize = 16_384;
/// What one case may cost when there is no time limit to take a part of.
const UNTIMED_COST: Duration = Duration::from_secs(2);
/// A tick that takes longer is looked into as a hang, unless the engine has shown that it is slow.
pub(super) const PATIENCE: Duration = Duration::from_secs(1);

/// Makes the briefs for one simulation.
pub(super) struct Briefing<'a> {
    pub(super) checker: &'a Checker<'a>,
    pub(super) guidance: &'a Guidance,
    pub(super) simulation: &'a str,
    pub(super) seeding: Seeding,
    pub(super) old: Option<&'a Arc<Adapter>>,
    pub(super) time: Option<Duration>,
    pub(super) max_ticks: u64,
}

impl Briefing<'_> {
    fn host(&self) -> &Arc<Adapter> {
        &self.checker.platforms.built[0]
    }

    /// With all the values of `host` and of the old revision. It says whether there are strategies.
    pub(super) fn whole(&self) -> Result<(Brief, bool)> {
        let existing = existing(&self.checker.neighbours, self.simulation);
        let mut brief = self.bare(&Vec::from_iter(existing.iter().map(|it| &**it)));
        let saved = self.file().map(|file| corpus::load(&file));
        let saved = saved.into_iter().flatten();
        (brief.models).extend(saved.filter(|it| it.simulation == self.simulation));
        brief.models.sort_by_key(corpus::cost);
        let mut has_strategies = false;
        for adapter in [self.host()].into_iter().chain(self.old) {
            let samples = self.strategies(adapter)?;
            has_strategies |= samples.is_some();
            brief.sources.extend(samples);
        }
        // Only an old revision's types show what the working tree no longer takes.
        if let Some(old) = self.old {
            brief.sources.extend(self.invented(old, FEW_SAMPLES)?);
        }
        Ok((
            Brief {
                invents: true,
                ..brief
            },
            has_strategies,
        ))
    }

    /// For an explorer that has no engine, and so no types to make values up from.
    pub(super) fn blind(&self, mut brief: Brief) -> Result<Brief> {
        brief.sources.extend(self.invented(self.host(), SAMPLES)?);
        brief.max_ticks = brief.max_ticks.min(MODEL_TICKS);
        brief.is_timed = false;
        Ok(brief)
    }

    /// With only what an old revision knows: its own values, and cases that it has played.
    pub(super) fn shared(&self, old: &Arc<Adapter>, played: &[&Script]) -> Result<Brief> {
        let mut brief = self.bare(played);
        brief.seed = !brief.seed;
        brief.sources.extend(self.strategies(old)?);
        brief.sources.extend(self.invented(old, SAMPLES)?);
        Ok(brief)
    }

    /// Where the corpus is kept between commands, if it is.
    pub(super) fn file(&self) -> Option<PathBuf> {
        // Workspaces may share a target folder.
        let workspace = files::short_hash(&self.checker.workspace.root);
        let name = format!("corpus/{}-{workspace}.jsonl", self.simulation);
        (self.seeding.remembers).then(|| self.checker.limits.scratch.join(name))
    }

    /// A note for each type that does not say what values it takes.
    pub(super) fn notes(&self) -> Vec<String> {
        let samples = self.invented(self.host(), 2 * FEW_SAMPLES).ok().flatten();
        let note = |name| {
            format!(
                "{}: not all of `{name}` can be explored from its type, \
                 so the search varies the values of the scenarios there",
                self.simulation
            )
        };
        samples
            .into_iter()
            .flat_map(|it| it.unexplored)
            .map(note)
            .collect()
    }

    fn bare(&self, scripts: &[&Script]) -> Brief {
        let (guidance, limits) = (self.guidance, &self.checker.limits);
        Brief {
            simulation: self.simulation.to_owned(),
            seed: self.seeding.seed,
            sums: guidance
                .current
                .iter()
                .flat_map(|it| it.map.sums.clone())
                .collect(),
            aims: guidance.near.iter().copied().collect(),
            models: scripts
                .iter()
                .take(MAX_MODELS)
                .map(|it| model(it))
                .collect(),
            sources: vec![values(scripts)],
            invents: false,
            literals: guidance.literals.clone(),
            changed_literals: guidance.changed_literals.clone(),
            deaths: Vec::new(),
            announces: false,
            max_ticks: self.max_ticks,
            max_cost: self
                .time
                .map_or(UNTIMED_COST, |it| it / 3)
                .as_nanos()
                .min(1 << 40) as u64,
            is_timed: self.time.is_some(),
            patience_ms: limits.timeout.min(PATIENCE).as_millis() as u64,
            // So that the explorer notices first, and can say which case it was.
            memory_mib: limits.memory_mib - limits.memory_mib / 8,
        }
    }

    fn strategies(&self, adapter: &Arc<Adapter>) -> Result<Option<Samples>> {
        if !adapter.workspace.language.has_strategies() {
            return Ok(None);
        }
        let sampler = adapter.built_as(BuildKind::Strategies, self.checker.progress)?;
        let request = Request::Sample(self.simulation.to_owned(), self.seeding.seed, SAMPLES);
        let samples = sampler.samples(&request)?;
        Ok(Some(samples).filter(|it| !it.setups.is_empty() || !it.inputs.is_empty()))
    }

    fn invented(&self, adapter: &Adapter, count: u32) -> Result<Option<Samples>> {
        let request = Request::Invent(self.simulation.to_owned(), self.seeding.seed, count);
        (adapter
            .has(Capability::Search)
            .then(|| adapter.samples(&request)))
        .transpose()
    }
}

/// The start of a scenario.
fn model(script: &Script) -> Script {
    let first_cut = script.inputs.get(MODEL_INPUTS).map(|input| input.tick);
    let mut start = truncated(script, first_cut.unwrap_or(u64::MAX).min(MODEL_TICKS));
    start.inputs.truncate(MODEL_INPUTS);
    start
}

/// The distinct setups and inputs of some scenarios, within limits that keep memory flat.
fn values(scripts: &[&Script]) -> Samples {
    let (mut samples, mut kinds) = (Samples::default(), BTreeMap::<_, BTreeSet<_>>::new());
    for setup in scripts.iter().filter_map(|it| it.setup.as_ref()) {
        if samples.setups.len() < MAX_MODELS && !samples.setups.contains(setup) {
            samples.setups.push(setup.clone());
        }
    }
    for input in scripts.iter().flat_map(|it| &it.inputs) {
        let known = kinds.entry(kind(&input.value)).or_default();
        if known.len() < MAX_OF_A_KIND && known.insert(input.value.to_string()) {
            samples.inputs.push(input.value.clone());
        }
        if samples.inputs.len() >= MAX_VALUES {
            break;
        }
    }
    samples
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
