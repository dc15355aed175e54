//! What the stand-in game of a project outside Cargo is called.

/// A package's name without its scope, in the letters that a simulation's name may have.
pub(crate) fn simulation_name(package: &str) -> String {
    let bare = package.rsplit('/').next().unwrap_or_default();
    let words = bare.split(|it: char| !it.is_alphanumeric() && it != '_');
    match Vec::from_iter(words.filter(|it| !it.is_empty())).join("-") {
        name if name.is_empty() => "game".to_owned(),
        name => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_package_gives_a_name_that_a_simulation_may_have() {
        let names = ["@studio/idle.js", "a---b", "\"", ""].map(simulation_name);
        assert_eq!(names, ["idle-js", "a-b", "game", "game"]);
    }
}
