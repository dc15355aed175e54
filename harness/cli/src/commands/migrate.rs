//! `cargo driftless migrate`.

use std::sync::Arc;

use driftless_core::check::Checker;
use driftless_core::error::Result;
use driftless_core::model::run::{End, Ended};
use driftless_core::model::scenario::{self, Origin, Scenario, session};
use driftless_core::os::files;
use driftless_core::passes::digests;
use driftless_core::project::selection::{self, Selection};
use driftless_core::run::Side;
use driftless_core::verdict::results::Results;
use sha2::{Digest, Sha256};

use super::Invocation;
use super::options::LimitArgs;

/// A session with more inputs stays a session.
const MAX_LISTED_INPUTS: usize = 20_000;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Files, folders, names under golden/scenarios, or share codes [default: all recordings of older rules]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<String>,
    #[command(flatten)]
    limits: LimitArgs,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation<'_>) -> Result<Results> {
        let root = &invocation.workspace.root;
        let selection = Selection::load(root, &self.scenarios)?;
        let checker = invocation.build(&self.limits.on_host(), &selection)?;
        let mut results = Results {
            errors: selection.too_long.clone(),
            ..checker.platforms.results()
        };
        for scenario in selection.requested() {
            let now = selection::offer(root, scenario, checker.offers())?.rules;
            match scenario.rules.filter(|rules| *rules < now) {
                Some(rules) => results = results.and(migrate(&checker, scenario, rules)?),
                None if selection.is_everything() => {}
                None => results.notes.push(format!(
                    "{} is no recording of older rules",
                    scenario.title()
                )),
            }
        }
        let note = if results.changes.is_empty() {
            "nothing was migrated"
        } else {
            "a migration has the old inputs, and is no replay of what the player saw; \
             run `cargo driftless bless` to pin it"
        };
        results.notes.push(note.to_owned());
        Ok(results)
    }
}

fn migrate(checker: &Checker<'_>, scenario: &Arc<Scenario>, rules: u32) -> Result<Results> {
    let (title, root) = (scenario.title(), &checker.workspace.root);
    let host = Side::plain(&checker.platforms.built[0]);
    let played = digests::baseline(&host, &Vec::from_iter(scenario.cases()))?;
    for Ended { tick, end } in played.iter().map(|it| &it.record.ended) {
        let why = match end {
            End::Complete => continue,
            End::Rejected(_, message) => message,
            End::Failed(failure) => &failure.message,
        };
        return Ok(Results::note(format!(
            "{title} no longer plays, and was not migrated: at tick {tick}, {}",
            why.lines().next().unwrap_or_default()
        )));
    }
    let (extension, contents) = without_rules(scenario);
    // Two players' files may both be called match.session.
    let mark = match scenario.origin {
        Origin::Pinned(_) => String::new(),
        _ => format!("-{}", hex::encode(&Sha256::digest(&contents)[..4])),
    };
    let file = format!(
        "{}/migrated/{}{mark}-from-rules-{rules}.{extension}",
        scenario::FOLDER,
        scenario.name
    );
    if root.join(&file).exists() {
        return Ok(Results::note(format!(
            "{title} is migrated already, as {file}"
        )));
    }
    files::write(&root.join(&file), contents)?;
    let what = format!("migrated from {title}, which was recorded on rules {rules}");
    Ok(Results::change(file, what))
}

/// The extension and the contents of a file that has a recording's inputs, and plays on any rules.
fn without_rules(recording: &Scenario) -> (&'static str, Vec<u8>) {
    let Some(script) = session::unpacked(&recording.script, MAX_LISTED_INPUTS) else {
        return (session::EXTENSION, session::write(&recording.script));
    };
    let scenario = Scenario {
        rules: None,
        script: script.into(),
        ..recording.clone()
    };
    ("json", scenario.to_json().into_bytes())
}
