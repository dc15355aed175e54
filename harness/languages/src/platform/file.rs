//! The files in `platforms/`.

use std::collections::BTreeMap;

use driftless_core::error::{Error, Result};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

/// One way to build and start the engine.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Platform {
    #[serde(skip)]
    pub name: String,
    #[serde(deserialize_with = "word")]
    pub target: Option<String>,
    #[serde(deserialize_with = "word")]
    pub toolchain: Option<String>,
    #[serde(deserialize_with = "word")]
    pub profile: Option<String>,
    #[serde(deserialize_with = "program")]
    pub linker: Option<String>,
    /// What a JavaScript game runs in.
    #[serde(deserialize_with = "word")]
    pub runtime: Option<String>,
    /// The compilers of C and of C++.
    #[serde(deserialize_with = "program")]
    pub cc: Option<String>,
    #[serde(deserialize_with = "program")]
    pub cxx: Option<String>,
    /// For both of those, and for C++ alone.
    pub flags: Vec<String>,
    pub cxxflags: Vec<String>,
    #[serde(deserialize_with = "program")]
    pub preset: Option<String>,
    /// Further arguments for configuring.
    pub cmake: Vec<String>,
    pub runner: Vec<String>,
    pub rustflags: Vec<String>,
    pub features: Vec<String>,
    #[serde(deserialize_with = "variables")]
    pub env: BTreeMap<String, String>,
    /// The targets of the machines that may run the platform. Empty means all.
    #[serde(deserialize_with = "hosts")]
    pub hosts: Vec<String>,
    /// Debian packages that hold the linker and the runner.
    #[serde(deserialize_with = "words")]
    pub apt: Vec<String>,
}

/// The keys that one language has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keys {
    Cargo,
    JavaScript,
    Cmake,
}

impl Platform {
    /// Another language's key would change nothing, and the platform would pass for what it is not.
    pub fn require_only(&self, own: Keys) -> Result<()> {
        use Keys::{Cargo, Cmake, JavaScript};
        let keys: [(_, _, &[Keys]); 13] = [
            ("target", self.target.is_some(), &[Cargo, Cmake]),
            ("profile", self.profile.is_some(), &[Cargo, Cmake]),
            ("toolchain", self.toolchain.is_some(), &[Cargo]),
            ("linker", self.linker.is_some(), &[Cargo]),
            ("rustflags", !self.rustflags.is_empty(), &[Cargo]),
            ("features", !self.features.is_empty(), &[Cargo]),
            ("runtime", self.runtime.is_some(), &[JavaScript]),
            ("cc", self.cc.is_some(), &[Cmake]),
            ("cxx", self.cxx.is_some(), &[Cmake]),
            ("flags", !self.flags.is_empty(), &[Cmake]),
            ("cxxflags", !self.cxxflags.is_empty(), &[Cmake]),
            ("preset", self.preset.is_some(), &[Cmake]),
            ("cmake", !self.cmake.is_empty(), &[Cmake]),
        ];
        let Some((key, _, owners)) = keys.iter().find(|it| it.1 && !it.2.contains(&own)) else {
            return Ok(());
        };
        let language = match owners[0] {
            Cargo => "Rust",
            JavaScript => "JavaScript",
            Cmake => "C and C++",
        };
        let instead = match (own, owners[0]) {
            (Cargo, JavaScript) => "a Rust engine gets to a browser as `web`",
            (Cargo, _) => "use `rustflags`, `toolchain` or `linker`",
            (JavaScript, _) => "name a `runtime`",
            (Cmake, _) => "use `cc`, `cxx`, `flags`, `cxxflags`, `preset` or `cmake`",
        };
        Err(Error::Input(format!(
            "platforms/{}.toml: `{key}` is for {language}; {instead}",
            self.name
        )))
    }

    /// Reads `text` as the file `platforms/NAME.toml`.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        Self::parse_file(&format!("{name}.toml"), text)
    }

    /// Reads `text` as the file of this name in `platforms/`. Its stem names the platform.
    pub fn parse_file(file: &str, text: &str) -> Result<Self> {
        let name = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        if !is_safe_name(name) {
            let file = format!("platforms/{}", file.escape_debug());
            return Err(Error::Input(format!("{file}: rename the file; {WORD}")));
        }
        let platform: Self = toml::from_str(text)
            .map_err(|error| bad_toml(&format!("platforms/{file}"), text, &error))?;
        Ok(Self {
            name: name.to_owned(),
            ..platform
        })
    }

    pub fn profile(&self) -> &str {
        self.profile.as_deref().unwrap_or("release")
    }
}

/// The error for a file that the user has typed, with its line.
pub(crate) fn bad_toml(file: &str, text: &str, error: &toml::de::Error) -> Error {
    let before = text.bytes().take(error.span().map_or(0, |span| span.start));
    let line = before.filter(|&byte| byte == b'\n').count() + 1;
    Error::Input(format!("{file}:{line}: {}", error.message()))
}

const WORD: &str = "a name starts with a letter or digit, and may go on with `-`, `_` and `.`";

/// Whether `text` is safe as one folder's name and as one argument.
pub fn is_safe_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// These names become folders and arguments, where they must not act as paths or options.
fn checked<E: serde::de::Error>(text: String) -> Result<String, E> {
    // A plus is part of Debian's names, as in `g++`.
    if !is_safe_name(&text.replace('+', "-")) {
        return Err(E::custom(format!("{text:?} is not a name: {WORD}")));
    }
    Ok(text)
}

fn word<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    checked(String::deserialize(deserializer)?).map(Some)
}

fn program<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match String::deserialize(deserializer)? {
        text if text.trim().is_empty() => {
            Err(D::Error::custom("name a program, or leave the key out"))
        }
        text => Ok(Some(text)),
    }
}

fn words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Vec::deserialize(deserializer)?
        .into_iter()
        .map(checked)
        .collect()
}

/// A name such as `linux` would match no machine, and the platform would never be checked.
fn hosts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let hosts = words(deserializer)?;
    match hosts.iter().find(|host| host.split('-').count() < 3) {
        None => Ok(hosts),
        Some(host) => Err(D::Error::custom(format!(
            "{host:?} is not a host's target; write it in full, as `rustc -vV` prints it"
        ))),
    }
}

fn variables<'de, D: Deserializer<'de>>(de: D) -> Result<BTreeMap<String, String>, D::Error> {
    let variables = BTreeMap::<String, String>::deserialize(de)?;
    for (name, value) in &variables {
        if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
            return Err(D::Error::custom(format!(
                "{name:?} cannot be put in an environment"
            )));
        }
    }
    Ok(variables)
}

#[cfg(test)]
mod tests {
    use super::*;
    use driftless_core::os::files;

    fn load(files: &[(&str, &str)]) -> Result<Vec<Platform>> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            files::write(&root.path().join("platforms").join(name), text).unwrap();
        }
        Platform::load_all(root.path())
    }

    fn complaint(name: &str, text: &str) -> String {
        match load(&[(name, text)]) {
            Err(Error::Input(message)) => message,
            other => panic!("accepted: {other:?}"),
        }
    }

    #[test]
    fn host_comes_first_even_without_a_file() {
        let names = |files| Vec::from_iter(load(files).unwrap().into_iter().map(|p| p.name));
        assert_eq!(names(&[]), ["host"]);
        let files = [
            ("wasm.toml", ""),
            ("dev.toml", ""),
            ("README.md", "?"),
            (".#dev.toml", "?"),
        ];
        assert_eq!(names(&files), ["host", "dev", "wasm"]);
    }

    #[test]
    fn line_endings_and_a_byte_order_mark_change_nothing() {
        let plain = load(&[("a.toml", "profile = 'dev'\n[env]\nTZ = 'UTC'\n")]).unwrap();
        let windows = load(&[(
            "a.toml",
            "\u{feff}profile = 'dev'\r\n[env]\r\nTZ = 'UTC'\r\n",
        )]);
        assert_eq!(windows, Ok(plain));
    }

    #[test]
    fn a_mistake_is_reported_with_file_line_and_cause() {
        for (line, cause) in [
            ("rustflag = []", "unknown field `rustflag`"),
            ("name = 'other'", "unknown field `name`"),
            ("runner = 'qemu'", "expected a sequence"),
            ("toolchain = '../../bin'", "is not a name"),
            ("apt = ['--purge']", "is not a name"),
            ("hosts = ['linux']", "is not a host's target"),
            ("linker = ''", "name a program"),
            ("env = { 'A=B' = 'c' }", "cannot be put in an environment"),
        ] {
            let message = complaint("a.toml", &format!("# é\nprofile = 'dev'\n{line}\n"));
            assert!(message.starts_with("platforms/a.toml:3: "), "{message}");
            assert!(message.contains(cause), "{message}");
        }
    }

    #[test]
    fn a_name_that_a_shell_would_read_is_refused() {
        assert!(complaint("a; b.toml", "").contains("rename the file"));
    }
}
