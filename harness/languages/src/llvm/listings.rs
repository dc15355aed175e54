//! Two revisions' IR, with probes in it, and the engines that are linked from that.

use std::path::{Path, PathBuf};

use driftless_core::error::Result;
use driftless_core::language::Engine;
use driftless_core::language::changes::{Prober, Tree};
use driftless_core::os::files;
use driftless_core::os::scratch::ScratchFolder;
use rayon::prelude::*;

/// One revision's modules, which its language knows how to compile and link.
pub(crate) trait Linkable: Send + Sync {
    fn texts(&self) -> &[String];

    fn compile(&self, module: &Path, object: &Path) -> Result<()>;

    /// There is an object for each text. The binary goes into `folder`.
    fn link(&self, objects: Vec<PathBuf>, folder: &Path) -> Result<Engine>;
}

pub(crate) struct Listings<L> {
    /// The release's, and the working tree's.
    pub(crate) both: [L; 2],
    pub(crate) folder: ScratchFolder,
}

impl<L: Linkable> Prober for Listings<L> {
    fn engine(&self, tree: Tree) -> Result<Engine> {
        let side = usize::from(tree == Tree::Working);
        let (listing, folder) = (&self.both[side], self.folder.path().join(side.to_string()));
        let compile = |(number, text): (usize, &String)| {
            let [module, object] = ["ll", "o"].map(|it| folder.join(format!("{number}.{it}")));
            files::write(&module, text)?;
            listing.compile(&module, &object).map(|()| object)
        };
        let objects = listing.texts().par_iter().enumerate().map(compile);
        listing.link(objects.collect::<Result<_>>()?, &folder)
    }
}
