//! The bundles that a command was given, once they are known to belong together.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use driftless::protocol::Offer;
use walkdir::WalkDir;

use super::{Bundle, Manifest, Recorded, comparisons};
use crate::error::{Error, Result};
use crate::language::Workspace;
use crate::model::finding::{Cause, Finding};
use crate::model::mode::Mode;
use crate::model::run::Run;
use crate::os::files;
use crate::plan::by_subject;
use crate::project::git::Repository;
use crate::project::identity::{self, SourceListing};
use crate::verdict::results::Results;

const MAX_NAMED_FILES: usize = 10;

pub struct Bundles {
    pub bundles: Vec<Bundle>,
    pub platforms: Vec<Arc<Recorded>>,
}

impl Bundles {
    /// Takes files, and the `.bundle` files in folders. All must be of this workspace's source.
    pub fn open(
        paths: &[PathBuf],
        workspace: &Workspace,
        repository: Option<&Repository>,
    ) -> Result<Self> {
        let files = paths.iter().flat_map(|path| bundle_files(path));
        let bundles: Vec<_> = files
            .map(|file| Bundle::open(&file))
            .collect::<Result<_>>()?;
        let Some(first) = bundles.first() else {
            return Err(Error::Unable(
                "there is no .bundle file in the folders that were given".to_owned(),
            ));
        };
        let source = identity::listing(workspace, repository)?;
        for Bundle { path, manifest } in &bundles {
            if let Some(cause) = mismatch(manifest, first, &source) {
                return Err(files::bad_input(path, format!("the bundle {cause}")));
            }
        }
        Ok(Self {
            platforms: Recorded::all(&bundles)?,
            bundles,
        })
    }

    /// What all the bundles have in common.
    pub fn manifest(&self) -> &Manifest {
        &self.bundles[0].manifest
    }

    /// The simulations, without their abilities, which only a live run can use.
    pub fn offers(&self) -> Vec<Offer> {
        let offer = |(name, rules): &(String, u32)| Offer {
            name: name.clone(),
            rules: *rules,
            ..Offer::default()
        };
        self.manifest().simulations.iter().map(offer).collect()
    }

    /// Adds each machine's own self-checks to what comparing the machines has shown. Each one that is
    /// `required` must have been made for every subject.
    pub fn with_self_checks(&self, mut results: Results, required: &[Mode]) -> Results {
        let manifests = || self.bundles.iter().map(|bundle| &bundle.manifest);
        let subjects = by_subject(&results.comparisons).map(|part| &part[0].subject);
        let subjects = Vec::from_iter(subjects.filter(|it| it.simulation().is_some()));
        let checked = Vec::from_iter(manifests().flat_map(|it| it.checked(&subjects)));
        let recorded = comparisons::of(&checked, &subjects, required);
        for own in manifests().flat_map(|it| &it.findings) {
            reconsider(&mut results.findings, own);
            // A failure is usually in the recorded run too, but one that comes and goes is not.
            results.add_finding(own.clone());
        }
        results.and(recorded)
    }
}

/// `path` itself, or the `.bundle` files under it if it is a folder.
fn bundle_files(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.to_owned()];
    }
    let entries = WalkDir::new(path).sort_by_file_name().into_iter().flatten();
    let is_bundle = |path: &PathBuf| path.is_file() && path.extension() == Some("bundle".as_ref());
    entries.map(|it| it.into_path()).filter(is_bundle).collect()
}

/// Why a bundle does not belong with the working tree or with the first bundle.
fn mismatch(manifest: &Manifest, first: &Bundle, source: &SourceListing) -> Option<String> {
    if manifest.source != source.identity() {
        let listing = manifest.files.iter();
        let differing = listing.flat_map(|files| files.differing_files(source));
        let line = |file| format!("\n{file} differs");
        let named: String = differing.take(MAX_NAMED_FILES).map(line).collect();
        return Some(format!(
            "was recorded from other sources, assets or scenarios than this working tree has{named}"
        ));
    }
    let is_alike = manifest.generated == first.manifest.generated
        && manifest.long == first.manifest.long
        && manifest.simulations == first.manifest.simulations;
    let path = first.path.display();
    (!is_alike).then(|| format!("has other simulations, generated or long scenarios than {path}"))
}

/// Corrects the findings between machines with `own`, which one machine found by itself.
fn reconsider(findings: &mut Vec<Finding>, own: &Finding) {
    let is_plain = |run: &Run| run.mode == Mode::Plain && run.revision.is_none();
    let is_between_machines = |other: &Finding| {
        other.title() == own.title() && other.runs.iter().all(is_plain) && !other.cause.is_failure()
    };
    // A run that does not repeat on one machine differs from any other.
    if !own.cause.is_failure() && (own.shows_in(Mode::Repeated) || own.shows_in(Mode::Heap)) {
        findings.retain(|other| !is_between_machines(other));
    }
    // If the state depends on system maths by then, that may be the cause instead.
    if own.shows_in(Mode::Maths) {
        for other in findings.iter_mut().filter(|it| is_between_machines(it)) {
            if own.tick <= other.tick && !matches!(other.cause, Cause::Float | Cause::Unknown) {
                other.candidates = vec![Cause::Float, other.cause];
                other.cause = Cause::Unknown;
            }
        }
    }
}
