//! What the user sets for a whole workspace.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use crate::model::accept::Accept;

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    #[serde(deserialize_with = "one_or_many")]
    pub ships: Vec<String>,
    pub accept: Vec<Accept>,
    pub accept_features: Vec<String>,
    /// Modules, functions, folders and files that are no part of any simulation.
    pub outside: Vec<String>,
    pub release_tags: Option<String>,
    pub renamed: BTreeMap<String, BTreeMap<String, String>>,
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(
        untagged,
        expecting = "`ships` must be a package's name or a list of names"
    )]
    enum Names {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Names::deserialize(deserializer)? {
        Names::One(name) => vec![name],
        Names::Many(names) => names,
    })
}
