//! `cargo driftless replay`.

use std::sync::Arc;

use super::options::LabArgs;
use crate::check::follow::watch;
use crate::check::{NewCases, Study};
use crate::error::{Error, Result};
use crate::model::golden::Golden;
use crate::model::platform::HOST;
use crate::model::scenario::{Case, Origin, Scenario, truncated};
use crate::os::progress::Progress;
use crate::plan;
use crate::plan::{Lab, Selection};
use crate::project::goldens;
use crate::project::workspace::Workspace;
use crate::report::outcome::{Outcome, Replay};
use crate::run::revisions::Revisions;
use crate::run::{Adapter, ModeSpec, Side};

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
    #[command(flatten)]
    lab: LabArgs,
}

impl Args {
    pub(super) fn run(
        &self,
        workspace: &Arc<Workspace>,
        progress: &dyn Progress,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let root = &workspace.root;
        let selection = Selection::load(root, std::slice::from_ref(&self.scenario))?;
        let scenario = selection.only()?;
        let (ticks, tick) = (
            scenario.script.ticks,
            self.tick.unwrap_or(scenario.script.ticks),
        );
        if scenario.sweep.is_family() {
            return Err(Error::Input(format!(
                "{} is a sweep; replay the share code of one member",
                scenario.title()
            )));
        } else if tick > ticks {
            return Err(Error::Input(format!(
                "--tick {tick} is past the scenario's last tick, {ticks}"
            )));
        } else if self.lab.platforms.len() > 1 {
            return Err(Error::Input(
                "replay plays on one platform; `check` compares several".to_owned(),
            ));
        }
        let revisions = Revisions::new(workspace);
        let mut options = self.lab.options();
        options.platforms.resize(1, HOST.to_owned());
        let lab = Lab::open(workspace, &options, progress, outcome)?;
        if outcome.exit_code() != 0 {
            return Ok(());
        }
        let Some(adapter) = self.player(&lab, &revisions, scenario, outcome)? else {
            return Ok(());
        };
        let rules = plan::offer(root, scenario, &adapter.offers)?.rules;
        let migrated_from = scenario.rules.filter(|recorded| *recorded != rules);
        if let (Some(recorded), false) = (migrated_from, self.migrate) {
            outcome.refusals.push(format!(
                "{} was recorded on rules {recorded}, but that revision has rules {rules}; --migrate plays it anyway",
                scenario.title()
            ));
            return Ok(());
        }
        outcome.revisions.extend(adapter.revision.clone());
        outcome.notes.extend(
            adapter
                .revision
                .iter()
                .map(|revision| format!("played by {revision}")),
        );
        // Twice, since a state that does not repeat is not what was recorded.
        let (lab, side) = (
            Lab::of(std::slice::from_ref(&adapter), &options, progress)?,
            Side::plain(&adapter),
        );
        let study = Study::new(
            scenario,
            &side,
            |_| Ok(vec![side.with(ModeSpec::Repeated)]),
            NewCases::Differ,
            &lab.limits,
        )?;
        let context = crate::explain::Context {
            root,
            ..lab.context(&side, scenario.simulation())
        };
        study.report(context, outcome)?;
        if let (Origin::Pinned(_), Some(actual)) = (&scenario.origin, study.golden(rules))
            && let Some(expected) = Golden::read(
                &adapter.workspace.root,
                &goldens::file(&scenario.name, rules),
            )?
            && expected.contradicts(&actual)
        {
            let why = "so this is not the game that was recorded".to_owned();
            outcome.findings.push(crate::check::golden::by_checkpoints(
                scenario, &expected, &actual, why, context,
            ));
        }
        let case = Case::unsaved(String::new(), truncated(&scenario.script, tick));
        let replay = Replay {
            rules,
            migrated_from,
            tick,
            state: serde_json::Value::Null,
            followed: Vec::new(),
        };
        outcome.replay = watch(&self.follow, &lab.limits, &side, &case, replay)?;
        Ok(())
    }

    /// The revision that was named, or else the one that has the recording's rules.
    fn player(
        &self,
        lab: &Lab<'_>,
        revisions: &Revisions,
        scenario: &Scenario,
        outcome: &mut Outcome,
    ) -> Result<Option<Arc<Adapter>>> {
        if let Some(revision) = revisions.resolve(self.rev.as_deref())? {
            return revisions.adapter(&revision, lab).map(Some);
        }
        let rules_of = |adapter: &Adapter| {
            adapter
                .offer(scenario.simulation())
                .map(|offer| offer.rules)
        };
        let Some(rules) = scenario
            .rules
            .filter(|rules| !self.migrate && rules_of(&lab.baseline) != Some(*rules))
        else {
            return Ok(Some(Arc::clone(
                lab.others.first().unwrap_or(&lab.baseline),
            )));
        };
        if !lab.others.is_empty() {
            return Err(Error::Input(
                "a release is played on its own host; leave out --platform".to_owned(),
            ));
        }
        for release in revisions.releases_likely_with(scenario.simulation(), rules)? {
            let adapter = revisions.adapter(&release, lab)?;
            if rules_of(&adapter) == Some(rules) {
                return Ok(Some(adapter));
            }
        }
        if revisions
            .optional_repository()?
            .is_some_and(|repository| repository.is_shallow)
        {
            return Err(Error::Unable(format!(
                "this shallow clone has no release of rules {rules}; run `git fetch --unshallow --tags`"
            )));
        }
        outcome.refusals.push(format!(
            "{} was recorded on rules {rules}, which no release has; name a revision with --rev, or play it on today's rules with --migrate",
            scenario.title()
        ));
        Ok(None)
    }
}
