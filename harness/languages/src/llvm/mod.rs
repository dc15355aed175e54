//! What differs between two programs, read from their unoptimised LLVM IR. It knows no language: a
//! [`Dialect`] says what the symbols mean.
//!
//! An [`Index`] finds the symbols in the text. `read` and `prune` make a function's `flow`, without
//! names, layout, logging or the texts of panics. `pairs` walks both programs from their entry
//! points, and has `align` match the flows. Of all that is left, `kinds` says what no case can
//! vouch for, and `needs` what cases must show. `probes` writes IR that can show it, and `library`
//! compiles that.

mod align;
mod arms;
mod body;
mod copies;
mod fields;
mod flow;
mod index;
mod kinds;
pub mod library;
mod listings;
mod needs;
mod pairs;
mod probes;
mod program;
mod prune;
mod read;
#[cfg(test)]
mod tests;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use driftless_core::error::{Error, Result};
use driftless_core::language::changes::{ChangeKind, Need, Probe, Users};

pub use self::index::Index;
pub(crate) use self::listings::{Linkable, Listings};
pub use self::probes::Probes;

/// What only the language knows of its compiler's output.
pub trait Dialect: Sync {
    /// `file` is where a function is defined, if the IR has its body and says so.
    fn describe(&self, symbol: &str, file: Option<&Path>) -> Description;

    fn is_own(&self, file: &Path) -> bool;

    /// Whether a constant that points to this text is a place in the source, for a panic's message.
    fn is_source_name(&self, text: &str) -> bool;

    /// Whether code outside the IR may call a symbol that is its own identity and is not local.
    fn is_root(&self, _symbol: &str) -> bool {
        true
    }
}

#[derive(Clone, Debug, Default)]
pub struct Description {
    /// The same for all copies of one function, and for nothing else.
    pub identity: String,
    /// For a library's function, without the user's own types, which may have been renamed.
    pub name: String,
    /// The last part of the name, as a reader would look for it.
    pub short: String,
    /// Whether it is numbered by its place in the source, as closures are.
    pub is_anonymous: bool,
    pub origin: Origin,
    pub role: Role,
    /// The type whose method it is, which ties an entry point to its simulation.
    pub owner: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// The user's code, which is compared instruction by instruction.
    Own,
    /// Code of a package, which is known by its name.
    Library {
        package: String,
        /// Whether constants of the user's may have been compiled into it.
        has_own_values: bool,
    },
    /// The standard library and the harness.
    #[default]
    Toolchain,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Ordinary,
    /// It formats or logs, so it matters only if its result does.
    Formats,
    /// It makes an error, in which only the text depends on the arguments.
    MakesError,
    /// It frees a value, which matters only if that runs the user's code.
    Frees,

    /// It holds the name of its owner's simulation.
    NamesSimulation,
    /// An entry point that shows or copies the game. The comparison itself checks all that it computes.
    Observes,
    /// An entry point that no replay goes through.
    OutsidePlay,
    /// The layout of a type, beside pointers to its methods.
    MethodTable,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    pub file: PathBuf,
    pub number: u32,
}

/// The changed instructions of one line.
#[derive(Debug, Default)]
pub struct Difference {
    pub kind: ChangeKind,
    pub function: Description,
    /// In the new program. Removed code has the line that now stands in its place, if there is one.
    pub line: Option<Line>,
    /// In the old program, if that had other code here.
    pub old_line: Option<Line>,
    pub is_removed: bool,
    pub key: u64,
    /// A hash of its constants and data alone.
    pub values: u64,
    pub users: Users,
    pub needs: BTreeSet<Need>,
    pub new_arms: Vec<Probe>,
}

#[derive(Default)]
pub struct Comparison {
    pub differences: Vec<Difference>,
    /// For each package that was asked about and that the new program calls, probes on those calls.
    pub calls: BTreeMap<String, Vec<Probe>>,
    /// The packages that the harness calls for the game, as when it serialises the state.
    pub called_by_harness: BTreeSet<String>,
    /// Whether the code with which it does so differs.
    pub has_other_glue: bool,

    /// The short names of the user's functions that either program can reach.
    pub functions: BTreeSet<String>,
    pub texts: BTreeSet<String>,
    pub old_probes: Probes,
    pub new_probes: Probes,
}

/// Call chains are followed by recursion, and generic code makes them long.
const STACK_BYTES: usize = 256 << 20;

/// Compares the modules of an old and a new program. It also returns those with their probes.
pub fn compare_texts(
    texts: [&[String]; 2],
    dialects: [&dyn Dialect; 2],
    packages: &BTreeSet<String>,
) -> Result<(Comparison, [Vec<String>; 2])> {
    let work = || {
        let [old, new] = [0, 1].map(|side| Index::new(texts[side], dialects[side]));
        let (old, new) = (old?, new?);
        let comparison = compare(&old, &new, packages)?;
        let probed = [
            comparison.old_probes.modules(&old),
            comparison.new_probes.modules(&new),
        ];
        Ok((comparison, probed))
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work);
        let thread =
            thread.map_err(|error| Error::Unable(format!("cannot start a thread: {error}")))?;
        thread
            .join()
            .unwrap_or_else(|_| Err(Error::Unable("the IR has an unknown form".to_owned())))
    })
}

fn compare(old: &Index<'_>, new: &Index<'_>, packages: &BTreeSet<String>) -> Result<Comparison> {
    let programs = [(old, new), (new, old)].map(|(own, other)| program::Program::new(own, other));
    let walk = pairs::walk(&programs)?;
    needs::of(&programs, &walk, packages)
}

/// The same from one build of this program to the next, since keys are committed.
fn hash(value: impl Hash) -> u64 {
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.finish()
}
