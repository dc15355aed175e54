//! `cargo driftless generate`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::options::RunArgs;
use crate::error::{Error, Result};
use crate::model::scenario;
use crate::model::scenario::{Scenario, code};
use crate::os::files;
use crate::os::progress::Progress;
use crate::plan::{Lab, Selection};
use crate::project::workspace::Workspace;
use crate::report::outcome::{FileChange, Outcome};
use crate::search;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The file to write: one share code a line
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// How many cases of each simulation
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    cases: u32,
    /// Makes the same cases again [default: random]
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    run: RunArgs,
}

impl Args {
    pub(super) fn run(
        &self,
        workspace: &Arc<Workspace>,
        progress: &dyn Progress,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let selection = Selection::load(&workspace.root, &[])?;
        let lab = Lab::open(workspace, &self.run.on_host(), progress, outcome)?;
        let seed = self.seed.unwrap_or_else(|| fastrand::u32(..).into());
        let mut text = String::new();
        for offer in lab.offers() {
            let mut generator =
                search::generator(&lab, &offer.name, seed, &selection.pinned, &[&lab.baseline])?;
            for _ in 0..self.cases {
                text += &code::encode(
                    &Scenario::unsaved(String::new(), generator.script()),
                    offer.rules,
                );
                text.push('\n');
            }
        }
        files::write(&self.out, text)?;
        let what = format!("{} cases of each simulation, from seed {seed}", self.cases);
        outcome.changes.push(FileChange {
            file: self.out.display().to_string(),
            what,
        });
        Ok(())
    }
}

/// The codes in a file that this command wrote.
pub(super) fn read(path: &Path) -> Result<Vec<String>> {
    let text = files::read_text(path, scenario::MAX_BYTES)?;
    let lines = (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty());
    let code = |(number, line): (usize, &str)| match code::decode(line) {
        Ok(_) => Ok(line.to_owned()),
        Err(error) => Err(Error::Input(format!(
            "{}:{number}: {error}",
            path.display()
        ))),
    };
    lines.map(code).collect()
}
