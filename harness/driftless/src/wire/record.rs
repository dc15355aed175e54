//! Declaring the types of messages. Each struct and each variant travels as a *record*: a length
//! and then its fields, so that fields can be added at its end.
//!
//! An adapter only reads requests and only writes replies. `#[inline]` leaves the other half of these
//! functions to be compiled by the CLI.

/// Declares structs. A new field goes last in the `added` block, and its type needs a `Default`.
macro_rules! wire_struct {
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident { $($(#[$field_meta:meta])* pub $field:ident: $kind:ty,)+ }
        $(added { $($(#[$added_meta:meta])* pub $added:ident: $added_kind:ty,)+ })?
    )+) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $name {
            $($(#[$field_meta])* pub $field: $kind,)+
            $($($(#[$added_meta])* pub $added: $added_kind,)+)?
        }

        impl $crate::wire::Wire for $name {
            #[inline]
            fn put(&self, out: &mut $crate::wire::Writer<'_>) {
                out.record(|out| {
                    $(self.$field.put(out);)+
                    $($(out.added(&self.$added);)+)?
                });
            }

            #[inline]
            fn take(
                from: &mut $crate::wire::Reader<'_>,
            ) -> Result<Self, $crate::wire::Malformed> {
                from.record(|from| {
                    Ok(Self {
                        $($field: $crate::wire::Wire::take(from)?,)+
                        $($($added: from.added()?,)+)?
                    })
                })
            }
        }
    )+};
}

/// Declares enums. A new field of a variant goes last, after a `;`, and its type needs a `Default`.
macro_rules! wire_enum {
    ($($(#[$meta:meta])* pub enum $name:ident {$(
        $(#[$case_meta:meta])*
        $tag:literal => $case:ident
        $(($($field:ident: $kind:ty),* $(; $($added:ident: $added_kind:ty),+)?))?,
    )+})+) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$case_meta])* $case $(($($kind,)* $($($added_kind,)+)?))?,)+
        }

        #[allow(unused_variables)] // A variant may have no fields.
        impl $crate::wire::Wire for $name {
            #[inline]
            fn put(&self, out: &mut $crate::wire::Writer<'_>) {
                match self {$(
                    Self::$case $(($($field,)* $($($added,)+)?))? => {
                        u8::put(&$tag, out);
                        out.record(|out| {$(
                            $($field.put(out);)*
                            $($(out.added($added);)+)?
                        )?});
                    }
                )+}
            }

            #[inline]
            fn take(
                from: &mut $crate::wire::Reader<'_>,
            ) -> Result<Self, $crate::wire::Malformed> {
                match u8::take(from)? {
                    $($tag => from.record(|from| {
                        Ok(Self::$case $((
                            $(<$kind as $crate::wire::Wire>::take(from)?,)*
                            $($(from.added::<$added_kind>()?,)+)?
                        ))?)
                    }),)+
                    _ => Err($crate::wire::Malformed),
                }
            }
        }
    )+};
}

#[cfg(test)]
#[allow(unreachable_pub)]
mod tests {
    use crate::wire::{decode, encode, Malformed, Version};

    wire_struct! {
        pub struct Older {
            pub tick: u64,
        }

        pub struct Newer {
            pub tick: u64,
        } added {
            pub name: String,
            pub peer: Option<u32>,
        }
    }

    wire_enum! {
        pub enum OlderMessage {
            0 => Stop,
            1 => Play(items: Vec<Older>, last: u32),
        }

        pub enum NewerMessage {
            0 => Stop(; hard: bool),
            1 => Play(items: Vec<Newer>, last: u32; loud: bool),
        }
    }

    fn older() -> OlderMessage {
        OlderMessage::Play(vec![Older { tick: 7 }; 2], 9)
    }

    fn newer(name: &str, peer: Option<u32>, loud: bool) -> NewerMessage {
        let (tick, name) = (7, name.to_owned());
        NewerMessage::Play(vec![Newer { tick, name, peer }; 2], 9, loud)
    }

    #[test]
    fn an_older_reader_skips_added_fields() {
        let message = newer("a", Some(1), true);
        assert_eq!(decode(&encode(&message)), Ok(older()));
        assert_eq!(decode(&encode(&message)), Ok(message));
        let stop = encode(&NewerMessage::Stop(true));
        assert_eq!(decode(&stop), Ok(OlderMessage::Stop));
    }

    #[test]
    fn a_newer_reader_defaults_absent_fields() {
        for version in [Version::V1, Version::V2] {
            let bytes = version.encode(&older());
            assert_eq!(version.decode(&bytes), Ok(newer("", None, false)));
        }
    }

    #[test]
    fn version_1_is_sent_no_lengths_and_no_added_fields() {
        let tick = 7_u64.to_le_bytes();
        let bytes = [&[1, 2, 0, 0, 0][..], &tick, &tick, &[9, 0, 0, 0]].concat();
        assert_eq!(Version::V1.encode(&newer("a", Some(1), true)), bytes);
    }

    #[test]
    fn a_field_cannot_reach_past_its_record() {
        let mut bytes = encode(&Older { tick: 7 });
        bytes[0] -= 1;
        assert_eq!(decode::<(Older, u8)>(&bytes), Err(Malformed));
    }
}
