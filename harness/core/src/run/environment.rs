//! What mode `environment` changes, and the changes that it makes without having seen a read.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::os::files;
use crate::os::sandbox::Overlay;
use crate::os::scratch::ScratchFolder;

/// A variable and its new value, or none to remove it.
pub type Variable = (OsString, Option<OsString>);

/// One thing that another player's machine has otherwise.
#[derive(Clone, Debug)]
pub enum Setting {
    Variable(Variable),
    /// A file, and the folder that holds its other contents. With none, it is absent.
    File(PathBuf, Option<Arc<ScratchFolder>>),
}

/// The name of a file's other contents in their folder.
const CONTENTS: &str = "contents";
/// Prefixes of the variables that a program or its runner needs in order to start.
const KEPT: &str = "PATH HOME TMP TEMP LD_ DYLD_ SYSTEM WINDIR USERPROFILE APPDATA LOCALAPPDATA \
                    COMSPEC XDG_ LLVM_PROFILE_FILE GLIBC_TUNABLES";
/// The C library reads these on the engine's behalf, where the shim does not see it.
const LOCALE: &str = "LANG=tr_TR.UTF-8 LANGUAGE=tr LC_ALL=tr_TR.UTF-8 TZ=Pacific/Chatham";
/// For systems without the shim: another user, and verbose logging.
const GUESSED: &str =
    "USER=someone LOGNAME=someone HOSTNAME=elsewhere COLUMNS=53 RUST_LOG=trace DEBUG=1 VERBOSE=1";

/// What players have in a locale's variable. An engine falls back on its default for any other word.
const LOCALES: &str = "tr_TR de_DE sv_SE zh_CN fr_FR es_ES ja_JP ru_RU pt_BR ar_SA en_US";
const ZONES: &str = "Pacific/Chatham America/St_Johns Asia/Tokyo UTC";

/// The values that real players have, if this variable holds a locale or a time zone.
pub fn everyday_values(name: &str) -> Option<Vec<String>> {
    let is_locale = name.starts_with("LC_") || ["LANG", "LANGUAGE"].contains(&name);
    let locales = is_locale.then(|| LOCALES.split(' ').map(|it| format!("{it}.UTF-8")).collect());
    locales.or_else(|| (name == "TZ").then(|| ZONES.split(' ').map(str::to_owned).collect()))
}

impl Setting {
    /// A variable that nothing asks for, so that only a walk over all of them can tell.
    pub fn bystander() -> Self {
        Self::Variable(("A_PLAYERS_OWN_VARIABLE".into(), Some("1".into())))
    }

    pub fn rewritten(file: &Path, text: &str, scratch: &Path) -> Result<Self> {
        let folder = ScratchFolder::new(scratch);
        std::fs::create_dir_all(folder.path())
            .and_then(|()| std::fs::write(folder.path().join(CONTENTS), text))
            .map_err(|error| Error::io("write in", folder.path(), error))?;
        Ok(Self::File(file.to_owned(), Some(Arc::new(folder))))
    }

    pub fn variable(&self) -> Option<&Variable> {
        match self {
            Self::Variable(variable) => Some(variable),
            Self::File(..) => None,
        }
    }

    pub(super) fn file(&self) -> Option<&PathBuf> {
        match self {
            Self::File(path, _) => Some(path),
            Self::Variable(_) => None,
        }
    }

    /// Whether some players really have this, so that an engine may not refuse it.
    pub fn is_everyday(&self) -> bool {
        (self.variable()).is_some_and(|it| everyday_values(&it.0.to_string_lossy()).is_some())
    }

    pub(super) fn add_to(&self, overlay: &mut Overlay) {
        if let Self::File(path, folder) = self {
            let stand_in = folder.as_ref().map(|it| it.path().join(CONTENTS));
            overlay.files.push((path.clone(), stand_in));
            overlay.folders.extend(folder.clone());
        }
    }

    /// As in `without the variable LEVEL`. It holds no value, since that may be a secret.
    pub fn describe(&self, root: &Path) -> String {
        match self {
            Self::Variable((name, None)) => format!("without the variable {}", name.display()),
            Self::Variable((name, _)) => format!("with another value of {}", name.display()),
            Self::File(path, None) => format!("without {}", files::relative(path, root)),
            Self::File(path, _) => {
                format!("with other contents in {}", files::relative(path, root))
            }
        }
    }
}

/// The changes that turn this environment into a foreign one: another locale and time zone, and no
/// inherited variables. They also reach child processes, and an engine that walks over all variables.
pub fn foreign(sees_reads: bool) -> Vec<Setting> {
    let guessed = GUESSED.split(' ').filter(|_| !sees_reads);
    let pairs = LOCALE.split(' ').chain(guessed);
    let pairs = Vec::from_iter(pairs.filter_map(|it| it.split_once('=')));
    let is_kept = |name: &str| {
        KEPT.split(' ').any(|it| name.starts_with(it)) || pairs.iter().any(|it| it.0 == name)
    };
    let inherited = std::env::vars_os().map(|(name, _)| name);
    let removed = inherited.filter(|name| !is_kept(&name.to_string_lossy().to_uppercase()));
    // A variable that has the foreign value already is removed, so that it changes too.
    let foreign = |&(name, value): &(&str, &str)| {
        let is_set_already = std::env::var_os(name).is_some_and(|now| now == value);
        (name.into(), (!is_set_already).then(|| value.into()))
    };
    let all = pairs
        .iter()
        .map(foreign)
        .chain(removed.map(|it| (it, None)));
    all.map(Setting::Variable)
        .chain([Setting::bystander()])
        .collect()
}
