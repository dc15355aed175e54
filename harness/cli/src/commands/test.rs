//! What `driftless::golden_tests!` runs: each golden as a test, on the binary that `cargo test`
//! has built.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use driftless_core::check::Options;
use driftless_core::check::{Checker, Platforms};
use driftless_core::error::Result;
use driftless_core::language::BuildKind;
use driftless_core::model::mode::Mode;
use driftless_core::model::scenario::Scenario;
use driftless_core::os::sandbox;
use driftless_core::plan::comparison::Subject;
use driftless_core::plan::{Planner, SelfChecks};
use driftless_core::program::PROGRAM;
use driftless_core::progress::Quiet;
use driftless_core::project::goldens;
use driftless_core::project::history::History;
use driftless_core::project::selection::Selection;
use driftless_core::run::{Adapter, Limits};
use driftless_core::verdict::results::Results;
use driftless_core::verdict::{self, Gaps, Task, Verdict};
use driftless_languages::cargo::build;
use driftless_languages::platform::Platform;
use libtest_mimic::{Arguments, Trial};

use super::Invocation;
use super::options::LimitArgs;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Outside Cargo there is none, and `host` is built
    adapter: Option<PathBuf>,
    #[command(flatten)]
    limits: LimitArgs,
    /// As for any test binary
    #[arg(last = true)]
    arguments: Vec<String>,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation<'_>) -> Result<Results> {
        let (workspace, root) = (&invocation.workspace, &invocation.workspace.root);
        let words = self.arguments.iter().map(String::as_str);
        let arguments = Arguments::from_iter(["goldens"].into_iter().chain(words));
        let options = Options {
            diagnoses: false,
            ..self.limits.on_host()
        };
        let limits = options.limits(workspace)?;
        let host = Platform::load_all(root)?.remove(0);
        let hint = match &host.features[..] {
            [] => String::new(),
            features => format!(
                "\nplatforms/host.toml has features, so try `cargo test --features {}`",
                features.join(",")
            ),
        };
        let adapter = match &self.adapter {
            Some(binary) => Adapter::greet(
                workspace,
                build::of_binary(root, binary, host),
                None,
                &limits,
            )?,
            None => Adapter::build_one(workspace, "host", BuildKind::Plain, None, &limits, &Quiet)?,
        };
        let selection = Selection {
            long: true,
            ..Selection::load(root, &[])?
        };
        let (scenarios, left_out) = selection.playable(root, &adapter.offers);
        let left_out = left_out.and(selection.golden_gaps(root, &adapter.offers)?);

        // What is not checked fails in CI, and elsewhere is ignored with its reason.
        let unchecked = |name: String, why: String, is_gap: bool| {
            let is_ignored = is_gap && invocation.gaps == Gaps::AreListed;
            if is_ignored && !arguments.list {
                invocation
                    .progress
                    .relay(&format!("{name} is ignored: {why}"));
            }
            let message = why + &hint;
            Trial::test(name, || Err(message.into())).with_ignored_flag(is_ignored)
        };
        let mut trials = Vec::new();
        for (number, error) in (1..).zip(&left_out.errors) {
            let name = format!("unread_scenario_{number}");
            trials.push(unchecked(name, error.to_string(), false));
        }
        for (number, gap) in (1..).zip(verdict::gaps(&left_out)) {
            trials.push(unchecked(format!("gap_{number}"), gap.message, true));
        }
        let files = goldens::files(root)?;
        let names = files.iter().filter_map(|it| goldens::name_and_rules(it));
        let blessed: HashSet<_> = names.map(|(name, _)| name).collect();
        for scenario in scenarios {
            let (name, is_long) = (scenario.name.clone(), scenario.long);
            if !blessed.contains(&*name) {
                let why = format!("it has no golden; run `{PROGRAM} bless --long`");
                trials.push(unchecked(name, why, true));
                continue;
            }
            let (adapter, limits, hint) = (Arc::clone(&adapter), limits.clone(), hint.clone());
            let test = move || match failure(&compare(&adapter, &scenario, limits)?) {
                Some(why) => Err(format!("{why}{hint}").into()),
                None => Ok(()),
            };
            trials.push(Trial::test(name, test).with_ignored_flag(is_long));
        }
        libtest_mimic::run(&arguments, trials).exit()
    }
}

/// Plays the scenario once, beside its golden.
fn compare(
    adapter: &Arc<Adapter>,
    scenario: &Arc<Scenario>,
    limits: Arc<Limits>,
) -> Result<Results> {
    let platforms = Platforms {
        built: vec![Arc::clone(adapter)],
        offers: adapter.offers.clone(),
        ..Platforms::default()
    };
    let planner = Planner {
        goldens: true,
        ..platforms.planner(SelfChecks::None)
    };
    let mut plan = planner.plan(&[Subject::Scenario(Arc::clone(scenario))]);
    plan.retain(|it| it.other.mode == Mode::Golden);
    let (workspace, diagnose) = (&adapter.workspace, driftless_explain::finding);
    let history = History::closed(workspace, "a test builds no other revision");
    let results =
        Checker::new(workspace, &history, platforms, limits, &Quiet, diagnose).carry_out(&plan);
    sandbox::check_real_files().and(results)
}

/// Why a test fails, unless the verdict is that it conforms.
fn failure(results: &Results) -> Option<String> {
    if verdict::verdict(results, Task::Compare, Gaps::Fail) == Verdict::Conforms {
        return None;
    }
    let findings = results.findings.iter().map(|it| {
        let check = PROGRAM.line(["check", &it.name]);
        format!(
            "{}; run `{check}` for the fields and the cause",
            it.headline()
        )
    });
    let errors = verdict::errors(results, Task::Compare);
    let errors = errors.iter().map(ToString::to_string);
    let gaps = verdict::gaps(results).into_iter().map(|it| it.message);
    Some(Vec::from_iter(findings.chain(errors).chain(gaps)).join("\n"))
}
