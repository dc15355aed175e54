//! The seam between the core and a language: from a platform, a revision and a kind of build, to a
//! command that speaks the protocol, or to the reason that there is none.

pub mod changes;
pub mod coverage;
mod engine;
mod settings;

use std::any::Any;
use std::collections::BTreeSet;
use std::fmt::Debug;
use std::path::{Path, PathBuf};

use driftless::protocol::Literals;

use self::changes::{Changes, Since};
use self::coverage::Map;
pub use self::engine::{BuildKind, Engine, Freedom, Preload, Traits};
pub use self::settings::Settings;
use crate::error::{Error, Result};

/// One revision of the user's project.
#[derive(Debug)]
pub struct Workspace {
    pub root: PathBuf,
    /// Where builds and temporary files go.
    pub target_dir: PathBuf,
    pub settings: Settings,
    /// The file, from the root, that every revision with a harness has.
    pub manifest: &'static str,
    /// The extensions of the files that a build reads.
    pub source_extensions: &'static [&'static str],
    pub language: Box<dyn Language>,
}

/// Builds the adapter of one workspace.
pub trait Language: Any + Debug + Send + Sync {
    /// The names of its platforms, with `host` first.
    fn platforms(&self) -> Result<Vec<String>>;

    /// Builds these platforms from one version of the source, and answers in their order.
    fn build(
        &self,
        platforms: &[String],
        kind: BuildKind,
        say: Say<'_>,
    ) -> Result<Vec<Result<Engine, NoEngine>>>;

    /// Another revision of this workspace, whose root has been checked out at `root`.
    fn revision(&self, root: &Path, target_dir: PathBuf) -> Result<Workspace>;

    /// Pins the dependencies, unless that has been done. The first build would add that file.
    fn pin_dependencies(&self) -> Result<()>;

    /// The name and the version of all that is pinned. It needs no build and no download.
    fn pinned(&self) -> Result<Vec<(String, String)>>;

    fn linked(&self) -> Result<Linked>;

    /// What differs in the code that is compiled and linked. Files that runs read are not its concern.
    /// With no change the gate passes unsearched, so the default lists every file that differs.
    fn changes(&self, since: &Since<'_>, _say: Say<'_>) -> Result<Changes> {
        changes::by_files(self, since)
    }

    /// The files, other than source, whose contents are built into an engine.
    fn embedded_files(&self, engine: &Engine) -> BTreeSet<PathBuf>;

    /// The kind of build that is as `engine`, with these contents for some of its files.
    fn with_contents(&self, engine: &Engine, files: &[(PathBuf, Vec<u8>)]) -> Result<BuildKind>;

    /// Help in place of that of this rule of the judge, which is written for Rust.
    fn advice(&self, _rule: &str) -> Option<&'static str> {
        None
    }

    /// Words of Rust's that any help may have, each with this language's own.
    fn terms(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Whether there is a build of the kind [`BuildKind::Strategies`].
    fn has_strategies(&self) -> bool {
        false
    }

    /// What the counters of a [`BuildKind::Counted`] engine stand for.
    fn coverage_map(&self, _: &Engine) -> Result<Map> {
        Err(Error::Unable("this language has no counters".to_owned()))
    }

    /// The numbers and words in an engine's source, for a search to try as values.
    fn literals(&self, _: &Engine) -> Result<Literals> {
        Ok(Literals::default())
    }
}

/// Tells the user which build has begun.
pub type Say<'a> = &'a (dyn Fn(&str) + Sync);

/// Why a platform has no engine.
#[derive(Clone, Debug)]
pub enum NoEngine {
    /// This machine can never run it.
    Elsewhere,
    /// What is not installed, as a list in words.
    Missing(String),
    Failed(Error),
}

/// What the adapter is made of.
#[derive(Clone, Debug, Default)]
pub struct Linked {
    /// The folders of the user's own code.
    pub folders: Vec<PathBuf>,
    /// The name and the version of every package that it links.
    pub packages: Vec<(String, String)>,
    /// The names of those that are not the user's own.
    pub foreign: Vec<String>,
}
