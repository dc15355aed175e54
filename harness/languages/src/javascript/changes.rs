//! What has changed since a release: `analysis/changes.ts` compares the syntax trees of the two bundles.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

use driftless_core::error::{Error, Result};
use driftless_core::language::changes::{
    self, Change, ChangeKind, Changes, Goal, Need, Probe, Prober, Since, Tree, Users,
};
use driftless_core::language::{Engine, Say};
use driftless_core::os::files;
use serde::Deserialize;
use serde_json::json;

use super::bundle::{Built, Variant};
use super::coverage;
use super::tools::{self, Scripts};
use super::workspace::JsWorkspace;

const TREES: [Tree; 2] = [Tree::Release, Tree::Working];

#[derive(Deserialize)]
struct Compared {
    changes: Vec<Listed>,
    literals: Vec<String>,
    /// The code of each tree, with the probes that the needs name.
    probed: [String; 2],
}

#[derive(Deserialize)]
struct Listed {
    kind: String,
    file: String,
    line: u32,
    names: Vec<String>,
    within: Vec<(String, u32, u32)>,
    is_removed: bool,
    key: String,
    users: ListedUsers,
    needs: [Vec<(String, Vec<Probe>)>; 2],
}

#[derive(Deserialize)]
struct ListedUsers {
    named: BTreeSet<String>,
    has_others: bool,
}

struct Probed([Engine; 2]);

impl Prober for Probed {
    fn engine(&self, tree: Tree) -> Result<Engine> {
        Ok(self.0[usize::from(tree == Tree::Working)].clone())
    }
}

impl JsWorkspace {
    pub(super) fn changes_since(&self, since: &Since<'_>, say: Say<'_>) -> Result<Changes> {
        let mut by_files = changes::by_files(self, since)?;
        let release: &dyn Any = &*since.release.language;
        let Some(release) = release.downcast_ref::<Self>() else {
            return Ok(by_files);
        };
        let (compared, prober) = match self.compare(release, since, say) {
            Err(Error::Unable(why)) => {
                by_files.notes.push(format!(
                    "each changed file is unproven, since the code could not be compared: {why}"
                ));
                return Ok(by_files);
            }
            other => other?,
        };
        let mut list = Vec::from_iter(compared.changes.into_iter().map(|it| it.change(since)));
        // The trees show neither another runtime, nor the files that only another platform's bundle has.
        let elsewhere = &self.inputs(|it| it.inputs.files) - &since.engine.files;
        let names = BTreeSet::from_iter(elsewhere.iter().map(|it| files::relative(it, &self.root)));
        // Nor code that is loaded by its name, as a worker's is.
        let is_named = |file: &str| {
            let name = file.rsplit('/').next().unwrap_or(file);
            !since.engine.files.contains(&self.root.join(file))
                && compared.probed[1].contains(&format!("{name}\""))
        };
        let is_unseen = |it: &Change| {
            it.kind == ChangeKind::Dependency || names.contains(&it.file) || is_named(&it.file)
        };
        list.extend(by_files.list.drain(..).filter(is_unseen));
        Ok(Changes {
            list,
            literals: coverage::literals(&compared.literals),
            prober: Some(Box::new(prober)),
            ..by_files
        })
    }

    fn compare(
        &self,
        release: &Self,
        since: &Since<'_>,
        say: Say<'_>,
    ) -> Result<(Compared, Probed)> {
        let [old, new] = [
            release.host(Variant::Listed, say)?,
            self.host(Variant::Listed, say)?,
        ];
        let listing = |it: &Built| it.folder.join("listing.json");
        let job = json!({ "release": listing(&old).to_str(), "working": listing(&new).to_str() });
        let scripts = Scripts::new(
            &self.target_dir.join("driftless"),
            &tools::node(&self.root)?,
        )?;
        let compared: Compared = scripts.run("compare.mjs", job, true, say)?;
        let probed = |workspace: &Self, plain: &Engine, built: &Built, code: &str| {
            let built = workspace.with_code(built, code)?;
            Ok::<_, Error>(Engine {
                binary: built.folder.join("main.mjs"),
                in_use: Some(Arc::clone(&built.in_use)),
                ..plain.clone()
            })
        };
        let engines = [
            probed(release, since.released, &old, &compared.probed[0])?,
            probed(self, since.engine, &new, &compared.probed[1])?,
        ];
        Ok((compared, Probed(engines)))
    }
}

impl Listed {
    fn change(self, since: &Since<'_>) -> Change {
        let root = if self.is_removed {
            &since.released.root
        } else {
            &since.engine.root
        };
        let text = std::fs::read_to_string(root.join(&self.file)).unwrap_or_default();
        let line = (1..).zip(text.lines()).find(|it| it.0 == self.line);
        let kind = match self.kind.as_str() {
            "Code" => ChangeKind::Code,
            "Dependency" => ChangeKind::Dependency,
            "Limit" => ChangeKind::Limit,
            "Value" => ChangeKind::Value,
            _ => ChangeKind::Source,
        };
        let need = |tree, (goal, probes): (String, _)| Need {
            goal: match goal.as_str() {
                "Ran" => Goal::Ran,
                "Branch" => Goal::Branch,
                "Boundary" => Goal::Boundary,
                "Callee" => Goal::Callee,
                _ => Goal::State,
            },
            tree,
            probes,
        };
        let needs = TREES
            .into_iter()
            .zip(self.needs)
            .flat_map(|(tree, all)| all.into_iter().map(move |it| need(tree, it)));
        let key = changes::key(&self.key);
        Change {
            code: line.map_or("its code differs".to_owned(), |it| {
                it.1.trim().chars().take(200).collect()
            }),
            function: self.names.last().cloned().unwrap_or_default(),
            path: self.names.join("::"),
            within: self
                .within
                .into_iter()
                .map(|(file, first, last)| (file, first..=last))
                .collect(),
            source_key: key.clone(),
            users: Users {
                named: self.users.named,
                has_others: self.users.has_others,
            },
            needs: needs.collect(),
            file: self.file,
            line: self.line,
            is_removed: self.is_removed,
            kind,
            key,
            ..Change::default()
        }
    }
}
