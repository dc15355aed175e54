//! A wrapper around each system, which sees the world just before and after it.

use std::any::TypeId;
use std::sync::Arc;

use bevy::ecs::change_detection::{CheckChangeTicks, Tick};
use bevy::ecs::query::{Access, FilteredAccessSet};
use bevy::ecs::schedule::SystemWithAccess;
use bevy::ecs::system::{RunSystemError, SystemStateFlags};
use bevy::ecs::world::DeferredWorld;
use bevy::ecs::world::unsafe_world_cell::UnsafeWorldCell;
use bevy::prelude::*;
use driftless::hooks::{self, Stage};

use super::changes::Changes;
use crate::state;

struct Watched {
    system: SystemWithAccess,
    name: Arc<str>,
    access: Access,
}

/// For a schedule that has not run.
pub(super) fn wrap_systems(schedule: &mut Schedule) {
    let systems = &mut schedule.graph_mut().systems;
    for key in Vec::from_iter(systems.iter().map(|it| it.0)) {
        let system = std::mem::replace(
            &mut systems[key],
            SystemWithAccess::new(Box::new(ApplyDeferred)),
        );
        let name = system.name().to_string().into();
        systems[key] = SystemWithAccess::new(Box::new(Watched {
            system,
            name,
            access: Access::new(),
        }));
    }
}

impl Watched {
    fn watch<T>(
        &mut self,
        world: &mut World,
        part: &str,
        run: impl FnOnce(&mut SystemWithAccess, &mut World) -> T,
    ) -> T {
        let is_wanted = hooks::wants_stages() && !world.resource::<Changes>().is_predicting;
        let before = is_wanted.then(|| state::digest_so_far(world));
        let outcome = run(&mut self.system, world);
        Changes::note_system(world, &self.name);
        if let Some(before) = before {
            let leftovers = world
                .resource::<Changes>()
                .leftovers(|id| self.system.is_exclusive() || self.access.has_read(id));
            let help = match leftovers.first() {
                Some(likeliest) => likeliest.fix.clone(),
                None => format!(
                    "`{}` keeps something of its own that is not rolled back, such as a `Local`; \
                     move it to a resource that is",
                    self.name
                ),
            };
            hooks::stage(Stage {
                name: format!("{part}the system `{}`", self.name),
                function: self.name.to_string(),
                before,
                after: state::digest_so_far(world),
                leftovers: leftovers.into_iter().map(|it| it.sentence).collect(),
                help,
            });
        }
        outcome
    }
}

impl System for Watched {
    type In = ();
    type Out = ();

    fn run_without_applying_deferred(
        &mut self,
        (): (),
        world: &mut World,
    ) -> Result<(), RunSystemError> {
        self.watch(world, "", |system, world| {
            system.run_without_applying_deferred((), world)
        })
    }

    fn apply_deferred(&mut self, world: &mut World) {
        if self.has_deferred() {
            self.watch(world, "the commands of ", System::apply_deferred);
        }
    }

    fn initialize(&mut self, world: &mut World) -> FilteredAccessSet {
        let access = self.system.initialize(world);
        self.access = access.combined_access().clone();
        access
    }

    #[allow(unsafe_code)]
    unsafe fn run_unsafe(&mut self, (): (), world: UnsafeWorldCell) -> Result<(), RunSystemError> {
        // SAFETY: The wrapper has declared the access of the system inside it.
        unsafe { self.system.run_unsafe((), world) }
    }

    fn name(&self) -> DebugName {
        self.system.name()
    }

    fn system_type(&self) -> TypeId {
        self.system.system_type()
    }

    fn flags(&self) -> SystemStateFlags {
        self.system.flags()
    }

    fn queue_deferred(&mut self, world: DeferredWorld) {
        self.system.queue_deferred(world);
    }

    fn check_change_tick(&mut self, check: CheckChangeTicks) {
        self.system.check_change_tick(check);
    }

    fn get_last_run(&self) -> Tick {
        self.system.get_last_run()
    }

    fn set_last_run(&mut self, last_run: Tick) {
        self.system.set_last_run(last_run);
    }
}
