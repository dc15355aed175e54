//! Installing what the releases need. It builds none of their code, so in CI it may hold credentials.

use driftless::protocol::Offer;
use driftless_core::error::{Error, Result};
use driftless_core::language::{Say, Workspace};
use driftless_core::model::golden::Golden;
use driftless_core::project::checkout::Checkout;
use driftless_core::project::git::Revision;
use driftless_core::project::goldens;
use driftless_core::project::history::History;
use driftless_core::verdict::results::Results;
use driftless_languages::platform::Platform;
use driftless_languages::project;

use crate::release::{Lineage, Unreleased};

/// A release that fails here only gets a note, since `gate` decides whether that matters.
pub(crate) fn install_releases(
    history: &History,
    workspace: &Workspace,
    progress: Say<'_>,
) -> Result<Results> {
    let root = &workspace.root;
    // Only a build knows today's rules, but `gate` insists on goldens for them.
    let mut offers = Vec::<Offer>::new();
    for file in goldens::files(root)? {
        offers.extend(Golden::read(root, &file)?.map(|it| Offer {
            name: it.simulation,
            rules: it.rules,
            ..Offer::default()
        }));
    }
    // The highest rules of each simulation.
    offers.sort_by(|a, b| (&a.name, b.rules).cmp(&(&b.name, a.rules)));
    offers.dedup_by(|a, b| a.name == b.name);

    let prepare = |revision: &Revision| {
        progress(&format!("checking out {}", revision.label));
        let checkout = Checkout::new(history.repository()?, revision)?;
        let target_dir = checkout.target_dir.clone();
        let release = (workspace.language).revision(&checkout.workspace_root, target_dir)?;
        let host = &Platform::load_all(&release.root)?[..1];
        project::toolchains(&release)?.install(host, progress)
    };
    let mut results = Results::default();
    for candidate in Lineage::find(history, None, Unreleased::Allow)?.candidates(&offers) {
        let revision = &candidate.release.revision;
        match prepare(revision) {
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => results.notes.push(format!("{}: {error}", revision.label)),
            Ok(()) => {}
        }
    }
    Ok(results)
}
