//! What a language says has changed between two revisions, and what would show each change harmless.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use driftless::protocol::Literals;

use sha2::{Digest, Sha256};

use super::{Engine, Language, Workspace};
use crate::error::Result;
use crate::os::files;

/// The variable that tells a probed engine which of its probes is to perturb the game.
pub const PERTURB_VARIABLE: &str = "DRIFTLESS_PERTURB";
/// A probed engine prints this and a probe's number on a line, when it first passes that probe.
pub const PROBE_MARK: &str = "driftless-probe ";

/// A release, and what of the working tree is compared with it.
pub struct Since<'a> {
    pub label: &'a str,
    pub release: &'a Workspace,
    /// The plain builds of `host`.
    pub released: &'a Engine,
    pub engine: &'a Engine,
    /// Those that are gated.
    pub platforms: &'a [String],
    /// The source files that differ and that `host` does not compile, which another platform may.
    pub other_sources: &'a [PathBuf],
    /// Whether a string may lead to one of the other files that differ.
    pub names_a_file: &'a (dyn Fn(&str) -> bool + Sync),
    /// Whether `unreached.toml` has entries of the first format.
    pub wants_former_keys: bool,
}

#[derive(Default)]
pub struct Changes {
    pub list: Vec<Change>,
    /// The strings that name a file, in the code that either revision can reach.
    pub texts: BTreeSet<String>,
    /// The numbers and strings of the source that differs.
    pub literals: Literals,
    pub notes: Vec<String>,
    /// Whether code differs that only playing compares, such as what reads the inputs.
    pub needs_search: bool,
    /// Differs whenever the code does. It may be empty if the changes' keys are as exact.
    pub fingerprint: String,
    /// There is none if the compiled code was not compared.
    pub prober: Option<Box<dyn Prober>>,
}

/// Makes the builds that have the probes which the needs name.
pub trait Prober: Sync {
    fn engine(&self, tree: Tree) -> Result<Engine>;
}

/// One of the two revisions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tree {
    Release,
    Working,
}

/// All that differs on one line, or in one file or dependency.
#[derive(Clone, Debug, Default)]
pub struct Change {
    pub kind: ChangeKind,
    /// From the workspace's root.
    pub file: String,
    /// 0 for a file that is no code.
    pub line: u32,
    /// Its own name, as in `step`.
    pub function: String,
    /// With all that it is in, as in `game::World::step`.
    pub path: String,
    /// The file and the lines of each function in which it takes effect.
    pub within: Vec<(String, RangeInclusive<u32>)>,
    pub code: String,
    /// Whether only the release has that code.
    pub is_removed: bool,
    /// Stays the same for as long as the change does, with one compiler and target.
    pub key: String,
    /// The same for every compiler and target, but not when the line is spelt otherwise.
    pub source_key: String,
    /// The keys that the first format of `unreached.toml` may have for it.
    pub former_keys: Vec<String>,
    pub users: Users,
    /// All must be met for it to count as exercised.
    pub needs: Vec<Need>,
    /// If only new arms of exhaustive matches lead to it, the probes of those arms.
    pub new_arms: Vec<Probe>,
}

/// The simulations from which code can be reached.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Users {
    pub named: BTreeSet<String>,
    /// Whether it can also be reached in a way that belongs to no one simulation.
    pub has_others: bool,
}

/// Of several on a line, the greatest counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    #[default]
    Code,
    /// Another compiler, or another version of something that is linked.
    Dependency,
    /// Source that differs, where the compiler could not be asked.
    Source,
    /// Code that only these platforms have.
    Platforms(Vec<String>),
    /// A check that ends the game if it fails, and that the release lacks.
    Panic,
    /// A call into a library, such as `min` or `saturating_add`, whose edge cases have no probes.
    Limit,

    /// A file that is no code.
    File,
    /// A constant, a table or the width of a number.
    Value,
}

pub type Probe = u32;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    pub goal: Goal,
    pub tree: Tree,
    /// One of them is enough.
    pub probes: Vec<Probe>,
}

/// What must have happened in a compared case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    Ran,
    /// A condition has had one of its outcomes.
    Branch,
    /// The two sides of a `<` or the like were equal.
    Boundary,
    /// They were also more than one apart, with each in the lead.
    Apart,
    /// A branch was taken in a function that it calls, and that the other revision does not call there.
    Callee,
    /// The digests move when the probe perturbs what was computed.
    State,
}

/// For a language with no analysis: each source file that differs is a change that nothing can
/// exercise, and so are the pinned packages. Another compiler gets the search.
pub fn by_files(language: &(impl Language + ?Sized), since: &Since<'_>) -> Result<Changes> {
    let engines = [since.released, since.engine];
    let name = |engine: &Engine, file: &Path| files::relative(file, &engine.root);
    let names = engines
        .iter()
        .flat_map(|it| it.files.iter().map(|file| name(it, file)));
    let others = since.other_sources.iter().map(|it| name(since.engine, it));
    let mut changes = Changes::default();
    for file in BTreeSet::from_iter(names.chain(others)) {
        let [old, new] = engines.map(|it| contents(&it.root.join(&file)));
        let text = String::from_utf8_lossy(new.as_deref().unwrap_or_default());
        let strings = text
            .split(['"', '\'', '`'])
            .filter(|it| (since.names_a_file)(it));
        changes.texts.extend(strings.map(str::to_owned));
        if old != new {
            let key = key(&(&file, [old, new].map(|it| it.map(Sha256::digest))));
            let words = "this source file differs";
            changes
                .list
                .push(Change::of_file(ChangeKind::Source, &file, words, key));
        }
    }
    let [old, new] =
        [since.release.language.pinned()?, language.pinned()?].map(BTreeSet::from_iter);
    let moved = new
        .difference(&old)
        .filter(|now| old.iter().any(|it| it.0 == now.0));
    let moved = Vec::from_iter(moved.map(|(name, version)| format!("{name} {version}")));
    let mut add = |kind, words: String| {
        changes.list.push(Change::of_file(
            kind,
            since.release.manifest,
            &words,
            key(&words),
        ));
    };
    if !moved.is_empty() {
        add(
            ChangeKind::Source,
            format!("it now pins {}", moved.join(", ")),
        );
    }
    if since.released.traits != since.engine.traits {
        add(
            ChangeKind::Dependency,
            format!("{}, or its settings", since.engine.traits.compiler),
        );
    }
    Ok(changes)
}

/// Without carriage returns, which a checkout may add to a text.
fn contents(file: &Path) -> Option<Vec<u8>> {
    Some(match String::from_utf8(std::fs::read(file).ok()?) {
        Ok(text) => text.replace("\r\n", "\n").into(),
        Err(binary) => binary.into_bytes(),
    })
}

/// A short hash, such as a change is known by.
pub fn key(value: &impl Debug) -> String {
    hex::encode(&Sha256::digest(format!("{value:?}"))[..8])
}

impl Change {
    /// Of a whole file, for any simulation. `words` stand in for its code.
    pub fn of_file(kind: ChangeKind, file: &str, words: &str, key: String) -> Self {
        Self {
            kind,
            file: file.to_owned(),
            code: words.to_owned(),
            source_key: key.clone(),
            key,
            users: Users::any(),
            ..Self::default()
        }
    }
}

impl ChangeKind {
    pub fn can_be_exercised(&self) -> bool {
        matches!(self, Self::Code | Self::Dependency)
    }
}

impl Users {
    pub fn any() -> Self {
        Self {
            named: BTreeSet::new(),
            has_others: true,
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.named.extend(other.named.iter().cloned());
        self.has_others |= other.has_others;
    }
}
