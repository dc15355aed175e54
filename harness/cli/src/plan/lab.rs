//! The platforms that a command has at hand, built and greeted.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use driftless::protocol::Offer;

use crate::build;
use crate::build::BuildKind;
use crate::build::recipe::{self, Availability, Recipe};
use crate::error::{Error, Result};
use crate::explain::Context;
use crate::model::mode::Mode;
use crate::model::platform::{HOST, Platform};
use crate::os::progress::Progress;
use crate::project::workspace::Workspace;
use crate::report::outcome::{GapKind, Outcome, PlatformEntry, Status};
use crate::run::{Adapter, Limits, Side};

#[derive(Clone, Debug)]
pub struct LabOptions {
    /// None means all.
    pub platforms: Vec<String>,
    pub modes: Vec<Mode>,
    pub timeout: Duration,
    pub memory_mib: u64,
}

#[derive(Clone)]
pub struct Lab<'a> {
    pub workspace: Arc<Workspace>,
    /// What all else is compared with: `host`, unless one platform is being recorded.
    pub baseline: Arc<Adapter>,
    pub others: Vec<Arc<Adapter>>,
    /// The self-checks that were asked for. None means all.
    pub modes: Vec<Mode>,
    pub limits: Limits,
    pub progress: &'a dyn Progress,
}

impl LabOptions {
    pub fn limits(&self, workspace: &Workspace) -> Result<Limits> {
        let scratch = workspace.target_dir.join("driftless");
        std::fs::create_dir_all(&scratch).map_err(|error| Error::io("create", &scratch, error))?;
        let Self {
            timeout,
            memory_mib,
            ..
        } = *self;
        Ok(Limits {
            timeout,
            memory_mib,
            scratch,
        })
    }
}

/// The platforms that were named, or else all.
pub fn named(all: &[Platform], wanted: &[String]) -> Result<Vec<Platform>> {
    let names: Vec<_> = all.iter().map(|platform| platform.name.as_str()).collect();
    if let Some(name) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        let names = names.join(", ");
        return Err(Error::Input(format!(
            "there is no platforms/{name}.toml; there are {names}"
        )));
    }
    let is_wanted = |platform: &&Platform| wanted.is_empty() || wanted.contains(&platform.name);
    Ok(all.iter().filter(is_wanted).cloned().collect())
}

/// As [`named`], with `host` first whether it was named or not.
pub fn with_host(root: &Path, wanted: &[String]) -> Result<Vec<Platform>> {
    let host = (!wanted.is_empty()).then(|| HOST.to_owned());
    named(
        &Platform::load_all(root)?,
        &[wanted, host.as_slice()].concat(),
    )
}

/// Builds each platform that can run here. The outcome lists them all, and why the rest cannot.
pub fn ready(
    workspace: &Arc<Workspace>,
    platforms: &[Platform],
    options: &LabOptions,
    progress: &dyn Progress,
    outcome: &mut Outcome,
) -> Result<Vec<Arc<Adapter>>> {
    let limits = options.limits(workspace)?;
    let availability = recipe::availability(workspace, platforms)?;
    let recipe = |availability: &Availability| match availability {
        Availability::Ready(recipe) => Some(Recipe::clone(recipe)),
        _ => None,
    };
    let recipes: Vec<_> = availability.iter().filter_map(recipe).collect();
    let (built, features) = std::thread::scope(|scope| {
        let features = scope.spawn(|| build::check_features(workspace));
        let built = Adapter::build(
            workspace,
            &recipes,
            (BuildKind::Plain, None),
            &limits,
            progress,
        );
        (built, features.join().expect("checking does not panic"))
    });
    crate::os::process::check_interrupt()?;
    let mut built = built.into_iter();
    let mut adapters: Vec<Arc<Adapter>> = Vec::new();
    for (Platform { name, .. }, availability) in platforms.iter().zip(availability) {
        let required = name == HOST || options.platforms.contains(name);
        let mut entry = PlatformEntry::new(name, Status::Ran);
        match availability {
            Availability::Elsewhere => {
                entry.status = Status::Elsewhere;
                if required {
                    let way = "run `cargo driftless record` on a machine of its kind";
                    outcome.error(Error::Unable(format!(
                        "{name} cannot run on this system; {way}"
                    )));
                }
            }
            Availability::Missing(what) => {
                entry.status = Status::Missing;
                let message =
                    format!("{name} lacks {what}; run `cargo driftless platforms install {name}`");
                if required {
                    outcome.error(Error::Unable(message));
                } else {
                    outcome.gap(GapKind::MissingPlatform, message);
                }
            }
            Availability::Ready(_) => match built.next().expect("one for each recipe") {
                Ok(adapter) => {
                    let engine = &adapter.engine;
                    entry.target = Some(engine.traits.target.clone());
                    entry.compiler = Some(engine.traits.compiler.clone());
                    entry.notes = engine.notes.clone();
                    if let Some(first) = adapters
                        .first()
                        .filter(|first| first.engine.same_as(engine))
                    {
                        entry
                            .notes
                            .push(format!("no different from {} here", first.engine.platform));
                    }
                    adapters.push(adapter);
                }
                Err(error) => {
                    entry.status = Status::Failed;
                    // When the host fails to build, the others most likely say the same.
                    if !adapters.is_empty() || outcome.errors.is_empty() {
                        outcome.error(error);
                    }
                }
            },
        }
        outcome.platforms.push(entry);
    }
    if let (Err(error), false) = (features, adapters.is_empty()) {
        outcome.error(error);
    }
    Ok(adapters)
}

impl<'a> Lab<'a> {
    /// `host` and the platforms that were asked for.
    pub fn open(
        workspace: &Arc<Workspace>,
        options: &LabOptions,
        progress: &'a dyn Progress,
        outcome: &mut Outcome,
    ) -> Result<Self> {
        let platforms = with_host(&workspace.root, &options.platforms)?;
        let adapters = ready(workspace, &platforms, options, progress, outcome)?;
        if adapters
            .first()
            .is_none_or(|first| first.engine.platform != HOST)
        {
            for entry in outcome
                .platforms
                .iter_mut()
                .filter(|entry| entry.status == Status::Ran)
            {
                entry.status = Status::Failed;
            }
            return Err(outcome.errors.remove(0));
        }
        Self::of(&adapters, options, progress)
    }

    /// The first adapter is the baseline.
    pub fn of(
        adapters: &[Arc<Adapter>],
        options: &LabOptions,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let baseline = Arc::clone(&adapters[0]);
        Ok(Self {
            workspace: Arc::clone(&baseline.workspace),
            others: adapters[1..].to_vec(),
            modes: options.modes.clone(),
            limits: options.limits(&baseline.workspace)?,
            baseline,
            progress,
        })
    }

    /// Without the other platforms and the optional self-checks.
    pub fn alone(&self) -> Self {
        Self {
            others: Vec::new(),
            modes: vec![Mode::Repeated],
            ..self.clone()
        }
    }

    pub fn offers(&self) -> &[Offer] {
        &self.baseline.offers
    }

    /// The current rules version of a simulation that is known to be offered.
    pub fn rules(&self, simulation: &str) -> u32 {
        self.baseline
            .offer(simulation)
            .expect("checked when scenarios were chosen")
            .rules
    }

    pub fn context<'b>(&'b self, baseline: &'b Side, simulation: &str) -> Context<'b> {
        Context {
            baseline,
            root: &self.workspace.root,
            rules: self.rules(simulation),
            limits: &self.limits,
            progress: self.progress,
        }
    }
}
