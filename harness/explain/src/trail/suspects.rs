//! Operations whose result no standard pins down, as a log shows them.

use driftless::protocol::{Action, Phase};
use driftless_core::model::finding::Site;

use super::history::History;
use super::names::Name;

const MAX_LOGGED: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Suspect {
    HashIteration,
    UnstableSort,
    AddressOrder,
    TypeIdOrder,
    Channel,
    Variable,
    Uninitialised,
    Static,
    Powi,
    NativeBytes,
    StdHash,
    SmallRng,
    /// These two are no calls: the first value that differs has this type.
    Usize,
    CharCast,
}

/// A suspect that the experiments allow for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lead {
    pub(crate) suspect: Suspect,
    /// Whether the evidence points to this kind so clearly that the tick's only one is to blame.
    pub(crate) is_strong: bool,
}

impl Suspect {
    fn is_at(self, history: &History, index: usize) -> bool {
        let operation = history.operation(index);
        let is = |symbol: &Option<String>, owners: &[&str], functions: &[&str]| {
            symbol.as_deref().is_some_and(|symbol| {
                functions.iter().any(|function| symbol.contains(function)) && {
                    let name = Name::of(symbol);
                    functions.contains(&name.function.as_str())
                        && owners.iter().any(|it| name.owner.starts_with(it))
                }
            })
        };
        let calls = |owners: &[&str], functions: &[&str]| is(&operation.callee, owners, functions);
        let reaches =
            |owners: &[&str], functions: &[&str]| is(&operation.entered, owners, functions);
        let names = |text: &str| {
            operation
                .callee
                .as_ref()
                .is_some_and(|it| it.contains(text))
        };
        match self {
            // These give the same answer in any order.
            Self::HashIteration if calls(&[""], &["count", "all", "any"]) => false,
            Self::HashIteration => reaches(
                &[
                    "std::collections::hash::",
                    "hashbrown::map::",
                    "hashbrown::set::",
                ],
                &["next", "fold", "retain"],
            ),
            Self::UnstableSort => names("sort_unstable") || names("select_nth_unstable"),
            Self::AddressOrder => {
                // Comparing pointers is always inlined, but the type of the key is in the name.
                let keyed = ["_key::<", "BTreeMap<", "BTreeSet<", "HashMap<", "HashSet<"];
                let by = |key| keyed.iter().any(|it| names(&format!("{it}{key}")));
                // A cast leaves no trace but its text.
                let has = |words| {
                    history
                        .site(index)
                        .is_some_and(|it| history.text.mentions(it, words))
                };
                let casts =
                    || has(&["const", "as_ptr", "from_ref", "addr_of"]) && has(&["usize", "addr"]);
                match operation.raw.action {
                    Action::Call => by("*const ") || by("*mut "),
                    _ => {
                        operation.is_own()
                            && history.is_pointer(history.accesses[index].value)
                            && casts()
                    }
                }
            }
            Self::TypeIdOrder => reaches(&["core::any::TypeId"], &["cmp", "partial_cmp", "lt"]),
            Self::Channel => reaches(
                &["std::sync::mpsc::", "std::sync::mpmc::"],
                &["recv", "try_recv", "recv_timeout"],
            ),
            Self::Variable => reaches(&["std::env"], &["var", "var_os"]),
            Self::Uninitialised => calls(
                &["alloc::", "core::mem::"],
                &["alloc", "set_len", "assume_init"],
            ),
            Self::Static => {
                history.statics.contains_key(&index) || names("thread::local::LocalKey")
            }
            Self::Powi => calls(&[""], &["powi"]),
            Self::NativeBytes => calls(&[""], &["to_ne_bytes", "from_ne_bytes"]),
            Self::StdHash => names(" as core::hash::Hash>::hash") || calls(&[""], &["hash_one"]),
            Self::SmallRng => names("::SmallRng"),
            Self::Usize | Self::CharCast => false,
        }
    }

    fn is_origin(self, history: &History, origin: usize, site: &Site) -> bool {
        let operation = history.operation(origin);
        let is_made_here = operation.raw.action != Action::Load;
        let on_usize = |it: usize| {
            let callee = history.operation(it).callee.as_deref();
            history.site(it) == Some(site)
                && callee.is_some_and(|it| ["usize", "isize"].contains(&&*Name::of(it).owner))
        };
        is_made_here
            && match self {
                Self::Usize => {
                    history.text.mentions(site, &["usize", "isize"])
                        || history.during(Phase::Step).any(on_usize)
                }
                Self::CharCast => history.text.mentions(site, &["c_char"]),
                _ => false,
            }
    }
}

/// The first lead that the run shows on the way to the difference, and its access.
pub(super) fn find(history: &History, chain: &[usize], leads: &[Lead]) -> Option<(Suspect, usize)> {
    leads
        .iter()
        .find_map(|lead| Some((lead.suspect, follow(history, chain, *lead)?)))
}

fn follow(history: &History, chain: &[usize], lead: Lead) -> Option<usize> {
    let suspect = lead.suspect;
    let origin = chain.first().copied();
    if origin.is_some_and(|it| {
        history
            .site(it)
            .is_some_and(|site| suspect.is_origin(history, it, site))
    }) {
        return origin;
    }
    let end = chain.last().copied().unwrap_or(usize::MAX);
    let seen = history.during(Phase::Step).take_while(|&it| it <= end);
    let mut seen: Vec<_> = seen.filter(|&it| suspect.is_at(history, it)).collect();
    seen.dedup_by_key(|it| history.site(*it));
    let lines: Vec<_> = seen
        .iter()
        .filter_map(|&it| history.site(it))
        .take(MAX_LOGGED)
        .collect();
    tracing::debug!(?suspect, ?lines, "seen");
    // A suspect further down the chain only handles what already differs.
    let callers = std::iter::successors(origin, |&it| history.caller(it));
    let start: Vec<_> = callers.take(3).filter_map(|it| history.site(it)).collect();
    let on = |index: &usize| {
        history
            .site(*index)
            .is_some_and(|site| start.contains(&site))
    };
    let feeds = |index: &usize| {
        let feeds = |from| start.iter().any(|to| history.text.feeds(from, to));
        Some(*index) < origin && history.site(*index).is_some_and(feeds)
    };
    let is_alone = seen
        .iter()
        .all(|it| history.site(*it) == history.site(seen[0]));
    let alone = seen.first().copied().filter(|_| lead.is_strong && is_alone);
    let found = (seen.iter().copied().find(on))
        .or_else(|| seen.iter().copied().rfind(feeds))
        .or(alone)?;
    // Such a generator is wrong from where it is made, and not where it is used.
    let made = || {
        let mut all = history
            .during(Phase::Start)
            .chain(history.during(Phase::Step));
        all.find(|&it| suspect.is_at(history, it))
    };
    (suspect == Suspect::SmallRng)
        .then(made)
        .flatten()
        .or(Some(found))
}
