//! What the symbols in clang's IR mean.

use std::collections::BTreeSet;
use std::path::Path;

use cpp_demangle::{DemangleOptions, Symbol};

use crate::cmake::units::Ownership;
use crate::llvm::{Description, Dialect, Origin, Role};

/// A stream or a file may be a save, so only these are known to reach no state.
const PRINTERS: [&str; 5] = ["printf", "vprintf", "puts", "putchar", "perror"];

pub(super) struct Symbols<'a> {
    pub(super) ownership: &'a Ownership,
    /// The names of the user's types that only one revision has.
    pub(super) renamed: &'a BTreeSet<String>,
    /// Whether code with no IR is linked, which may call any function.
    pub(super) has_unseen_callers: bool,
}

impl Dialect for Symbols<'_> {
    fn describe(&self, symbol: &str, file: Option<&Path>) -> Description {
        let parsed = symbol
            .starts_with("_Z")
            .then(|| Symbol::new(symbol).ok())
            .flatten();
        let spelt = |options: DemangleOptions| {
            parsed
                .as_ref()
                .and_then(|it| it.demangle_with_options(&options).ok())
                .unwrap_or(symbol.to_owned())
        };
        let (whole, path) = (
            spelt(DemangleOptions::new()),
            spelt(DemangleOptions::new().no_params().no_return_type()),
        );
        let (owner, short) = split(&path);
        // These come from our macros, and only copy values in and out.
        let is_ours = symbol == "main"
            || whole.contains("driftless_fields")
            || symbol.ends_with("_read_fields")
            || symbol.ends_with("_write_fields");
        let (is_own, is_standard) = (
            file.is_some_and(|it| self.is_own(it)) && !is_ours,
            ["std::", "__gnu_cxx::", "driftless"]
                .iter()
                .any(|it| path.starts_with(it)),
        );
        let simulation = path
            .strip_prefix("driftless_root<")
            .and_then(|it| it.strip_suffix('>'));
        let is_anonymous = ["{lambda", "$_", "__cxx_global_", "_GLOBAL__sub_"]
            .iter()
            .any(|it| path.contains(it));
        Description {
            identity: symbol.to_owned(),
            origin: match file {
                _ if is_own => Origin::Own,
                // A template of another library, which may have the user's constants compiled in.
                Some(_) if !is_standard && !is_ours => Origin::Library {
                    package: String::new(),
                    has_own_values: true,
                },
                _ => Origin::Toolchain,
            },
            role: match short {
                _ if simulation.is_some() => Role::NamesSimulation,
                _ if PRINTERS.contains(&symbol) && !is_own => Role::Formats,
                _ if !is_own || owner.is_empty() => Role::Ordinary,
                "present" | "invariants" => Role::OutsidePlay,
                "state" | "save" | "restore" | "checkpoint" | "rewind" => Role::Observes,
                _ => Role::Ordinary,
            },
            owner: simulation.unwrap_or(owner).trim().to_owned(),
            short: short.to_owned(),
            is_anonymous,
            name: if is_own {
                path.clone()
            } else {
                self.without_renamed(&whole)
            },
        }
    }

    fn is_own(&self, file: &Path) -> bool {
        self.ownership.has(file)
    }

    fn is_source_name(&self, _: &str) -> bool {
        false
    }

    fn is_root(&self, symbol: &str) -> bool {
        // The standard library calls a program's own `operator new` and `operator delete`.
        self.has_unseen_callers
            || symbol == "main"
            || ["llvm.", "_Zn", "_Zd"]
                .iter()
                .any(|it| symbol.starts_with(it))
    }
}

impl Symbols<'_> {
    /// Also without the numbers of lambdas.
    fn without_renamed(&self, name: &str) -> String {
        let is_in_word = |it: char| it.is_alphanumeric() || "_$#".contains(it);
        let erased = name
            .split_inclusive(|it| !is_in_word(it))
            .flat_map(|piece| {
                let (word, rest) =
                    piece.split_at(piece.trim_end_matches(|it| !is_in_word(it)).len());
                let is_erased =
                    self.renamed.contains(word) || word.starts_with("$_") || word.starts_with('#');
                [if is_erased { "_" } else { word }, rest]
            });
        erased.collect()
    }
}

/// The class or namespace, and the name without its template arguments. A lambda counts as its function.
fn split(path: &str) -> (&str, &str) {
    let path = path.trim_start_matches("(anonymous namespace)::");
    let (mut depth, mut start, mut end) = (0, 0, None);
    for (at, character) in path.char_indices() {
        match character {
            '(' if depth == 0 && !path[at..].starts_with("(anonymous") => {
                end = end.or(Some(at));
                break;
            }
            '<' | '[' => {
                end = end.or(Some(at));
                depth += 1;
            }
            '>' | ']' => depth -= 1,
            ':' if depth == 0 => (start, end) = (at + 1, None),
            _ => {}
        }
    }
    (
        path[..start].trim_end_matches(':'),
        &path[start..end.unwrap_or(path.len())],
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_split_outside_its_template_arguments() {
        assert_eq!(
            split("game::Grid<a::B>::step<c::D>"),
            ("game::Grid<a::B>", "step")
        );
        assert_eq!(
            split("World::advance(std::string)::$_0::operator()"),
            ("World", "advance")
        );
        assert_eq!(split("(anonymous namespace)::price"), ("", "price"));
    }

    #[test]
    fn a_librarys_function_is_known_by_all_of_its_name_but_the_types_that_were_renamed() {
        let renamed = &["Unit".to_owned()].into();
        let symbols = Symbols {
            ownership: &Ownership::default(),
            renamed,
            has_unseen_callers: false,
        };
        let name =
            symbols.without_renamed("std::sort<Unit*, Units, f()::$_12>(std::array<int, 4ul>)");
        assert_eq!(name, "std::sort<_*, Units, f()::_>(std::array<int, 4ul>)");
    }
}
