//! What the symbols in rustc's IR mean.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::cargo::workspace::Crate;
use crate::llvm::{Description, Dialect, Origin, Role};

const LOGGERS: [&str; 3] = ["log", "tracing", "tracing_core"];
const FORMATTERS: [&str; 7] = [
    "<core::fmt::Arguments>::",
    "<core::fmt::rt::",
    "core::fmt::rt::",
    "alloc::fmt::format",
    "std::io::stdio::_print",
    "std::io::stdio::_eprint",
    "core::hint::must_use",
];

pub(super) struct Symbols<'a> {
    pub(super) crates: &'a [Crate],
    /// The names of the crates whose IR is read. The adapter's is the last.
    pub(super) own: &'a [String],
    /// The packages that are not the same in both revisions.
    pub(super) moved: &'a BTreeSet<String>,
    pub(super) sysroot: PathBuf,
}

impl Dialect for Symbols<'_> {
    fn describe(&self, symbol: &str, file: Option<&Path>) -> Description {
        let Ok(demangled) = rustc_demangle::try_demangle(symbol) else {
            let is_own = file.is_some_and(|it| self.is_own(it));
            return Description {
                identity: symbol.to_owned(),
                name: symbol.to_owned(),
                short: symbol.to_owned(),
                origin: if is_own {
                    Origin::Own
                } else {
                    Origin::Toolchain
                },
                role: if symbol.starts_with("vtable.") {
                    Role::MethodTable
                } else {
                    Role::Ordinary
                },
                ..Description::default()
            };
        };
        let name = format!("{demangled:#}");
        let (path, erased) = (without_arguments(&name), self.without_own_types(&name));
        let (owner, of_trait) = name
            .strip_prefix('<')
            .and_then(|it| it.split_once(" as driftless::"))
            .unzip();
        let of_trait = of_trait
            .and_then(|it| it.split_once(">::"))
            .map(|(path, method)| (last(path), method));

        // What serde derives, and any `Serialize`, only copies values in and out.
        let is_serde =
            path.contains(" as serde") && (path.contains("::Serialize>") || symbol.contains("1__"));
        let is_main = self
            .own
            .last()
            .is_some_and(|it| name == format!("{it}::main"));
        let package = self.package(file, &name);
        let origin = match package {
            _ if file.is_some_and(|it| self.is_own(it)) && !is_main => match is_serde {
                true => Origin::Library {
                    package: String::new(),
                    has_own_values: true,
                },
                false => Origin::Own,
            },
            Some(it) if !it.is_harness && !it.is_local => Origin::Library {
                package: it.package.clone(),
                has_own_values: erased.1 && !self.moved.contains(&it.package),
            },
            _ => Origin::Toolchain,
        };
        let mut owner = owner.unwrap_or_default();
        let role = match of_trait {
            Some(("Hosted", "offer")) => {
                owner = owner
                    .split_once('<')
                    .and_then(|it| it.1.strip_suffix('>'))
                    .unwrap_or_default();
                Role::NamesSimulation
            }
            Some(("Present" | "Invariants" | "Strategies", _)) => Role::OutsidePlay,
            Some(("Save" | "SaveMut" | "Rollback" | "RollbackMut", _) | (_, "state")) => {
                Role::Observes
            }
            _ if origin == Origin::Own => Role::Ordinary,
            _ if name.starts_with("<driftless::error::Error") => Role::MakesError,
            _ if name.starts_with("core::ptr::drop_") => Role::Frees,
            _ if FORMATTERS.iter().any(|it| name.starts_with(it))
                || path.ends_with("ToString>::to_string") =>
            {
                Role::Formats
            }
            _ if package.is_some_and(|it| LOGGERS.contains(&&*it.name)) && !erased.1 => {
                Role::Formats
            }
            _ => Role::Ordinary,
        };
        Description {
            identity: demangled.to_string(),
            short: last(path.split("::{").next().unwrap_or_default()).to_owned(),
            is_anonymous: name.contains("::{"),
            owner: owner.to_owned(),
            name: match (&origin, role) {
                (Origin::Own, _) => name.clone(),
                (_, Role::MakesError) => "an error".to_owned(),
                _ => erased.0,
            },
            origin,
            role,
        }
    }

    /// By exclusion, since the user's code may be anywhere.
    fn is_own(&self, file: &Path) -> bool {
        let is_fetched = ["/registry/src/", "/git/checkouts/", "<unknown>"]
            .iter()
            .any(|it| file.to_string_lossy().replace('\\', "/").contains(it));
        let is_toolchains = ["/rustc".as_ref(), "/rust/deps".as_ref(), &*self.sysroot]
            .iter()
            .any(|it| file.starts_with(it));
        match self.crate_with(file) {
            _ if is_toolchains => false,
            Some(it) if !it.is_local || it.is_harness => false,
            _ => !is_fetched,
        }
    }

    fn is_source_name(&self, text: &str) -> bool {
        text.ends_with(".rs")
    }
}

impl Symbols<'_> {
    fn crate_with(&self, file: &Path) -> Option<&Crate> {
        let bytes = file.as_os_str().as_encoded_bytes();
        let may_hold = |it: &&Crate| bytes.starts_with(it.folder.as_os_str().as_encoded_bytes());
        let around = self
            .crates
            .iter()
            .filter(may_hold)
            .filter(|it| file.starts_with(&it.folder));
        around.max_by_key(|it| it.folder.as_os_str().len())
    }

    /// With no file, that of the first crate in its name.
    fn package(&self, file: Option<&Path>, name: &str) -> Option<&Crate> {
        let named = |path: &str| {
            let first = path.split_once("::")?.0;
            self.crates.iter().find(|it| it.name == first)
        };
        match file {
            Some(file) => self.crate_with(file),
            None => name.split(|it| !is_in_path(it)).find_map(named),
        }
    }

    /// With `_` for each of the user's paths, and whether there was one.
    fn without_own_types(&self, name: &str) -> (String, bool) {
        let (mut erased, mut has_own) = (String::new(), false);
        for piece in name.split_inclusive(|it| !is_in_path(it)) {
            let (path, rest) = piece.split_at(piece.trim_end_matches(|it| !is_in_path(it)).len());
            let is_own = path
                .split_once("::")
                .is_some_and(|it| self.own.iter().any(|own| own == it.0));
            // What follows `<Game>` in `<Game>::step::{closure#0}`.
            let is_numbered = has_own && path.starts_with("::") && path.contains('{');
            has_own |= is_own;
            // Each revision has its own version of the harness, whose items may have moved between modules.
            let path = match path.starts_with("driftless::") {
                true => {
                    &path[path
                        .trim_end_matches(':')
                        .rfind("::")
                        .map_or(0, |at| at + 2)..]
                }
                false => path,
            };
            erased.extend([if is_own || is_numbered { "_" } else { path }, rest]);
        }
        (erased, has_own)
    }
}

fn is_in_path(character: char) -> bool {
    character.is_alphanumeric() || "_:{}#".contains(character)
}

fn last(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or_default()
}

/// `<Vec<u8> as Extend<u8>>::extend::<[u8; 2]>` becomes `<Vec as Extend>::extend`.
fn without_arguments(name: &str) -> String {
    let (mut path, mut depth, mut previous) = (String::new(), 0, '<');
    for character in name.chars() {
        match character {
            '<' if depth > 0 || is_in_path(previous) => depth += 1,
            '>' if depth > 0 && previous != '-' => {
                depth -= 1;
                path.truncate(path.trim_end_matches(':').len());
            }
            _ if depth == 0 => path.push(character),
            _ => {}
        }
        previous = character;
    }
    path
}

/// As a user would write it: `<game::World as Tick>::run::{closure#0}` is `game::World::run`.
pub(super) fn plain_path(name: &str) -> String {
    let path = without_arguments(name);
    let path = path.split("::{").next().unwrap_or_default();
    match path.strip_prefix('<').and_then(|it| it.rsplit_once('>')) {
        Some((owner, rest)) => format!("{}{rest}", owner.split(" as ").next().unwrap_or_default()),
        None => path.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_librarys_function_is_known_by_all_of_its_name_but_the_users_types() {
        let symbols = Symbols {
            crates: &[],
            own: &["game".to_owned()],
            moved: &BTreeSet::new(),
            sysroot: PathBuf::new(),
        };
        let erased = |name| symbols.without_own_types(name).0;
        assert_eq!(
            erased("<[game::a::Unit; 4]>::map::<<game::World>::step::{closure#1}, u8>"),
            "<[_; 4]>::map::<<_>_, u8>"
        );
        assert_eq!(
            erased("gamer::fold::<<u8>::max>"),
            "gamer::fold::<<u8>::max>"
        );
        assert_eq!(erased("driftless::hooks::vary::<u8>"), "vary::<u8>");
        assert_eq!(erased("driftless::guest::hooks::vary::<u8>"), "vary::<u8>");
    }

    #[test]
    fn a_path_is_spelt_as_in_the_source() {
        for (name, path) in [
            (
                "<game::World<u8> as core::ops::Add<u8>>::add",
                "game::World::add",
            ),
            (
                "<game::World>::run::<fn(u8) -> u8>::{closure#0}",
                "game::World::run",
            ),
            ("game::audio::mix::<2>", "game::audio::mix"),
        ] {
            assert_eq!(plain_path(name), path);
        }
    }
}
