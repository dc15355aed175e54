//! The platforms of one command: built here, recorded elsewhere, or absent for a reason.

use std::sync::Arc;

use driftless::protocol::Offer;

use super::Options;
use crate::error::{Error, Result};
use crate::language::{BuildKind, NoEngine, Traits, Workspace};
use crate::model::run::Run;
use crate::os::process;
use crate::plan::comparison::{Comparison, GapKind, Reason, Subject};
use crate::plan::{Planner, Presence, SelfChecks};
use crate::program::PROGRAM;
use crate::progress::Progress;
use crate::run::Adapter;
use crate::run::bundle::{Bundles, Recorded};
use crate::verdict::results::{PlatformEntry, Results, Status};

#[derive(Clone, Default)]
pub struct Platforms {
    /// The first is the baseline.
    pub built: Vec<Arc<Adapter>>,
    pub recorded: Vec<Arc<Recorded>>,
    pub absent: Vec<Absent>,
    /// The simulations of the working tree.
    pub offers: Vec<Offer>,
}

/// A platform that was asked for, and is neither built nor recorded.
#[derive(Clone)]
pub struct Absent {
    pub name: String,
    pub status: Status,
    pub reason: Reason,
}

impl Platforms {
    /// Builds each platform that can run here. It is an error if the first cannot.
    pub fn build(
        workspace: &Arc<Workspace>,
        wanted: &[String],
        options: &Options,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let limits = options.limits(workspace)?;
        let kind = BuildKind::Plain;
        let adapters = Adapter::build(workspace, wanted, kind, None, &limits, progress)?;
        process::check_interrupt()?;
        let mut platforms = Self::default();
        for (name, adapter) in wanted.iter().zip(adapters) {
            let is_required = platforms.built.is_empty() || options.platforms.contains(name);
            let absent = match adapter {
                Ok(adapter) => {
                    platforms.built.push(adapter);
                    continue;
                }
                Err(NoEngine::Elsewhere) => Absent::elsewhere(name, is_required),
                Err(NoEngine::Missing(what)) => Absent::missing(name, &what, is_required),
                Err(NoEngine::Failed(error)) => Absent {
                    name: name.clone(),
                    status: Status::Failed,
                    reason: Reason::Failed(error),
                },
            };
            match absent.reason {
                Reason::Failed(error) | Reason::Blocked(error) if platforms.built.is_empty() => {
                    return Err(error);
                }
                _ => platforms.absent.push(absent),
            }
        }
        platforms.offers = platforms.built[0].offers.clone();
        Ok(platforms)
    }

    /// The wanted platforms as bundles have them. The baseline is `host`, or else the first that
    /// has every case. If none has, there is nothing to compare with.
    pub fn of_bundles(bundles: &Bundles, wanted: &[String], subjects: &[Subject]) -> Self {
        let mut platforms = Self {
            offers: bundles.offers(),
            ..Self::default()
        };
        let mut absent = |name: &str, reason| {
            platforms.absent.push(Absent {
                name: name.to_owned(),
                status: Status::Missing,
                reason,
            });
        };
        let mut recorded = Vec::new();
        for name in wanted {
            let message = format!("no bundle has {name}; run `{PROGRAM} record --platform {name}`");
            match bundles.platforms.iter().find(|it| it.name == *name) {
                Some(it) => recorded.push((Arc::clone(it), presence(it).shortfall(name, subjects))),
                None => absent(name, Reason::Blocked(Error::Unable(message))),
            }
        }
        recorded.sort_by_key(|(_, shortfall)| shortfall.is_some());
        if recorded
            .first()
            .is_some_and(|(_, shortfall)| shortfall.is_some())
        {
            for (it, shortfall) in recorded.drain(..) {
                absent(&it.name, shortfall.expect("sorted last"));
            }
        }
        platforms.recorded = recorded.into_iter().map(|(it, _)| it).collect();
        platforms
    }

    /// Makes the platforms that run elsewhere required. `way` tells the user what to do instead.
    pub fn require_elsewhere(&mut self, way: &str) {
        for Absent { name, reason, .. } in &mut self.absent {
            if *reason == Reason::Elsewhere {
                *reason = cannot_run_here(name, way);
            }
        }
    }

    /// Adds platforms from bundles, which stand in for any that cannot run here.
    pub fn add_recorded(&mut self, recorded: &[Arc<Recorded>]) {
        let stands_in = |absent: &Absent| recorded.iter().any(|it| it.name == absent.name);
        self.absent
            .retain(|absent| absent.status == Status::Failed || !stands_in(absent));
        self.recorded.extend_from_slice(recorded);
    }

    /// Compares every platform with the first, which also gets the self-checks.
    pub fn planner(&self, self_checks: SelfChecks) -> Planner {
        let built = self
            .built
            .iter()
            .map(|adapter| (adapter.engine.platform.clone(), Presence::Built));
        let recorded = self
            .recorded
            .iter()
            .map(|it| (it.name.clone(), presence(it)));
        let absent = self
            .absent
            .iter()
            .map(|it| (it.name.clone(), Presence::Absent(it.reason.clone())));
        let mut platforms: Vec<_> = built.chain(recorded).chain(absent).collect();
        Planner {
            baseline: Run::plain(&platforms.remove(0).0),
            offers: self.offers.clone(),
            calls_maths: self.built.first().is_some_and(|it| it.calls_maths()),
            unsupported: self
                .built
                .first()
                .map(|it| it.unsupported_modes())
                .unwrap_or_default(),
            self_checks,
            platforms,
            revisions: Vec::new(),
            goldens: false,
        }
    }

    /// For `record`: each platform is compared only with itself, in its self-checks.
    pub fn plan_each_alone(&self, subjects: &[Subject], options: &Options) -> Vec<Comparison> {
        let mut absent = self.planner(SelfChecks::None);
        absent
            .platforms
            .retain(|(_, it)| matches!(it, Presence::Absent(_)));
        let mut plan = absent.plan(subjects);
        for adapter in &self.built {
            let traits = &adapter.engine.traits;
            // The optional ones cost too much under an emulator or in a debug build.
            let self_checks = match options.self_checks() {
                SelfChecks::All if !traits.runner.is_empty() || traits.debug_assertions => {
                    SelfChecks::Only(Vec::new())
                }
                self_checks => self_checks,
            };
            plan.extend(Self::planner_for(adapter, self_checks).plan(subjects));
        }
        plan
    }

    /// Compares one adapter, of any revision, with nothing but itself.
    pub fn planner_for(adapter: &Arc<Adapter>, self_checks: SelfChecks) -> Planner {
        let alone = Self {
            built: vec![Arc::clone(adapter)],
            offers: adapter.offers.clone(),
            ..Self::default()
        };
        let mut planner = alone.planner(self_checks);
        planner.baseline.revision = adapter.revision.clone();
        planner
    }

    /// The platforms as reports list them, with the errors that hold whatever is played.
    pub fn results(&self) -> Results {
        let ready = |name: &str, traits: &Traits, notes: Vec<String>| PlatformEntry {
            target: Some(traits.target.clone()),
            compiler: Some(traits.compiler.clone()),
            notes,
            ..PlatformEntry::new(name, Status::Ready)
        };
        let built = self.built.iter().enumerate().map(|(index, adapter)| {
            let (engine, first) = (&adapter.engine, &self.built[0].engine);
            let twin = (index > 0 && first.same_as(engine))
                .then(|| format!("no different from {} here", first.platform));
            ready(
                &engine.platform,
                &engine.traits,
                engine.notes.iter().cloned().chain(twin).collect(),
            )
        });
        let recorded = self
            .recorded
            .iter()
            .map(|it| ready(&it.name, &it.traits, it.notes.clone()));
        let absent = self
            .absent
            .iter()
            .map(|it| PlatformEntry::new(&it.name, it.status));
        let errors = self.absent.iter().filter_map(|it| match &it.reason {
            Reason::Failed(error) | Reason::Blocked(error) => Some(error.clone()),
            _ => None,
        });
        Results {
            platforms: built.chain(recorded).chain(absent).collect(),
            errors: errors.collect(),
            ..Results::default()
        }
    }
}

impl Absent {
    fn elsewhere(name: &str, is_required: bool) -> Self {
        let way = &format!("run `{PROGRAM} record` on a machine of its kind");
        let reason = match is_required {
            true => cannot_run_here(name, way),
            false => Reason::Elsewhere,
        };
        Self {
            name: name.to_owned(),
            status: Status::Elsewhere,
            reason,
        }
    }

    fn missing(name: &str, what: &str, is_required: bool) -> Self {
        let message = format!("{name} lacks {what}; run `{PROGRAM} platforms install {name}`");
        let reason = match is_required {
            true => Reason::Blocked(Error::Unable(message)),
            false => Reason::gap(GapKind::MissingPlatform, message),
        };
        Self {
            name: name.to_owned(),
            status: Status::Missing,
            reason,
        }
    }
}

fn cannot_run_here(name: &str, way: &str) -> Reason {
    let message = format!("{name} cannot run on this system; {way}");
    Reason::Blocked(Error::Unable(message))
}

fn presence(recorded: &Recorded) -> Presence {
    Presence::Recorded(Arc::new(recorded.hashes()))
}
