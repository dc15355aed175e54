//! Which of the paths that an engine has read git does not give, and other contents for those.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::check::overlays::read_by;
use crate::error::Result;
use crate::os::files;
use crate::os::sandbox::HOMES;
use crate::passes::digests::Played;
use crate::passes::tolerated::Split;
use crate::project::assets::Assets;
use crate::run::Adapter;
use crate::run::environment::Setting;

/// The top folders that belong to the system, by the Filesystem Hierarchy Standard and on Nix.
const SYSTEM: &str = "/bin /boot /etc /lib /lib32 /lib64 /nix /opt /run /sbin /snap /usr /var";
/// A larger file is no settings file, and is only taken away.
const MAX_TEXT_BYTES: u64 = 64 << 10;
const MAX_TEXTS: usize = 32;
/// A file may be ignored for one bad line, so this many lines are also changed alone.
const MAX_LINES: usize = 24;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Home(&'static str),
    /// The system's files, and what the build has made.
    Given,
    Other,
}

#[derive(Default)]
pub(super) struct Outside {
    /// The files and folders that another player may lack.
    pub(super) optional: Vec<Setting>,
    /// Those outside the home folders that the engine cannot play without. They are assets that reach
    /// the players by another way than git, so they are left alone.
    pub(super) needed: Vec<Setting>,
    /// The tries with other contents.
    pub(super) rewritten: Vec<Vec<Setting>>,
    /// What it has looked for in vain in the home folders.
    pub(super) missing: BTreeSet<String>,
}

impl Outside {
    /// `split` finds which absences the engine can play with.
    pub(super) fn of(
        adapter: &Adapter,
        assets: &Assets,
        played: &[Played],
        split: impl Fn(&[Setting]) -> Result<Split>,
    ) -> Result<Self> {
        let (places, opened) = (places(adapter, assets), read_by(played));
        let mut read = opened.clone();
        if played.iter().any(|it| it.uses.listing) {
            // A listing shows each name. A home folder holds too much else that a process needs.
            let is_home = |it: &PathBuf| places.iter().any(|place| place.0 == *it);
            let folders = opened
                .iter()
                .filter(|it| !is_home(it) || assets.is_given(it));
            let entries = folders.flat_map(|it| it.read_dir()).flatten().flatten();
            read.extend(entries.map(|it| it.path()));
        }
        let written = played.iter().filter_map(|it| it.written.get()).take(1);
        let made = written.flat_map(|it| &it.files);
        let made = Vec::from_iter(made.filter(|it| it.1.as_ref().is_some_and(|it| it.is_dir())));
        let (mut outside, mut at_home, mut elsewhere) = (Self::default(), Vec::new(), Vec::new());
        for path in &read {
            let real = dunce::canonicalize(path).ok();
            let found = real.as_ref().unwrap_or(path);
            let around = places.iter().filter(|it| found.starts_with(&it.0));
            let place = around.max_by_key(|it| it.0.as_os_str().len());
            let is_way = places.iter().any(|it| it.0.starts_with(found));
            match (place.map_or(Place::Other, |it| it.1), &real) {
                (Place::Given, _) => {}
                _ if is_way => {}
                (_, Some(real)) if assets.is_given(real) || !(real.is_file() || real.is_dir()) => {}
                (Place::Home(_), Some(_)) => at_home.push(Setting::File(path.clone(), None)),
                (_, Some(_)) => elsewhere.push(Setting::File(path.clone(), None)),
                (Place::Home(home), None) => {
                    let is_folder = made.iter().any(|it| it.0 == *path)
                        || read.iter().any(|it| it != path && it.starts_with(path));
                    let name = place.map(|it| format!("{home}/{}", files::relative(path, &it.0)));
                    outside.missing.extend(name.filter(|_| !is_folder));
                }
                _ => {}
            }
        }
        let Split { tolerated, refused } = split(&elsewhere)?;
        (outside.optional, outside.needed) = ([at_home, tolerated].concat(), refused);
        // A file says more than its folder, and the diagnosis names the first that matters.
        outside.optional.reverse();
        outside.rewrite(&opened, &adapter.limits.scratch)?;
        Ok(outside)
    }

    fn rewrite(&mut self, opened: &BTreeSet<PathBuf>, scratch: &Path) -> Result<()> {
        let text = |setting: &Setting| match setting {
            Setting::File(path, _) if opened.contains(path) => {
                Some(path.clone()).zip(files::read_text(path, MAX_TEXT_BYTES).ok())
            }
            _ => None,
        };
        let texts = self.optional.iter().filter_map(text).take(MAX_TEXTS);
        for (path, text) in Vec::from_iter(texts) {
            for (nth, other) in other_contents(&text).iter().enumerate() {
                self.rewritten
                    .resize(self.rewritten.len().max(nth + 1), Vec::new());
                self.rewritten[nth].push(Setting::rewritten(&path, other, scratch)?);
            }
        }
        Ok(())
    }
}

/// A path belongs to the longest of these that it is in, and of two alike to the later.
fn places(adapter: &Adapter, assets: &Assets) -> Vec<(PathBuf, Place)> {
    let (workspace, engine) = (&adapter.workspace, &adapter.engine);
    let mut all = Vec::from_iter(SYSTEM.split(' ').map(|it| (it.into(), Place::Given)));
    all.push((assets.top().to_owned(), Place::Other));
    all.push((std::env::temp_dir(), Place::Other));
    for (name, spelling) in HOMES {
        let pinned = engine.traits.env.get(name).map(Into::into);
        let folder = pinned.or(std::env::var_os(name)).map(PathBuf::from);
        let folder = folder.filter(|it| it.is_absolute() && it.parent().is_some());
        all.extend(folder.map(|it| (it, Place::Home(spelling))));
    }
    all.push((workspace.root.clone(), Place::Other));
    let built = [&workspace.target_dir, &engine.binary].map(PathBuf::clone);
    let built = built.into_iter().chain(files::cache_dir());
    all.extend(built.map(|it| (it, Place::Given)));
    let spellings = |(path, place): (PathBuf, Place)| {
        let real = dunce::canonicalize(&path).into_iter();
        real.chain([path]).map(move |it| (it, place))
    };
    all.into_iter().flat_map(spellings).collect()
}

/// The text as another player may have edited it, in ways that keep most formats readable.
fn other_contents(text: &str) -> Vec<String> {
    let lines = Vec::from_iter(text.split_inclusive('\n'));
    let (more, tenfold) = (
        |it: u64| it.saturating_add(1),
        |it: u64| it.saturating_mul(10).max(1),
    );
    let mut all = vec![
        edited(text, more),
        edited(text, tenfold),
        edited(text, |_| 0),
    ];
    let with_other_word = |line: &&str| match line.rfind(|it: char| it.is_ascii_alphabetic()) {
        Some(last) => [&line[..=last], &line[last + 1..]].join("x"),
        None => line.to_string(),
    };
    all.push(lines.iter().map(with_other_word).collect());
    let changed = (0..lines.len()).filter(|&at| edited(lines[at], tenfold) != lines[at]);
    all.extend(
        changed.take(MAX_LINES).map(|at| {
            lines[..at].concat() + &edited(lines[at], tenfold) + &lines[at + 1..].concat()
        }),
    );
    let mut seen = BTreeSet::from([text.to_owned()]);
    all.retain(|it| seen.insert(it.clone()));
    all
}

/// With each number changed, and each switch flipped.
fn edited(text: &str, change: fn(u64) -> u64) -> String {
    const SWITCHES: [&str; 6] = ["true", "false", "on", "off", "yes", "no"];
    let is_between = |it: char| !it.is_alphanumeric() && it != '_';
    let edit = |piece: &str| {
        let (word, rest) = piece.split_at(piece.trim_end_matches(is_between).len());
        match (word.parse(), SWITCHES.iter().position(|it| *it == word)) {
            (Ok(number), _) => format!("{}{rest}", change(number)),
            (_, Some(at)) => format!("{}{rest}", SWITCHES[at ^ 1]),
            _ => piece.to_owned(),
        }
    };
    text.split_inclusive(is_between).map(edit).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_switches_and_words_are_edited_all_at_once_and_line_by_line() {
        assert_eq!(
            other_contents("p1_view = 40\nfog = \"on\" é"),
            [
                "p1_view = 41\nfog = \"off\" é",
                "p1_view = 400\nfog = \"off\" é",
                "p1_view = 0\nfog = \"off\" é",
                "p1_viewx = 40\nfog = \"onx\" é",
                "p1_view = 400\nfog = \"on\" é",
                "p1_view = 40\nfog = \"off\" é",
            ]
        );
        assert_eq!(other_contents("\n"), [""; 0]);
    }
}
