//! The golden package's manifest, and its place in the workspace's.

use driftless_core::error::{Error, Result};
use toml_edit::{Array, DocumentMut, InlineTable, Item, TableLike, Value, value};

use super::origin::{BEVY_FOLDER, LIBRARY_FOLDER};
use super::project::{Engine, Framework, route};
use super::{LibraryOrigin, Project};

const GOLDEN: &str = include_str!("../../../templates/init/golden.toml");
const FOR_WEB: &str =
    "\n[target.'cfg(all(target_family = \"wasm\", target_os = \"unknown\"))'.dependencies]\n";

pub(super) fn golden(project: &Project, origin: &LibraryOrigin) -> String {
    let (folder, mut for_web) = (project.root.join("golden"), String::new());
    let mut manifest: DocumentMut = GOLDEN.parse().expect("a valid template");
    manifest["package"]["name"] = value(&project.golden);
    let ships = Array::from_iter(&project.ships);
    manifest["package"]["metadata"]["driftless"]["ships"] = value(ships);
    manifest["dependencies"]["driftless"] =
        value(origin.dependency(LIBRARY_FOLDER, &folder, &project.top));
    let bevy_crates = project.framework.crates();
    if !bevy_crates.is_empty() {
        let mut library = origin.dependency(BEVY_FOLDER, &folder, &project.top);
        if project.framework == Framework::BevyGgrs {
            library.insert("features", Array::from_iter(["ggrs"]).into());
        }
        manifest["dependencies"]["driftless-bevy"] = value(library);
        for_web = FOR_WEB.to_owned();
        for each in bevy_crates {
            let (name, version, feature) = (each.name, each.version, each.web_feature);
            for_web += &format!(
                "{name} = {{ version = \"{version}\", default-features = false, \
                 features = [\"{feature}\"] }}\n"
            );
            let keys = [
                ("version", Value::from(version)),
                ("default-features", false.into()),
            ];
            manifest["dependencies"][name] = value(InlineTable::from_iter(keys));
        }
        if !project.bevy_features.is_empty() {
            let features = Array::from_iter(project.bevy_features.iter().copied());
            manifest["dependencies"]["bevy"]["features"] = value(features);
        }
    }
    if let Some(engine @ Engine { features, .. }) = &project.engine {
        let mut dependency = InlineTable::from_iter([("path", route(&folder, &engine.folder))]);
        if !engine.default_features {
            dependency.insert("default-features", false.into());
        }
        if !features.is_empty() {
            dependency.insert("features", Array::from_iter(features).into());
        }
        manifest["dependencies"][&engine.name] = value(dependency);
    }
    manifest.to_string() + &for_web
}

/// The root manifest with `golden` as a member. `vendored` is a checkout of driftless under it.
pub(super) fn with_golden(text: &str, vendored: Option<&str>) -> Result<String> {
    let bad = |cause: String| Error::Input(format!("Cargo.toml: {cause}"));
    let parse = |text: &str| {
        text.parse::<DocumentMut>()
            .map_err(|it| bad(it.to_string()))
    };
    let mut manifest = parse(text)?;
    if !manifest.contains_key("workspace") {
        // As text, so that a comment at the end stays with the table that it is in.
        let gap = if text.ends_with('\n') { "\n" } else { "\n\n" };
        manifest = parse(&format!("{text}{gap}[workspace]\n"))?;
    }
    let workspace = manifest["workspace"].as_table_like_mut();
    let workspace = workspace.ok_or_else(|| bad("`workspace` is not a table".into()))?;
    let members = workspace.get("members").and_then(Item::as_array);
    let is_everything = |member: &Value| matches!(member.as_str(), Some("*" | "*/" | "./*"));
    // Cargo would look for a package in each new folder, and claim a path dependency as a member.
    let has_star = members.is_some_and(|members| members.iter().any(is_everything));
    let strays = has_star.then_some(["platforms", ".github"]);
    list(workspace, "members", "golden");
    for folder in strays.into_iter().flatten().chain(vendored) {
        list(workspace, "exclude", folder);
    }
    Ok(manifest.to_string())
}

/// Adds `entry` to an array, laid out like the one before it.
fn list(table: &mut dyn TableLike, key: &str, entry: &str) {
    let item = table.entry(key).or_insert(value(Array::new()));
    let Some(array) = item.as_array_mut() else {
        return;
    };
    if array.iter().any(|each| each.as_str() == Some(entry)) {
        return;
    }
    let raw = |text: Option<&toml_edit::RawString>| {
        text.and_then(|it| it.as_str()).unwrap_or("").to_owned()
    };
    // What stands between the last entry and the bracket: space, and perhaps a comment.
    let (mut lead, mut tail) = (String::new(), raw(Some(array.trailing())));
    if let Some(last) = array.iter_mut().last() {
        lead = raw(last.decor().prefix());
        tail = raw(last.decor().suffix()) + &tail;
        last.decor_mut().set_suffix("");
    }
    let (comment, end) = tail.split_at(tail.rfind('\n').unwrap_or(0));
    let before = match lead.rfind('\n') {
        Some(start) => format!("{comment}{}", &lead[start..]),
        None if !comment.is_empty() => format!("{comment}\n    "),
        None if array.is_empty() => String::new(),
        None => " ".to_owned(),
    };
    array.push_formatted(Value::from(entry).decorated(before, ""));
    array.set_trailing(end);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn golden_joins_the_members_in_their_own_layout() {
        for (before, after) in [
            ("[]", r#"["golden"]"#),
            ("['a/*']  # all", r#"['a/*', "golden"]  # all"#),
            ("[ 'a' ]", r#"[ 'a', "golden" ]"#),
            ("[\n\t'a', # why\n]", "[\n\t'a', # why\n\t\"golden\",\n]"),
            ("[\n  'a' # why\n]", "[\n  'a', # why\n  \"golden\"\n]"),
            ("['golden']", "['golden']"),
        ] {
            let manifest =
                |members| format!("# top\n[workspace]\nmembers  =  {members}\n\n# end\n");
            assert_eq!(with_golden(&manifest(before), None), Ok(manifest(after)));
        }
    }

    #[test]
    fn a_package_becomes_a_workspace_below_its_last_line() {
        let package = "[package]\nname = 'a'\n[dependencies]\n# b = '1'";
        let expected = format!("{package}\n\n[workspace]\nmembers = [\"golden\"]\n");
        assert_eq!(with_golden(package, None), Ok(expected));
    }

    #[test]
    fn folders_that_are_no_members_are_excluded_where_cargo_would_take_them() {
        let edited = with_golden("[workspace]\nmembers = ['*']\n", Some("vendor/x")).unwrap();
        assert!(edited.contains(r#"exclude = ["platforms", ".github", "vendor/x"]"#));
    }
}
