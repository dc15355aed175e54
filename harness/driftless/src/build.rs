//! The facts of this build, which a session records and an adapter tells the CLI.

wire_struct! {
    /// How the program was compiled.
    pub struct Build {
        pub target: String,
        pub compiler: String,
        pub debug_assertions: bool,
        pub target_features: Vec<String>,
    }
}

impl Build {
    /// The build that this library is part of.
    pub fn ours(debug_assertions: bool) -> Self {
        let features = env!("DRIFTLESS_TARGET_FEATURES").split_terminator(',');
        Self {
            target: env!("DRIFTLESS_TARGET").to_owned(),
            compiler: env!("DRIFTLESS_COMPILER").to_owned(),
            debug_assertions,
            target_features: features.map(str::to_owned).collect(),
        }
    }
}
