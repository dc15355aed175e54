//! `cargo driftless bless`.

use std::sync::Arc;

use super::options::LabArgs;
use crate::error::{Error, Result};
use crate::model::golden::Golden;
use crate::model::scenario;
use crate::model::scenario::Origin;
use crate::os::progress::Progress;
use crate::os::{files, process};
use crate::plan::{Extras, Lab, Selection};
use crate::project::goldens;
use crate::project::workspace::Workspace;
use crate::report::outcome::{FileChange, Outcome};
use crate::run::revisions::Revisions;
use crate::{compare, release};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Files, folders or names under golden/scenarios [default: all]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<String>,
    /// Include the long scenarios
    #[arg(long)]
    long: bool,
    /// Leave the changes for `cargo insta review`
    #[arg(long)]
    review: bool,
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
        let selection = Selection {
            long: self.long,
            ..Selection::load(root, &self.scenarios)?
        };
        if let Some(stray) = selection
            .named
            .iter()
            .find(|each| !matches!(each.origin, Origin::Pinned(_)))
        {
            return Err(Error::Input(format!(
                "{} is not under {}, so it can have no golden",
                stray.title(),
                scenario::FOLDER
            )));
        }
        let lab = Lab::open(workspace, &self.lab.options(), progress, outcome)?;
        let extras = Extras {
            sides: Vec::new(),
            neighbours: selection.pinned.clone(),
        };
        let studies = lab.study(&selection.playable(root, lab.offers(), outcome), &extras)?;
        lab.report(&studies, outcome)?;
        if !outcome.findings.is_empty() {
            outcome
                .refusals
                .push("nothing is blessed while runs disagree or fail".to_owned());
        }
        if outcome.exit_code() != 0 {
            return Ok(());
        }
        let revisions = Revisions::new(workspace);
        let mut writes = Vec::new();
        for study in &studies {
            let new = study
                .golden(lab.rules(study.scenario.simulation()))
                .expect("nothing failed");
            let file = goldens::file(&study.scenario.name, new.rules);
            let old = Golden::read(root, &file).ok().flatten();
            if old.as_ref() != Some(&new) {
                release::protect(
                    &lab,
                    &revisions,
                    &study.scenario,
                    old.as_ref(),
                    &new,
                    outcome,
                )?;
                writes.push((
                    FileChange {
                        file,
                        what: describe(old.as_ref(), &new),
                    },
                    new.snapshot(&study.scenario.name),
                ));
            }
        }
        if outcome.exit_code() != 0 {
            return Ok(());
        }
        process::check_interrupt()?;
        self.write(root, writes, outcome)?;
        if selection.is_everything() && !self.review {
            release::remove_unused(&lab, &selection, &revisions, outcome)?;
        }
        Ok(())
    }

    fn write(
        &self,
        root: &std::path::Path,
        writes: Vec<(FileChange, String)>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        match (writes.is_empty(), self.review) {
            (true, _) => outcome.note("every golden is up to date".to_owned()),
            (false, true) => {
                outcome.note("run `cargo insta review` to accept or reject the changes".to_owned())
            }
            (false, false) => {}
        }
        for (FileChange { file, what }, snapshot) in writes {
            let pending = format!("{file}.new");
            // One that is left over would undo this when it is accepted.
            std::fs::remove_file(root.join(&pending)).ok();
            let file = if self.review { pending } else { file };
            files::write(&root.join(&file), snapshot)?;
            outcome.changes.push(FileChange { file, what });
        }
        Ok(())
    }
}

fn describe(old: Option<&Golden>, new: &Golden) -> String {
    let short = |golden: &Golden| {
        golden
            .summary
            .fingerprint
            .chars()
            .take(12)
            .collect::<String>()
    };
    let Some(old) = old else {
        return format!("new, {}", short(new));
    };
    let why = match compare::checkpoints(&old.summary, &new.summary) {
        _ if !old.is_comparable(new) => "the scenario was edited".to_owned(),
        _ if !new.members.is_empty() => {
            format!("{} members differ", compare::members(old, new).len())
        }
        Some((first, last)) => format!("it first differs in ticks {first} to {last}"),
        None => "rewritten".to_owned(),
    };
    format!("{} -> {}, {why}", short(old), short(new))
}
