//! Known differences that the user has accepted, in `[[package.metadata.driftless.accept]]`.

use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::mode::Mode;
use super::run::{Failure, Run};
use crate::program::PROGRAM;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Written")]
pub struct Accept {
    pub simulation: String,
    /// A path without indexes. With none, those runs may differ in any way.
    pub field: Option<String>,
    /// At least one of these two is set, unless there is a folder or a crash.
    pub mode: Option<Mode>,
    pub platform: Option<String>,
    /// A player's folder, as in `~/.config/game`, in which the engine may look for files in vain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// A crash that a search may meet: its `file:line`, or a part of its message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crash: Option<String>,
    pub reason: String,
}

/// An entry as the manifest has it, before it is validated.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    simulation: String,
    field: Option<String>,
    mode: Option<String>,
    platform: Option<String>,
    folder: Option<String>,
    crash: Option<String>,
    reason: String,
}

impl TryFrom<Written> for Accept {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let trimmed = |text: String| text.trim().to_owned();
        let simulation = trimmed(written.simulation);
        let bad = |cause: &str| format!("the `accept` entry for `{simulation}` {cause}");
        let mode = |name: String| {
            Mode::from_str(name.trim(), true).map_err(|_| {
                bad(&format!(
                    "has the unknown mode `{name}`; `{PROGRAM} check --help` lists them"
                ))
            })
        };
        let accept = Self {
            simulation: simulation.clone(),
            field: written.field.map(trimmed),
            mode: written.mode.map(mode).transpose()?,
            platform: written.platform.map(trimmed),
            folder: written.folder.map(trimmed),
            crash: written.crash.map(trimmed),
            reason: trimmed(written.reason),
        };
        let is_no_path =
            |field: &String| field.contains('[') || field.split('.').any(str::is_empty);
        let cause = match (accept.mode, &accept.platform) {
            _ if accept
                .folder
                .as_ref()
                .is_some_and(|it| !it.starts_with('~')) =>
            {
                "needs a `folder` as the gap spells it, such as `~/.config/game`"
            }
            _ if accept.crash.as_ref().is_some_and(String::is_empty) => {
                "needs a `crash` that is a line, as in `src/rules.rs:48`, or a part of the message"
            }
            (mode, platform)
                if accept.crash.is_some()
                    && (mode.is_some()
                        || platform.is_some()
                        || accept.field.is_some()
                        || accept.folder.is_some()) =>
            {
                "has a `crash`, and so can have no `mode`, `platform`, `field` or `folder`"
            }
            (None, None) if accept.folder.is_none() && accept.crash.is_none() => {
                "needs a `mode` or a `platform`"
            }
            (mode, platform)
                if accept.folder.is_some()
                    && (mode.is_some() || platform.is_some() || accept.field.is_some()) =>
            {
                "has a `folder`, and so can have no `mode`, `platform` or `field`"
            }
            (Some(Mode::Plain | Mode::Repeated), _) => {
                "cannot accept that mode, since a state that does not repeat can have no golden; \
                 leave the field out of `state`"
            }
            _ if accept.field.as_ref().is_some_and(is_no_path) => {
                "needs a `field` without indexes, as in `units.heat`"
            }
            _ if accept.reason.is_empty() => "needs a `reason`",
            _ => return Ok(accept),
        };
        Err(bad(cause))
    }
}

impl Accept {
    /// A resumed run is restored too, and belongs to both of its platforms. No entry excuses a
    /// difference from another revision.
    pub fn covers(&self, simulation: &str, run: &Run) -> bool {
        let has_mode =
            |mode| mode == run.mode || (mode, run.mode) == (Mode::Restored, Mode::Resumed);
        let has_platform =
            |name: &String| *name == run.platform || run.saved_on.as_ref() == Some(name);
        self.simulation == simulation
            && self.folder.is_none()
            && self.crash.is_none()
            && self.mode.is_none_or(has_mode)
            && self.platform.as_ref().is_none_or(has_platform)
            && run.revision.is_none()
            && run.saved_by.is_none()
            && run.mode != Mode::Repeated
    }

    pub fn covers_crash(&self, simulation: &str, failure: &Failure) -> bool {
        let line = failure
            .site
            .as_ref()
            .map(|it| format!("{}:{}", it.file, it.line));
        let names_it = |crash: &String| {
            let is_its_line = |line: &String| format!("/{line}").ends_with(&format!("/{crash}"));
            line.as_ref().is_some_and(is_its_line) || failure.message.contains(crash)
        };
        self.simulation == simulation && self.crash.as_ref().is_some_and(names_it)
    }
}

/// As in `nes: bus.apu in mode restored`.
impl fmt::Display for Accept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(folder) = &self.folder {
            return write!(f, "{}: missing files in {folder}", self.simulation);
        }
        if let Some(crash) = &self.crash {
            return write!(f, "{}: the crash `{crash}`", self.simulation);
        }
        let field = self.field.as_deref().unwrap_or("any difference");
        write!(f, "{}: {field}", self.simulation)?;
        if let Some(mode) = self.mode {
            write!(f, " in mode {mode}")?;
        }
        match &self.platform {
            Some(name) => write!(f, " on {name}"),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::finding::{Cause, Site};

    fn read(rest: &str) -> Result<Accept, String> {
        toml::from_str(&format!("simulation = 'nes'\n{rest}")).map_err(|error| error.to_string())
    }

    #[test]
    fn an_entry_that_says_too_little_or_the_impossible_is_refused() {
        for (rest, cause) in [
            ("reason = 'x'", "needs a `mode` or a `platform`"),
            ("mode = 'heap'\nreason = ' '", "needs a `reason`"),
            ("folder = 'saves'\nreason = 'x'", "as the gap spells it"),
            (
                "folder = '~'\nmode = 'heap'\nreason = 'x'",
                "can have no `mode`",
            ),
            ("crash = ' '\nreason = 'x'", "needs a `crash`"),
            (
                "crash = 'a.rs:1'\nmode = 'heap'\nreason = 'x'",
                "has a `crash`",
            ),
            ("mode = 'repeated'\nreason = 'x'", "can have no golden"),
            ("mode = 'restore'\nreason = 'x'", "unknown mode `restore`"),
            (
                "mode = 'heap'\nfield = 'units[0].x'\nreason = 'x'",
                "without indexes",
            ),
        ] {
            assert!(read(rest).unwrap_err().contains(cause), "{rest}");
        }
    }

    #[test]
    fn a_crash_is_covered_by_its_line_or_its_message_and_excuses_no_difference() {
        let failure = Failure {
            site: Some(Site {
                file: "engine/src/cpu.rs".into(),
                line: 48,
                function: None,
            }),
            ..Failure::new(Cause::Crash, "it panicked: bad opcode 2".into())
        };
        let entry = |crash| read(&format!("crash = '{crash}'\nreason = 'x'")).unwrap();
        let crashes = [
            "engine/src/cpu.rs:48",
            "cpu.rs:48",
            "bad opcode",
            "cpu.rs:4",
            "pu.rs:48",
            "bad address",
        ];
        assert_eq!(
            crashes.map(|crash| entry(crash).covers_crash("nes", &failure)),
            [true, true, true, false, false, false]
        );
        assert!(!entry("bad opcode").covers_crash("snes", &failure));
        assert!(!entry("bad opcode").covers("nes", &Run::plain("wasm")));
    }

    #[test]
    fn an_entry_covers_only_its_own_runs() {
        let restored = read("mode = ' Restored'\nreason = 'x'").unwrap();
        let covers = |mode| restored.covers("nes", &Run::plain("host").in_mode(mode));
        assert_eq!(
            [Mode::Restored, Mode::Resumed, Mode::Rollback].map(covers),
            [true, true, false]
        );
        assert!(!restored.covers("snes", &Run::plain("host").in_mode(Mode::Restored)));
        assert!(!restored.covers("nes", &Run::plain("host").resumed_from("v1")));
    }
}
