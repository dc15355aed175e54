//! A command that plays one case under a debugger, and stops before a tick.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use driftless::protocol::{Capability, PlayMode, PlayOptions, Request};
use sha2::{Digest, Sha256};

use super::Adapter;
use super::guest::write_requests;
use super::live::{Play, resume};
use crate::error::{Error, Result};
use crate::language::BuildKind;
use crate::model::scenario::Case;
use crate::progress::Progress;
use crate::run::{ModeSpec, Side};

/// The library's function that is called before the tick.
const BREAKPOINT: &str = "before_the_tick";

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Debugger {
    Gdb,
    Lldb,
}

impl Debugger {
    /// A line for a POSIX shell. The requests that the adapter reads are left in a file.
    pub fn command(
        self,
        side: &Side,
        case: &Case,
        tick: u64,
        progress: &dyn Progress,
    ) -> Result<String> {
        let name = side.run();
        let is_direct = |adapter: &&Arc<Adapter>| adapter.engine.traits.runner.is_empty();
        let Some(adapter) = side.adapter().filter(is_direct) else {
            return Err(Error::Input(format!(
                "{name} is started through a runner, which a debugger cannot follow; \
                 choose a platform that runs directly"
            )));
        };
        let adapter = adapter.built_as(BuildKind::TRACED, progress)?;
        if !adapter.has(Capability::Pause) {
            return Err(Error::Unable(format!(
                "the driftless library of {name} is too old to stop before a tick"
            )));
        }
        let options = PlayOptions {
            pause: Some(tick),
            ..side.spec.options(&case.script)
        };
        let script = side.spec.script(&case.script);
        if !options.variations.files.is_empty() {
            return Err(Error::Input(format!(
                "{name} needs files that last only as long as this command; \
                 change the file that the finding names, and leave out --mode"
            )));
        }
        let earlier = side.spec.prelude().iter();
        let earlier = earlier.map(|it| Play::new(it, PlayOptions::new(PlayMode::Plain)));
        let mut plays = Vec::from_iter(earlier.chain([Play::new(&script, options)]));
        if let Some(saver) = side.spec.saver()
            && (tick <= case.script.ticks / 2 || resume(saver, &mut plays, &side.limits)?.is_some())
        {
            return Err(Error::Input(format!(
                "{name} starts from a save made halfway, and does not play tick {tick}"
            )));
        }
        let requests = save_requests(&adapter, &plays, &side.limits.scratch)?;

        let mut command = adapter.engine.command();
        side.spec.adjust(&mut command);
        adapter.preload(&mut command, plays.iter().map(|it| &it.options), false)?;
        // The CLI's hidden command keeps the engine's writes in.
        let own = std::env::current_exe()
            .map_err(|error| Error::io("find", "this program".as_ref(), error))?;
        let mut words = vec![own.display().to_string(), "isolated".to_owned()];
        words.extend(surroundings(&command, &side.spec));
        words.extend(self.words(&quoted([requests.display().to_string()])?));
        words.push(adapter.engine.binary.display().to_string());
        let root = quoted([adapter.engine.root.display().to_string()])?;
        Ok(format!("(cd {root} && {})", quoted(words)?))
    }

    /// Standard output is dropped, since it carries the adapter's binary replies.
    fn words(self, requests: &str) -> [String; 5] {
        match self {
            Self::Gdb => [
                "gdb".into(),
                "-ex".into(),
                format!("rbreak {BREAKPOINT}"),
                "-ex".into(),
                format!("run < {requests} > /dev/null"),
            ],
            Self::Lldb => [
                "lldb".into(),
                "-o".into(),
                format!("breakpoint set -r {BREAKPOINT}"),
                "-o".into(),
                format!("process launch -i {requests} -o /dev/null"),
            ],
        }
    }
}

/// Writes the file that the adapter reads as its standard input.
fn save_requests(adapter: &Adapter, plays: &[Play], scratch: &Path) -> Result<PathBuf> {
    let request = |play: &Play| Request::play(play.script, &play.options, adapter.version);
    let requests = Vec::from_iter(plays.iter().map(request));
    let hash = hex::encode(&Sha256::digest(requests.concat())[..4]);
    let path = scratch.join(format!("debug-{hash}.requests"));
    File::create(&path)
        .and_then(|file| write_requests(file, &requests))
        .map_err(|error| Error::io("write", &path, error))?;
    Ok(path)
}

/// The words before the debugger's own, which give it the run's variables and cores.
fn surroundings(command: &Command, spec: &ModeSpec) -> Vec<String> {
    let (mut removed, mut set) = (Vec::new(), Vec::new());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => set.push(format!("{}={}", name.display(), value.display())),
            None if std::env::var_os(name).is_some() => {
                removed.extend(["-u".to_owned(), name.display().to_string()]);
            }
            None => {}
        }
    }
    let mut words = [removed, set].concat();
    if !words.is_empty() {
        words.insert(0, "env".to_owned());
    }
    if cfg!(target_os = "linux") && spec.is_on_one_core() {
        words.extend(["taskset", "-c", "0"].map(str::to_owned));
    }
    words
}

fn quoted(words: impl IntoIterator<Item = String>) -> Result<String> {
    let words = Vec::from_iter(words);
    shlex::try_join(words.iter().map(String::as_str))
        .map_err(|error| Error::Unable(format!("cannot spell the command for a shell: {error}")))
}
