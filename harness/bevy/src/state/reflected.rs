//! A reflected value as serde sees it. Bevy's own serializer needs every type registered, and writes an
//! `Entity` as its number.

use std::any::{Any, TypeId};
use std::borrow::Cow;
use std::num::{NonZero, Saturating, Wrapping};
use std::time::Duration;

use bevy::prelude::*;
use bevy::reflect::enums::{Enum, VariantInfo};
use bevy::reflect::{ReflectRef, ReflectSerialize};
use driftless::Unordered;
use serde::ser::{Error, SerializeStruct, SerializeStructVariant, SerializeTupleVariant};
use serde::{Serialize, Serializer};

use super::view::View;

#[derive(Clone, Copy)]
pub(super) struct Reflected<'a> {
    pub(super) view: &'a View<'a>,
    pub(super) value: &'a dyn PartialReflect,
    /// Whether a field that reflection cannot see into is empty, and not an error.
    pub(super) skips_unseen: bool,
}

fn untyped<E: Error>() -> E {
    E::custom("a dynamic value represents no type")
}

impl Serialize for Reflected<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let inner = |value| Reflected { value, ..*self };
        match self.value.reflect_ref() {
            ReflectRef::Opaque(_) => self.opaque(serializer),
            ReflectRef::Struct(value) => {
                let info = value.get_represented_struct_info().ok_or_else(untyped)?;
                // Most of a world is these, and with their names known to the compiler they are
                // far quicker.
                macro_rules! common {
                    ($($kind:ty => $shown:expr),+) => {$(
                        if info.is::<$kind>()
                            && let Some(value) = self.value.try_downcast_ref::<$kind>()
                        {
                            return $shown(value).serialize(serializer);
                        }
                    )+};
                }
                common!(Vec2 => Xy::of, Vec3 => Xyz::of, Transform => Pose::of);
                let names = info.field_names();
                let mut fields = serializer.serialize_struct("", names.len())?;
                for (index, name) in names.iter().enumerate() {
                    fields.serialize_field(
                        name,
                        &inner(value.field_at(index).ok_or_else(untyped)?),
                    )?;
                }
                fields.end()
            }
            ReflectRef::TupleStruct(value) => match (value.field(0), value.field_len()) {
                (Some(only), 1) => inner(only).serialize(serializer),
                _ => serializer.collect_seq(value.iter_fields().map(inner)),
            },
            ReflectRef::Tuple(value) => serializer.collect_seq(value.iter_fields().map(inner)),
            ReflectRef::List(value) => serializer.collect_seq(value.iter().map(inner)),
            ReflectRef::Array(value) => serializer.collect_seq(value.iter().map(inner)),
            ReflectRef::Set(value) => {
                Unordered(Vec::from_iter(value.iter().map(inner))).serialize(serializer)
            }
            ReflectRef::Map(value) => Unordered(Entries(*self, value)).serialize(serializer),
            ReflectRef::Enum(value) => variant(*self, value, serializer),
            #[allow(unreachable_patterns)] // A feature of Bevy's adds functions.
            _ => serializer.serialize_unit(),
        }
    }
}

#[derive(Serialize)]
struct Xy {
    x: f32,
    y: f32,
}

#[derive(Serialize)]
struct Xyz {
    x: f32,
    y: f32,
    z: f32,
}

#[derive(Serialize)]
struct Xyzw {
    x: f32,
    y: f32,
    z: f32,
    w: f32,
}

#[derive(Serialize)]
struct Pose {
    translation: Xyz,
    rotation: Xyzw,
    scale: Xyz,
}

impl Xy {
    fn of(&Vec2 { x, y }: &Vec2) -> Self {
        Self { x, y }
    }
}

impl Xyz {
    fn of(&Vec3 { x, y, z }: &Vec3) -> Self {
        Self { x, y, z }
    }
}

impl Pose {
    fn of(transform: &Transform) -> Self {
        let [x, y, z, w] = transform.rotation.to_array();
        Self {
            translation: Xyz::of(&transform.translation),
            rotation: Xyzw { x, y, z, w },
            scale: Xyz::of(&transform.scale),
        }
    }
}

struct Entries<'a>(Reflected<'a>, &'a dyn bevy::reflect::map::Map);

impl Serialize for Entries<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let inner = |value| Reflected { value, ..self.0 };
        serializer.collect_map(self.1.iter().map(|(key, value)| (inner(key), inner(value))))
    }
}

fn variant<S: Serializer>(
    outer: Reflected<'_>,
    value: &dyn Enum,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let info = value
        .get_represented_enum_info()
        .and_then(|it| it.variant_at(value.variant_index()))
        .ok_or_else(untyped)?;
    let (name, count) = (info.name(), value.field_len());
    let mut values = value.iter_fields().map(|field| Reflected {
        value: field.value(),
        ..outer
    });
    match info {
        VariantInfo::Unit(_) => serializer.serialize_unit_variant("", 0, name),
        VariantInfo::Tuple(_) if count == 1 => {
            serializer.serialize_newtype_variant("", 0, name, &values.next().ok_or_else(untyped)?)
        }
        VariantInfo::Tuple(_) => {
            let mut fields = serializer.serialize_tuple_variant("", 0, name, count)?;
            values.try_for_each(|value| fields.serialize_field(&value))?;
            fields.end()
        }
        VariantInfo::Struct(info) => {
            let mut fields = serializer.serialize_struct_variant("", 0, name, count)?;
            info.field_names()
                .iter()
                .zip(values)
                .try_for_each(|(name, value)| fields.serialize_field(name, &value))?;
            fields.end()
        }
    }
}

impl Reflected<'_> {
    #[inline]
    fn opaque<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value = self.value.try_as_reflect().ok_or_else(untyped)?;
        let any: &dyn Any = value;
        let type_id = any.type_id();
        macro_rules! known {
            ($($kind:ty),+) => {$(
                if type_id == TypeId::of::<$kind>() && let Some(value) = any.downcast_ref::<$kind>() {
                    return value.serialize(serializer);
                }
            )+};
        }
        known!(
            f32, u32, i32, usize, bool, u8, u64, i64, f64, u16, i16, i8, isize, u128, i128, char
        );
        if let Some(entity) = any.downcast_ref() {
            return self.view.reference(*entity).serialize(serializer);
        }
        known!(
            String,
            &'static str,
            Cow<'static, str>,
            Duration,
            NonZero<u32>,
            Wrapping<u32>,
            Wrapping<u64>,
            Saturating<u32>
        );
        let registry = self.view.shown.registry.read();
        match registry.get_type_data::<ReflectSerialize>(type_id) {
            Some(serde) => serde.serialize(value, serializer),
            None if self.skips_unseen => serializer.serialize_unit(),
            None => Err(S::Error::custom(format_args!(
                "reflection cannot see into `{}`; give it `#[reflect(Serialize)]`, or for a type \
                 that is not yours call \
                 `app.register_type::<T>().register_type_data::<T, ReflectSerialize>()`; to leave \
                 just such fields out, `dismiss` the component or resource",
                value.reflect_type_path()
            ))),
        }
    }
}
