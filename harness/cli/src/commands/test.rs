//! What `driftless::golden_tests!` runs: each golden as a test, on the binary that `cargo test`
//! has built.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use driftless_core::check::Batch;
use driftless_core::error::{Error, Result};
use driftless_core::model::golden::Golden;
use driftless_core::model::scenario::Scenario;
use driftless_core::project::goldens;
use driftless_core::project::selection::{self, Selection};
use driftless_core::run::{Adapter, Limits, Side};
use driftless_core::verdict::results::Results;
use driftless_languages::cargo::build;
use driftless_languages::platform::Platform;
use libtest_mimic::{Arguments, Trial};

use super::Invocation;
use super::options::LimitArgs;

#[derive(clap::Args)]
pub(super) struct Args {
    adapter: PathBuf,
    #[command(flatten)]
    limits: LimitArgs,
    /// As for any test binary
    #[arg(last = true)]
    arguments: Vec<String>,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation<'_>) -> Result<Results> {
        let workspace = &invocation.workspace;
        let words = self.arguments.iter().map(String::as_str);
        let arguments = Arguments::from_iter(["goldens"].into_iter().chain(words));
        let options = self.limits.on_host();
        let limits = options.limits(workspace)?;
        let host = Platform::load_all(&workspace.root)?.remove(0);
        let hint = match &host.features[..] {
            [] => String::new(),
            features => format!(
                "\nplatforms/host.toml has features, so try `cargo test --features {}`",
                features.join(",")
            ),
        };
        let engine = build::of_binary(&workspace.root, &self.adapter, host);
        let adapter = Adapter::greet(workspace, engine, None, &limits)?;
        let files = goldens::files(&workspace.root)?;
        let blessed: HashSet<_> = files
            .iter()
            .filter_map(|file| Some(goldens::name_and_rules(file)?.0))
            .collect();
        let selection = Selection::load(&workspace.root, &[])?;

        let unread = |(index, error): (usize, Error)| {
            Trial::test(
                format!("unread_scenario_{index}"),
                move || Err(error.into()),
            )
        };
        let mut trials = Vec::from_iter((1..).zip(selection.too_long).map(unread));
        for scenario in selection.pinned {
            if !blessed.contains(&*scenario.name) {
                continue;
            }
            let rules = selection::offer(&workspace.root, &scenario, &adapter.offers)?.rules;
            if scenario.rules.is_some_and(|recorded| recorded != rules) {
                continue;
            }
            let (name, is_long) = (scenario.name.clone(), scenario.long);
            let (adapter, limits, hint) = (Arc::clone(&adapter), limits.clone(), hint.clone());
            let test = move || {
                check_golden(&adapter, &scenario, rules, &limits)
                    .map_err(|error| format!("{error}{hint}").into())
            };
            trials.push(Trial::test(name, test).with_ignored_flag(is_long));
        }
        libtest_mimic::run(&arguments, trials).exit()
    }
}

fn check_golden(
    adapter: &Arc<Adapter>,
    scenario: &Arc<Scenario>,
    rules: u32,
    limits: &Limits,
) -> Result<()> {
    let (name, root) = (&scenario.name, &adapter.workspace.root);
    let golden = Golden::read(root, &goldens::file(name, rules))?
        .filter(|it| it.scenario == scenario.hash());
    let golden = golden.ok_or_else(|| {
        Error::Unable(format!(
            "{name} or its rules have changed since its golden; run `cargo driftless bless`"
        ))
    })?;
    let cases = Vec::from_iter(scenario.cases());
    let batch = Batch::play(&Side::plain(adapter), &[], &cases, limits)?;
    match batch.golden(scenario, rules) {
        Some(played) if played.is_comparable(&golden) && !played.contradicts(&golden) => Ok(()),
        _ => Err(Error::Unable(format!(
            "{name} does not play as its golden has it; \
             run `cargo driftless check {name}` for the tick and the cause"
        ))),
    }
}
