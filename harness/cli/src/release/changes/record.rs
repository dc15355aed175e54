//! What the last gate showed, so that the same code is not searched twice.

use std::fmt::Debug;
use std::path::PathBuf;

use driftless_core::check::Checker;
use driftless_core::error::Result;
use driftless_core::language::changes::key;
use driftless_core::os::files;
use driftless_core::plan::comparison::Comparison;

use super::{Review, Standings};

const MAX_BYTES: u64 = 64 << 20;

pub(crate) struct Record {
    file: PathBuf,
    /// A digest of all that a search depends on, other than luck.
    key: String,
}

impl Record {
    /// `options` are those that the user has given for the search.
    pub(crate) fn of(
        checker: &Checker<'_>,
        review: &Review<'_>,
        plan: &[Comparison],
        options: &impl Debug,
    ) -> Self {
        let releases = Vec::from_iter(checker.bases.iter().map(|it| &it.revision.commit));
        let scenarios = Vec::from_iter(checker.neighbours.iter().map(|it| it.hash()));
        let sides = Vec::from_iter(plan.iter().map(|it| (it.subject.title(), &it.other)));
        let builds = Vec::from_iter(
            checker
                .platforms
                .built
                .iter()
                .map(|it| (&it.engine.traits, &it.offers)),
        );
        let program = std::env::current_exe()
            .and_then(|it| it.metadata())
            .map(|it| it.len())
            .ok();
        let all = (
            Vec::from_iter(review.changes.list.iter().map(|it| &it.key)),
            &review.changes.fingerprint,
            &review.changes.texts,
            review.label,
            releases,
            scenarios,
            sides,
            builds,
            &checker.workspace.settings,
            options,
            program,
        );
        Self {
            // Workspaces may share a target folder.
            file: checker.limits.scratch.join(format!(
                "gate/{}.json",
                files::short_hash(&checker.workspace.root)
            )),
            key: key(&all),
        }
    }

    /// With the note that came with them.
    pub(crate) fn read(&self) -> Option<(Standings, Option<String>)> {
        let (key, shown): (String, _) =
            serde_json::from_slice(&files::read(&self.file, MAX_BYTES).ok()?).ok()?;
        (key == self.key).then_some(shown)
    }

    pub(crate) fn write(&self, shown: &(Standings, Option<String>)) -> Result<()> {
        files::write(&self.file, serde_json::json!([self.key, shown]).to_string())
    }
}
