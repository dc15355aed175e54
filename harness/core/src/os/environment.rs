//! What the environment says about where the command runs.

/// Whether `CI` is set to anything but a way of saying no.
pub fn in_ci() -> bool {
    std::env::var("CI")
        .is_ok_and(|value| !["", "0", "false"].contains(&value.trim().to_lowercase().as_str()))
}
