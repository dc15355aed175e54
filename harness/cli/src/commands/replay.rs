//! `cargo driftless replay`.

use std::sync::Arc;

use driftless_core::check::follow::watch;
use driftless_core::check::{Checker, Options, Platforms};
use driftless_core::error::{Error, Result};
use driftless_core::model::mode::Mode;
use driftless_core::model::run::HOST;
use driftless_core::model::scenario::{Case, Scenario, truncated};
use driftless_core::passes::tries::Effort;
use driftless_core::passes::{digests, observed};
use driftless_core::plan::SelfChecks;
use driftless_core::plan::comparison::{Comparison, Subject};
use driftless_core::project::selection::{self, Selection};
use driftless_core::run::{Adapter, Debugger, Side};
use driftless_core::verdict::Task;
use driftless_core::verdict::results::{Replay, Results};

use super::Invocation;
use super::options::PlayArgs;
use crate::release;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A file, a name under golden/scenarios, or a share code
    scenario: String,
    /// Show the state at this tick [default: the last]
    #[arg(long, value_name = "N")]
    tick: Option<u64>,
    /// Show each change of this field, as in hero.gold or enemies[0].health; repeat it for more
    #[arg(long, value_name = "PATH")]
    follow: Vec<String>,
    /// Play it on this git revision
    #[arg(long, value_name = "REV", conflicts_with = "platforms")]
    rev: Option<String>,
    /// Play a recording on other rules than its own
    #[arg(long)]
    migrate: bool,
    /// Print the command that plays it under this debugger, and stops before --tick
    #[arg(long, value_name = "NAME", conflicts_with = "follow")]
    debugger: Option<Debugger>,
    #[command(flatten)]
    play: PlayArgs,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation<'_>) -> Result<Results> {
        let workspace = &invocation.workspace;
        let root = &workspace.root;
        let selection = Selection::load(root, std::slice::from_ref(&self.scenario))?;
        let scenario = selection.only()?;
        let tick = self.tick.unwrap_or(scenario.script.ticks);
        let mut options = self.play.options();
        refuse_ambiguity(scenario, tick, &options)?;
        options.platforms.resize(1, HOST.to_owned());

        let mut checker =
            invocation.build_only(&options.named(workspace)?, &options, &selection)?;
        let title = scenario.title();
        let Some(adapter) = self.player(&mut checker, scenario)? else {
            return Ok(Results::refusal(format!(
                "{title} was recorded on rules {}, which no release has; name a revision \
                 with --rev, or play it on today's rules with --migrate",
                scenario.rules.unwrap_or_default()
            )));
        };
        let rules = selection::offer(root, scenario, &adapter.offers)?.rules;
        let migrated_from = scenario.rules.filter(|recorded| *recorded != rules);
        if let Some(recorded) = migrated_from.filter(|_| !self.migrate) {
            return Ok(Results::refusal(format!(
                "{title} was recorded on rules {recorded}, but that revision has rules {rules}; \
                 --migrate plays it anyway"
            )));
        }

        // It is always played twice, since a state that does not repeat is not what was recorded.
        let mut planner = Platforms::planner_for(&adapter, SelfChecks::Only(options.modes.clone()));
        planner.goldens = checker.has_golden(scenario, &planner.baseline.in_mode(Mode::Golden));
        let plan = planner.plan(&[Subject::Scenario(Arc::clone(scenario))]);
        let shown = options.modes.first().filter(|mode| mode.is_self_check());
        let shown = shown.unwrap_or(&Mode::Repeated);
        let whole = scenario.cases().next().expect("it has one member");
        let case = whole.with(truncated(&whole.script, tick));
        let is_shown = |it: &&Comparison| it.other.mode == *shown && it.is_pending();
        let comparison = plan.iter().find(is_shown);
        let side = |comparison| first_side(&checker, &adapter, &whole, comparison);
        if let Some(debugger) = self.debugger {
            let missing =
                || Error::Input(format!("{title} cannot be played in mode {shown} there"));
            let side = side(comparison.ok_or_else(missing)?)?;
            let line = debugger.command(&side, &whole, tick, checker.progress)?;
            return Ok(Results::output(line));
        }

        let mut results = checker.carry_out(&plan)?;
        if let Some(label) = &adapter.revision {
            results.notes.push(format!("played by {label}"));
        }
        if let Some(comparison) = comparison {
            let replay = Replay {
                rules,
                migrated_from,
                tick,
                state: serde_json::Value::Null,
                followed: Vec::new(),
            };
            results.replay = watch(&self.follow, &checker, &side(comparison)?, &case, replay)?;
        }
        Ok(results)
    }

    pub(super) fn task(&self) -> Task {
        match self.debugger {
            Some(_) => Task::Other,
            None => Task::Replay,
        }
    }

    /// The revision that was named, or else the one that has the recording's rules.
    fn player(
        &self,
        checker: &mut Checker<'_>,
        scenario: &Scenario,
    ) -> Result<Option<Arc<Adapter>>> {
        if let Some(revision) = checker.history.resolve(self.rev.as_deref())? {
            return release::play_on(checker, revision).map(Some);
        }
        let current = &checker.platforms.built[0];
        let today = current.offer(scenario.simulation()).map(|it| it.rules);
        let needs_release = |rules: &u32| !self.migrate && today != Some(*rules);
        let Some(rules) = scenario.rules.filter(needs_release) else {
            return Ok(Some(Arc::clone(current)));
        };
        if current.engine.platform != HOST {
            return Err(Error::Input(
                "a release is played on its own host; leave out --platform".to_owned(),
            ));
        }
        let revision = release::release_with(checker, scenario.simulation(), rules)?;
        revision
            .map(|revision| release::play_on(checker, revision))
            .transpose()
    }
}

/// The first of a mode's tries. They depend on what a plain run uses, so that is played first.
fn first_side(
    checker: &Checker<'_>,
    adapter: &Arc<Adapter>,
    case: &Case,
    comparison: &Comparison,
) -> Result<Side> {
    let cases = std::slice::from_ref(case);
    let mut played = digests::baseline(&Side::plain(adapter), cases)?;
    if comparison.other.mode.row().needs_observing {
        observed::add_uses(&Side::plain(adapter), &mut played)?;
    }
    let sides = checker.sides(comparison, &played, Effort::among(1))?;
    sides.into_iter().next().ok_or_else(|| {
        let (title, mode) = (case.scenario.title(), comparison.other.mode);
        Error::Input(format!("{title} uses nothing that mode {mode} varies"))
    })
}

/// A replay shows one run, so the arguments must come down to one.
fn refuse_ambiguity(scenario: &Scenario, tick: u64, options: &Options) -> Result<()> {
    let ticks = scenario.script.ticks;
    let cause = if scenario.sweep.is_family() {
        format!(
            "{} is a sweep; replay the share code of one member",
            scenario.title()
        )
    } else if tick > ticks {
        format!("--tick {tick} is past the scenario's last tick, {ticks}")
    } else if options.platforms.len() > 1 || options.modes.len() > 1 {
        "replay plays on one platform in one mode; `check` compares several".to_owned()
    } else {
        return Ok(());
    };
    Err(Error::Input(cause))
}
