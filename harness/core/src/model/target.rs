//! What a target's name says about where its binaries run.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Linux,
    Windows,
    MacOs,
    Wasi,
    /// WebAssembly with no system, as in a browser.
    Web,
    Other,
}

/// A target's name, such as `aarch64-unknown-linux-gnu`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Triple<'a>(pub &'a str);

impl<'a> Triple<'a> {
    pub fn arch(self) -> &'a str {
        self.0.split('-').next().unwrap_or_default()
    }

    pub fn system(self) -> System {
        let has = |part: &str| self.0.split('-').skip(1).any(|word| word.starts_with(part));
        match self.0 {
            "wasm32-unknown-unknown" => System::Web,
            _ if has("android") => System::Other,
            _ if has("linux") => System::Linux,
            _ if has("windows") => System::Windows,
            _ if has("darwin") => System::MacOs,
            _ if has("wasi") => System::Wasi,
            _ => System::Other,
        }
    }

    /// Whether Node starts its binaries, unless a platform has a runner.
    pub fn is_for_node(self) -> bool {
        matches!(self.system(), System::Wasi | System::Web)
    }

    /// Whether this host starts binaries for `target` with no help.
    pub fn runs(self, target: Triple) -> bool {
        let same_system = self.system() == target.system() && self.system() != System::Other;
        let same_arch = self.arch() == target.arch()
            || (self.system() == System::Windows && self.extends(target));
        self == target || (same_system && same_arch)
    }

    /// Whether `target` is meant for another kind of machine, which starts it with no help. A
    /// Linux target on Linux is not: an emulator runs it there.
    pub fn leaves_to_another_host(self, target: Triple) -> bool {
        match target.system() {
            System::Windows | System::MacOs => true,
            System::Linux => self.system() != System::Linux,
            System::Wasi | System::Web | System::Other => false,
        }
    }

    /// Whether `target` is the 32-bit mode of this host's processor.
    pub fn extends(self, target: Triple) -> bool {
        self.arch() == "x86_64" && matches!(target.arch(), "i586" | "i686")
    }
}
