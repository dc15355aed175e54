//! What messages call this program, so that a user can paste the commands that they suggest.

use std::fmt;
use std::sync::OnceLock;

pub static PROGRAM: Program = Program(OnceLock::new());

pub struct Program(OnceLock<&'static str>);

impl Program {
    /// Says how the user started it.
    pub fn set(&self, name: &'static str) {
        self.0.get_or_init(|| name);
    }

    /// The program with these arguments, quoted for a POSIX shell.
    pub fn line<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> String {
        format!("{self} {}", shlex::try_join(arguments).unwrap_or_default())
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.get().unwrap_or(&"driftless"))
    }
}
