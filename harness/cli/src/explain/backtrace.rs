//! Finding the engine's own line in a backtrace.

use std::path::{Path, PathBuf};

use crate::model::finding::Site;
use crate::os::files;

/// The engine's own code: the workspace's root, and the folders of its packages.
pub(super) struct UserCode {
    pub(super) root: PathBuf,
    pub(super) folders: Vec<PathBuf>,
}

struct Frame<'a> {
    symbol: &'a str,
    /// None where the optimiser has merged the code of two lines.
    place: Option<(PathBuf, u32)>,
}

impl UserCode {
    /// The innermost frame in the engine's own code.
    pub(super) fn caller(&self, backtrace: &str) -> Option<Site> {
        self.site(
            self.frames(backtrace)
                .iter()
                .find(|frame| self.may_own(frame))?,
        )
    }

    /// The innermost frame outside the generator, whose own methods are the same for every draw.
    pub(super) fn drawer(&self, backtrace: &str) -> Option<Site> {
        let frames = self.frames(backtrace);
        let (generator, callers) = frames.split_first()?;
        // The generator's own frame may lie in our macro.
        let callers: Vec<_> = callers.iter().filter(|frame| self.may_own(frame)).collect();
        let generator = split(generator.symbol).0;
        let is_type = generator
            .rsplit("::")
            .next()?
            .starts_with(char::is_uppercase);
        let outside = |frame: &&&Frame<'_>| !is_type || split(frame.symbol).0 != generator;
        self.site(callers.iter().find(outside).or(callers.first())?)
    }

    fn may_own(&self, frame: &Frame<'_>) -> bool {
        let is_inside =
            |(file, _): &(PathBuf, u32)| self.folders.iter().any(|folder| file.starts_with(folder));
        frame.place.as_ref().is_none_or(is_inside)
    }

    /// The frames above the adapter's loop, without ours and the standard library's.
    fn frames<'a>(&self, backtrace: &'a str) -> Vec<Frame<'a>> {
        let mut frames: Vec<Frame<'a>> = Vec::new();
        for line in backtrace.lines().map(str::trim) {
            match (line.strip_prefix("at "), frames.last_mut()) {
                (Some(place), Some(frame)) => {
                    let absolute = |file| self.root.join(file).components().collect();
                    frame.place = file_and_line(place).map(|(file, line)| (absolute(file), line));
                }
                _ => {
                    let symbol = line.split_once(": ").map_or(line, |(_, symbol)| symbol);
                    frames.push(Frame {
                        symbol,
                        place: None,
                    });
                }
            }
        }
        let is_foreign = |frame: &Frame<'_>| {
            let library = split(frame.symbol).0.split("::").next().unwrap_or_default();
            ["", "driftless", "std", "core", "alloc"].contains(&library)
        };
        let in_engine = |frame: &Frame<'_>| !split(frame.symbol).0.starts_with("driftless::guest");
        frames
            .into_iter()
            .take_while(in_engine)
            .filter(|frame| !is_foreign(frame))
            .collect()
    }

    fn site(&self, frame: &Frame<'_>) -> Option<Site> {
        let (file, line) = frame.place.as_ref().filter(|place| place.1 > 0)?;
        Some(Site {
            file: files::relative(file, &self.root),
            line: *line,
            function: Some(split(frame.symbol).1.to_owned()),
        })
    }
}

/// Reads `src/a.rs:12` or `src/a.rs:12:5`.
fn file_and_line(place: &str) -> Option<(&Path, u32)> {
    let (rest, last) = place.rsplit_once(':')?;
    match rest
        .rsplit_once(':')
        .map(|(file, line)| (file, line.parse()))
    {
        Some((file, Ok(line))) => Some((Path::new(file), line)),
        _ => Some((Path::new(rest), last.parse().ok()?)),
    }
}

/// A symbol's type or module, and its function, as from `<game::Rng as Trait>::next::{{closure}}`.
fn split(symbol: &str) -> (&str, &str) {
    let symbol = symbol.split("::{").next().unwrap_or(symbol);
    let symbol = symbol.split("::<").next().unwrap_or(symbol);
    let (owner, function) = symbol.rsplit_once("::").unwrap_or(("", symbol));
    let owner = owner.trim_start_matches(['<', '&']);
    (
        owner.split([' ', '<', '>']).next().unwrap_or(owner),
        function,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_drawer_is_the_first_frame_outside_the_generator() {
        let backtrace = "
   0: driftless::trace::drawn
             at ./vendor/driftless/src/trace.rs:39:9
   1: <game::Dice as rand_core::RngCore>::next_u32
             at ./game/src/dice.rs:5:1
   2: rand::Rng::gen_range
             at /registry/rand/src/rng.rs:130:9
   3: game::Dice::below
             at ./game/src/dice.rs:20:9
   4: game::loot::roll_drop::{{closure}}
             at ./game/src/loot.rs:57:13
   5: driftless::guest::play::play
             at /library/src/guest/play.rs:1:1";
        let root = PathBuf::from("/project");
        let sources = UserCode {
            folders: vec![root.clone()],
            root,
        };
        assert_eq!(
            sources.drawer(backtrace).unwrap().to_string(),
            "game/src/loot.rs:57, in roll_drop"
        );
        assert_eq!(
            sources.caller(backtrace).unwrap().to_string(),
            "game/src/dice.rs:5, in next_u32"
        );
        let in_macro = backtrace.replace("./game/src/dice.rs:5:1", "/library/src/trace.rs:85:17");
        assert_eq!(sources.drawer(&in_macro), sources.drawer(backtrace));
        let merged = backtrace
            .replace("at ./game/src/loot.rs:57:13", "")
            .replace("driftless::guest", "game");
        assert_eq!(sources.drawer(&merged.replace("/library", ".")), None);
    }
}
